#include "history/thin.h"

#include <errno.h>
#include <unistd.h>

#include "history/describe.h"
#include "history/names.h"
#include "history/sum.h"

/* A sum ends early once this many cgroups have come, which bounds memory under any churn. */
enum { NEW_CGROUPS_IN_A_SUM = 20000 };

/* An entry that the output segment has already. */
struct copied_name {
	uint64_t id;
	uint32_t crc;
	UT_hash_handle hh;
};

/* The thinning of one segment. */
struct job {
	struct thinner *thinner;
	struct thin_output *output; /* the tier's, or `fresh` */
	struct thin_output fresh;   /* takes the place of the tier's once it has a sum */
	int fd;			    /* of the output; -1 if that is yet to be made */
	struct sum_source source;
	uint64_t serial; /* of the tree, when the sum under way had its first block */
	struct compressor compressor;
	struct batch batch;
	struct names_writer names;
};

static void output_close(struct thin_output *output)
{
	free(output->file);
	hash_release(output->names, free);
	*output = (struct thin_output){ 0 };
}

void thinner_free(struct thinner *thinner)
{
	for (int tier = 0; tier < TIERS; tier++)
		output_close(&thinner->outputs[tier]);
}

static void copy_name(struct job *job, const struct name_entry *entry)
{
	uint32_t crc = checksum(entry->whole.at, entry->whole.end - entry->whole.at);
	struct copied_name *copied;

	HASH_FIND(hh, job->output->names, &entry->id, sizeof(entry->id), copied);
	if (copied && copied->crc == crc)
		return;
	names_copy(&job->names, entry);
	if (copied) {
		HASH_DEL(job->output->names, copied);
		free(copied);
	}
	if (entry->removed_ns)
		return;
	copied = xcalloc(1, sizeof(*copied));
	*copied = (struct copied_name){ entry->id, .crc = crc };
	HASH_ADD(hh, job->output->names, id, sizeof(copied->id), copied);
}

/* Summing needs only the shape of the tree. */
static void take_names(struct job *job, struct record *record)
{
	const struct sum_source *source = &job->source;
	struct bytes plain = { 0 };
	struct reader in =
		names_read(source->store, source->segment, record, &job->compressor, &plain);
	struct name_entry entry;

	while (names_next(&in, &entry)) {
		cgroup_tree_add(source->tree, entry.id, entry.parent_id, "-");
		if (entry.removed_ns)
			cgroup_tree_remove(source->tree, entry.id, entry.removed_ns);
		copy_name(job, &entry);
	}
	vec_free(&plain);
}

static int create_output(struct job *job, const struct block_span *span, struct error *err)
{
	const struct segment *segment = job->source.segment;
	struct thin_output *output = job->output;

	output->id = (struct segment_id){ segment->stretch->number, segment->number };
	output->fill.first_ns = span->first_ns;
	output->file = segment_file_name(segment->tier + 1, output->id.stretch, output->id.number,
					 span->first_ns);
	job->fd = data_dir_create(job->thinner->dir, output->file, err);
	return job->fd < 0 ? job->fd : data_dir_sync(job->thinner->dir, err);
}

/* It is on the disk before we go on, since what it sums may then be deleted. */
static int write_batch(struct job *job, const struct block_span *span, struct error *err)
{
	struct thin_output *output = job->output;
	int ret = job->fd < 0 ? create_output(job, span, err) : 0;

	if (ret)
		return ret;
	vec_each(record, &job->batch.records)
		record->span = *span;
	batch_seal(&job->batch, job->source.segment->tier + 1, output->id.stretch,
		   output->id.number);
	if (write_all(job->fd, &job->batch.bytes) || fdatasync(job->fd))
		return error_errno(err, "cannot write to %s", job->thinner->dir->path);
	output->size += (off_t)job->batch.bytes.len;
	output->fill.bytes += job->batch.records.at[job->batch.records.len - 1].body_len;
	batch_free(&job->batch);
	return 0;
}

/* With no good block, the names stay in the batch for the next sum. */
static int finish_sum(struct job *job, struct error *err)
{
	struct sum_source *source = &job->source;
	uint64_t slack_ns = AFTERLIFE_NS + source->segment->stretch->info->interval_ns;
	struct block_span span;

	names_finish(&job->names);
	sum_blocks(source, &job->batch, &span);
	source->blocks.len = 0;
	if (!span.end_ns)
		return 0;
	cgroup_tree_prune(source->tree, span.end_ns - MIN(span.end_ns, slack_ns));
	return write_batch(job, &span, err);
}

