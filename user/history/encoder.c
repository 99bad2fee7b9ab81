#include "history/encoder.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "history/names.h"

/* A smaller change of the wall clock is not worth a new stretch. */
#define CLOCK_STEP_NS (100 * NS_PER_MS)

void encoder_restart(struct encoder *encoder)
{
	encoder->in_stretch = false;
}

void encoder_free(struct encoder *encoder)
{
	vec_free(&encoder->named);
}

void encoder_describe(const struct encoder *encoder, const struct block_span *span,
		      struct batch *batch)
{
	const struct feed *feed = encoder->feed;
	char *boot = encoder->boot ? xstrdup(encoder->boot)
				   : file_read("/proc/sys/kernel/random/boot_id");
	struct bytes head = { 0 };
	struct utsname host;

	uname(&host);
	stretch_info_put(&head, &(struct stretch_info){ .boot = boot,
							.host = (char *)feed->host ?: host.nodename,
							.mount = (char *)feed->mount,
							.root_id = feed->tree->root->id,
							.interval_ns = encoder->interval_ns,
							.wall_offset_ns = encoder->wall_offset_ns,
							.topology = *feed->topology,
							.columns = *feed->columns });
	batch_add(batch, RECORD_STRETCH, span, &head, NULL);
	vec_free(&head);
	free(boot);
}

static struct named named_now(const struct cgroup *cgroup)
{
	return (struct named){ cgroup->serial, cgroup->path, cgroup->labels->version,
			       cgroup->labels->settled, cgroup->removed_ns };
}

static bool is_called_the_same(const struct named *a, const struct named *b)
{
	return a->serial == b->serial && a->path == b->path && a->version == b->version &&
	       a->settled == b->settled;
}

/*
 * The tree and the list are both in order of serial, and the list is rewritten in place. The tree
 * is made to keep the cgroups that are removed from now on, until they have been here.
 */
static void put_names(struct encoder *encoder, uint64_t now, const struct block_span *span,
		      struct batch *batch)
{
	struct cgroup_tree *tree = encoder->feed->tree;
	struct compressor compressor = { 0 };
	struct names_writer writer = { &compressor, batch, .span = span };
	size_t before = encoder->named.len, next = 0;
	uint64_t removed_ns = tree->keep_from_ns ? tree->keep_from_ns - 1 : 0;

	encoder->named.len = 0;
	cgroup_each(cgroup, tree) {
		const struct named *known;
		struct named named;

		namer_labels(encoder->feed->namer, cgroup, now);
		named = named_now(cgroup);
		while (next < before && encoder->named.at[next].serial < named.serial)
			next++;
		known = next < before ? &encoder->named.at[next++] : NULL;
		if (!known || !is_called_the_same(known, &named) || known->removed > named.removed)
			names_put(&writer, cgroup, encoder->wall_offset_ns);
		else if (known->removed < named.removed)
			names_put_removal(&writer, cgroup, encoder->wall_offset_ns);
		vec_push(&encoder->named, named);
		removed_ns = MAX(removed_ns, cgroup->removed_ns);
	}
	names_finish(&writer);
	compressor_free(&compressor);
	tree->keep_from_ns = removed_ns + 1;
}

static bool continues_stretch(const struct encoder *encoder, uint64_t wall_offset_ns)
{
	return encoder->in_stretch &&
	       wall_offset_ns - encoder->wall_offset_ns + CLOCK_STEP_NS <= 2 * CLOCK_STEP_NS &&
	       cpuset_equal(&encoder->known, &encoder->feed->topology->known);
}

void encoder_add(struct encoder *encoder, const struct tally *tally, struct batch *batch)
{
	struct block_span span = { .elapsed_ns = tally->elapsed_ns };
	bool new_stretch = !continues_stretch(encoder, tally->wall_offset_ns), new_segment;
	uint64_t revisions = namer_revisions(encoder->feed->namer);
	struct block_writer writer = { 0 };
	size_t uncharged;

	if (new_stretch) {
		encoder->in_stretch = true;
		encoder->wall_offset_ns = tally->wall_offset_ns;
		encoder->known = encoder->feed->topology->known;
		encoder->id = (struct segment_id){ encoder->id.stretch + 1, 0 };
	}
	span.start_ns = tally->start_ns + encoder->wall_offset_ns;
	span.end_ns = tally->end_ns + encoder->wall_offset_ns;
	span.first_ns = span.last_ns = span.end_ns - (span.end_ns - span.start_ns) / 2;
	new_segment = new_stretch || !segment_has_room(&encoder->segment, TIER_INTERVALS,
						       &encoder->limits, span.last_ns);
	if (new_segment) {
		encoder->id.number += !new_stretch;
		encoder->segment = (struct segment_fill){ .first_ns = span.first_ns };
		vec_free(&encoder->named);
		encoder_describe(encoder, &span, batch);
	}
	put_names(encoder, tally->end_ns, &span, batch);
	/* Naming a cgroup may have changed what one before it is called. */
	if (revisions != namer_revisions(encoder->feed->namer))
		put_names(encoder, tally->end_ns, &span, batch);
	uncharged = new_segment ? batch->bytes.len : 0;
	block_put(&writer, tally, &span, batch);
	block_writer_free(&writer);
	encoder->segment.bytes += batch->bytes.len - uncharged;
	batch_seal(batch, TIER_INTERVALS, encoder->id.stretch, encoder->id.number);
}
