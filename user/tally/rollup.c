#include "tally/rollup.h"

static struct total *find(const struct rollup *rollup, const struct cell_key *key)
{
	return pointer_map_find(&rollup->by_key, cell_key_number(*key));
}

static struct total *add(struct rollup *rollup, const struct cell_key *key)
{
	struct total *total =
		arena_alloc(&rollup->memory, 1,
			    sizeof(*total) + rollup->tally->columns->len * sizeof(*total->counts));

	total->key = *key;
	pointer_map_put(&rollup->by_key, cell_key_number(*key), total);
	*(rollup->last ? &rollup->last->next : &rollup->totals) = total;
	return rollup->last = total;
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

/* What 0.2.0 recorded has growth in cells that are not active. */
static bool is_awake(const struct tally *tally, const struct cell *cell)
{
	for (size_t i = 0; !cell->active && i < tally->width; i++)
		if (column_is_growth(&tally->columns->at[i]) && cell->counts[i].value)
			return tally->places.kind == PLACE_ALL;
	return cell->active;
}

static void add_cell(struct rollup *rollup, const struct cell *cell)
{
	const struct columns *columns = rollup->tally->columns;
	struct total *own = find_or_add(rollup, cell->key);

	own->self = cell->counts;
	for (struct total *each = is_awake(rollup->tally, cell) ? own : NULL; each && !each->awake;
	     each = each->parent)
		each->awake = true;
	cell_merge_into(own->counts, cell, rollup->tally);
	for (struct total *above = own->parent; above; above = above->parent)
		for (size_t i = 0; i < rollup->tally->width; i++)
			if (!column_includes_descendants(&columns->at[i]))
				count_merge(&above->counts[i], &cell->counts[i],
					    columns->at[i].merge);
}

void rollup_build(struct rollup *rollup, struct tally *tally)
{
	*rollup = (struct rollup){ .tally = tally };
	cell_each_with(cell, tally, CELL_COUNTS)
		add_cell(rollup, cell);
}

void rollup_free(struct rollup *rollup)
{
	arena_free(&rollup->memory);
	pointer_map_free(&rollup->by_key);
	*rollup = (struct rollup){ 0 };
}

const struct total *rollup_find(const struct rollup *rollup, struct cgroup *cgroup, int place)
{
	return find(rollup, &(struct cell_key){ cgroup, place });
}
