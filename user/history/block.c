#include "history/block.h"

#include <errno.h>

#include "base/radix_sort.h"

/* Stored data has all of these numbers. A later release may add tags, and fields at the ends. */
enum { TAG_CPUS = 1, TAG_PARTS };
enum { TAG_CELLS = 1, TAG_COUNTS, TAG_CAUSES, TAG_BUCKETS, TAG_OTHER_CAUSES };
enum { CELL_ID, CELL_CPU, CELL_FLAGS, CELL_LONGEST, CELL_FIELDS };
enum { IS_ACTIVE = 1, IS_LEFT_OUT = 2 };
enum { VALUE, ENABLED, RUNNING, UNCOUNTED, DOUBT, COUNT_FIELDS };
enum { CAUSE_CELL, CAUSE_KIND, CAUSE_ID, CAUSE_LENGTHS, CAUSE_FIELDS = CAUSE_LENGTHS + 4 };
enum { SEVERAL_RAN = 1, SEVERAL = 64 }; /* a kind is a reason, plus the second; or the first */
enum { BUCKET_CELL, BUCKET_INDEX, BUCKET_COUNT, BUCKET_FIELDS };

_Static_assert(sizeof(struct count) == COUNT_FIELDS * sizeof(uint64_t) &&
		       offsetof(struct count, doubt) == DOUBT * sizeof(uint64_t) &&
		       WAIT_CLASSES == 4,
	       "counts and causes are stored as they are");

enum { PART_CELLS = 1024, PART_CAUSES = 4096 };

struct numbers {
	uint64_t *at;
	size_t len, cap;
};

static void put_table(struct block_writer *writer, int tag, const struct table_rows *rows)
{
	writer->table.len = 0;
	table_put(&writer->coder, &writer->table, rows);
	put_field_bytes(&writer->body, tag, writer->table.at, writer->table.len);
}

/* Takes over numbers, which has one row after the other. */
static void put_numbers(struct block_writer *writer, int tag, struct numbers *numbers, size_t width)
{
	size_t len = numbers->len / width;
	const uint64_t **rows = xreallocarray(NULL, len + 1, sizeof(*rows));

	for (size_t row = 0; row < len; row++)
		rows[row] = numbers->at + row * width;
	if (len)
		put_table(writer, tag, &(struct table_rows){ rows, len, width, 1 });
	free(rows);
	vec_free(numbers);
}

static uint64_t *add_row(struct numbers *numbers, size_t width)
{
	if (numbers->len + width > numbers->cap)
		vec_reserve(numbers, MAX(numbers->len, PART_CELLS) + width);
	numbers->len += width;
	return numbers->at + numbers->len - width;
}

static void put_waits(struct block_writer *writer, struct cell *const *cells, size_t len)
{
	struct numbers causes = { 0 }, others = { 0 }, buckets = { 0 };

	for (size_t i = 0; i < len; i++) {
		vec_each(cause, &cells[i]->waits.causes) {
			uint64_t *row = add_row(
				REASON_BIT(cause->reason) & REASONS_CPU_WAIT ? &causes : &others,
				CAUSE_FIELDS);

			row[CAUSE_CELL] = i;
			row[CAUSE_KIND] = !cause->several ? cause->reason
					  : cause->reason ? cause->reason + SEVERAL
							  : SEVERAL_RAN;
			row[CAUSE_ID] = cause->cgroup ? cause->cgroup->id : 0;
			memcpy(&row[CAUSE_LENGTHS], cause->by_length, sizeof(cause->by_length));
		}
		vec_each(bucket, &cells[i]->waits.buckets) {
			uint64_t *row = add_row(&buckets, BUCKET_FIELDS);

			row[BUCKET_CELL] = i;
			row[BUCKET_INDEX] = bucket->index;
			row[BUCKET_COUNT] = bucket->count;
		}
	}
	put_numbers(writer, TAG_CAUSES, &causes, CAUSE_FIELDS);
	put_numbers(writer, TAG_BUCKETS, &buckets, BUCKET_FIELDS);
	put_numbers(writer, TAG_OTHER_CAUSES, &others, CAUSE_FIELDS);
}

