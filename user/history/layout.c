#include "history/layout.h"

#include <errno.h>
#include <sys/param.h>

#include "base/log.h"
#include "cgroup/labels.h"
#include "history/describe.h"

enum { NAMES_IN_A_WARNING = 5 };

static bool are_alike(const struct column *a, const struct column *b)
{
	return strcasecmp(a->name, b->name) == 0 && !a->reasons == !b->reasons &&
	       (a->unsupported || b->unsupported ||
		(a->kind == b->kind && a->merge == b->merge && a->scale == b->scale &&
		 strcmp(a->unit, b->unit) == 0));
}

static void copy_column(struct column *copy, const struct column *column)
{
	bool listed = copy->listed;

	free(copy->name);
	free(copy->unit);
	free(copy->unsupported);
	*copy = *column;
	copy->name = xstrdup(column->name);
	copy->unit = xstrdup(column->unit);
	copy->unsupported = column->unsupported ? xstrdup(column->unsupported) : NULL;
	copy->listed = listed;
}

/* An event that stands in two groups is two columns of one name, so none is taken twice. */
static int add_columns(struct layout *layout, struct stretch_layout *each, bool lists)
{
	const struct columns *own = &each->stretch->info->columns;
	struct columns *all = &layout->columns;
	bool taken[STORED_COLUMNS_MAX] = { 0 };

	each->column_of = xcalloc(own->len, sizeof(int));
	vec_each(column, own) {
		size_t to = 0;

		while (to < all->len && (taken[to] || !are_alike(&all->at[to], column)))
			to++;
		if (layout->is_fixed) {
			each->column_of[column - own->at] = to < all->len ? (int)to : -1;
			if (to < all->len)
				taken[to] = true;
			continue;
		}
		if (to == STORED_COLUMNS_MAX)
			return -E2BIG;
		if (to == all->len)
			copy_column(vec_add(all), column);
		else if (all->at[to].unsupported && !column->unsupported)
			copy_column(&all->at[to], column);
		all->at[to].listed |= lists && column->listed;
		if (lists && !column->unsupported)
			all->at[to].missing |= column->missing & all->at[to].reasons;
		each->column_of[column - own->at] = (int)to;
		taken[to] = true;
	}
	return 0;
}

/* Returns whether a CPU is somewhere else than it was taken to be. */
static bool add_cpus(struct topology *all, const struct topology *own, bool online)
{
	bool moved = false;

	cpuset_each(cpu, &own->known) {
		if (!cpuset_has(&all->known, cpu))
			all->cpus[cpu] = own->cpus[cpu];
		moved |= memcmp(&all->cpus[cpu], &own->cpus[cpu], sizeof(*all->cpus)) != 0;
	}
	cpuset_or(&all->known, &own->known);
	if (online)
		cpuset_or(&all->online, &own->known);
	return moved;
}

static int add_stretches(struct layout *layout, bool in_window)
{
	bool moved = false;
	int ret = 0;

	for (size_t i = layout->stretches.len; i-- && !ret;) {
		struct stretch_layout *each = &layout->stretches.at[i];

		if (each->in_window != in_window)
			continue;
		layout->newest = layout->newest ?: each->stretch->info;
		ret = add_columns(layout, each, in_window);
		moved |= add_cpus(&layout->topology, &each->stretch->info->topology, in_window);
	}
	if (moved && in_window)
		log_warn("the CPUs were laid out differently earlier in this time; cores and "
			 "sockets "
			 "are those of its end");
	return ret;
}

/* History from before an event existed has not counted it, and that is no error. */
static void add_newer_events(struct columns *all)
{
	if (!columns_reasons(all))
		return;
	for (const struct derived_event *event = derived_events(); event->name; event++) {
		struct column column = { .scale = 1 };

		column_derive(&column, event);
		if (columns_find(all, event->name) >= 0 || all->len == STORED_COLUMNS_MAX ||
		    !(column.reasons & ~REASONS_CPU_WAIT))
			continue;
		column.name = xstrdup(event->name);
		column.unit = xstrdup(derived_event_unit(event));
		column.missing = column.reasons;
		vec_push(all, column);
	}
}

static uint64_t boot_of(const struct layout *layout, const struct stretch *stretch)
{
	for (size_t i = layout->stretches.len; i--;)
		if (labels_equal(layout->stretches.at[i].stretch->info->boot, stretch->info->boot))
			return layout->stretches.at[i].boot;
	return stretch->number;
}

static int list_stretch(struct layout *layout, struct store *store, struct stretch *stretch,
			struct window window, struct error *err)
{
	struct stretch_layout each = { .stretch = stretch };
	struct pieces pieces = { 0 };
	int ret = stretch_describe(store, stretch, err);

