#include "unit/recording.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "base/unix_socket.h"

enum { CELLS_BEFORE_SETTLING = 12000, CPUS_EACH = 2 };

static void check(int ret, const struct error *err)
{
	if (ret) {
		log_info("%s", err->text);
		abort();
	}
}

static struct column *add_column(struct columns *columns, const char *name, const char *unit,
				 enum event_role role)
{
	struct column *column = vec_add(columns);

	*column = (struct column){ xstrdup(name), xstrdup(unit), 1, .role = role, .listed = true };
	return column;
}

static void add_derived_columns(struct columns *columns, bool of_cpu)
{
	for (const struct derived_event *event = derived_events(); event->name; event++) {
		struct column *column;

		if (of_cpu != !(derived_event_reasons(event) & ~REASONS_CPU_WAIT))
			continue;
		column = add_column(columns, event->name, derived_event_unit(event), ROLE_OTHER);
		column_derive(column, event);
		column->listed = !event->part_of;
	}
}

/* Those of a collector with no options, on a machine with a PMU. */
static void add_columns(struct columns *columns, const struct recording_setup *setup)
{
	static const enum cgroup_stat stats[] = { CGROUP_THROTTLED_TIME, CGROUP_CPU_PRESSURE,
						  CGROUP_CPU_LIMIT,	 CGROUP_MEMORY_USAGE,
						  CGROUP_MEMORY_LIMIT,	 CGROUP_IO_READ_BYTES,
						  CGROUP_IO_WRITE_BYTES };

	add_column(columns, "cpu-clock", "ns", ROLE_CLOCK);
	add_column(columns, "context-switches", "", ROLE_OTHER);
	add_column(columns, "cpu-migrations", "", ROLE_OTHER);
	add_column(columns, "cycles", "", ROLE_CYCLES);
	add_column(columns, "instructions", "", ROLE_INSTRUCTIONS);
	if (!setup->without_faults)
		add_column(columns, "page-faults", "", ROLE_OTHER);
	add_derived_columns(columns, true);
	for (size_t i = 0; i < ARRAY_SIZE(stats); i++) {
		const struct cgroup_stat_info *info = cgroup_stat_info(stats[i]);
		struct column *column = add_column(columns, info->name, info->unit, ROLE_OTHER);

		column->scale = info->scale;
		column->kind = COLUMN_CGROUP_FILE;
		column->merge = info->kind == STAT_TOTAL ? MERGE_SUBTREE : MERGE_LEVEL;
		column->overlaps = info->overlaps;
		column->stat = stats[i];
		column->optional = true;
	}
}

void recording_open(struct recording *recording, const struct recording_setup *setup)
{
	struct recorder_setup recorder = { setup->path, NO_GROUP, setup->limits };
	struct script *script = &recording->script;
	struct error err;

	*recording =
		(struct recording){ .random = setup->seed, .loses_to_all = setup->loses_to_all };
	script_init(script, setup->machine);
	add_columns(&recording->columns, setup);
	if (setup->with_every_reason)
		add_derived_columns(&recording->columns, false);
	recording->feed = (struct feed){ &recording->columns,	    &script->topology, script->tree,
					 .mount = "/sys/fs/cgroup", .host = "node-1",  .fd = -1 };
	recording->tally = tally_new(&recording->columns, PLACE_CPU, &script->topology);
	recording->wall_offset_ns = setup->wall_ns - script->now_ns;
	script_mkdir(script, SCRIPT_ROOT, "kubepods");
	if (!recorder.limits.bytes)
		recorder.limits =
			(struct store_limits){ STORE_DEFAULT_RETENTION_NS, STORE_DEFAULT_BYTES };
	check(disk_recorder_open(&recorder, &recording->recorder, &err), &err);
	recording->history =
		history_new(&(struct history_setup){ &recording->feed,
						     NS_PER_SEC,
						     { UINT64_MAX, HISTORY_DEFAULT_BYTES },
						     recorder.limits,
						     setup->boot ?: "first" });
	check(disk_recorder_start(recording->recorder, recording->history, &err), &err);
}

void recording_close(struct recording *recording)
{
	disk_recorder_settle(recording->recorder);
	disk_recorder_close(recording->recorder);
	history_free(recording->history);
	tally_free(recording->tally);
	script_free(&recording->script);
	columns_free(&recording->columns);
	vec_free(&recording->containers);
}

