/* --format table: a section for each cgroup, with a row for each entry and its tree below. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/escape.h"
#include "profile/formats.h"
#include "profile/precision.h"
#include "profile/sites.h"
#include "render/grid.h"
#include "render/number.h"

enum { NAMES = 3, GROUP = 3 };
enum { PERCENT_WIDTH = 8, INDENT = 2, COLUMN_WIDTH_MAX = 32, NAME_WIDTH_MIN = 24, LEVELS_MAX = 16 };

struct table {
	const struct output *output;
	const struct entries_request *request;
	const struct section *section;
	struct grid grid;
	int decimals;
};

static const char *const headings[NAMES] = { "COMM", "DSO", "SYMBOL" };

/*
 * A wider gap sets groups of figures apart. The last name is shortened only to keep a terminal from
 * wrapping the line.
 */
static void add_columns(struct table *table, size_t figures, bool grouped)
{
	const bool *keys = table->request->keys;
	struct grid *grid = &table->grid;

	*grid = (struct grid){ table->output->width, .indent = grouped,
			       .narrowest = NAME_WIDTH_MIN };
	for (size_t i = 0; i < figures; i++)
		grid_column(grid, .least = PERCENT_WIDTH - (i > 0), .tight = !grouped || i % GROUP);
	for (int i = 1; i < keys[SORT_COMM] + keys[SORT_DSO] + keys[SORT_SYMBOL]; i++)
		grid_column(grid, GRID_NAME, .most = COLUMN_WIDTH_MAX);
	grid->elastic = grid_column(grid, .kind = GRID_NAME);
}

static void add_names(struct table *table, enum style style, const char *const *names)
{
	for (int column = 0; column < NAMES; column++)
		if (table->request->keys[SORT_COMM + column])
			grid_cell(&table->grid, style, names[column]);
}

static void add_line(struct table *table, const char *children, const char *self,
		     const char *const *names)
{
	enum style style = names == headings ? STYLE_STRONG : STYLE_PLAIN;

	grid_row(&table->grid);
	if (!table->request->no_children)
		grid_cell(&table->grid, style, children);
	grid_cell(&table->grid, style, self);
	add_names(table, style, names);
}

static struct number_text percent(const struct table *table, struct weight weight)
{
	struct number_text number;

	snprintf(number.text, sizeof(number.text), "%.*f%%", table->decimals,
		 weight_percent(weight, table->section->total));
	return number;
}

/* A node that has all of its parent's weight goes straight below it, with no figure of its own. */
static void add_branches(struct table *table, const struct call_node *node, int level)
{
	const char *arrow = table->request->tree == TREE_CALLERS ? "<-" : "->";

	vec_each(child, &node->children) {
		bool same = level && child->total.samples == node->total.samples;
		int deeper = level + !same;
		char *lead =
			xasprintf("%*s %s ", INDENT * (MIN(deeper, LEVELS_MAX) - 1) + PERCENT_WIDTH,
				  same ? "" : percent(table, child->total).text, arrow);

		grid_row(&table->grid);
		grid_skip_to(&table->grid, table->grid.elastic);
		grid_prefix(&table->grid, STYLE_PLAIN, lead);
		grid_cell(&table->grid, STYLE_PLAIN, child->step.name);
		free(lead);
		add_branches(table, child, deeper);
	}
}

char *profile_amount(const struct profile *profile, struct weight weight)
{
	struct number_text events = *profile->unit
					    ? number_human((double)weight.period, profile->unit)
					    : number_count(weight.period);
	const char *plural = weight.samples == 1 ? "" : "s";

	if (profile->off_cpu)
		return xasprintf("%" PRIu64 " wait%s, %s %s", weight.samples, plural, events.text,
				 profile->stacks_of_cpu_waits ? "off the CPU" : "blocked");
	return xasprintf("%" PRIu64 " sample%s, %s of %s", weight.samples, plural, events.text,
			 profile->event);
}

static void print_escaped(FILE *file, const char *format, const char *raw)
{
	char *text = escape_terminal(raw);

	fprintf(file, format, text);
	free(text);
}

static void print_title(const struct table *table, const struct profile *profile)
{
	const struct section *section = table->section;
	const struct cgroup *cgroup = section->cgroup;
	const char *path = cgroup ? cgroup->path : "All sampled cgroups";
	const char *title = cgroup && cgroup->labels ? cgroup->labels->title : NULL;
	char *amount = profile_amount(profile, section->total);
	FILE *file = table->output->file;

	print_escaped(file, table->output->colour ? "\033[1m%s\033[0m" : "%s", title ?: path);
	if (title)
		print_escaped(file, "  %s", path);
	print_escaped(file, "\n%s", amount);
	fprintf(file, " in %s", number_human((double)profile->duration_ns, "ns").text);
	if (profile->off_cpu)
		fprintf(file, "; %s%s waiting for a CPU",
			number_human((double)profile_cpu_wait(profile, cgroup), "ns").text,
			profile->stacks_of_cpu_waits ? " of that" : " more");
	if (section->truncated)
		fprintf(file, "; %" PRIu64 " truncated", section->truncated);
	if (precision_margin(profile, section->total))
		fprintf(file, PROFILE_TOO_FEW, precision_margin(profile, section->total));
	if (profile->baseline)
		print_escaped(file, "; compared with %s", profile->baseline);
	fputs("\n\n", file);
	free(amount);
}

