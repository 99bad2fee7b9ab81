/* --format table: a section for each cgroup, with a row for each entry and its tree below. */
#include <inttypes.h>

#include "base/escape.h"
#include "profile/precision.h"
#include "profile/sites.h"
#include "render/number.h"
#include "render/profile.h"

enum { COMM, DSO, SYMBOL, NAMES };
enum { PERCENT_WIDTH = 8, GAP = 2, COLUMN_WIDTH_MAX = 32, NAME_WIDTH_MIN = 24, LEVELS_MAX = 16 };

struct table {
	const struct output *output;
	const struct entries_request *request;
	const struct section *section;
	size_t widths[NAMES]; /* 0 for a name that is not a key */
	int last;	      /* the last of those that are, or -1 */
	int decimals;
};

static const char *const headings[NAMES] = { "COMM", "DSO", "SYMBOL" };

static const char *name_of(const struct entry *entry, int column)
{
	return column == COMM ? entry->comm : column == DSO ? entry->dso : entry->symbol;
}

static void widen(size_t *width, const char *name)
{
	char *text = escape_terminal(name);
	size_t needed = text_width(text);

	if (needed > *width)
		*width = needed < COLUMN_WIDTH_MAX ? needed : COLUMN_WIDTH_MAX;
	free(text);
}

static void measure(struct table *table)
{
	const struct section *section = table->section;

	table->last = -1;
	for (int column = 0; column < NAMES; column++) {
		if (!table->request->keys[SORT_COMM + column])
			continue;
		table->last = column;
		widen(&table->widths[column], headings[column]);
		for (size_t i = 0; i < section->shown; i++)
			widen(&table->widths[column], name_of(section->entries.at[i], column));
		for (int i = 0; i < SECTION_HOTTEST && section->hottest[i]; i++)
			widen(&table->widths[column], name_of(section->hottest[i], column));
	}
}

static void print_padded(FILE *file, const char *name, size_t width)
{
	char *text = escape_terminal(name), *fitted = text_fit(text, width);

	fprintf(file, "%s%*s", fitted, (int)(width - text_width(fitted)), "");
	free(fitted);
	free(text);
}

/* Shortens the name only to keep a terminal from wrapping the line. */
static void end_line(const struct output *output, const char *name, size_t used)
{
	size_t room = output->width > used + NAME_WIDTH_MIN ? output->width - used : NAME_WIDTH_MIN;
	char *text = escape_terminal(name),
	     *fitted = text_fit(text, output->width ? room : SIZE_MAX);

	fprintf(output->file, "%s\n", fitted);
	free(fitted);
	free(text);
}

/* Returns the column at which the last name starts. `used` columns hold the figures already. */
static size_t print_names(const struct table *table, size_t used, const char *const *names)
{
	FILE *file = table->output->file;

	used += fprintf(file, "%*s", table->last < 0 ? 0 : GAP, "");
	for (int column = 0; column < table->last; column++)
		if (table->widths[column]) {
			print_padded(file, names[column], table->widths[column]);
			used += table->widths[column] + fprintf(file, "%*s", GAP, "");
		}
	end_line(table->output, table->last < 0 ? "" : names[table->last], used);
	return used;
}

static size_t print_line(const struct table *table, const char *children, const char *self,
			 const char *const *names)
{
	size_t used = 0;

	if (!table->request->no_children)
		used += fprintf(table->output->file, "%*s", PERCENT_WIDTH, children);
	return print_names(table, used + fprintf(table->output->file, "%*s", PERCENT_WIDTH, self),
			   names);
}

static struct number_text percent(const struct table *table, struct weight weight)
{
	struct number_text number;

	snprintf(number.text, sizeof(number.text), "%.*f%%", table->decimals,
		 weight_percent(weight, table->section->total));
	return number;
}

