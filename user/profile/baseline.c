#include "profile/baseline.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"
#include "pprof.pb-c.h"

#define KERNEL_SUFFIX "_[k]"
#define TOO_LARGE "it is larger than 64 MiB"
#define TOO_MANY "it has a stack of more than 8,192 frames, or more than 16 million in all"

enum { GZIP_WINDOW_BITS = 15 + 16 };

static bool add_frame(struct baseline *baseline, const char *name, bool kernel)
{
	struct baseline_stack *stack = &baseline->stacks.at[baseline->stacks.len - 1];

	vec_push(&baseline->frames,
		 (struct baseline_name){ frame_table_intern(&baseline->names, name), kernel });
	return ++stack->depth <= BASELINE_MAX_DEPTH && baseline->frames.len <= BASELINE_MAX_FRAMES;
}

static void add_stack(struct baseline *baseline, const char *comm, uint64_t weight)
{
	vec_push(&baseline->stacks,
		 (struct baseline_stack){ .comm = frame_table_intern(&baseline->names, comm),
					  .first = baseline->frames.len,
					  .weight = weight });
}

/* Our own lines start with a cgroup's path and a command. */
static bool add_folded_line(struct baseline *baseline, char *line, uint64_t weight)
{
	char *comm = "", *name;
	bool fits = true;

	if (line[0] == '/' && strchr(line, ';') != strrchr(line, ';')) {
		strsep(&line, ";");
		comm = strsep(&line, ";");
	}
	add_stack(baseline, comm, weight);
	do {
		char *separator = strrchr(line, ';');
		bool kernel;

		name = separator ? separator + 1 : line;
		kernel = text_ends_with(name, KERNEL_SUFFIX);
		name[strlen(name) - (kernel ? strlen(KERNEL_SUFFIX) : 0)] = '\0';
		fits = add_frame(baseline, name, kernel);
		if (separator)
			*separator = '\0';
	} while (fits && name != line);
	return fits;
}

static char *last_blank(char *line)
{
	char *space = strrchr(line, ' ');

	return strrchr(space ?: line, '\t') ?: space;
}

static int parse_folded(struct baseline *baseline, char *text, struct error *err)
{
	size_t number = 0;

	text = (char *)text_after(text, "\xef\xbb\xbf") ?: text;
	for (char *line; (line = text_next_line(&text));) {
		char *space;
		uint64_t weight;

		number++;
		line = text_trim(line);
		if (!line[0] || line[0] == '#')
			continue;
		space = last_blank(line);
		if (!space || parse_u64(space + 1, &weight))
			return error_usage(err,
					   "line %zu is not a folded stack and its weight; save a "
					   "baseline with -o NAME.pb.gz or -o NAME.folded",
					   number);
		*space = '\0';
		if (!add_folded_line(baseline, text_trim(line), weight))
			return error_usage(err, TOO_MANY);
	}
	return 0;
}

static const char *string_at(const Pprof__Profile *pprof, int64_t index)
{
	return (uint64_t)index < pprof->n_strings ? pprof->strings[index] : "";
}

/* Mappings, locations and functions all start alike. */
struct identified {
	ProtobufCMessage base;
	uint64_t id;
};

static int by_id(const void *left, const void *right)
{
	const struct identified *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->id > b->id) - (a->id < b->id);
}

static void sort_by_id(void *list, size_t count)
{
	if (count)
		qsort(list, count, sizeof(void *), by_id);
}

static const void *find_id(const void *list, size_t count, uint64_t id)
{
	const struct identified key = { .id = id }, *pointer = &key;
	void *const *found = count ? bsearch(&pointer, list, count, sizeof(void *), by_id) : NULL;

	return found ? *found : NULL;
}

/* A location has a line for each inlined function, the innermost first. */
static bool add_location(struct baseline *baseline, const Pprof__Profile *pprof, uint64_t id)
{
	const Pprof__Location *location = find_id(pprof->locations, pprof->n_locations, id);
	const Pprof__Mapping *mapping =
		location ? find_id(pprof->mappings, pprof->n_mappings, location->mapping_id) : NULL;
	bool kernel = mapping && text_after(string_at(pprof, mapping->path), "[kernel"),
	     fits = true;

	if (!location || !location->n_lines)
		return add_frame(baseline, "[unknown]", kernel);
	for (size_t i = 0; i < location->n_lines && fits; i++) {
		const Pprof__Function *function = find_id(pprof->functions, pprof->n_functions,
							  location->lines[i]->function_id);

		fits = add_frame(baseline,
				 function ? string_at(pprof, function->name) : "[unknown]", kernel);
	}
	return fits;
}

/* As in pprof itself, the last of a sample's values is its weight. */
static bool add_pprof_sample(struct baseline *baseline, const Pprof__Profile *pprof,
			     const Pprof__Sample *sample)
{
	const char *comm = "";
	bool fits = true;

	if (!sample->n_values || sample->values[sample->n_values - 1] <= 0 ||
	    !sample->n_location_ids)
		return true;
	for (size_t i = 0; i < sample->n_labels; i++)
		if (strcmp(string_at(pprof, sample->labels[i]->key), "comm") == 0)
			comm = string_at(pprof, sample->labels[i]->text);
	add_stack(baseline, comm, sample->values[sample->n_values - 1]);
	for (size_t i = 0; i < sample->n_location_ids && fits; i++)
		fits = add_location(baseline, pprof, sample->location_ids[i]);
	return fits;
}

static int parse_pprof(struct baseline *baseline, const char *data, size_t len, struct error *err)
{
	Pprof__Profile *pprof = pprof__profile__unpack(NULL, len, (const uint8_t *)data);
	bool fits = true;

	if (!pprof)
		return error_usage(err, "it is neither pprof nor folded stacks; save a baseline "
					"with -o NAME.pb.gz or -o NAME.folded");
	sort_by_id(pprof->mappings, pprof->n_mappings);
	sort_by_id(pprof->locations, pprof->n_locations);
	sort_by_id(pprof->functions, pprof->n_functions);
	if (pprof->n_value_units)
		baseline->event = xstrdup(
			string_at(pprof, pprof->value_units[pprof->n_value_units - 1]->what));
	for (size_t i = 0; i < pprof->n_samples && fits; i++)
		fits = add_pprof_sample(baseline, pprof, pprof->samples[i]);
	pprof__profile__free_unpacked(pprof, NULL);
	return fits ? 0 : error_usage(err, TOO_MANY);
}

/* Text has no NUL, and pprof has one for its empty string. */
static int parse_plain(struct baseline *baseline, char *data, size_t len, struct error *err)
{
	return strlen(data) == len ? parse_folded(baseline, data, err)
				   : parse_pprof(baseline, data, len, err);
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
	if (inflate(&stream, Z_FINISH) == Z_STREAM_END)
		ret = parse_plain(baseline, plain, stream.total_out, err);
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
	uint64_t total = 0;

	if (ret)
		return ret;
	vec_each(stack, &baseline->stacks)
		if (__builtin_add_overflow(total, stack->weight, &total))
			return error_usage(err, "its weights add up to more than 64 bits");
	return total ? 0 : error_usage(err, "it has no samples");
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

void baseline_free(struct baseline *baseline)
{
	free(baseline->event);
	vec_free(&baseline->stacks);
	vec_free(&baseline->frames);
	frame_table_free(&baseline->names);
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
			      (struct weight){ .baseline = stack->weight });
	}
	free(frames);
	hash_release(spellings, free);
	profile_seal(profile);
}
