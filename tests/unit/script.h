/* A machine and a source that exist only in a test, behind the real collector. */
#pragma once

#include "counting/collector.h"

enum { SCRIPT_ROOT = 1 }; /* the id of "/" */

/* CPUs are numbered core by core, and the threads of a core lie `cores in all` apart. */
struct script_machine {
	int sockets, dies, cores, threads; /* each within the one before; 0 is 1 */
};

struct script {
	struct source source;
	struct topology topology;
	struct cgroup_tree *tree;
	const struct plan *plan;
	struct feed *feed;
	struct snapshot next; /* what the next read will find */
	uint64_t now_ns;
};

/* Fills script->topology, with which a plan can then be built. The script must not move. */
void script_init(struct script *script, struct script_machine machine);

/* Opens script->feed. The plan is borrowed. */
void script_start(struct script *script, const struct plan *plan, bool no_scale);

/* Free its tallies and selections first. */
void script_free(struct script *script);

/* Returns the new cgroup's id. */
uint64_t script_mkdir(struct script *script, uint64_t parent, const char *name);

/* The owner's readings on a CPU, one per counter, zeroed, to be filled in at once. */
struct reading *script_slice(struct script *script, uint64_t owner, int cpu);

/* The same, filled in: it ran for ns, and each counter has the value given for its column. */
void script_ran(struct script *script, uint64_t owner, int cpu, uint64_t ns,
		const uint64_t *values);

/* A read of the counter on that CPU fails in the next snapshot. */
void script_fail_read(struct script *script, size_t counter, int cpu);

/* Lets ns pass, and reads what was scripted since the last time into tally. */
void script_read(struct script *script, uint64_t ns, struct tally *tally);