static void put_part(struct block_writer *writer, const struct tally *tally,
		     struct cell *const *cells, size_t len)
{
	uint64_t first_id = cells[0]->key.cgroup->id, last_id = cells[len - 1]->key.cgroup->id;
	size_t start = writer->body.len, width = tally->width * COUNT_FIELDS;
	const uint64_t *counts[PART_CELLS];
	struct numbers heads = { 0 };

	for (size_t i = 0; i < len; i++) {
		uint64_t *row = add_row(&heads, CELL_FIELDS);

		row[CELL_ID] = cells[i]->key.cgroup->id;
		row[CELL_CPU] = cell_cpu(tally, cells[i]);
		row[CELL_FLAGS] = cells[i]->active * IS_ACTIVE | cells[i]->left_out * IS_LEFT_OUT;
		row[CELL_LONGEST] = cells[i]->waits.longest;
		counts[i] = (const uint64_t *)cells[i]->counts;
	}
	put_numbers(writer, TAG_CELLS, &heads, CELL_FIELDS);
	if (width)
		put_table(writer, TAG_COUNTS,
			  &(struct table_rows){ counts, len, width, COUNT_FIELDS });
	put_waits(writer, cells, len);

	put_number(&writer->index, first_id - writer->last_id);
	put_number(&writer->index, last_id - first_id);
	put_number(&writer->index, writer->body.len - start);
	put_number(&writer->index, checksum(writer->body.at + start, writer->body.len - start));
	writer->last_id = last_id;
}

/* By id. Real ids have few bits, and one more sends the other owners to the end. */
static void sort_cells(struct cell_list *cells)
{
	struct sort_item *items = xreallocarray(NULL, cells->len + 1, sizeof(*items));
	uint64_t highest = CGROUP_ID_IDLE - CGROUP_ID_UNCORE;

	for (size_t i = 0; i < cells->len; i++) {
		items[i] = (struct sort_item){ cells->at[i]->key.cgroup->id, cells->at[i] };
		highest |= items[i].key < CGROUP_ID_UNCORE ? items[i].key : 0;
	}
	radix_sort(items, cells->len, 64 - __builtin_clzll(highest) + 1);
	for (size_t i = 0; i < cells->len; i++)
		cells->at[i] = items[i].item;
	free(items);
}

void block_add_cells(struct block_writer *writer, const struct tally *tally,
		     struct cell_list *cells)
{
	size_t most = MIN(PART_CELLS, TABLE_NUMBERS_MAX / COUNT_FIELDS / (tally->width ?: 1));
	size_t most_cgroups = writer->writes_sums ? SUM_PART_CGROUPS : PART_CGROUPS;
	size_t first = 0, cgroups = 0, causes = 0;

	sort_cells(cells);
	for (size_t i = 0; i < cells->len; i++) {
		struct cell *cell = cells->at[i];
		bool last = i + 1 == cells->len;

		causes += cell->waits.causes.len;
		cgroups += last || cells->at[i + 1]->key.cgroup != cell->key.cgroup;
		if (!last && cgroups < most_cgroups && i + 1 - first < most && causes < PART_CAUSES)
			continue;
		put_part(writer, tally, cells->at + first, i + 1 - first);
		first = i + 1;
		cgroups = causes = 0;
	}
}

static void put_column_cpus(struct bytes *out, const struct tally *tally)
{
	int cpu_limit = tally->places.topology->cpu_limit;

	for (size_t i = 0; i < tally->columns->len; i++) {
		const struct column_cpus *cpus = &tally->cpus[i];
		bool differs = !i || memcmp(cpus, cpus - 1, sizeof(*cpus)) != 0;

		put_number(out, differs);
		if (differs) {
			put_cpus(out, &cpus->counted, cpu_limit);
			put_cpus(out, &cpus->failed, cpu_limit);
		}
	}
}

