#include "list/listing.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "counting/siblings.h"
#include "event/names.h"
#include "plan/inventory.h"

struct search {
	const struct listing_request *request;
	struct listing *listing;
	struct resolver *resolver;
};

/* The first field is the name. A field may be NULL. */
static bool has_word(const char *word, const char *const *fields, size_t count)
{
	if (strpbrk(word, "*?[") && fnmatch(word, fields[0], FNM_CASEFOLD) == 0)
		return true;
	for (size_t i = 0; i < count; i++)
		if (fields[i] && strcasestr(fields[i], word))
			return true;
	return false;
}

static bool has_words(char *const *words, const char *const *fields, size_t count)
{
	for (; *words; words++)
		if (!has_word(*words, fields, count))
			return false;
	return true;
}

static struct listed *find(const struct listed_items *items, const char *name)
{
	vec_each(item, items)
		if (strcasecmp(item->name, name) == 0)
			return item;
	return NULL;
}

static char *copy_or_null(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

/* Only opening a generic event shows whether the kernel has it for this CPU. */
static char *try_event(const struct plan_target *target, const struct event *event)
{
	int code = 0;

	vec_each(encoding, &event->encodings) {
		struct plan_counter counter = { .attr = encoding->attr };
		struct cpuset cpus = encoding->pmu->cpus;

		cpuset_and(&cpus, &target->topology->online);
		if (!target->trial ||
		    target->trial(&counter, 1, cpuset_next(&cpus, 0), &code) != TRIAL_REFUSED)
			return NULL;
	}
	return code ? xasprintf("the kernel refuses it: %s", strerror(-code)) : NULL;
}

static void examine_event(const struct search *search, struct listed *item, bool try)
{
	const struct plan_target *target = search->request->target;
	struct event *event = &item->event;
	struct error why;

	if (resolve_event(search->resolver, item->name, NULL, event, &why) < 0)
		item->unsupported = xstrdup(why.text);
	else if (event->unsupported)
		item->unsupported = xstrdup(event->unsupported);
	else if (event->derived &&
		 derived_event_reasons(event->derived) == REASON_BIT(REASON_SIBLING))
		item->unsupported = copy_or_null(
			siblings_obstacle(target->paths->sysfs, &target->topology->online));
	else if (try)
		item->unsupported = try_event(target, event);
	item->unit = xstrdup(event->unit ? event->unit : "");
}

/* As it is best typed: the boxes of an uncore PMU go under one name, without their numbers. */
static char *spell(const struct event_name *name)
{
	const char *pmu, *suffix;

	if (!name->pmu || name->pmu->kind == PMU_CORE)
		return xstrdup(name->name);
	pmu = name->pmu->name;
	suffix = strrchr(pmu, '_');
	if (!suffix || suffix[1 + strspn(suffix + 1, "0123456789")])
		suffix = pmu + strlen(pmu);
	return xasprintf("%.*s/%s/", (int)(suffix - pmu), pmu, name->name);
}

static void consider_event(void *context, const struct event_name *name)
{
	const struct search *search = context;
	struct listed_items *items = &search->listing->items[LISTING_EVENTS];
	char *spelled = spell(name);
	const char *source = name_source_text(name->source);
	const char *fields[] = { spelled, name->alias, name->description, source };
	struct listed *item;

	if (!has_words(search->request->words, fields, ARRAY_SIZE(fields)) ||
	    (name->source != NAMES_TRACEPOINT && find(items, spelled))) {
		free(spelled);
		return;
	}
	item = vec_add(items);
	*item = (struct listed){ .name = spelled,
				 .description = xstrdup(name->description),
				 .source = source,
				 .alias = copy_or_null(name->alias),
				 .deprecated = name->deprecated };

	examine_event(search, item, name->source & (NAMES_SOFTWARE | NAMES_HARDWARE | NAMES_CACHE));
}

static bool asks_for_libpfm(char *const *words)
{
	for (; *words; words++)
		if (strcasestr(*words, "libpfm"))
			return true;
	return false;
}

static int list_events(struct search *search, struct error *err)
{
	unsigned int sources = ~(NAMES_LIBPFM | NAMES_TRACEPOINT);
	char *const *words = search->request->words;
	struct error why;
	int ret;

	/* libpfm4 has the catalogue's events under other spellings. */
	if (catalog_advice(resolver_catalog(search->resolver)) || asks_for_libpfm(words))
		sources |= NAMES_LIBPFM;
	ret = event_names_each(search->resolver, sources, consider_event, search, err);
	if (ret < 0)
		return ret;
	if (!*words)
		strings_add(
			&search->listing->notes,
			"tracepoints are listed only in a search: try 'cgperf list tracepoint'");
	else if (event_names_each(search->resolver, NAMES_TRACEPOINT, consider_event, search,
				  &why) < 0)
		strings_add(&search->listing->notes, why.text);
	return 0;
}

static void consider_metric(const struct search *search, const struct inventory_entry *entry)
{
	VEC(const char *) fields = { 0 };

	vec_push(&fields, entry->name);
	vec_push(&fields, entry->description);
	vec_each(group, &entry->groups)
		vec_push(&fields, *group);
	if (has_words(search->request->words, fields.at, fields.len)) {
		struct listed *item = vec_add(&search->listing->items[LISTING_METRICS]);

		*item = (struct listed){ .name = xstrdup(entry->name),
					 .description = xstrdup(entry->description),
					 .unsupported = copy_or_null(entry->unsupported),
					 .unit = xstrdup(entry->unit),
					 .formula = xstrdup(entry->formula) };
		vec_each(group, &entry->groups)
			strings_add(&item->related, *group);
	}
	vec_free(&fields);
}

/* A group works if any of its metrics does. */
static void join_group(const struct search *search, const char *name,
		       const struct inventory_entry *metric)
{
	struct listed_items *groups = &search->listing->items[LISTING_GROUPS];
	const char *about = catalog_group_description(resolver_catalog(search->resolver), name);
	const char *fields[] = { name, about };
	struct listed *group = find(groups, name);

	if (!group && !has_words(search->request->words, fields, ARRAY_SIZE(fields)))
		return;
	if (!group) {
		group = vec_add(groups);
		group->name = xstrdup(name);
		group->description = xstrdup(about ? about : "");
		group->unsupported = copy_or_null(metric->unsupported);
	}
	strings_add(&group->related, metric->name);
	if (!metric->unsupported) {
		group->working++;
		free(group->unsupported);
		group->unsupported = NULL;
	}
}

static int compare_names(const void *left, const void *right)
{
	return strcasecmp(((const struct listed *)left)->name,
			  ((const struct listed *)right)->name);
}

static int list_metrics(const struct search *search, struct error *err)
{
	const struct listing_request *request = search->request;
	struct inventory inventory;
	int ret = inventory_build(&inventory, request->metrics, request->target, err);

	vec_each(entry, &inventory) {
		if (request->wanted[LISTING_METRICS])
			consider_metric(search, entry);
		if (request->wanted[LISTING_GROUPS])
			vec_each(group, &entry->groups)
				join_group(search, *group, entry);
	}
	vec_sort(&search->listing->items[LISTING_GROUPS], compare_names);
	inventory_free(&inventory);
	return ret;
}

int listing_build(struct listing *listing, const struct listing_request *request, struct error *err)
{
	struct search search = { request, listing, request->target->resolver };
	struct catalog *catalog = resolver_catalog(search.resolver);
	const char *model;
	int ret = catalog_model(catalog, &model, err);

	*listing = (struct listing){ 0 };
	if (ret == 0 && !model)
		strings_add(&listing->notes, catalog_advice(catalog));
	if (ret == 0 && request->wanted[LISTING_EVENTS])
		ret = list_events(&search, err);
	if (ret == 0 && (request->wanted[LISTING_METRICS] || request->wanted[LISTING_GROUPS]))
		ret = list_metrics(&search, err);
	return ret;
}

void listing_free(struct listing *listing)
{
	for (int kind = 0; kind < LISTING_KINDS; kind++) {
		vec_each(item, &listing->items[kind]) {
			free(item->name);
			free(item->description);
			free(item->unsupported);
			free(item->unit);
			free(item->alias);
			free(item->formula);
			strings_free(&item->related);
			event_free(&item->event);
		}
		vec_free(&listing->items[kind]);
	}
	strings_free(&listing->notes);
}

static int compare_paths(const void *left, const void *right)
{
	return strverscmp((*(const struct cgroup *const *)left)->path,
			  (*(const struct cgroup *const *)right)->path);
}

static bool is_listed(const struct cgroup *cgroup, const struct selection *selection,
		      char *const *words)
{
	const struct chosen *chosen = selection ? selection_covering(selection, cgroup) : NULL;
	const char *fields[1 + LABEL_COUNT] = { cgroup->path };

	for (int label = 0; label < LABEL_COUNT; label++)
		fields[1 + label] = cgroup->labels->value[label];
	return (!selection || (chosen && chosen->cgroup == cgroup)) &&
	       has_words(words, fields, ARRAY_SIZE(fields));
}

void listing_cgroups(struct listed_cgroups *found, struct cgroup_tree *tree, struct namer *namer,
		     struct selection *selection, char *const *words)
{
	/* All are named first, since a container can teach what its pod is called. */
	cgroup_each(cgroup, tree)
		namer_labels(namer, cgroup, now_ns());
	if (selection)
		selection_update(selection, 0);
	cgroup_each(cgroup, tree) {
		namer_labels(namer, cgroup, now_ns());
		if (cgroup_is_real(cgroup) && is_listed(cgroup, selection, words))
			vec_push(found, cgroup);
	}
	vec_sort(found, compare_paths);
}
