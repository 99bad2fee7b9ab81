#include "list/print.h"

#include "render/grid.h"
#include "render/json.h"

/* A longer name pushes its own line along rather than widen them all. */
enum { NAME_WIDTH_MAX = 42, SOURCE_WIDTH = 10 };

static const struct {
	const char *heading, *json, *related;
} kinds[LISTING_KINDS] = {
	[LISTING_EVENTS] = { "EVENT", "event", "encodings" },
	[LISTING_METRICS] = { "METRIC", "metric", "groups" },
	[LISTING_GROUPS] = { "GROUP", "group", "metrics" },
};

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
	struct grid grid = { .room = output->width };
	const char *last_reason = "";

	grid_column(&grid, GRID_TEXT, kinds[kind].heading, .most = NAME_WIDTH_MAX);
	grid_column(&grid, GRID_TEXT, .title = "HERE");
	if (kind == LISTING_EVENTS)
		grid_column(&grid, GRID_TEXT, "SOURCE", .least = SOURCE_WIDTH,
			    .most = SOURCE_WIDTH);
	grid_column(&grid, GRID_PROSE, .title = kind == LISTING_GROUPS ? "METRICS" : "DESCRIPTION");
	vec_each(item, items) {
		const char *reason = item->unsupported ? item->unsupported : "";
		char *text = describe(kind, item, strcmp(reason, last_reason) != 0);
		enum style style = item->unsupported ? STYLE_FAINT : STYLE_PLAIN;
		bool part = kind == LISTING_GROUPS && item->working < item->related.len;

		grid_row(&grid);
		grid_cell(&grid, style, item->name);
		grid_cell(&grid, style, item->unsupported ? "no" : part ? "part" : "yes");
		if (kind == LISTING_EVENTS)
			grid_cell(&grid, style, item->source);
		grid_cell(&grid, style, text);
		last_reason = reason;
		free(text);
	}
	grid_print(&grid, output);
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
	struct grid grid = { .room = output->width };

	if (!cgroups->len)
		return;
	grid_column(&grid, GRID_TEXT, "CGROUP", .most = NAME_WIDTH_MAX);
	grid_column(&grid, GRID_PROSE, .title = "LABELS");
	vec_each(cgroup, cgroups) {
		char *text = xstrdup("");

		for (enum label label = 0; label < LABEL_COUNT; label++) {
			if (!(*cgroup)->labels->value[label])
				continue;
			append(&text, " ", label_name(label));
			append(&text, "=", (*cgroup)->labels->value[label]);
		}
		grid_row(&grid);
		grid_cell(&grid, STYLE_PLAIN, (*cgroup)->path);
		grid_cell(&grid, STYLE_PLAIN, text);
		free(text);
	}
	grid_print(&grid, output);
}

void render_cgroups_json(const struct output *output, const struct listed_cgroups *cgroups)
{
	vec_each(cgroup, cgroups)
		json_write_line(output->file,
				json_pack("{so sI so}", "cgroup", json_text((*cgroup)->path), "id",
					  (json_int_t)(*cgroup)->id, "labels",
					  json_labels((*cgroup)->labels)));
}
