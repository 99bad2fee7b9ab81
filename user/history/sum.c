#include "history/sum.h"

struct source_part {
	struct part part;
	struct record *block;
};

struct summer {
	const struct sum_source *source;
	struct block_target target;
	VEC(struct source_part) parts;
	struct block_writer writer;
	struct bytes bytes;
	struct block_span span;
};

static struct cgroup *find_cgroup(void *tree, uint64_t id)
{
	return cgroup_tree_find(tree, id);
}

static bool lose(const struct summer *summer, struct record *block)
{
	return record_lose(summer->source->store, summer->source->segment, block);
}

static bool add_head(struct summer *summer, struct record *block)
{
	const struct sum_source *source = summer->source;
	struct parts parts = { 0 };
	bool good = record_read_head(source->store, source->segment, block, &summer->bytes) &&
		    block_get_parts(&summer->bytes, block, &parts) &&
		    block_add_cpus(&summer->bytes, &summer->target);

	vec_each(part, &parts)
		vec_push(&summer->parts, (struct source_part){ *part, block });
	vec_free(&parts);
	block_span_add(&summer->span, &block->span);
	return good || lose(summer, block);
}

static bool add_part(struct summer *summer, const struct source_part *each)
{
	const struct sum_source *source = summer->source;
	struct bytes *bytes = &summer->bytes;

	bytes->len = 0;
	return (record_read_body(source->store, source->segment, each->block, each->part.offset,
				 each->part.len, each->part.crc, bytes) &&
		!part_add(&summer->writer.coder, reader_of(bytes), &summer->target) &&
		!(source->segment->damaged && summer->target.unnamed_cells)) ||
	       lose(summer, each->block);
}

/* No part that is still to come has an id below that of the next, so those cells are complete. */
static void write_complete(struct summer *summer, const struct source_part *next)
{
	struct tally *tally = summer->target.tally;
	struct cell_list cells = { 0 };

	cell_each(cell, tally)
		if (!next || cell->key.cgroup->id < next->part.first_id)
			vec_push(&cells, cell);
	if (!next || cells.len >= SUM_PART_CGROUPS) {
		block_add_cells(&summer->writer, tally, &cells);
		vec_each(cell, &cells)
			tally_remove(tally, *cell);
	}
	vec_free(&cells);
}

static int by_first_id(const void *left, const void *right)
{
	const struct source_part *a = left, *b = right;

	if (a->part.first_id != b->part.first_id)
		return a->part.first_id < b->part.first_id ? -1 : 1;
	return (a->block > b->block) - (a->block < b->block);
}

/* Returns false if a block turned out to be damaged. */
static bool add_all(struct summer *summer)
{
	vec_each(block, &summer->source->blocks)
		if (!(*block)->lost && !add_head(summer, *block))
			return false;
	vec_sort(&summer->parts, by_first_id);
	vec_each(each, &summer->parts) {
		if (each > summer->parts.at && each->part.first_id != each[-1].part.first_id)
			write_complete(summer, each);
		if (!add_part(summer, each))
			return false;
	}
	write_complete(summer, NULL);
	return true;
}

void sum_blocks(const struct sum_source *source, struct batch *batch, struct block_span *span)
{
	const struct stretch_info *info = source->segment->stretch->info;

	for (bool done = false; !done;) {
		size_t room = SIZE_MAX;
		struct summer summer = {
			.source = source,
			.writer.writes_sums = true,
			.target = { .stretch = info,
				    .tally = tally_new(&info->columns, PLACE_SOCKET,
						       &info->topology),
				    .find = find_cgroup,
				    .context = source->tree,
				    .unnamed = source->tree->lost,
				    .room = &room },
		};

		done = add_all(&summer);
		*span = summer.span;
		if (done && span->end_ns)
			block_finish(&summer.writer, summer.target.tally, span, batch);
		tally_free(summer.target.tally);
		block_writer_free(&summer.writer);
		vec_free(&summer.parts);
		vec_free(&summer.bytes);
	}
}