void block_finish(struct block_writer *writer, const struct tally *tally,
		  const struct block_span *span, struct batch *batch)
{
	struct bytes head = { 0 };

	writer->table.len = 0;
	put_column_cpus(&writer->table, tally);
	put_field_bytes(&head, TAG_CPUS, writer->table.at, writer->table.len);
	put_field_bytes(&head, TAG_PARTS, writer->index.at, writer->index.len);
	batch_add(batch, RECORD_BLOCK, span, &head, &writer->body);
	vec_free(&head);
	vec_free(&writer->body);
	writer->index.len = writer->last_id = 0;
}

void block_put(struct block_writer *writer, const struct tally *tally,
	       const struct block_span *span, struct batch *batch)
{
	struct cell_list cells = { 0 };

	vec_each(cell, &tally->cells)
		vec_push(&cells, *cell);
	block_add_cells(writer, tally, &cells);
	block_finish(writer, tally, span, batch);
	vec_free(&cells);
}

void block_writer_free(struct block_writer *writer)
{
	table_coder_free(&writer->coder);
	vec_free(&writer->index);
	vec_free(&writer->body);
	vec_free(&writer->table);
}

/* The reader has failed if there is no such field. */
static struct reader find_field(struct reader in, uint64_t tag)
{
	struct reader value;

	while (in.at < in.end)
		if (get_field(&in, &value) == tag)
			return value;
	return (struct reader){ in.end, in.end, true };
}

static struct reader head_field(const struct bytes *head, uint64_t tag)
{
	return find_field(reader_of(head), tag);
}

bool block_get_parts(const struct bytes *head, const struct record *record, struct parts *parts)
{
	struct reader in = head_field(head, TAG_PARTS);
	struct part part = { 0 };

	parts->len = 0;
	while (in.at < in.end) {
		part.offset += part.len;
		part.first_id = part.last_id + get_number(&in);
		part.last_id = part.first_id + get_number(&in);
		part.len = get_below(&in, (uint64_t)record->body_len - part.offset + 1);
		part.crc = get_number(&in);
		if (reader_require(&in, part.len && part.first_id <= part.last_id))
			vec_push(parts, part);
	}
	return !in.failed;
}

/* As when counting here, -C does not narrow what belongs to no CPU. */
static const struct cpuset *filter_of(const struct block_target *target, size_t column)
{
	return target->stretch->columns.at[column].kind == COLUMN_COUNTER ? target->cpus : NULL;
}

static int column_of(const struct block_target *target, size_t column)
{
	return target->column_of ? target->column_of[column] : (int)column;
}

bool block_add_cpus(const struct bytes *head, const struct block_target *target)
{
	const struct topology *topology = &target->stretch->topology;
	struct reader in = head_field(head, TAG_CPUS), sets = in;
	struct column_cpus unwanted = { 0 };

	for (size_t i = 0; i < target->stretch->columns.len && !in.failed; i++) {
		int to = column_of(target, i);
		struct column_cpus *cpus = to < 0 ? &unwanted : &target->tally->cpus[to];
		bool differs = get_number(&in);
		struct reader from = sets = differs ? in : sets;

		get_cpus(&from, &cpus->counted, topology->cpu_limit, filter_of(target, i));
		get_cpus(&from, &cpus->failed, topology->cpu_limit, filter_of(target, i));
		in = differs ? from : in;
	}
	return !in.failed;
}

/* The cell of each row of a part; NULL for one that is not wanted. */
struct row_cells {
	struct cell *of_cpu[PART_CELLS]; /* for the columns that -C narrows */
	struct cgroup *cgroup[PART_CELLS];
	int cpu[PART_CELLS];
	size_t len;
};

static bool take_room(const struct block_target *target, size_t bytes)
{
	*target->room -= MIN(*target->room, bytes);
	return *target->room;
}

