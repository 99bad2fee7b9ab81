#include "count/rollup.h"

static struct total *find(const struct rollup *rollup, const struct cell_key *key)
{
	struct total *total;

	HASH_FIND_BYHASHVALUE(hh, rollup->totals, key, sizeof(*key), cell_key_hash(key), total);
	return total;
}

static struct total *add(struct rollup *rollup, const struct cell_key *key)
{
	struct total *total =
		xcalloc(1, sizeof(*total) + rollup->tally->columns->len * sizeof(*total->counts));

	total->key = *key;
	HASH_ADD_BYHASHVALUE(hh, rollup->totals, key, sizeof(*key), cell_key_hash(key), total);
	return total;
}

/* Returns the total of key, linked to those of its ancestors. */
static struct total *find_or_add(struct rollup *rollup, struct cell_key key)
{
	struct total *first = NULL, **link = &first;

	for (; key.cgroup && !(*link = find(rollup, &key)); key.cgroup = key.cgroup->parent) {
		*link = add(rollup, &key);
		link = &(*link)->parent;
	}
	return first;
}

static void add_cell(struct rollup *rollup, const struct cell *cell)
{
	const struct columns *columns = rollup->tally->columns;
	struct total *own = find_or_add(rollup, cell->key);

	own->self = cell->counts;
	counts_merge(own->counts, cell->counts, columns);
	for (struct total *above = own->parent; above; above = above->parent)
		for (size_t i = 0; i < columns->len; i++)
			if (columns->at[i].kind != COLUMN_CGROUP_FILE)
				count_merge(&above->counts[i], &cell->counts[i],
					    columns->at[i].merge);
}

static int place_for(struct tally *tally, size_t column, int cpu)
{
	return tally->columns->at[column].kind == COLUMN_UNCORE
		       ? places_of_uncore_cpu(&tally->places, cpu)
		       : places_of_cpu(&tally->places, cpu);
}

static void survey_cpus(struct rollup *rollup)
{
	struct tally *tally = rollup->tally;
	size_t columns = tally->columns->len;

	/* Looking a CPU up adds its place, so all are looked up before the places are counted. */
	for (size_t i = 0; i < columns; i++) {
		cpuset_each(cpu, &tally->cpus[i].counted)
			place_for(tally, i, cpu);
		cpuset_each(cpu, &tally->cpus[i].failed)
			place_for(tally, i, cpu);
	}
	rollup->blanks = xcalloc(tally->places.list.len * columns, sizeof(*rollup->blanks));
	for (size_t i = 0; i < columns; i++) {
		cpuset_each(cpu, &tally->cpus[i].counted)
			rollup->blanks[place_for(tally, i, cpu) * columns + i].cpus++;
		cpuset_each(cpu, &tally->cpus[i].failed)
			rollup->blanks[place_for(tally, i, cpu) * columns + i].failed = true;
	}
}

void rollup_build(struct rollup *rollup, struct tally *tally)
{
	*rollup = (struct rollup){ .tally = tally };
	survey_cpus(rollup);
	cell_each(cell, tally)
		add_cell(rollup, cell);
}

void rollup_free(struct rollup *rollup)
{
	hash_release(rollup->totals, free);
	free(rollup->blanks);
	rollup->blanks = NULL;
}

const struct total *rollup_find(const struct rollup *rollup, struct cgroup *cgroup, int place)
{
	return find(rollup, &(struct cell_key){ cgroup, place });
}

struct aggregate rollup_aggregate(const struct rollup *rollup, const struct count *counts,
				  int place, size_t column, bool uncore)
{
	const struct tally *tally = rollup->tally;
	const struct column *about = &tally->columns->at[column];
	struct aggregate aggregate = rollup->blanks[place * tally->columns->len + column];

	if (about->kind == COLUMN_DURATION) {
		aggregate.count = (struct count){ tally->elapsed_ns, tally->elapsed_ns,
						  tally->elapsed_ns, 0, 0 };
		return (struct aggregate){ aggregate.count, .cpus = 1 };
	}
	if (about->unsupported || uncore != (about->kind == COLUMN_UNCORE))
		return (struct aggregate){ 0 };
	if (counts)
		aggregate.count = counts[column];
	if (about->kind != COLUMN_CGROUP_FILE)
		return aggregate;
	if (tally->places.kind != PLACE_ALL)
		return (struct aggregate){ 0 };
	/* A cgroup can be stalled without running, so a file that was not read is no 0. */
	return (struct aggregate){ aggregate.count, .cpus = aggregate.count.enabled != 0,
				   .failed = !aggregate.count.enabled };
}
