/* bpf/count.bpf.c, loaded for one set of counters. */
#pragma once

#include "count_maps.h"
#include "counting/counter_set.h"
#include "counting/hooks.h"
#include "counting/table_view.h"
#include "reasons.h"

/* How BPF reads counters at a switch. */
struct read_path {
	enum { SOFTWARE_LOAD, SOFTWARE_PROBE, SOFTWARE_HELPER } software;
	bool helper_has_times; /* if not, a clock in each group tells how long it ran */
};

struct bpf_program;
struct count_bpf;

struct count_program {
	struct count_bpf *bpf;
	struct hook_links hooks[HOOK_SETS];
	struct read_path path;
	struct count_layout layout;
	int *word_of;	/* per counter: its first word, or -1 if BPF does not read it */
	int clock_word; /* a word that has the time in place of a row's `ns`, or -1 */
	struct mapping {
		char *memory;
		size_t stride, size;
	} states; /* of every possible CPU */
	int cpus; /* all other maps have room for the CPUs below this one */
	struct tables rows, waits;
	reason_set reasons; /* that it measures */
};

struct count_program_setup {
	const struct counter_set *set; /* opened on the CPUs that are online */
	int hierarchy;
	size_t cgroups; /* how many exist, for the size of the tables */
	struct read_path path;
	reason_set reasons;  /* measure these too */
	bool tasks;	     /* make room to count tasks apart */
	double max_overhead; /* as in struct counting_setup */
	bool times_hooks;
	int instructions; /* the counter by which to estimate what siblings cost, or -1 */
	size_t online_cpus;
	int cpus; /* to make room for: at least one more than the highest that is online */

	/* Sizes the maps and chooses the hooks for those reasons. */
	void (*prepare)(struct count_program *program, const struct count_program_setup *setup);
};

/* Loads the programs and attaches none. Free it whether or not this succeeds. */
int count_program_load(struct count_program *program, const struct count_program_setup *setup,
		       struct error *err);
int count_program_attach(struct count_program *program, struct error *err);
void count_program_free(struct count_program *program);

/* The kernel memory that the states and tables take. */
size_t count_program_map_bytes(size_t words, size_t cpus, size_t cgroups);

/* Whether this kernel loads programs that call bpf_perf_event_read_value: 1, 0 or a -errno. */
int count_program_helper_has_times(struct error *err);

/* Hands BPF the CPU's open counters. -ENOTSUP says that a direct load did not prove right. */
int count_program_bind_cpu(struct count_program *program, const struct counter_set *set, int cpu,
			   struct error *err);
void count_program_unbind_cpu(struct count_program *program, int cpu);

/* Runs one of its programs on cpu, or here and as this task with -1. */
int count_program_run(const struct bpf_program *code, int cpu, uint64_t argument);

/* Runs the flush program on cpu. Returns what it does, or a -errno: -ENXIO if cpu is offline. */
int count_program_flush(const struct count_program *program, int cpu, uint64_t how);

/* Attaches the hooks that name packets if those have lately interrupted anyone, or detaches them.
 */
int count_program_follow_packets(struct count_program *program, uint64_t now, struct error *err);

int count_program_wakeup_map(const struct count_program *program);

/* For a program that was loaded to measure waits: whether this kernel gives them. */
bool count_program_sees_waits(const struct count_program *program);

/* How many wake-ups have found their ring full. */
uint64_t count_program_wakeups_missed(const struct count_program *program);

static inline struct cpu_state *count_program_state(const struct count_program *program, int cpu)
{
	return (struct cpu_state *)(program->states.memory + cpu * program->states.stride);
}