static struct cell *cell_of(const struct block_target *target, struct cgroup *cgroup, int cpu)
{
	struct tally *tally = target->tally;
	size_t before = tally->cells.len;
	struct cell *cell = tally_cell(tally, cgroup, cpu);

	if (tally->cells.len > before)
		take_room(target, sizeof(*cell) + tally->width * sizeof(struct count));
	return cell;
}

/* NULL if it is not wanted. */
static struct cgroup *cgroup_of(struct block_target *target, uint64_t id)
{
	struct cgroup *cgroup;

	if (target->wants && !target->wants(target->context, id))
		return NULL;
	cgroup = target->find(target->context, id);
	target->unnamed_cells += !cgroup;
	return cgroup ?: target->unnamed;
}

static int find_cgroups(const struct table *table, struct block_target *target,
			struct row_cells *rows)
{
	const uint64_t *ids = table->fields[CELL_ID];

	for (size_t row = 0; row < table->rows; row++) {
		rows->cpu[row] = (int)MIN(table->fields[CELL_CPU][row], CPUSET_MAX);
		if (!cpuset_has(&target->stretch->topology.known, rows->cpu[row]))
			return -EBADMSG;
		rows->cgroup[row] = row && ids[row] == ids[row - 1] ? rows->cgroup[row - 1]
								    : cgroup_of(target, ids[row]);
	}
	return 0;
}

static int add_cells(const struct table *table, struct block_target *target, struct row_cells *rows)
{
	if (table->width < CELL_FIELDS || table->rows > PART_CELLS ||
	    find_cgroups(table, target, rows))
		return -EBADMSG;
	for (rows->len = 0; rows->len < table->rows && *target->room; rows->len++) {
		size_t row = rows->len;
		bool wanted = rows->cgroup[row] &&
			      (!target->cpus || cpuset_has(target->cpus, rows->cpu[row]));

		rows->of_cpu[row] =
			wanted ? cell_of(target, rows->cgroup[row], rows->cpu[row]) : NULL;
	}
	for (size_t row = 0; row < rows->len; row++) {
		struct cell *cell = rows->of_cpu[row];

		if (!cell)
			continue;
		cell->active |= table->fields[CELL_FLAGS][row] & IS_ACTIVE;
		cell->left_out |= (table->fields[CELL_FLAGS][row] & IS_LEFT_OUT) != 0;
		cell->waits.longest = MAX(cell->waits.longest, table->fields[CELL_LONGEST][row]);
	}
	return 0;
}

/* The times of a level say when it was read, and must compare across boots. */
static void shift_level(struct count *count, uint64_t offset_ns)
{
	count->enabled += count->enabled ? offset_ns : 0;
	count->running += count->running ? offset_ns : 0;
	count->uncounted += count->uncounted ? offset_ns : 0;
}

static bool is_all_zeros(const struct table *table, const uint64_t *const *fields)
{
	for (int field = 0; field < COUNT_FIELDS; field++)
		if (fields[field] != table->zeros)
			return false;
	return true;
}

/* Nearly all of a query's work. Most fields are all 0, and are not touched. */
static void add_counter(const struct table *table, const uint64_t *const *fields, int to,
			const struct row_cells *rows)
{
	for (int field = 0; field < COUNT_FIELDS; field++) {
		const uint64_t *numbers = fields[field];

		for (size_t row = 0, len = rows->len; numbers != table->zeros && row < len; row++)
			if (rows->of_cpu[row])
				((uint64_t *)&rows->of_cpu[row]->counts[to])[field] += numbers[row];
	}
}

