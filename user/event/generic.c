#include "event/generic.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "base/mem.h"

#define HARDWARE(name)                                   \
	{                                                \
		PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name \
	}
#define SOFTWARE(name)                                   \
	{                                                \
		PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name \
	}

static const struct generic_event events[] = {
	{ "cpu-clock", NULL, "Time spent on a CPU", SOFTWARE(CPU_CLOCK) },
	{ "task-clock", NULL, "Time spent on a CPU; the same as cpu-clock", SOFTWARE(TASK_CLOCK) },
	{ "context-switches", "cs", "Times that a task left a CPU", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cgroup-switches", NULL, "Context switches to a task of another cgroup",
	  SOFTWARE(CGROUP_SWITCHES) },
	{ "cpu-migrations", "migrations", "Times that a task resumed on another CPU",
	  SOFTWARE(CPU_MIGRATIONS) },
	{ "page-faults", "faults", "Page faults of every kind", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", NULL, "Page faults served from memory", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", NULL, "Page faults that waited for storage", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "alignment-faults", NULL, "Unaligned accesses that the kernel fixed up",
	  SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", NULL, "Instructions that the kernel emulated",
	  SOFTWARE(EMULATION_FAULTS) },
	{ "dummy", NULL, "A placeholder that counts nothing", SOFTWARE(DUMMY) },
	{ "cycles", "cpu-cycles", "Core clock cycles while not halted", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, "Instructions retired", HARDWARE(INSTRUCTIONS) },
	{ "ref-cycles", NULL, "Cycles at a constant frequency while not halted",
	  HARDWARE(REF_CPU_CYCLES) },
	{ "bus-cycles", NULL, "Cycles of the bus or crystal clock", HARDWARE(BUS_CYCLES) },
	{ "branches", "branch-instructions", "Branch instructions retired",
	  HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, "Mispredicted branches", HARDWARE(BRANCH_MISSES) },
	{ "cache-references", NULL, "Cache accesses; the CPU decides which level",
	  HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, "Cache misses; the CPU decides which level",
	  HARDWARE(CACHE_MISSES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend",
	  "Cycles in which the front end delivered nothing", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend",
	  "Cycles in which the back end accepted nothing", HARDWARE(STALLED_CYCLES_BACKEND) },
};

/* A cache event is CACHE[-OPERATION][-RESULT]. Each table is in the order of the kernel's enum. */

enum { SPELLINGS = 5, LOAD = 1, STORE = 2, PREFETCH = 4 };

struct cache_word {
	const char *spellings[SPELLINGS]; /* the usual one first */
	const char *description;
	unsigned int operations; /* that a cache has */
};

static const struct cache_word caches[] = {
	{ { "L1-dcache", "l1-d", "l1d", "L1-data" },
	  "the level 1 data cache",
	  LOAD | STORE | PREFETCH },
	{ { "L1-icache", "l1-i", "l1i", "L1-instruction" },
	  "the level 1 instruction cache",
	  LOAD | PREFETCH },
	{ { "LLC", "L2" }, "the last-level cache", LOAD | STORE | PREFETCH },
	{ { "dTLB", "d-tlb", "Data-TLB" }, "the data TLB", LOAD | STORE | PREFETCH },
	{ { "iTLB", "i-tlb", "Instruction-TLB" }, "the instruction TLB", LOAD },
	{ { "branch", "branches", "bpu", "btb", "bpc" }, "the branch predictor", LOAD },
	{ { "node" }, "the local NUMA node", LOAD | STORE | PREFETCH },
};

static const struct cache_word operations[] = {
	{ .spellings = { "load", "loads", "read" }, .description = "Loads" },
	{ .spellings = { "store", "stores", "write" }, .description = "Stores" },
	{ .spellings = { "prefetch", "prefetches", "speculative-read", "speculative-load" },
	  .description = "Prefetches" },
};

static const struct cache_word results[] = {
	{ .spellings = { "refs", "reference", "ops", "access" }, .description = "reach" },
	{ .spellings = { "misses", "miss" }, .description = "miss" },
};

static struct generic_code cache_code(uint64_t cache, uint64_t operation, uint64_t result)
{
	return (struct generic_code){ PERF_TYPE_HW_CACHE, cache | operation << 8 | result << 16 };
}

/* Moves *text past one of the words and its hyphen, and returns which it was, or -1. */
static int take_word(const char **text, const struct cache_word *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < SPELLINGS && words[i].spellings[j]; j++) {
			size_t len = strlen(words[i].spellings[j]);
			const char *rest;

			if (strncasecmp(*text, words[i].spellings[j], len) != 0)
				continue;
			rest = *text + len;
			if (!*rest || (*rest == '-' && rest[1])) {
				*text = rest + (*rest == '-');
				return (int)i;
			}
		}
	}
	return -1;
}

static bool find_cache_event(const char *name, struct generic_code *code)
{
	int cache = take_word(&name, caches, ARRAY_SIZE(caches));
	int operation = take_word(&name, operations, ARRAY_SIZE(operations));
	int result = take_word(&name, results, ARRAY_SIZE(results));

	if (operation < 0)
		operation = take_word(&name, operations, ARRAY_SIZE(operations));
	if (operation < 0)
		operation = PERF_COUNT_HW_CACHE_OP_READ;
	if (cache < 0 || *name || !(caches[cache].operations & 1U << operation))
		return false;
	*code = cache_code(cache, operation,
			   result < 0 ? PERF_COUNT_HW_CACHE_RESULT_ACCESS : result);
	return true;
}

bool generic_find(const char *name, struct generic_code *code)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (strcasecmp(name, events[i].name) == 0 ||
		    (events[i].alias && strcasecmp(name, events[i].alias) == 0)) {
			*code = events[i].code;
			return true;
		}
	}
	return find_cache_event(name, code);
}

void generic_each(void (*visit)(void *context, const struct generic_event *event), void *context)
{
	char name[64], description[96];

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		visit(context, &events[i]);
	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		for (size_t i = 0; i < ARRAY_SIZE(operations) * ARRAY_SIZE(results); i++) {
			size_t op = i / ARRAY_SIZE(results), miss = i % ARRAY_SIZE(results);

			if (!(caches[cache].operations & 1U << op))
				continue;
			snprintf(name, sizeof(name), "%s-%s%s", caches[cache].spellings[0],
				 operations[op].spellings[!miss], miss ? "-misses" : "");
			snprintf(description, sizeof(description), "%s that %s %s",
				 operations[op].description, results[miss].description,
				 caches[cache].description);
			visit(context, &(struct generic_event){ name, NULL, description,
								cache_code(cache, op, miss) });
		}
	}
}
