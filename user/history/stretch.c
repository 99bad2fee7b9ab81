#include "history/stretch.h"

#include <sys/param.h>

#include "cgroup/tree.h"

/* Stored data has these numbers. */
enum {
	TAG_BOOT = 1,
	TAG_HOST,
	TAG_MOUNT,
	TAG_ROOT_ID,
	TAG_INTERVAL,
	TAG_WALL_OFFSET,
	TAG_CPU_LIMIT,
	TAG_TOPOLOGY,
	TAG_COLUMN,
	TAG_WRITER,
};

/* The fields of a column. */
enum {
	TAG_NAME = 1,
	TAG_UNIT,
	TAG_UNSUPPORTED,
	TAG_SCALE,
	TAG_KIND,
	TAG_ROLE,
	TAG_MERGE,
	TAG_LISTED,
	TAG_OPTIONAL,
	TAG_OVERLAPS,
	TAG_REASONS,
	TAG_MISSING,
	TAG_PART,
	COLUMN_TAGS
};

/* A derived column is stored as a kind of its own, which a reader must know, or by its old role. */
enum { STORED_DERIVED = COLUMN_CGROUP_FILE + 1, FIRST_WAIT_ROLE = 4, LAST_WAIT_ROLE = 9 };

static void put_column(struct bytes *out, const struct column *column)
{
	uint64_t scale;

	memcpy(&scale, &column->scale, sizeof(scale));
	put_field_string(out, TAG_NAME, column->name);
	put_field_string(out, TAG_UNIT, column->unit);
	put_field_string(out, TAG_UNSUPPORTED, column->unsupported);
	put_field_number(out, TAG_SCALE, scale);
	put_field_number(out, TAG_KIND, column->reasons ? STORED_DERIVED : (int)column->kind);
	put_field_number(out, TAG_ROLE, column->role);
	put_field_number(out, TAG_MERGE, column->merge);
	put_field_number(out, TAG_LISTED, column->listed);
	put_field_number(out, TAG_OPTIONAL, column->optional);
	put_field_number(out, TAG_OVERLAPS, column->overlaps);
	if (!column->reasons)
		return;
	put_field_number(out, TAG_REASONS, column->reasons);
	put_field_number(out, TAG_MISSING, column->missing);
	put_field_number(out, TAG_PART, column->part);
}

static void put_topology(struct bytes *out, const struct topology *topology)
{
	put_cpus(out, &topology->online, topology->cpu_limit);
	put_cpus(out, &topology->known, topology->cpu_limit);
	cpuset_each(cpu, &topology->known) {
		const struct cpu_location *at = &topology->cpus[cpu];
		const int fields[] = { at->socket, at->die,	    at->cluster, at->core,
				       at->node,   at->cache_level, at->cache };

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			put_number(out, (uint32_t)fields[i]);
	}
}

void stretch_info_put(struct bytes *out, const struct stretch_info *info)
{
	struct bytes value = { 0 };

	put_field_string(out, TAG_WRITER, "cgperf " CGPERF_VERSION);
	put_field_string(out, TAG_BOOT, info->boot);
	put_field_string(out, TAG_HOST, info->host);
	put_field_string(out, TAG_MOUNT, info->mount);
	put_field_number(out, TAG_ROOT_ID, info->root_id);
	put_field_number(out, TAG_INTERVAL, info->interval_ns);
	put_field_number(out, TAG_WALL_OFFSET, info->wall_offset_ns);
	put_field_number(out, TAG_CPU_LIMIT, info->topology.cpu_limit);
	put_topology(&value, &info->topology);
	put_field_bytes(out, TAG_TOPOLOGY, value.at, value.len);
	vec_each(column, &info->columns) {
		value.len = 0;
		put_column(&value, column);
		put_field_bytes(out, TAG_COLUMN, value.at, value.len);
	}
	vec_free(&value);
}

static void get_column_field(struct reader *in, uint64_t tag, struct column *column,
			     uint64_t *numbers)
{
	char **text = tag == TAG_NAME	? &column->name
		      : tag == TAG_UNIT ? &column->unit
					: &column->unsupported;

	if (tag >= TAG_NAME && tag <= TAG_UNSUPPORTED && reader_require(in, !*text))
		*text = get_string(in, TEXT_MAX);
	else if (tag == TAG_SCALE)
		column->scale = get_real(in);
	else if (tag && tag < COLUMN_TAGS)
		numbers[tag] = get_number(in);
}

/* Returns whether it is derived in a way that we know. */
static bool get_reasons(struct column *column, const uint64_t *numbers)
{
	if (numbers[TAG_KIND] == COLUMN_COUNTER && numbers[TAG_ROLE] >= FIRST_WAIT_ROLE &&
	    numbers[TAG_ROLE] <= LAST_WAIT_ROLE)
		column_derive(column, &derived_events()[numbers[TAG_ROLE] - FIRST_WAIT_ROLE]);
	if (numbers[TAG_KIND] != STORED_DERIVED)
		return column->reasons;
	/* It stays derived in any case, since the blocks have no counts for it. */
	column->reasons = numbers[TAG_REASONS] ?: REASON_BIT(REASON_COUNT);
	column->missing = (numbers[TAG_MISSING] | ~REASONS_ALL) & column->reasons;
	column->part = numbers[TAG_PART] % DERIVED_PARTS;
	return column->missing != column->reasons && numbers[TAG_PART] < DERIVED_PARTS;
}