	if (ret || !stretch->info)
		return ret;
	each.boot = boot_of(layout, stretch);
	ret = cover_stretch(store, stretch, window, false, &pieces, err);
	each.in_window = pieces.len;
	vec_free(&pieces);
	vec_push(&layout->stretches, each);
	layout->topology.cpu_limit =
		MAX(layout->topology.cpu_limit, stretch->info->topology.cpu_limit);
	return ret;
}

static void note_counted(const struct layout *layout, struct stretch_layout *each)
{
	const struct columns *own = &each->stretch->info->columns;
	size_t shared = 0;

	each->counted = xcalloc(layout->columns.len, sizeof(bool));
	for (size_t i = 0; i < own->len; i++) {
		if (each->column_of[i] < 0)
			continue;
		each->counted[each->column_of[i]] = !own->at[i].unsupported;
		shared++;
	}
	each->lacks_columns = shared < layout->columns.len;
}

static void note_gaps(struct layout *layout, const struct stretch_layout *each)
{
	for (size_t i = 0; each->in_window && i < layout->columns.len; i++)
		layout->columns.at[i].has_gaps |= !each->counted[i];
}

static void warn_of_partial(const struct layout *layout)
{
	char *names = NULL;
	size_t count = 0;

	for (size_t i = 0; i < layout->columns.len && count <= NAMES_IN_A_WARNING; i++) {
		const struct column *column = &layout->columns.at[i];
		char *before = names;

		if (!column->has_gaps || !column->listed || column->unsupported)
			continue;
		names = xasprintf("%s%s%s", before ?: "", before ? ", " : "",
				  count++ < NAMES_IN_A_WARNING ? layout->columns.at[i].name
							       : "...");
		free(before);
	}
	if (names)
		log_warn("the events changed during this time; counted for only a part of it: %s",
			 names);
	free(names);
}

int layout_build(struct layout *layout, struct store *store, struct window window,
		 struct error *err)
{
	bool any = false;
	int ret = 0;

	*layout = (struct layout){ 0 };
	stretch_each(stretch, store)
		ret = ret ?: list_stretch(layout, store, stretch, window, err);
	if (ret)
		return ret;
	if (!layout->stretches.len)
		return error_set(err, -ENODATA,
				 "%s holds no history; 'cgperf serve --data-dir DIR' records it",
				 store->path);
	vec_each(each, &layout->stretches)
		any |= each->in_window;
	layout->stretches.at[layout->stretches.len - 1].in_window |= !any;
	layout->topology.cpus = xcalloc(layout->topology.cpu_limit, sizeof(struct cpu_location));
	if (add_stretches(layout, true) || add_stretches(layout, false) ||
	    layout->columns.len * layout->topology.cpu_limit > STORED_COLUMNS_BY_CPUS_MAX)
		return error_set(err, -E2BIG, "%s has more events than can be read at once",
				 store->path);
	add_newer_events(&layout->columns);
	ret = store_take_room(store, layout->stretches.len * layout->columns.len, err);
	if (ret)
		return ret;
	vec_each(each, &layout->stretches) {
		note_counted(layout, each);
		note_gaps(layout, each);
	}
	warn_of_partial(layout);
	layout->is_fixed = true;
	return 0;
}

void layout_free(struct layout *layout)
{
	vec_each(each, &layout->stretches) {
		free(each->column_of);
		free(each->counted);
	}
	vec_free(&layout->stretches);
	columns_free(&layout->columns);
	topology_free(&layout->topology);
}

static int by_stretch(const void *left, const void *right)
{
	uint32_t a = ((const struct stretch_layout *)left)->stretch->number;
	uint32_t b = ((const struct stretch_layout *)right)->stretch->number;

	return (a > b) - (a < b);
}

const struct stretch_layout *layout_of(struct layout *layout, const struct stretch *stretch)
{
	const struct topology *own = &stretch->info->topology;
	struct stretch_layout each = { .stretch = stretch };
	const struct stretch_layout *found = bsearch(
		&each, layout->stretches.at, layout->stretches.len, sizeof(each), by_stretch);

	if (found || cpuset_next(&own->known, layout->topology.cpu_limit) >= 0)
		return found;
	each.boot = boot_of(layout, stretch);
	add_columns(layout, &each, false);
	add_cpus(&layout->topology, own, false);
	note_counted(layout, &each);
	vec_push(&layout->stretches, each);
	vec_sort(&layout->stretches, by_stretch);
	return layout_of(layout, stretch);
}
