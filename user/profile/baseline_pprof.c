#include "profile/baseline_pprof.h"

#include "base/text.h"
#include "pprof.pb-c.h"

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

/* Returns false if an id is there twice, as when two files were joined. */
static bool sort_by_id(void *list, size_t count)
{
	void **items = list;

	if (count)
		qsort(list, count, sizeof(void *), by_id);
	for (size_t i = 1; i < count; i++)
		if (by_id(&items[i - 1], &items[i]) == 0)
			return false;
	return true;
}

static const void *find_id(const void *list, size_t count, uint64_t id)
{
	const struct identified key = { .id = id }, *pointer = &key;
	void *const *found = count ? bsearch(&pointer, list, count, sizeof(void *), by_id) : NULL;

	return found ? *found : NULL;
}

static const char *function_name(const Pprof__Profile *pprof, uint64_t id)
{
	const Pprof__Function *function = find_id(pprof->functions, pprof->n_functions, id);

	if (!function)
		return BASELINE_UNKNOWN;
	return string_at(pprof, function->name ?: function->linker_name);
}

/* A location has a line for each inlined function, the innermost first. */
static int add_location(struct baseline *baseline, const Pprof__Profile *pprof, uint64_t id,
			struct error *err)
{
	const Pprof__Location *location = find_id(pprof->locations, pprof->n_locations, id);
	const Pprof__Mapping *mapping =
		location ? find_id(pprof->mappings, pprof->n_mappings, location->mapping_id) : NULL;
	bool kernel = mapping && text_after(string_at(pprof, mapping->path), "[kernel");
	int ret = 0;

	if (!location || !location->n_lines)
		return baseline_add_frame(baseline, BASELINE_UNKNOWN, kernel, err);
	for (size_t i = 0; i < location->n_lines && !ret; i++)
		ret = baseline_add_frame(baseline,
					 function_name(pprof, location->lines[i]->function_id),
					 kernel, err);
	return ret;
}

static int add_sample(struct baseline *baseline, const Pprof__Profile *pprof,
		      const Pprof__Sample *sample, int64_t weight, struct error *err)
{
	const char *comm = "";
	int ret = 0;

	if (weight < 0)
		return error_usage(err,
				   "it has negative weights, as the difference of two profiles "
				   "does; give one of those two");
	if (!weight)
		return 0;
	for (size_t i = 0; i < sample->n_labels; i++)
		if (strcmp(string_at(pprof, sample->labels[i]->key), "comm") == 0)
			comm = string_at(pprof, sample->labels[i]->text);
	baseline_add_stack(baseline, comm, (double)weight);
	for (size_t i = 0; i < sample->n_location_ids && !ret; i++)
		ret = add_location(baseline, pprof, sample->location_ids[i], err);
	return sample->n_location_ids ? ret : baseline_add_frame(baseline, "", false, err);
}

/* Which of a sample's values has this name; or -1. */
static ssize_t value_named(const Pprof__Profile *pprof, const char *name)
{
	for (size_t i = 0; *name && i < pprof->n_value_units; i++)
		if (strcmp(string_at(pprof, pprof->value_units[i]->what), name) == 0)
			return (ssize_t)i;
	return -1;
}

static int add_samples(struct baseline *baseline, const Pprof__Profile *pprof, struct error *err)
{
	ssize_t preferred = value_named(pprof, string_at(pprof, pprof->default_value));
	ssize_t counts = value_named(pprof, "samples");
	size_t weights = preferred < 0 ? pprof->n_value_units - 1 : (size_t)preferred;
	int ret = 0;

	baseline->event = xstrdup(string_at(pprof, pprof->value_units[weights]->what));
	for (size_t i = 0; i < pprof->n_samples && !ret; i++) {
		const Pprof__Sample *sample = pprof->samples[i];

		if (sample->n_values != pprof->n_value_units)
			return error_usage(err, "its samples do not have one value for each sample "
						"type; merge profiles with 'pprof -proto'");
		if (counts >= 0)
			baseline->samples += (double)sample->values[counts];
		ret = add_sample(baseline, pprof, sample, sample->values[weights], err);
	}
	return ret;
}

int baseline_parse_pprof(struct baseline *baseline, const char *data, size_t len, struct error *err)
{
	Pprof__Profile *pprof = pprof__profile__unpack(NULL, len, (const uint8_t *)data);
	int ret;

	if (!pprof || !pprof->n_value_units)
		ret = error_usage(err, "it is neither pprof nor folded stacks in UTF-8; save a "
				       "baseline with -o NAME.pb.gz or -o NAME.folded");
	else if (!sort_by_id(pprof->mappings, pprof->n_mappings) ||
		 !sort_by_id(pprof->locations, pprof->n_locations) ||
		 !sort_by_id(pprof->functions, pprof->n_functions))
		ret = error_usage(err, "it is several profiles in one file; merge them with "
				       "'pprof -proto'");
	else if (pprof->n_locations && !pprof->n_functions)
		ret = error_usage(err, "it has addresses and no names; add those with "
				       "'pprof -proto PROGRAM FILE'");
	else
		ret = add_samples(baseline, pprof, err);
	if (pprof)
		pprof__profile__free_unpacked(pprof, NULL);
	return ret;
}
