/* What each cgroup itself counted in each place over a span of time. Its size follows what ran. */
#pragma once

#include "cgroup/tree.h"
#include "plan/columns.h"
#include "tally/aggregate.h"
#include "tally/places.h"
#include "tally/waits.h"

struct cell_key {
	struct cgroup *cgroup; /* held */
	intptr_t place;
};

/* An address has at most 48 bits. */
static inline uint64_t cell_key_number(struct cell_key key)
{
	return (uintptr_t)key.cgroup + ((uint64_t)key.place << 48);
}

struct cell {
	struct cell_key key;
	unsigned int position; /* among its tally's cells */
	bool active;	    /* it ran or lost time; other cells hold only figures from its files */
	bool left_out;	    /* of a saved file, so its causes are not known */
	struct waits waits; /* empty unless a column is derived from them */
	struct count counts[]; /* as many as the tally's width */
};

struct cell_list {
	struct cell **at;
	size_t len, cap;
};

/* A CPU is in both sets if it counted for only a part of the span. */
struct column_cpus {
	struct cpuset counted, failed;
};

static inline void column_cpus_add(struct column_cpus *sum, const struct column_cpus *more)
{
	cpuset_or(&sum->counted, &more->counted);
	cpuset_or(&sum->failed, &more->failed);
}

struct tally {
	const struct columns *columns;
	size_t width; /* columns_width() */
	struct places places;
	struct cell_list cells; /* in the order in which they were added */
	size_t spares;		/* after the last cell; left by tally_recycle(), with no cgroups */
	struct pointer_map by_key;
	struct column_cpus *cpus;  /* one per column */
	uint64_t start_ns, end_ns; /* on its cgroups' clock; both 0 while the tally is empty */
	uint64_t wall_offset_ns;   /* makes those wall times; history's are so already */
	uint64_t elapsed_ns;	   /* the time counted: less than the span if it has gaps */
	struct tally *tasks;	   /* owned, or NULL; see task_tally.h */
	bool tasks_incomplete;	   /* any task's cells may lack some of its counts */
	bool without_lengths;	   /* tally_merge() leaves out the histograms of waits */
};

/* Merges the counts of a cell into those of another, or of a row. */
static inline void cell_merge_into(struct count *sums, const struct cell *cell,
				   const struct tally *tally)
{
	counts_merge(sums, cell->counts,
		     &(struct columns){ tally->columns->at, .len = tally->width });
}

/* What a visit will use of each cell, beyond its head and its cgroup, and so prefetches. */
enum cell_parts { CELL_HEAD = 0, CELL_COUNTS = 1 << 0, CELL_WAITS = 1 << 1 };

/* These visit the cells that are added on the way, too. */
#define cell_each_with(each, tally, parts)                                \
	for (struct cell * (each) = tally_visit(tally, 0, parts); (each); \
	     (each) = tally_visit(tally, (each)->position + 1, parts))
#define cell_each(each, tally) cell_each_with(each, tally, CELL_HEAD)

/* The cell at a position, or NULL after the last. */
struct cell *tally_visit(const struct tally *tally, size_t position, unsigned int parts);

/* columns, topology and the cgroups' tree must outlive the tally. */
struct tally *tally_new(const struct columns *columns, enum place_kind kind,
			const struct topology *topology);
void tally_free(struct tally *tally);
void tally_clear(struct tally *tally);

/* Clears it, but keeps the memory of about as many cells as the next interval is to have. */
void tally_recycle(struct tally *tally, size_t expected_cells);

/* The counts of cgroup in the place of cpu, to add to; zeros if they are new. */
struct count *tally_counts(struct tally *tally, struct cgroup *cgroup, int cpu);

/* The same without making the cell active. */
struct cell *tally_cell(struct tally *tally, struct cgroup *cgroup, int cpu);

/* The last cell takes its position. */
void tally_remove(struct tally *tally, struct cell *cell);

/* NULL if there is none. */
struct cell *tally_find(const struct tally *tally, struct cgroup *cgroup, int place);

/* Prefetches what it takes to find the cell of cgroup in the place of cpu. */
static inline void tally_prefetch_key(const struct tally *tally, struct cgroup *cgroup, int cpu)
{
	prefetch_line(cgroup);
	pointer_map_prefetch(&tally->by_key, cell_key_number((struct cell_key){
						     cgroup, tally->places.of_cpu[cpu] }));
}

/* Prefetches that cell itself, if there is one. */
void tally_prefetch(struct tally *tally, struct cgroup *cgroup, int cpu);

static inline int cell_cpu(const struct tally *tally, const struct cell *cell)
{
	return tally->places.list.at[cell->key.place].first_cpu;
}

static inline uint64_t tally_wall_start(const struct tally *tally)
{
	return tally->start_ns + tally->wall_offset_ns;
}

static inline uint64_t tally_wall_end(const struct tally *tally)
{
	return tally->end_ns + tally->wall_offset_ns;
}

/* Records that the tally now covers this stretch of time too. */
void tally_add_span(struct tally *tally, uint64_t start_ns, uint64_t end_ns);

/* Adds `more`, which has the same columns, and either the same kind of place or PLACE_CPU. */
void tally_merge(struct tally *tally, const struct tally *more);

/* Adds only its times and its CPUs. */
void tally_merge_span(struct tally *tally, const struct tally *more);
