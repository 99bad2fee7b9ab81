#include "history/unfinished.h"

void unfinished_free(struct unfinished *unfinished)
{
	vec_each(cgroup, &unfinished->held)
		cgroup_release(*cgroup);
	vec_free(&unfinished->held);
	stored_block_free(&unfinished->block);
	*unfinished = (struct unfinished){ 0 };
}

static struct cgroup *find_cgroup(void *tree, uint64_t id)
{
	return cgroup_tree_find(tree, id);
}

void unfinished_take(struct unfinished *unfinished, const struct feed *feed, struct tally *tally)
{
	uint64_t elapsed_ns = tally->elapsed_ns + unfinished->elapsed_ns;
	struct table_coder coder = { 0 };
	size_t room = SIZE_MAX;

	if (!unfinished->end_ns)
		return;
	if (block_add(&coder, &unfinished->block,
		      &(struct block_target){ &(struct stretch_info){ .topology = *feed->topology,
								      .columns = *feed->columns },
					      tally, .find = find_cgroup, .context = feed->tree,
					      .unnamed = feed->tree->lost, .room = &room }))
		abort(); /* it is what unfinished_keep() wrote */
	if (!tally->end_ns)
		tally->wall_offset_ns = unfinished->wall_offset_ns;
	tally_add_span(tally, unfinished->start_ns, unfinished->end_ns);
	tally->elapsed_ns = elapsed_ns;
	table_coder_free(&coder);
	unfinished_free(unfinished);
}

void unfinished_keep(struct unfinished *unfinished, const struct feed *feed, struct tally *tally)
{
	struct stored_block *block = &unfinished->block;
	struct block_writer writer = { 0 };
	struct batch batch = { 0 };
	const struct record *record;

	unfinished_take(unfinished, feed, tally);
	block_put(&writer, tally, &(struct block_span){ 0 }, &batch);
	record = batch.records.at;
	put_bytes(&block->head, batch.bytes.at + RECORD_HEADER, record->head_len);
	put_bytes(&block->body, batch.bytes.at + RECORD_HEADER + record->head_len,
		  record->body_len);
	block_get_parts(&block->head, record, &block->parts);
	batch_free(&batch);
	block_writer_free(&writer);

	unfinished->start_ns = tally->start_ns;
	unfinished->end_ns = tally->end_ns;
	unfinished->elapsed_ns = tally->elapsed_ns;
	unfinished->wall_offset_ns = tally->wall_offset_ns;
	cgroup_each(cgroup, feed->tree)
		vec_push(&unfinished->held, cgroup_hold(cgroup));
}
