#include "profile/baseline.h"

#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <math.h>
#include <unistd.h>
#include <zlib.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/baseline_folded.h"
#include "profile/baseline_pprof.h"
#include "symbol/demangle.h"

#define TOO_LARGE "it is larger than 64 MiB"

enum { GZIP_WINDOW_BITS = 15 + 16 };

/* Text has no NUL, and pprof has one for its empty string. */
static int parse_plain(struct baseline *baseline, char *data, size_t len, struct error *err)
{
	return strlen(data) == len ? baseline_parse_folded(baseline, data, err)
				   : baseline_parse_pprof(baseline, data, len, err);
}

static int parse_compressed(struct baseline *baseline, const char *data, size_t len,
			    struct error *err)
{
	char *plain = xcalloc(BASELINE_MAX_BYTES + 1, 1);
	z_stream stream = { .next_in = (Bytef *)data,
			    .avail_in = len,
			    .next_out = (Bytef *)plain,
			    .avail_out = BASELINE_MAX_BYTES };
	int ret;

	if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
		out_of_memory();
	/* Files that were compressed and then joined are one file to gzip. */
	while ((ret = inflate(&stream, Z_FINISH)) == Z_STREAM_END && stream.avail_in)
		inflateReset(&stream);
	if (ret == Z_STREAM_END)
		ret = parse_plain(baseline, plain, BASELINE_MAX_BYTES - stream.avail_out, err);
	else
		ret = error_usage(err, stream.avail_out ? "it is damaged or cut short" : TOO_LARGE);
	inflateEnd(&stream);
	free(plain);
	return ret;
}

int baseline_parse(struct baseline *baseline, char *data, size_t len, struct error *err)
{
	int ret = text_after(data, "\x1f\x8b") ? parse_compressed(baseline, data, len, err)
					       : parse_plain(baseline, data, len, err);

	if (ret)
		return ret;
	if (isinf(baseline->total))
		return error_usage(err, "its weights are too large to add up");
	return baseline->total > 0 ? 0 : error_usage(err, "it has no samples");
}

int baseline_load(struct baseline *baseline, const char *path, struct error *err)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), ret;
	size_t len;
	char *data = fd < 0 ? NULL : file_read_fd(fd, BASELINE_MAX_BYTES, &len);

	if (data)
		ret = baseline_parse(baseline, data, len, err);
	else
		ret = error_usage(err, "%s", errno == EFBIG ? TOO_LARGE : strerror(errno));
	if (fd >= 0)
		close(fd);
	free(data);
	return ret ? error_prefix(err, ret, "cannot use %s as a baseline", path) : 0;
}

/* A name of the new profile that a saved one would spell in another way. */
struct respelled {
	const char *saved, *label;
	UT_hash_handle hh;
};

static void note_spelling(struct respelled **index, struct frame_table *table, const char *saved,
			  const char *label)
{
	struct respelled *entry;

	saved = frame_table_intern(table, saved);
	HASH_FIND_PTR(*index, &saved, entry);
	if (entry || saved == label)
		return;
	entry = xcalloc(1, sizeof(*entry));
	*entry = (struct respelled){ .saved = saved, .label = label };
	HASH_ADD_PTR(*index, saved, entry);
}

static struct respelled *find_spellings(struct frame_table *table)
{
	struct respelled *index = NULL;

	for (const struct frame *frame = table->frames; frame; frame = frame->hh.next) {
		char *saved = escape_controls(frame->label);

		note_spelling(&index, table, saved, frame->label);
		for (char *at = saved; (at = strchr(at, ';'));)
			*at = ':';
		note_spelling(&index, table, saved, frame->label);
		free(saved);
	}
	return index;
}

/* Weights may be fractions. A power of two brings the total near 2^52, and rounds no whole one. */
static uint64_t whole_weight(const struct baseline *baseline, double weight)
{
	return llround(ldexp(weight, DBL_MANT_DIG - 1 - ilogb(baseline->total)));
}

void baseline_add_to(const struct baseline *baseline, struct profile *profile,
		     struct cgroup *cgroup)
{
	struct frame_table *table = &profile->table;
	struct module *modules[] = { frame_table_add_module(table, MODULE_UNKNOWN, "[baseline]"),
				     frame_table_add_module(table, MODULE_KERNEL, "[kernel]") };
	struct respelled *spellings = find_spellings(table), *other;
	struct frame **frames = xcalloc(BASELINE_MAX_DEPTH, sizeof(*frames));

	/* The baseline has limits of its own, and a merged stack would look like a change. */
	profile->stack_bytes_max = SIZE_MAX;
	vec_each(stack, &baseline->stacks) {
		for (size_t i = 0; i < stack->depth; i++) {
			const struct baseline_name *frame = &baseline->frames.at[stack->first + i];
			const char *name = frame_table_intern(table, frame->text);

			HASH_FIND_PTR(spellings, &name, other);
			frames[i] = frame_table_get_inlined(table, modules[frame->kernel],
							    other ? other->label : name);
		}
		profile_count(profile,
			      profile_stack(profile, cgroup, stack->comm, STACK_WHOLE, frames,
					    stack->depth),
			      (struct weight){ .baseline = whole_weight(baseline, stack->weight) });
	}
	free(frames);
	hash_release(spellings, free);
	demangle_frames(table);
	profile->baseline_samples = baseline->samples;
	profile_seal(profile);
}
