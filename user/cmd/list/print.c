#include "cmd/list/print.h"

#include <sys/param.h>

#include "base/escape.h"
#include "render/json.h"

/* A longer name pushes its own line along rather than widen them all. */
enum { NAME_WIDTH_MAX = 44, TEXT_WIDTH_MIN = 24, HERE_WIDTH = 6, SOURCE_WIDTH = 12 };

static const struct {
	const char *heading, *json, *related;
} kinds[LISTING_KINDS] = {
	[LISTING_EVENTS] = { "EVENT", "event", "encodings" },
	[LISTING_METRICS] = { "METRIC", "metric", "groups" },
	[LISTING_GROUPS] = { "GROUP", "group", "metrics" },
};

/* Returns the columns that it took. */
static size_t print_cell(FILE *file, const char *untrusted, size_t width)
{
	char *safe = escape_terminal(untrusted);
	size_t used = text_width(safe), taken = MAX(used + 2, width);

	fprintf(file, "%s%*s", safe, (int)(taken - used), "");
	free(safe);
	return taken;
}

/* Ends a line whose first `at` columns are taken. On a terminal, words wrap to `indent`. */
static void print_wrapped(const struct output *output, const char *untrusted, size_t at,
			  size_t indent)
{
	char *safe = escape_terminal(untrusted), *rest = safe;
	bool first = true;

	if (output->width < indent + TEXT_WIDTH_MIN)
		indent = 4;
	for (char *word; (word = strsep(&rest, " ")); first = false) {
		size_t width = text_width(word);

		if (output->width && at > indent && at + !first + width > output->width) {
			fprintf(output->file, "\n%*s", (int)indent, "");
			at = indent;
		} else if (!first) {
			fputc(' ', output->file);
			at++;
		}
		fputs(word, output->file);
		at += width;
	}
	fputc('\n', output->file);
	free(safe);
}

static void append(char **text, const char *separator, const char *more)
{
	char *before = *text;

	*text = xasprintf("%s%s%s", before, *before ? separator : "", more);
	free(before);
}

static void append_labelled(char **text, const char *before, const char *value, const char *after)
{
	char *part = value && *value ? xasprintf("%s%s%s", before, value, after) : NULL;

	if (part)
		append(text, " ", part);
	free(part);
}

static char *describe(enum listing_kind kind, const struct listed *item, bool with_reason)
{
	char *text = xstrdup(kind == LISTING_GROUPS ? "" : item->description);

	if (kind == LISTING_GROUPS)
		vec_each(metric, &item->related)
			append(&text, ", ", *metric);
	if (kind == LISTING_METRICS && !*text)
		append(&text, "", item->formula);
	append_labelled(&text, "[", item->unit, "]");
	append_labelled(&text, "(or ", item->alias, ")");
	if (item->deprecated)
		append(&text, " ", "(deprecated)");
	if (with_reason)
		append_labelled(&text, "(not here: ", item->unsupported, ")");
	return text;
}

static void print_items(const struct output *output, enum listing_kind kind,
			const struct listed_items *items)
{
	size_t width = strlen(kinds[kind].heading) + 2, indent;
	const char *last_reason = "";
	FILE *file = output->file;

	vec_each(item, items)
		width = MAX(width, MIN(strlen(item->name) + 2, NAME_WIDTH_MAX));
	indent = print_cell(file, kinds[kind].heading, width);
	indent += print_cell(file, "HERE", HERE_WIDTH);
	if (kind == LISTING_EVENTS)
		indent += print_cell(file, "SOURCE", SOURCE_WIDTH);
	fputs(kind == LISTING_GROUPS ? "METRICS\n" : "DESCRIPTION\n", file);
	vec_each(item, items) {
		const char *reason = item->unsupported ? item->unsupported : "";
		char *text = describe(kind, item, strcmp(reason, last_reason) != 0);
		bool dim = output->colour && item->unsupported;
		bool part = kind == LISTING_GROUPS && item->working < item->related.len;
		size_t at;

		fputs(dim ? "\033[2m" : "", file);
		at = print_cell(file, item->name, width);
		at += print_cell(file,
				 item->unsupported ? "no"
				 : part		   ? "part"
						   : "yes",
				 HERE_WIDTH);
		if (kind == LISTING_EVENTS)
			at += print_cell(file, item->source, SOURCE_WIDTH);
		print_wrapped(output, text, at, indent);
		fputs(dim ? "\033[0m" : "", file);
		last_reason = reason;
		free(text);
	}
}

void render_listing_table(const struct output *output, const struct listing *listing)
{
	const char *gap = "";

	for (enum listing_kind kind = 0; kind < LISTING_KINDS; kind++) {
		if (!listing->items[kind].len)
			continue;
		fputs(gap, output->file);
		print_items(output, kind, &listing->items[kind]);
		gap = "\n";
	}
}

static json_t *encoding_json(const struct event_encoding *encoding)
{
	const struct perf_event_attr *attr = &encoding->attr;

	return json_pack("{so sI so so}", "pmu", json_text(encoding->pmu->name), "type",
			 (json_int_t)attr->type, "config", json_sprintf("0x%llx", attr->config),
			 "config1", json_sprintf("0x%llx", attr->config1));
}

static json_t *item_json(enum listing_kind kind, const struct listed *item)
{
	json_t *related = json_array();
	json_t *object = json_pack(
		"{ss so so sb so so}", "kind", kinds[kind].json, "name", json_text(item->name),
		"description", json_text(item->description), "supported", !item->unsupported,
		"reason", json_text(item->unsupported), kinds[kind].related, related);

	vec_each(name, &item->related)
		json_array_append_new(related, json_text(*name));
	vec_each(encoding, &item->event.encodings)
		json_array_append_new(related, encoding_json(encoding));
	if (kind != LISTING_GROUPS)
		json_object_set_new(object, "unit", json_text(item->unit));
	if (kind == LISTING_METRICS)
		json_object_set_new(object, "formula", json_text(item->formula));
	if (kind == LISTING_EVENTS)
		json_object_update_new(object, json_pack("{ss so sb}", "source", item->source,
							 "alias", json_text(item->alias),
							 "deprecated", item->deprecated));
	return object;
}

void render_listing_json(const struct output *output, const struct listing *listing)
{
	for (enum listing_kind kind = 0; kind < LISTING_KINDS; kind++)
		vec_each(item, &listing->items[kind])
			json_write_line(output->file, item_json(kind, item));
}

void render_cgroups_table(const struct output *output, const struct listed_cgroups *cgroups)
{
	size_t width = sizeof("CGROUP ");

	vec_each(cgroup, cgroups)
		width = MAX(width, MIN(strlen((*cgroup)->path) + 2, NAME_WIDTH_MAX));
	if (cgroups->len)
		fprintf(output->file, "%-*sLABELS\n", (int)width, "CGROUP");
	vec_each(cgroup, cgroups) {
		char *text = xstrdup("");

		for (enum label label = 0; label < LABEL_COUNT; label++) {
			if (!(*cgroup)->labels->value[label])
				continue;
			append(&text, " ", label_name(label));
			append(&text, "=", (*cgroup)->labels->value[label]);
		}
		print_wrapped(output, text, print_cell(output->file, (*cgroup)->path, width),
			      width);
		free(text);
	}
}

void render_cgroups_json(const struct output *output, const struct listed_cgroups *cgroups)
{
	vec_each(cgroup, cgroups)
		json_write_line(output->file,
				json_pack("{so sI so}", "cgroup", json_text((*cgroup)->path), "id",
					  (json_int_t)(*cgroup)->id, "labels",
					  json_labels((*cgroup)->labels)));
}