/* A node that has all of its parent's weight goes straight below it, with no figure of its own. */
static void print_branches(const struct table *table, const struct call_node *node, size_t margin,
			   size_t level)
{
	const char *arrow = table->request->tree == TREE_CALLERS ? "<-" : "->";

	vec_each(child, &node->children) {
		bool same = level && child->total.samples == node->total.samples;
		size_t deeper = level + !same;
		size_t indent = margin + GAP * (deeper < LEVELS_MAX ? deeper : LEVELS_MAX);
		int used =
			fprintf(table->output->file, "%*s %s ", (int)indent + PERCENT_WIDTH - GAP,
				same ? "" : percent(table, child->total).text, arrow);

		end_line(table->output, child->step.name, used);
		print_branches(table, child, margin, deeper);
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

static void print_hottest(const struct table *table)
{
	const struct entry *const *hottest = table->section->hottest;

	print_line(table, "HOTTEST", "SELF", headings);
	for (int i = 0; i < SECTION_HOTTEST && hottest[i]; i++)
		print_line(table, (char[]){ (char)('1' + i), '\0' },
			   percent(table, hottest[i]->self).text, NAMES_OF(hottest[i]));
	fputc('\n', table->output->file);
}

/* The leaves of blocked threads are all in the kernel, and say little. */
static void print_sites(const struct table *table)
{
	const struct section *section = table->section;
	struct sites sites = sites_of(section->stacks, section->stack_count);
	FILE *file = table->output->file;

	fprintf(file, "%*s  IN\n", PERCENT_WIDTH, "BLOCKED");
	for (size_t i = 0; i < sites.len && i < SECTION_HOTTEST; i++) {
		const struct site *site = &sites.at[i];
		char *text = xasprintf("%s%s%s", site->function, site->callee ? " -> " : "",
				       site->callee ?: "");

		if (!i ||
		    weight_percent(site->weight, section->total) >= table->request->min_percent)
			end_line(table->output, text,
				 fprintf(file, "%*s  ", PERCENT_WIDTH,
					 percent(table, site->weight).text));
		free(text);
	}
	fputc('\n', file);
	vec_free(&sites);
}

static void print_rows(const struct table *table, const struct profile *profile)
{
	const struct section *section = table->section;

	if (section->hottest[0] && table->request->keys[SORT_SYMBOL])
		(profile->off_cpu ? print_sites : print_hottest)(table);
	print_line(table, "CHILDREN", "SELF", headings);
	for (size_t i = 0; i < section->shown; i++) {
		const struct entry *entry = section->entries.at[i];
		struct call_node tree = entry_tree(section, entry, table->request);
		size_t margin = print_line(table, percent(table, entry->children).text,
					   percent(table, entry->self).text, NAMES_OF(entry));

		print_branches(table, &tree, margin, 0);
		call_tree_free(&tree);
	}
}

static size_t print_change(const struct table *table, struct weight weight)
{
	struct weight whole = table->section->total;

	return fprintf(table->output->file, "%8.*f%%%7.*f%%%+8.*f", table->decimals,
		       weight_baseline_percent(weight, whole), table->decimals,
		       weight_percent(weight, whole), table->decimals,
		       weight_change(weight, whole));
}

static void print_changes(const struct table *table)
{
	bool children = !table->request->no_children;
	FILE *file = table->output->file;
	size_t used = 0;

	fprintf(file, "%25s%s\n", "--------- SELF --------",
		children ? "  ------- CHILDREN ------" : "");
	for (int group = 0; group <= children; group++)
		used += fprintf(file, "%9s%8s%8s", "BEFORE", "NOW", "CHANGE");
	print_names(table, used, headings);
	for (size_t i = 0; i < table->section->shown; i++) {
		const struct entry *entry = table->section->entries.at[i];

		print_change(table, entry->self);
		if (children)
			print_change(table, entry->children);
		print_names(table, used, NAMES_OF(entry));
	}
}

static void print_section(struct table *table, const struct profile *profile)
{
	const struct section *section = table->section;

	table->decimals = precision_decimals(profile, section->total);
	measure(table);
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
