#include "event/catalog.h"

#include <ctype.h>
#include <errno.h>

#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"
#include "event/mapfile.h"
#include "host/pmu.h"

#include "base/hash.h"

enum { COUNTERS_MAX = 64 };

/* Told apart by name, so that a question costs only the files that can answer it. */
enum file_kind { FILE_CORE, FILE_UNCORE, FILE_METRICS, FILE_GROUPS, FILE_COUNTERS };

struct file {
	char *path;
	enum file_kind kind;
	char *text;   /* from when it is first searched until it is parsed */
	json_t *json; /* once it is parsed; it owns the strings of its events and metrics */
};

struct indexed_event {
	struct catalog_event event;
	struct indexed_event *last; /* of its chain of same_name */
	char *key;
	UT_hash_handle hh;
};

struct catalog {
	const char *directory;
	struct cpuid id;
	bool opened;
	int failure; /* once a file is found broken, every question gets this and `why` */
	struct error why;

	struct model_location location;
	VEC(struct file) files;
	json_t *standard; /* the architecture's own records, by lower-case name */
	struct indexed_event *index;
	struct catalog_events events;
	struct catalog_metrics metrics;
};

static char *lower_case(const char *text)
{
	char *copy = xstrdup(text);

	for (char *at = copy; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return copy;
}

static enum file_kind kind_of(const char *name)
{
	if (strcmp(name, "metricgroups.json") == 0)
		return FILE_GROUPS;
	if (strcmp(name, "counter.json") == 0)
		return FILE_COUNTERS;
	if (text_after(name, "uncore"))
		return FILE_UNCORE;
	return text_ends_with(name, "metrics.json") ? FILE_METRICS : FILE_CORE;
}

static int list_json_files(struct strings *names, const char *directory, struct error *err)
{
	struct strings all = { 0 };
	int ret = directory_list(&all, AT_FDCWD, "%s", directory);

	vec_each(name, &all)
		if (text_ends_with(*name, ".json"))
			strings_add(names, *name);
	strings_free(&all);
	return ret < 0 ? error_set(err, -EIO, "cannot read %s: %s", directory, strerror(-ret)) : 0;
}

static int find_files(struct catalog *catalog)
{
	const struct model_location *location = &catalog->location;
	int ret = model_locate(&catalog->location, catalog->directory, &catalog->id, &catalog->why);
	struct strings names = { 0 };
	char *directory;

	if (ret < 0 || !location->model)
		return ret;
	directory = xasprintf("%s/%s", location->architecture, location->model);
	ret = list_json_files(&names, directory, &catalog->why);
	vec_each(name, &names)
		vec_push(&catalog->files,
			 (struct file){ .path = xasprintf("%s/%s", directory, *name),
					.kind = kind_of(*name) });
	strings_free(&names);
	free(directory);
	return ret;
}

static int read_text(struct file *file, struct error *err)
{
	if (!file->text)
		file->text = file_read("%s", file->path);
	if (!file->text)
		return error_set(err, -EIO, "cannot read %s: %s", file->path, strerror(errno));
	return 0;
}

static int parse_text(struct file *file, struct error *err)
{
	int ret = read_text(file, err);
	const char *after_mark;
	json_error_t problem;

	if (ret < 0)
		return ret;
	after_mark = text_after(file->text, "\xef\xbb\xbf");
	file->json = json_loads(after_mark ? after_mark : file->text, 0, &problem);
	free(file->text);
	file->text = NULL;
	if (!file->json)
		return error_set(err, -EBADMSG, "%s:%d: %s", file->path, problem.line,
				 problem.text);
	if (file->kind != FILE_GROUPS && !json_is_array(file->json))
		return error_set(err, -EBADMSG, "%s: not an array of events or metrics",
				 file->path);
	return 0;
}

static const char *name_of(const json_t *record)
{
	const char *name = record_text(record, "EventName");

	return name ? name : record_text(record, "MetricName");
}

static int add_standard_file(struct catalog *catalog, const char *name)
{
	struct file file = { .path = xasprintf("%s/%s", catalog->location.architecture, name) };
	int ret = parse_text(&file, &catalog->why);

	for (size_t i = 0; i < json_array_size(file.json); i++) {
		json_t *record = json_array_get(file.json, i);
		char *key = name_of(record) ? lower_case(name_of(record)) : NULL;

		if (key)
			json_object_set_nocheck(catalog->standard, key, record);
		free(key);
	}
	json_decref(file.json);
	free(file.path);
	return ret;
}

static int load_standard(struct catalog *catalog)
{
	struct strings names = { 0 };
	int ret = list_json_files(&names, catalog->location.architecture, &catalog->why);

	catalog->standard = json_object();
	for (size_t i = 0; ret == 0 && i < names.len; i++)
		ret = add_standard_file(catalog, names.at[i]);
	strings_free(&names);
	return ret;
}

/* Arm's models name what the architecture defines, and add only what differs. */
static int inherit(struct catalog *catalog, json_t *record, const char *name)
{
	int ret = catalog->standard ? 0 : load_standard(catalog);
	char *key = lower_case(name);
	json_t *standard = json_object_get(catalog->standard, key);

	free(key);
	/* The record then has no name and is left out; metrics that need it say that it is missing.
	 */
	if (ret == 0 && !standard)
		json_object_clear(record);
	else if (ret == 0)
		json_object_update_missing(record, standard);
	return ret;
}

static struct indexed_event *find_indexed(const struct catalog *catalog, const char *name)
{
	char *key = lower_case(name);
	struct indexed_event *found;

	HASH_FIND_STR(catalog->index, key, found);
	free(key);
	return found;
}

static int add_event(struct catalog *catalog, json_t *record)
{
	struct indexed_event *added, *first;
	struct catalog_event event;
	int ret = record_to_event(record, &event, &catalog->why);

	if (ret < 0)
		return ret;
	added = xcalloc(1, sizeof(*added));
	added->event = event;
	vec_push(&catalog->events, &added->event);
	first = find_indexed(catalog, event.name);
	if (first) {
		first->last->event.same_name = &added->event;
		first->last = added;
	} else {
		added->last = added;
		added->key = lower_case(event.name);
		HASH_ADD_KEYPTR(hh, catalog->index, added->key, strlen(added->key), added);
	}
	return 0;
}

static int add_record(struct catalog *catalog, json_t *record)
{
	const char *standard = record_text(record, "ArchStdEvent");
	int ret = standard ? inherit(catalog, record, standard) : 0;

	if (ret < 0 || !name_of(record))
		return ret;
	if (record_text(record, "EventName"))
		ret = add_event(catalog, record);
	if (ret == 0 && record_text(record, "MetricName"))
		ret = record_to_metric(record, vec_add(&catalog->metrics), &catalog->why);
	return ret < 0 ? error_prefix(&catalog->why, ret, "%s", name_of(record)) : 0;
}

static int load_file(struct catalog *catalog, struct file *file)
{
	int ret = parse_text(file, &catalog->why);

	if (ret < 0 || file->kind == FILE_COUNTERS)
		return ret;
	for (size_t i = 0; ret == 0 && i < json_array_size(file->json); i++)
		ret = add_record(catalog, json_array_get(file->json, i));
	return ret < 0 ? error_prefix(&catalog->why, ret, "%s", file->path) : 0;
}

static void open_once(struct catalog *catalog)
{
	if (!catalog->opened)
		catalog->failure = find_files(catalog);
	catalog->opened = true;
}

/* Loads the files of a kind; with `word`, only those that hold it. Searching is far quicker. */
static void load(struct catalog *catalog, enum file_kind kind, const char *word)
{
	open_once(catalog);
	vec_each(file, &catalog->files) {
		if (catalog->failure || file->kind != kind || file->json)
			continue;
		catalog->failure = read_text(file, &catalog->why);
		if (!catalog->failure && (!word || strcasestr(file->text, word)))
			catalog->failure = load_file(catalog, file);
	}
}

static int outcome(const struct catalog *catalog, struct error *err)
{
	if (catalog->failure)
		*err = catalog->why;
	return catalog->failure;
}

struct catalog *catalog_new(const char *directory, const struct cpuid *id)
{
	struct catalog *catalog = xcalloc(1, sizeof(*catalog));

	catalog->directory = directory;
	catalog->id = *id;
	return catalog;
}

void catalog_free(struct catalog *catalog)
{
	if (!catalog)
		return;
	HASH_CLEAR(hh, catalog->index);
	vec_each(event, &catalog->events) {
		struct indexed_event *indexed = (struct indexed_event *)*event;

		free(indexed->key);
		free(indexed);
	}
	vec_each(file, &catalog->files) {
		free(file->path);
		free(file->text);
		json_decref(file->json);
	}
	vec_free(&catalog->events);
	vec_free(&catalog->metrics);
	vec_free(&catalog->files);
	json_decref(catalog->standard);
	model_location_free(&catalog->location);
	free(catalog);
}

int catalog_model(struct catalog *catalog, const char **model, struct error *err)
{
	open_once(catalog);
	*model = catalog->location.model;
	return outcome(catalog, err);
}

const char *catalog_advice(const struct catalog *catalog)
{
	return catalog->location.advice;
}

/* After this no file that is left holds a metric, so the array stays where it is. */
int catalog_metrics(struct catalog *catalog, const struct catalog_metrics **metrics,
		    struct error *err)
{
	load(catalog, FILE_METRICS, NULL);
	load(catalog, FILE_CORE, NULL);
	load(catalog, FILE_UNCORE, "\"MetricName\"");
	load(catalog, FILE_GROUPS, NULL);
	*metrics = &catalog->metrics;
	return outcome(catalog, err);
}

static json_t *json_of(const struct catalog *catalog, enum file_kind kind)
{
	vec_each(file, &catalog->files)
		if (file->kind == kind)
			return file->json;
	return NULL;
}

const char *catalog_group_description(const struct catalog *catalog, const char *group)
{
	return record_text(json_of(catalog, FILE_GROUPS), group);
}

static bool describes(json_t *record, const char *pmu)
{
	const char *unit = record_pmu(record);
	struct pmu named = { .name = (char *)pmu, .kind = PMU_UNCORE };

	return unit ? pmu_matches(&named, unit) : strcmp(pmu, "cpu") == 0;
}

int catalog_counters(struct catalog *catalog, const char *pmu, int *general, int *fixed,
		     struct error *err)
{
	uint64_t general_count, fixed_count;
	const json_t *units;

	*general = *fixed = 0;
	load(catalog, FILE_COUNTERS, NULL);
	units = json_of(catalog, FILE_COUNTERS);
	for (size_t i = 0; !catalog->failure && i < json_array_size(units); i++) {
		json_t *unit = json_array_get(units, i);

		if (!describes(unit, pmu))
			continue;
		if (record_number(unit, "CountersNumGeneric", &general_count, err) < 0 ||
		    record_number(unit, "CountersNumFixed", &fixed_count, err) < 0 ||
		    general_count > COUNTERS_MAX || fixed_count > COUNTERS_MAX)
			return error_set(
				err, -EBADMSG,
				"%s/%s/counter.json: the counts for %s are not numbers up to %d",
				catalog->location.architecture, catalog->location.model, pmu,
				COUNTERS_MAX);
		*general = (int)general_count;
		*fixed = (int)fixed_count;
		break;
	}
	return outcome(catalog, err);
}

int catalog_find_event(struct catalog *catalog, const char *name,
		       const struct catalog_event **event, struct error *err)
{
	const struct indexed_event *found;

	load(catalog, FILE_CORE, NULL);
	found = find_indexed(catalog, name);
	if (!found) {
		char *quoted = xasprintf("\"%s\"", name);

		load(catalog, FILE_UNCORE, quoted);
		free(quoted);
		found = find_indexed(catalog, name);
	}
	*event = found ? &found->event : NULL;
	return outcome(catalog, err);
}

int catalog_events(struct catalog *catalog, bool with_uncore, const struct catalog_events **events,
		   struct error *err)
{
	load(catalog, FILE_CORE, NULL);
	if (with_uncore)
		load(catalog, FILE_UNCORE, NULL);
	*events = &catalog->events;
	return outcome(catalog, err);
}