static void add_column(const struct table *table, size_t index, const struct block_target *target,
		       const struct row_cells *rows)
{
	const struct column *column = &target->stretch->columns.at[index];
	const uint64_t *const *fields = table->fields + index * COUNT_FIELDS;
	int to = column_of(target, index);

	if (column->kind == COLUMN_COUNTER && column->merge == MERGE_ADD) {
		add_counter(table, fields, to, rows);
		return;
	}
	if (is_all_zeros(table, fields))
		return;
	for (size_t row = 0; row < rows->len; row++) {
		struct cell *cell = rows->of_cpu[row];
		struct count count;

		if (!rows->cgroup[row] ||
		    !(fields[ENABLED][row] | fields[VALUE][row] | fields[DOUBT][row]) ||
		    (!cell && column->kind == COLUMN_COUNTER))
			continue;
		count = (struct count){ fields[VALUE][row], fields[ENABLED][row],
					fields[RUNNING][row], fields[UNCOUNTED][row],
					fields[DOUBT][row] };
		if (!cell) {
			cell = cell_of(target, rows->cgroup[row], rows->cpu[row]);
			cell->active |= column->kind != COLUMN_CGROUP_FILE;
		}
		if (column->merge == MERGE_LEVEL)
			shift_level(&count, target->level_offset_ns);
		count_merge(&cell->counts[to], &count, column->merge);
	}
}

/* The time for which the row's cgroup had its CPU. */
static uint64_t time_run(const struct table *table, const struct columns *columns, size_t row)
{
	uint64_t ns = 0;

	for (size_t i = 0; i < MIN(columns->len, table->width / COUNT_FIELDS); i++)
		if (columns->at[i].kind == COLUMN_COUNTER)
			ns = MAX(ns, table->fields[i * COUNT_FIELDS + ENABLED][row]);
	return ns;
}

/* A cgroup that ran only while an event was not counted has no figure for it, and not a 0. */
static void add_uncounted_time(const struct table *table, const struct block_target *target,
			       const struct row_cells *rows)
{
	const struct columns *columns = target->tally->columns;

	for (size_t row = 0; row < rows->len; row++) {
		uint64_t ns = 0;

		for (size_t i = 0; rows->of_cpu[row] && i < target->tally->width; i++) {
			const struct column *column = &columns->at[i];

			if (target->counted[i] || column->kind != COLUMN_COUNTER || column->reasons)
				continue;
			ns = ns ?: time_run(table, &target->stretch->columns, row);
			rows->of_cpu[row]->counts[i].enabled += ns;
			rows->of_cpu[row]->counts[i].uncounted += ns;
		}
	}
}

/* Format 1 has counts for derived columns too. Only their mark on a cell that was left out tells.
 */
static void note_left_out(const struct table *table, size_t index, const struct row_cells *rows)
{
	const uint64_t *uncounted = table->fields[index * COUNT_FIELDS + UNCOUNTED];

	for (size_t row = 0; uncounted != table->zeros && row < rows->len; row++)
		if (rows->of_cpu[row] && uncounted[row])
			rows->of_cpu[row]->left_out = true;
}

static int add_counts(const struct table *table, const struct block_target *target,
		      const struct row_cells *rows)
{
	const struct columns *columns = &target->stretch->columns;
	size_t stored = MIN(columns->len, table->width / COUNT_FIELDS);

	if (table->rows != rows->len || stored < columns_width(columns))
		return -EBADMSG;
	for (size_t i = 0; i < stored && *target->room; i++) {
		if (columns->at[i].reasons)
			note_left_out(table, i, rows);
		else if ((size_t)column_of(target, i) < target->tally->width)
			add_column(table, i, target, rows);
	}
	if (target->counted)
		add_uncounted_time(table, target, rows);
	return 0;
}

/* Returns false if it is not wanted, or its reason is new to us. */
static bool get_cause(const struct table *table, size_t row, const struct block_target *target,
		      struct cause *cause)
{
	uint64_t kind = table->fields[CAUSE_KIND][row], id = table->fields[CAUSE_ID][row];
	uint64_t reason = kind == SEVERAL_RAN ? REASON_CPU_RAN : kind % SEVERAL;

	if (kind >= 2 * (uint64_t)SEVERAL ||
	    !(reason_wanted_with(reason) & REASONS_ALL & ~target->unwanted))
		return false;
	*cause = (struct cause){ .reason = reason, .several = kind != reason };
	if (target->without_names)
		cause->several = true;
	else if (id && reason_info(reason)->party)
		cause->cgroup = target->find(target->context, id);
	cause->several &= reason_info(reason)->party == PARTY_CULPRIT;
	for (int i = 0; i < WAIT_CLASSES; i++)
		cause->by_length[i] = table->fields[CAUSE_LENGTHS + i][row];
	return true;
}