static void get_column(struct reader *in, struct column *column)
{
	uint64_t numbers[COLUMN_TAGS] = { 0 };
	bool known;
	int stat;

	while (in->at < in->end) {
		struct reader value;
		uint64_t tag = get_field(in, &value);

		get_column_field(&value, tag, column, numbers);
		reader_require(in, !value.failed);
	}
	/* The counts of a kind or a rule that is new to us can still be read past. */
	known = (get_reasons(column, numbers) || numbers[TAG_KIND] <= COLUMN_CGROUP_FILE) &&
		numbers[TAG_MERGE] < MERGE_RULES;
	if (!known && !column->unsupported)
		column->unsupported = xstrdup("it needs a newer cgperf");
	column->kind = known && !column->reasons ? numbers[TAG_KIND] : COLUMN_COUNTER;
	column->merge = MIN(numbers[TAG_MERGE], MERGE_RULES - 1);
	column->role = numbers[TAG_ROLE] < FIRST_WAIT_ROLE && !column->reasons ? numbers[TAG_ROLE]
									       : ROLE_OTHER;
	column->listed = numbers[TAG_LISTED];
	column->optional = numbers[TAG_OPTIONAL];
	column->overlaps = numbers[TAG_OVERLAPS];
	if (!reader_require(in, column->name && column->unit) || column->kind != COLUMN_CGROUP_FILE)
		return;
	stat = cgroup_stat_find(column->name);
	if (stat >= 0)
		column_set_stat(column, stat);
}

static void get_topology(struct topology *topology, struct reader *in)
{
	struct cpuset known = { 0 };

	topology->online = known;
	get_cpus(in, &topology->online, topology->cpu_limit, NULL);
	get_cpus(in, &known, topology->cpu_limit, NULL);
	cpuset_or(&topology->known, &known);
	cpuset_and(&topology->online, &known);
	cpuset_each(cpu, &known) {
		struct cpu_location *at = &topology->cpus[cpu];
		int *fields[] = { &at->socket, &at->die,	 &at->cluster, &at->core,
				  &at->node,   &at->cache_level, &at->cache };

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			*fields[i] = (int)get_below(in, UINT64_C(1) << 32);
	}
}

static void get_info_field(struct reader *in, uint64_t tag, struct stretch_info *info)
{
	char **text = tag == TAG_BOOT ? &info->boot : tag == TAG_HOST ? &info->host : &info->mount;
	struct topology *topology = &info->topology;

	if (tag >= TAG_BOOT && tag <= TAG_MOUNT && reader_require(in, !*text)) {
		*text = get_string(in, TEXT_MAX);
	} else if (tag == TAG_ROOT_ID) {
		info->root_id = get_below(in, CGROUP_ID_UNCORE);
	} else if (tag == TAG_INTERVAL) {
		info->interval_ns = get_below(in, 7 * NS_PER_DAY);
	} else if (tag == TAG_WALL_OFFSET) {
		info->wall_offset_ns = get_number(in);
	} else if (tag == TAG_CPU_LIMIT && reader_require(in, !topology->cpus)) {
		topology->cpu_limit = (int)get_below(in, CPUSET_MAX + 1);
		topology->cpus = xcalloc(topology->cpu_limit, sizeof(*topology->cpus));
	} else if (tag == TAG_TOPOLOGY) {
		get_topology(topology, in);
	} else if (tag == TAG_COLUMN &&
		   reader_require(in, info->columns.len < STORED_COLUMNS_MAX)) {
		get_column(in, vec_add(&info->columns));
	}
}

bool stretch_info_get(struct reader in, struct stretch_info *info)
{
	while (in.at < in.end) {
		struct reader value;
		uint64_t tag = get_field(&in, &value);

		get_info_field(&value, tag, info);
		reader_require(&in, !value.failed);
	}
	if (!in.failed && info->root_id && info->interval_ns && info->columns.len &&
	    cpuset_count(&info->topology.known))
		return true;
	stretch_info_free(info);
	return false;
}

bool stretches_count_alike(const struct stretch_info *a, const struct stretch_info *b)
{
	bool alike = a->interval_ns == b->interval_ns && a->columns.len == b->columns.len;

	for (size_t i = 0; alike && i < a->columns.len; i++)
		alike = strcmp(a->columns.at[i].name, b->columns.at[i].name) == 0 &&
			!a->columns.at[i].unsupported == !b->columns.at[i].unsupported;
	return alike;
}

bool stretches_are_one(const struct stretch_info *a, const struct stretch_info *b)
{
	return stretches_count_alike(a, b) && a->wall_offset_ns == b->wall_offset_ns &&
	       labels_equal(a->boot, b->boot) &&
	       cpuset_equal(&a->topology.known, &b->topology.known);
}

void stretch_info_free(struct stretch_info *info)
{
	free(info->boot);
	free(info->host);
	free(info->mount);
	topology_free(&info->topology);
	columns_free(&info->columns);
	*info = (struct stretch_info){ 0 };
}