static int sum_records(struct job *job, uint64_t summed_ns, struct error *err)
{
	struct sum_source *source = &job->source;
	int ret = 0;

	vec_each(record, &source->segment->records) {
		if (record->type == RECORD_NAMES && !record_is_spare(source->segment, record))
			take_names(job, record);
		if (record->type != RECORD_BLOCK || record->span.first_ns <= summed_ns)
			continue;
		summed_ns = record->span.last_ns;
		job->serial = source->blocks.len ? job->serial : source->tree->serial;
		vec_push(&source->blocks, record);
		if (source->tree->serial - job->serial >= NEW_CGROUPS_IN_A_SUM &&
		    (ret = finish_sum(job, err)))
			return ret;
	}
	return finish_sum(job, err);
}

static void begin_output(struct job *job)
{
	const struct segment *segment = job->source.segment;
	struct thin_output *output = job->output;
	struct bytes head = { 0 };

	if (output->file && output->id.stretch == segment->stretch->number &&
	    segment_has_room(&output->fill, segment->tier + 1, &job->thinner->limits,
			     segment->last_ns))
		job->fd = data_dir_append(job->thinner->dir, output->file, output->size);
	if (job->fd >= 0)
		return;
	job->output = &job->fresh;
	stretch_info_put(&head, segment->stretch->info);
	batch_add(&job->batch, RECORD_STRETCH, job->names.span, &head, NULL);
	vec_free(&head);
}

static void end_output(struct job *job, bool has_failed)
{
	struct thin_output *tiers = &job->thinner->outputs[job->source.segment->tier + 1];
	struct error ignored;

	if (has_failed && job->fd >= 0 && !job->output->size)
		data_dir_remove(job->thinner->dir, job->output->file, &ignored);
	if (job->fresh.size) {
		output_close(tiers);
		*tiers = job->fresh;
		job->output = tiers;
	}
	/* Names that were not written must not pass for copied. */
	if (has_failed || job->batch.records.len)
		output_close(job->output);
	if (job->fd >= 0)
		close(job->fd);
}

static int thin_segment(struct thinner *thinner, struct store *store, struct segment *segment,
			uint64_t summed_ns, struct error *err)
{
	struct job job = {
		.thinner = thinner,
		.output = &thinner->outputs[segment->tier + 1],
		.fd = -1,
		.source = { store, segment,
			    .tree = cgroup_tree_new(segment->stretch->info->root_id) },
		.names = { &job.compressor, &job.batch, .span = &(struct block_span){ 0 } },
	};
	int ret;

	begin_output(&job);
	ret = sum_records(&job, summed_ns, err);
	end_output(&job, ret);
	names_finish(&job.names);
	batch_free(&job.batch);
	compressor_free(&job.compressor);
	vec_free(&job.source.blocks);
	cgroup_tree_free(job.source.tree);
	return ret;
}

static bool is_finished(const struct thinner *thinner, const struct segment *segment,
			struct segment_id unfinished)
{
	const char *output = thinner->outputs[segment->tier].file;

	if (segment->tier == TIER_INTERVALS)
		return segment_is_before(segment, unfinished);
	return !output || strcmp(output, segment->file) != 0;
}

static int thin_stretch(struct thinner *thinner, struct store *store, struct stretch *stretch,
			enum tier tier, struct segment_id unfinished, struct error *err)
{
	const struct segments *segments = &stretch->tiers[tier];
	struct block_span summed = { 0 };
	int ret = segments->len ? stretch_span(store, stretch, tier + 1, &summed, err) : 0;

	for (size_t i = 0; i < segments->len && !ret; i++) {
		struct segment *segment = segments->at[i];

		if (!is_finished(thinner, segment, unfinished))
			break;
		if (i + 1 < segments->len &&
		    segments->at[i + 1]->first_ns + NS_PER_SEC <= summed.last_ns)
			continue;
		ret = segment_scan(store, segment, err);
		if (ret || segment->last_ns <= summed.last_ns)
			continue;
		ret = stretch_describe(store, stretch, err);
		/* Another collector's segment is for a query to refuse. */
		if (!ret && stretch->info && !segment_check(store, segment, err))
			ret = thin_segment(thinner, store, segment, summed.last_ns, err);
	}
	return ret;
}

int thin_store(struct thinner *thinner, struct store *store, struct segment_id unfinished,
	       struct error *err)
{
	int ret = 0;

	for (enum tier tier = TIER_INTERVALS; tier < TIER_HOURS && !ret; tier++) {
		stretch_each(stretch, store)
			ret = ret ?: thin_stretch(thinner, store, stretch, tier, unfinished, err);
		ret = ret ?: store_refresh(store, err);
	}
	return ret;
}