static int add_causes(const struct table *table, const struct block_target *target,
		      const struct row_cells *rows)
{
	if (table->width < CAUSE_FIELDS)
		return -EBADMSG;
	for (size_t row = 0; row < table->rows && *target->room; row++) {
		uint64_t index = table->fields[CAUSE_CELL][row];
		struct cause cause;
		struct cell *cell = index < rows->len ? rows->of_cpu[index] : NULL;
		size_t cap;

		if (index >= rows->len)
			return -EBADMSG;
		if (!cell || !get_cause(table, row, target, &cause))
			continue;
		cap = cell->waits.causes.cap;
		waits_add_cause(&cell->waits, cell->key.cgroup, &cause);
		take_room(target, (cell->waits.causes.cap - cap) * sizeof(cause));
	}
	return 0;
}

/* Buckets come in order and most are there already, so *at moves along those of the cell. */
static void add_bucket(const struct block_target *target, struct waits *waits, size_t *at,
		       unsigned int bucket, uint64_t count)
{
	size_t cap = waits->buckets.cap;

	while (*at < waits->buckets.len && waits->buckets.at[*at].index < bucket)
		++*at;
	if (*at < waits->buckets.len && waits->buckets.at[*at].index == bucket) {
		waits->buckets.at[*at].count += count;
		return;
	}
	waits_add_lengths(waits, bucket, count);
	take_room(target, (waits->buckets.cap - cap) * sizeof(struct wait_bucket));
}

static int add_buckets(const struct table *table, const struct block_target *target,
		       const struct row_cells *rows)
{
	const uint64_t *const *fields = table->fields;

	if (table->width < BUCKET_FIELDS)
		return -EBADMSG;
	for (size_t row = 0, at = 0; row < table->rows; row++) {
		uint64_t index = fields[BUCKET_CELL][row], bucket = fields[BUCKET_INDEX][row];

		if (index >= rows->len || bucket >= WAIT_BUCKETS)
			return -EBADMSG;
		at = row && index == fields[BUCKET_CELL][row - 1] ? at : 0;
		if (rows->of_cpu[index])
			add_bucket(target, &rows->of_cpu[index]->waits, &at, bucket,
				   fields[BUCKET_COUNT][row]);
	}
	return 0;
}

static bool is_needed(const struct block_target *target, uint64_t tag)
{
	if (tag == TAG_CAUSES || tag == TAG_BUCKETS)
		return REASONS_CPU_WAIT & ~target->unwanted &&
		       (tag == TAG_CAUSES ||
			!(target->without_names || target->tally->without_lengths));
	if (tag == TAG_OTHER_CAUSES)
		return REASONS_ALL & ~REASONS_CPU_WAIT & ~target->unwanted;
	return tag == TAG_CELLS || tag == TAG_COUNTS;
}

int part_add(struct table_coder *coder, struct reader part, struct block_target *target)
{
	struct row_cells rows;
	int ret = 0;

	rows.len = 0;
	while (!ret && *target->room && part.at < part.end) {
		struct reader value;
		uint64_t tag = get_field(&part, &value);
		struct table table;

		if (!is_needed(target, tag))
			continue;
		if (!table_get(coder, value, &table))
			ret = -EBADMSG;
		else if (tag == TAG_CELLS)
			ret = add_cells(&table, target, &rows);
		else if (tag == TAG_COUNTS)
			ret = add_counts(&table, target, &rows);
		else if (tag == TAG_BUCKETS)
			ret = add_buckets(&table, target, &rows);
		else
			ret = add_causes(&table, target, &rows);
	}
	return !*target->room ? -E2BIG : part.failed ? -EBADMSG : ret;
}