/* splitmix64 */
static uint64_t mix(uint64_t number)
{
	number = (number ^ number >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	number = (number ^ number >> 27) * UINT64_C(0x94d049bb133111eb);
	return number ^ number >> 31;
}

static uint64_t below(struct recording *recording, uint64_t limit)
{
	return mix(recording->random += UINT64_C(0x9e3779b97f4a7c15)) % limit;
}

/* From half to one and a half times as much, so every bit but the highest is noise. */
static uint64_t about(struct recording *recording, uint64_t usual)
{
	return usual / 2 + below(recording, usual + 1);
}

static struct cgroup *add_labelled(struct recording *recording, uint64_t parent, char *name,
				   const char *const values[LABEL_COUNT], const char *title)
{
	struct script *script = &recording->script;
	struct cgroup *cgroup = cgroup_tree_find(script->tree, script_mkdir(script, parent, name));
	struct labels *labels = cgroup->labels = xcalloc(1, sizeof(*labels));

	for (int label = 0; label < LABEL_COUNT; label++)
		labels_set(labels, &labels->value[label], values[label]);
	labels_set(labels, &labels->title, title);
	labels->settled = true;
	free(name);
	return cgroup;
}

static char *random_id(struct recording *recording, int words)
{
	char *id = xcalloc(words * 16 + 1, 1);

	for (int i = 0; i < words; i++)
		sprintf(id + strlen(id), "%016" PRIx64, below(recording, UINT64_MAX));
	return id;
}

struct cgroup *recording_add_pod(struct recording *recording, const char *pod,
				 const char *container)
{
	char *uid = random_id(recording, 2), *id = random_id(recording, 4);
	const char *values[LABEL_COUNT] = { [LABEL_KIND] = "pod",
					    [LABEL_POD] = pod,
					    [LABEL_POD_UID] = uid,
					    [LABEL_NAMESPACE] = "shop" };
	const struct cgroup *pods = recording->script.tree->root;
	struct cgroup *cgroup;

	while (strcmp(pods->path, "/kubepods") != 0)
		pods = pods->next;
	cgroup = add_labelled(recording, pods->id, xasprintf("pod%s", uid), values, pod);
	values[LABEL_KIND] = "container";
	values[LABEL_CONTAINER] = container;
	values[LABEL_CONTAINER_ID] = id;
	cgroup = add_labelled(recording, cgroup->id, xstrdup(id), values, container);
	free(uid);
	free(id);
	return vec_push(&recording->containers, cgroup);
}

void recording_remove_pod(struct recording *recording, struct cgroup *container)
{
	struct script *script = &recording->script;
	size_t kept = 0;

	vec_each(each, &recording->containers)
		if (*each != container)
			recording->containers.at[kept++] = *each;
	recording->containers.len = kept;
	cgroup_tree_remove(script->tree, container->id, script->now_ns);
	cgroup_tree_remove(script->tree, container->parent->id, script->now_ns);
}

static void add_wait(struct recording *recording, struct cell *cell, struct cause cause,
		     uint64_t ns)
{
	cause.by_length[0] = about(recording, ns);
	cause.by_length[1] = below(recording, 4) ? 0 : about(recording, ns);
	cause.by_length[2] = below(recording, 64) ? 0 : about(recording, 20 * NS_PER_MS);
	waits_add_cause(&cell->waits, cell->key.cgroup, &cause);
}

/* Any reason, and seldom without the other cgroup that it can have. */
static void add_other_reason(struct recording *recording, struct cell *cell, size_t index,
			     uint64_t ns)
{
	struct cause cause = { .reason = REASON_REPLY +
					 below(recording, REASON_COUNT - REASON_REPLY) };
	size_t other = (index + below(recording, 20)) % recording->containers.len;

	if (reason_info(cause.reason)->party && below(recording, 8))
		cause.cgroup = recording->containers.at[other];
	add_wait(recording, cell, cause, ns);
}

/* Its culprits are among the twenty containers after it. More time meets more of them. */
static void add_waits(struct recording *recording, struct cell *cell, size_t index, uint64_t ns,
		      uint64_t seconds)
{
	unsigned int bucket = 12 + below(recording, 8);

	add_wait(recording, cell, (struct cause){ .reason = REASON_CPU_IDLE }, ns / 200);
	for (uint64_t left = seconds > 1 ? 12 : 1 + below(recording, 4); left; left--) {
		size_t culprit = (index + below(recording, 20)) % recording->containers.len;

		add_wait(recording, cell,
			 (struct cause){ recording->containers.at[culprit],
					 .reason = REASON_CPU_RAN },
			 ns / 40);
	}
	for (uint64_t left = seconds > 1 ? 30 : 4 + below(recording, 8); left; left--)
		waits_add_lengths(&cell->waits, bucket += 1 + below(recording, 2),
				  1 + below(recording, 16 * seconds));
	cell->waits.longest = about(recording, NS_PER_MS);
}

static void add_counters(struct recording *recording, struct cell *cell, uint64_t ns,
			 uint64_t seconds)
{
	uint64_t values[] = { ns,
			      about(recording, ns / 100000 + 20 * seconds),
			      below(recording, 5 * seconds),
			      about(recording, 3 * ns),
			      0,
			      0 };

	values[4] = about(recording, 4 * ns);
	values[5] = below(recording, 2) ? about(recording, 300 * seconds) : 0;
	for (size_t i = 0; !recording->columns.at[i].reasons; i++)
		cell->counts[i] = (struct count){ values[i], .enabled = ns, .running = ns };
	cell->active = true;
}

/* The kernel gives times in microseconds and memory in pages. Memory moves slowly. */
static uint64_t file_value(struct recording *recording, enum cgroup_stat stat, uint64_t size,
			   uint64_t seconds)
{
	switch (stat) {
	case CGROUP_THROTTLED_TIME:
		return size % 8 ? 0 : about(recording, 5000 * seconds) * 1000;
	case CGROUP_CPU_PRESSURE:
		return about(recording, 2000 * seconds) * 1000;
	case CGROUP_CPU_LIMIT:
		return 500 << size % 4;
	case CGROUP_MEMORY_USAGE:
		return (5000 + size % 100000 + below(recording, 500)) << 12;
	case CGROUP_MEMORY_LIMIT:
		return UINT64_C(512) << (20 + size % 3);
	default:
		return below(recording, 4) ? 0 : about(recording, 50 * seconds) << 12;
	}
}

static void add_files(struct recording *recording, struct cgroup *cgroup, uint64_t size)
{
	struct tally *tally = recording->tally;
	struct count *counts = tally_cell(tally, cgroup, 0)->counts;

	vec_each(column, &recording->columns) {
		uint64_t time = column->merge == MERGE_LEVEL ? tally->end_ns : tally->elapsed_ns;

		if (column->kind == COLUMN_CGROUP_FILE)
			counts[column - recording->columns.at] =
				(struct count){ file_value(recording, column->stat, size,
							   tally->elapsed_ns / NS_PER_SEC),
						.enabled = time, .running = time };
	}
}

void recording_count(struct recording *recording, uint64_t ns)
{
	struct script *script = &recording->script;
	struct tally *tally = recording->tally;
	uint64_t seconds = MAX(ns / NS_PER_SEC, 1), cpus = cpuset_count(&script->topology.online);

	tally_clear(tally);
	cgroup_tree_prune(script->tree, script->now_ns - 5 * NS_PER_SEC);
	tally_add_span(tally, script->now_ns, script->now_ns + ns);
	script->now_ns += ns;
	for (size_t i = 0; i < recording->columns.len; i++)
		if (recording->columns.at[i].kind == COLUMN_COUNTER)
			tally->cpus[i].counted = script->topology.online;
	for (size_t i = 0; i < recording->containers.len; i++) {
		struct cgroup *cgroup = recording->containers.at[i];
		uint64_t size = mix(i + 1), usual_ns = (200000 << size % 6) * seconds;

		for (uint64_t k = 0, cpu = below(recording, cpus); k < MIN(CPUS_EACH, cpus); k++) {
			struct cell *cell = tally_cell(tally, cgroup, (int)((cpu + k) % cpus));

			add_counters(recording, cell, about(recording, usual_ns), seconds);
			add_waits(recording, cell, i, usual_ns, seconds);
			if (recording->loses_to_all)
				add_other_reason(recording, cell, i, usual_ns);
		}
		add_files(recording, cgroup, size);
	}
}

void recording_commit(struct recording *recording)
{
	recording->tally->wall_offset_ns = recording->wall_offset_ns;
	history_add(recording->history, recording->tally);
	disk_recorder_wake(recording->recorder);
	recording->unsettled_cells += recording->tally->cells.len + 20;
	if (recording->unsettled_cells < CELLS_BEFORE_SETTLING)
		return;
	disk_recorder_settle(recording->recorder);
	recording->unsettled_cells = 0;
}
