#include "history/protocol.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>

#include "history/version1.h"
#include "history/wait_cells.h"

/* A frame of counts ends after the cell that passes this. */
enum { COUNTS_FRAME_BYTES = 32 << 10 };

_Static_assert(sizeof(struct request) == 24, "a request has no padding");

struct request request_make(enum request_type type, uint64_t from_ns, uint64_t to_ns)
{
	return (struct request){ PROTOCOL_MAGIC, PROTOCOL_VERSION, type, htole64(from_ns),
				 htole64(to_ns) };
}

void put_error(struct bytes *out, const char *format, ...)
{
	size_t frame = frame_begin(out, FRAME_ERROR);
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	put_string(out, text);
	frame_end(out, frame);
}

void put_end(struct bytes *out)
{
	frame_end(out, frame_begin(out, FRAME_END));
}

void put_column(struct bytes *out, const struct column *column)
{
	size_t frame = frame_begin(out, FRAME_COLUMN);
	uint64_t scale;

	memcpy(&scale, &column->scale, sizeof(scale));
	put_field_string(out, TAG_NAME, column->name);
	put_field_string(out, TAG_UNIT, column->unit);
	put_field_string(out, TAG_UNSUPPORTED, column->unsupported);
	put_field_number(out, TAG_SCALE, scale);
	put_field_number(out, TAG_KIND, column->kind);
	put_field_number(out, TAG_ROLE, column->role);
	put_field_number(out, TAG_MERGE, column->merge);
	put_field_number(out, TAG_LISTED, column->listed);
	put_field_number(out, TAG_OPTIONAL, column->optional);
	put_field_number(out, TAG_OVERLAPS, column->overlaps);
	frame_end(out, frame);
}

void put_hello(struct bytes *out, int version, const struct feed *feed, uint64_t interval_ns,
	       uint64_t end_ns)
{
	size_t frame = frame_begin(out, FRAME_HELLO);

	put_number(out, interval_ns);
	put_number(out, end_ns);
	put_number(out, feed->tree->root->id);
	put_number(out, feed->topology->cpu_limit);
	put_string(out, feed->mount);
	version1_put_columns(out, version == 1 ? feed->columns : &(struct columns){ 0 });
	frame_end(out, frame);
	for (size_t i = 0; version > 1 && i < feed->columns->len; i++)
		put_column(out, &feed->columns->at[i]);
}

void put_data_dir(struct bytes *out, const struct data_dir_notice *notice)
{
	size_t frame = frame_begin(out, FRAME_DATA_DIR);

	put_field_string(out, TAG_DIR_PATH, notice->path);
	put_field_number(out, TAG_DIR_RECORDING, notice->recording);
	put_field_number(out, TAG_DIR_MEMORY_FROM, notice->memory_from_ns);
	frame_end(out, frame);
}

void put_topology(struct bytes *out, const struct topology *topology)
{
	size_t frame = frame_begin(out, FRAME_TOPOLOGY);

	put_cpus(out, &topology->online, topology->cpu_limit);
	put_cpus(out, &topology->known, topology->cpu_limit);
	cpuset_each(cpu, &topology->known) {
		const struct cpu_location *at = &topology->cpus[cpu];
		const int fields[] = { at->socket, at->die,	    at->cluster, at->core,
				       at->node,   at->cache_level, at->cache };

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			put_number(out, (uint32_t)fields[i]);
	}
	frame_end(out, frame);
}

void put_cgroup(struct bytes *out, const struct cgroup *cgroup, const struct labels *labels,
		uint64_t removed_ns)
{
	size_t frame = frame_begin(out, FRAME_CGROUP);
	unsigned int present = 0;

	put_number(out, cgroup->id);
	put_number(out, cgroup->parent ? cgroup->parent->id : 0);
	put_number(out, removed_ns);
	put_string(out, cgroup->name);
	put_string(out, labels->title);
	put_number(out, labels->settled);
	for (int label = 0; label < LABEL_COUNT; label++)
		present |= labels->value[label] ? 1U << label : 0;
	put_number(out, present);
	for (int label = 0; label < LABEL_COUNT; label++)
		if (labels->value[label])
			put_string(out, labels->value[label]);
	frame_end(out, frame);
}

void put_tally(struct bytes *out, const struct tally *tally)
{
	size_t frame = frame_begin(out, FRAME_SPAN);
	struct cell_coder coder = { 0 };
	int cpu_limit = tally->places.topology->cpu_limit;

	put_number(out, tally->start_ns);
	put_number(out, tally->end_ns);
	for (size_t i = 0; i < tally->columns->len; i++) {
		put_cpus(out, &tally->cpus[i].counted, cpu_limit);
		put_cpus(out, &tally->cpus[i].failed, cpu_limit);
	}
	cell_each_with(cell, tally, CELL_COUNTS) {
		if (!cell->position || out->len - frame >= COUNTS_FRAME_BYTES) {
			frame_end(out, frame);
			frame = frame_begin(out, FRAME_CELLS);
			coder = (struct cell_coder){ .columns = tally->columns };
		}
		put_cell(out, &coder,
			 (struct cell_head){ cell->key.cgroup->id, cell_cpu(tally, cell),
					     cell->active },
			 cell->counts);
	}
	frame_end(out, frame);
	put_wait_frames(out, tally);
}
