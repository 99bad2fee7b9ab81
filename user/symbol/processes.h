/* The code that each process has mapped, replayed from the kernel's records in order of time. */
#pragma once

#include "symbol/binaries.h"
#include "symbol/jit.h"

struct mapping {
	uint64_t start, end, offset;
	struct binary *binary; /* NULL if anonymous */
	bool beside_file; /* it touches or replaced a file's mapping, so it may be moved text */
	bool tried;	  /* this process has had its turn at opening the binary */
};

struct process {
	pid_t pid, parent;
	bool complete;	 /* false if it may have mapped things before we listened */
	bool unreadable; /* and procfs did not tell what */
	bool sampled;
	ino_t mount_ns;
	VEC(struct mapping) mappings; /* in order, and apart */
	struct jit *jit;
	uint64_t exited_ns; /* of the main thread, by our clock; 0 before that */
	UT_hash_handle hh;
};

/* Set `binaries` and zero the rest. */
struct processes {
	struct binaries *binaries;
	struct process *index;
};

/* Returns true if an address that may have been sampled now means something else. */
bool processes_map(struct processes *processes, pid_t pid, const struct mapped *mapped);
void processes_fork(struct processes *processes, pid_t pid, pid_t parent);
void processes_exec(struct processes *processes, pid_t pid);

/* The process is kept a little longer, since it is sampled on its way out. */
void processes_exit(struct processes *processes, pid_t pid, uint64_t now);
void processes_sweep(struct processes *processes, uint64_t now);

/* Records were lost, so all that is known may be out of date. */
void processes_invalidate(struct processes *processes);

/* The process behind a sample. What the records did not tell is read from procfs. */
struct process *processes_sampled(struct processes *processes, const struct sample *sample);
struct mapping *process_mapping(const struct process *process, uint64_t address);

/* Finishes their JIT maps too. */
void processes_free(struct processes *processes);