#define NAMES_OF(entry) ((const char *[]){ (entry)->comm, (entry)->dso, (entry)->symbol })

static void add_hottest(struct table *table)
{
	const struct entry *const *hottest = table->section->hottest;

	add_line(table, "HOTTEST", "SELF", headings);
	for (int i = 0; i < SECTION_HOTTEST && hottest[i]; i++)
		add_line(table, (char[]){ (char)('1' + i), '\0' },
			 percent(table, hottest[i]->self).text, NAMES_OF(hottest[i]));
	grid_row(&table->grid);
}

/* The leaves of blocked threads are all in the kernel, and say little. */
static void print_sites(struct table *table)
{
	const struct section *section = table->section;
	struct sites sites = sites_of(section->stacks, section->stack_count);
	struct grid grid = { table->output->width, .elastic = 1, .narrowest = NAME_WIDTH_MIN };

	grid_column(&grid, .title = "BLOCKED", .least = PERCENT_WIDTH);
	grid_column(&grid, GRID_NAME, .title = "IN");
	for (size_t i = 0; i < sites.len && i < SECTION_HOTTEST; i++) {
		const struct site *site = &sites.at[i];

		if (i && weight_percent(site->weight, section->total) < table->request->min_percent)
			continue;
		grid_row(&grid);
		grid_cell(&grid, STYLE_PLAIN, percent(table, site->weight).text);
		grid_format(&grid, STYLE_PLAIN, "%s%s%s", site->function,
			    site->callee ? " -> " : "", site->callee ?: "");
	}
	grid_row(&grid);
	grid_print(&grid, table->output);
	vec_free(&sites);
}

static void print_rows(struct table *table, const struct profile *profile)
{
	const struct section *section = table->section;

	add_columns(table, table->request->no_children ? 1 : 2, false);
	if (section->hottest[0] && table->request->keys[SORT_SYMBOL])
		(profile->off_cpu ? print_sites : add_hottest)(table);
	add_line(table, "CHILDREN", "SELF", headings);
	for (size_t i = 0; i < section->shown; i++) {
		const struct entry *entry = section->entries.at[i];
		struct call_node tree = entry_tree(section, entry, table->request);

		add_line(table, percent(table, entry->children).text,
			 percent(table, entry->self).text, NAMES_OF(entry));
		add_branches(table, &tree, 0);
		call_tree_free(&tree);
	}
	grid_print(&table->grid, table->output);
}

static void add_change(struct table *table, struct weight weight)
{
	struct weight whole = table->section->total;

	grid_format(&table->grid, STYLE_PLAIN, "%.*f%%", table->decimals,
		    weight_baseline_percent(weight, whole));
	grid_cell(&table->grid, STYLE_PLAIN, percent(table, weight).text);
	grid_format(&table->grid, STYLE_PLAIN, "%+.*f", table->decimals,
		    weight_change(weight, whole));
}

static void print_changes(struct table *table)
{
	static const char *const titles[GROUP] = { "BEFORE", "NOW", "CHANGE" };
	bool children = !table->request->no_children;
	size_t figures = children ? 2 * GROUP : GROUP;

	fprintf(table->output->file, "%25s%s\n", "--------- SELF --------",
		children ? "  ------- CHILDREN ------" : "");
	add_columns(table, figures, true);
	grid_row(&table->grid);
	for (size_t i = 0; i < figures; i++)
		grid_cell(&table->grid, STYLE_STRONG, titles[i % GROUP]);
	add_names(table, STYLE_STRONG, headings);
	for (size_t i = 0; i < table->section->shown; i++) {
		const struct entry *entry = table->section->entries.at[i];

		grid_row(&table->grid);
		add_change(table, entry->self);
		if (children)
			add_change(table, entry->children);
		add_names(table, STYLE_PLAIN, NAMES_OF(entry));
	}
	grid_print(&table->grid, table->output);
}

static void print_section(struct table *table, const struct profile *profile)
{
	const struct section *section = table->section;

	table->decimals = precision_decimals(profile, section->total);
	print_title(table, profile);
	if (profile->baseline)
		print_changes(table);
	else
		print_rows(table, profile);
	if (section->hidden)
		fprintf(table->output->file, "(%zu more %s)\n", section->hidden,
			section->shown == table->request->limit && section->shown
				? "past --limit"
				: "below --min-percent");
}

void render_profile_table(const struct output *output, const struct profile *profile,
			  const struct sections *sections, const struct entries_request *request)
{
	vec_each(section, sections) {
		struct table table = { .output = output, .request = request, .section = section };

		if (section != sections->at)
			fputc('\n', output->file);
		print_section(&table, profile);
	}
	if (profile->lost)
		fprintf(output->file, "\n%" PRIu64 " samples were lost, and are in no row.\n",
			profile->lost);
}
