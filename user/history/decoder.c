#include "history/decoder.h"

#include <errno.h>

#include "base/clock.h"
#include "history/version1.h"
#include "history/wait_cells.h"

#define TIME_LIMIT (UINT64_C(1) << 62)
#define INTERVAL_LIMIT (7 * 86400 * NS_PER_SEC)

void decoder_free(struct decoder *decoder)
{
	cgroup_tree_free(decoder->tree);
	topology_free(&decoder->topology);
	columns_free(&decoder->columns);
	free(decoder->mount);
	free(decoder->data_dir.path);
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

void get_column(struct reader *in, struct column *column)
{
	uint64_t numbers[COLUMN_TAGS] = { 0 };
	bool known;

	while (in->at < in->end) {
		struct reader value;
		uint64_t tag = get_field(in, &value);

		get_column_field(&value, tag, column, numbers);
		reader_require(in, !value.failed);
	}
	/* The counts of a kind or a rule that is new to us can still be read past. */
	known = numbers[TAG_KIND] <= COLUMN_CGROUP_FILE && numbers[TAG_MERGE] < MERGE_RULES;
	if (!known && !column->unsupported)
		column->unsupported = xstrdup("it needs a newer cgperf");
	column->kind = known ? numbers[TAG_KIND] : COLUMN_COUNTER;
	column->merge = MIN(numbers[TAG_MERGE], MERGE_RULES - 1);
	column->role = numbers[TAG_ROLE] <= ROLE_WAIT_UNKNOWN ? numbers[TAG_ROLE] : ROLE_OTHER;
	column->listed = numbers[TAG_LISTED];
	column->optional = numbers[TAG_OPTIONAL];
	column->overlaps = numbers[TAG_OVERLAPS];
	reader_require(in, column->name && column->unit);
}

static void get_hello(struct decoder *decoder, struct reader *in)
{
	struct topology *topology = &decoder->topology;
	uint64_t root_id;

	decoder->interval_ns = get_below(in, INTERVAL_LIMIT);
	decoder->end_ns = get_below(in, TIME_LIMIT);
	root_id = get_below(in, CGROUP_ID_UNCORE);
	decoder->tree = cgroup_tree_new(root_id);
	topology->cpu_limit = (int)get_below(in, CPUSET_MAX + 1);
	topology->cpus = xcalloc(topology->cpu_limit, sizeof(*topology->cpus));
	reader_require(in, topology->cpu_limit && root_id);
	decoder->mount = get_string(in, TEXT_MAX);
	for (size_t left = get_below(in, DECODER_COLUMNS_MAX + 1); left && !in->failed; left--)
		version1_get_column(in, vec_add(&decoder->columns));
}

static void get_data_dir(struct data_dir_notice *notice, struct reader *in)
{
	while (in->at < in->end) {
		struct reader value;
		uint64_t tag = get_field(in, &value);

		if (tag == TAG_DIR_PATH && reader_require(in, !notice->path))
			notice->path = get_string(&value, TEXT_MAX);
		else if (tag == TAG_DIR_RECORDING)
			notice->recording = get_number(&value);
		else if (tag == TAG_DIR_MEMORY_FROM)
			notice->memory_from_ns = get_number(&value);
		reader_require(in, !value.failed);
	}
}

void get_topology(struct topology *topology, struct reader *in)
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

static void get_label(struct reader *in, struct labels *labels, char **field, bool present)
{
	char *text = present ? get_string(in, TEXT_MAX) : NULL;

	if (*field || !text) {
		labels_set(labels, field, text);
		free(text);
	} else {
		*field = text;
		labels->version++;
	}
}

static void get_labels(struct reader *in, struct labels *labels)
{
	uint64_t present;

	get_label(in, labels, &labels->title, true);
	labels->settled = get_below(in, 2);
	present = get_number(in);
	for (int label = 0; label < LABEL_COUNT; label++)
		get_label(in, labels, &labels->value[label], present >> label & 1);
	/* Labels that are new to us come last. */
	in->at = in->end;
}

/* NULL if its parent is unknown, which leaves its counts to [lost]. */
static struct cgroup *get_place_in_tree(struct cgroup_tree *tree, struct reader *in, uint64_t id,
					uint64_t parent_id)
{
	char *name = get_string(in, TEXT_MAX);
	struct cgroup *cgroup = cgroup_tree_find(tree, id);

	if (cgroup)
		reader_require(in, parent_id == (cgroup->parent ? cgroup->parent->id : 0));
	else if (reader_require(in, id && parent_id < CGROUP_ID_UNCORE && name && *name &&
					    !strchr(name, '/')))
		cgroup = cgroup_tree_add(tree, id, parent_id, name);
	free(name);
	return in->failed ? NULL : cgroup;
}

static void get_cgroup(struct cgroup_tree *tree, struct reader *in)
{
	uint64_t id = get_number(in), parent_id = get_number(in);
	uint64_t removed_ns = get_below(in, TIME_LIMIT);
	struct cgroup *cgroup = get_place_in_tree(tree, in, id, parent_id);

	if (!cgroup) {
		in->at = in->end;
		return;
	}
	if (!cgroup->labels)
		cgroup->labels = xcalloc(1, sizeof(*cgroup->labels));
	get_labels(in, cgroup->labels);
	if (removed_ns)
		cgroup_tree_remove(tree, id, removed_ns);
}

/* As when counting here, -C does not narrow what belongs to no CPU. */
static const struct cpuset *filter_of(const struct decoder *decoder, size_t column)
{
	return decoder->columns.at[column].kind == COLUMN_COUNTER ? decoder->cpus : NULL;
}

static void get_span(struct decoder *decoder, struct reader *in, struct tally *tally)
{
	uint64_t start_ns = get_number(in), end_ns = get_below(in, TIME_LIMIT);
	int cpu_limit = decoder->topology.cpu_limit;

	if (!reader_require(in, start_ns <= end_ns))
		return;
	tally_add_span(tally, start_ns, end_ns);
	if (end_ns > decoder->end_ns)
		decoder->end_ns = end_ns;
	for (size_t i = 0; i < decoder->columns.len && !in->failed; i++) {
		get_cpus(in, &tally->cpus[i].counted, cpu_limit, filter_of(decoder, i));
		get_cpus(in, &tally->cpus[i].failed, cpu_limit, filter_of(decoder, i));
	}
}

static void add_cell(const struct decoder *decoder, struct cell_head head,
		     const struct count *counts, struct tally *tally)
{
	struct cgroup *cgroup = cgroup_tree_find(decoder->tree, head.id) ?: decoder->tree->lost;
	bool wanted = !decoder->cpus || cpuset_has(decoder->cpus, head.cpu);
	struct cell *cell = wanted ? tally_cell(tally, cgroup, head.cpu) : NULL;

	if (cell)
		cell->active |= head.active;
	for (size_t i = 0; i < decoder->columns.len; i++) {
		if (wanted || (!filter_of(decoder, i) && counts[i].enabled)) {
			cell = cell ?: tally_cell(tally, cgroup, head.cpu);
			cell->active |= cgroup == decoder->tree->uncore;
			count_merge(&cell->counts[i], &counts[i], decoder->columns.at[i].merge);
		}
	}
}

static void get_cells(const struct decoder *decoder, int type, struct reader *in,
		      struct tally *tally)
{
	struct count *counts = xcalloc(decoder->columns.len, sizeof(*counts));
	struct cell_coder coder = { .columns = &decoder->columns };

	while (in->at < in->end) {
		struct cell_head head = type == FRAME_CELLS
						? get_cell(in, &coder, counts)
						: version1_get_cell(in, &decoder->columns, counts);

		if (reader_require(in, cpuset_has(&decoder->topology.known, head.cpu)))
			add_cell(decoder, head, counts, tally);
	}
	free(counts);
}

static void get_frame(struct decoder *decoder, int type, struct reader *in, struct tally *tally)
{
	if (type == FRAME_HELLO && !decoder->tree)
		get_hello(decoder, in);
	else if (!decoder->tree)
		in->failed = true;
	else if (type == FRAME_COLUMN && !decoder->greeted && !tally &&
		 decoder->columns.len < DECODER_COLUMNS_MAX)
		get_column(in, vec_add(&decoder->columns));
	else if (type == FRAME_DATA_DIR)
		get_data_dir(&decoder->data_dir, in);
	else if (type == FRAME_TOPOLOGY)
		get_topology(&decoder->topology, in);
	else if (type == FRAME_CGROUP)
		get_cgroup(decoder->tree, in);
	else if (type == FRAME_SPAN && tally)
		get_span(decoder, in, tally);
	else if ((type == FRAME_CELLS || type == FRAME_CELLS_VERSION1) && tally)
		get_cells(decoder, type, in, tally);
	else if (type == FRAME_WAITS && tally && !decoder->skips_waits)
		get_wait_frame(in, decoder->tree, decoder->cpus, tally);
	else if (type > FRAME_CELLS)
		in->at = in->end;
	else
		decoder->greeted = reader_require(
			in, type == FRAME_END && cpuset_count(&decoder->topology.known));
	reader_require(in, in->at == in->end);
}

static int get_error(struct reader *in, struct error *err)
{
	char *text = get_string(in, TEXT_MAX);

	error_set(err, 0, "%s", text ?: "it refuses, and gives no reason");
	free(text);
	return -EREMOTEIO;
}

int decoder_take(struct decoder *decoder, struct reader *stream, struct tally *tally,
		 struct error *err)
{
	struct reader payload;
	int type;

	while ((type = frame_next(stream, &payload)) > 0) {
		if (type == FRAME_ERROR)
			return get_error(&payload, err);
		get_frame(decoder, type, &payload, tally);
		if (payload.failed)
			break;
		if (decoder->tree->by_id.len > DECODER_CGROUPS_MAX)
			return error_set(err, -E2BIG,
					 "its answer has over %d cgroups; ask for less time",
					 DECODER_CGROUPS_MAX);
		if (type == FRAME_END)
			return 1;
	}
	return type ? error_set(err, -EPROTO, "its answer is not in cgperf's query protocol") : 0;
}
