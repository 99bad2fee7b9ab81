/* --format table: a section for each cgroup, with a row for each entry and its tree below. */
#include <inttypes.h>

#include "base/escape.h"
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
};

static const char *const headings[NAMES] = { "COMM", "DSO", "SYMBOL" };

static const char *name_of(const struct entry *entry, int column)
{
	return column == COMM ? entry->comm : column == DSO ? entry->dso : entry->symbol;
}

static void measure(struct table *table)
{
	table->last = -1;
	for (int column = 0; column < NAMES; column++) {
		if (!table->request->keys[SORT_COMM + column])
			continue;
		table->last = column;
		table->widths[column] = strlen(headings[column]);
		for (size_t i = 0; i < table->section->shown; i++) {
			char *text =
				escape_terminal(name_of(table->section->entries.at[i], column));
			size_t width = text_width(text);

			if (width > table->widths[column])
				table->widths[column] =
					width < COLUMN_WIDTH_MAX ? width : COLUMN_WIDTH_MAX;
			free(text);
		}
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

/* Returns the column at which the last name starts. */
static size_t print_line(const struct table *table, const char *children, const char *self,
			 const char *const *names)
{
	FILE *file = table->output->file;
	size_t used = 0;

	if (!table->request->no_children)
		used += fprintf(file, "%*s", PERCENT_WIDTH, children);
	used += fprintf(file, "%*s%*s", PERCENT_WIDTH, self, table->last < 0 ? 0 : GAP, "");
	for (int column = 0; column < table->last; column++)
		if (table->widths[column]) {
			print_padded(file, names[column], table->widths[column]);
			used += table->widths[column] + fprintf(file, "%*s", GAP, "");
		}
	end_line(table->output, table->last < 0 ? "" : names[table->last], used);
	return used;
}

static struct number_text percent(const struct table *table, struct weight weight)
{
	struct number_text number;

	snprintf(number.text, sizeof(number.text), "%.2f%%",
		 weight_percent(weight, table->section->total));
	return number;
}

/* A node that has all of its parent's weight goes straight below it, with no figure of its own. */
static void print_branches(const struct table *table, const struct call_node *node, size_t margin,
			   size_t level)
{
	const char *arrow = table->request->tree == TREE_CALLERS ? "<-" : "->";

	vec_each(each, &node->children) {
		const struct call_node *child = *each;
		bool same = level && child->total.samples == node->total.samples;
		size_t deeper = level + !same;
		size_t indent = margin + GAP * (deeper < LEVELS_MAX ? deeper : LEVELS_MAX);
		int used =
			fprintf(table->output->file, "%*s %s ", (int)indent + PERCENT_WIDTH - GAP,
				same ? "" : percent(table, child->total).text, arrow);

		end_line(table->output, child->name, used);
		print_branches(table, child, margin, deeper);
	}
}

static void print_title(const struct table *table, const struct profile *profile)
{
	const struct section *section = table->section;
	const struct cgroup *cgroup = section->cgroup;
	char *path = escape_terminal(cgroup ? cgroup->path : "All sampled cgroups");
	char *title = cgroup && cgroup->labels && cgroup->labels->title
			      ? escape_terminal(cgroup->labels->title)
			      : NULL;
	char *event = escape_terminal(profile->event);
	struct number_text events =
		*profile->unit ? number_human((double)section->total.period, profile->unit)
			       : number_count(section->total.period);
	FILE *file = table->output->file;

	fprintf(file, "%s%s%s%s%s\n", table->output->colour ? "\033[1m" : "", title ?: path,
		table->output->colour ? "\033[0m" : "", title ? "  " : "", title ? path : "");
	fprintf(file, "%" PRIu64 " sample%s, %s of %s in %s", section->total.samples,
		section->total.samples == 1 ? "" : "s", events.text, event,
		number_human((double)profile->duration_ns, "ns").text);
	if (section->truncated)
		fprintf(file, "; %" PRIu64 " truncated", section->truncated);
	fputs("\n\n", file);
	free(event);
	free(title);
	free(path);
}

static void print_section(struct table *table, const struct profile *profile)
{
	const struct section *section = table->section;

	measure(table);
	print_title(table, profile);
	print_line(table, "CHILDREN", "SELF", headings);
	for (size_t i = 0; i < section->shown; i++) {
		const struct entry *entry = section->entries.at[i];
		size_t margin =
			print_line(table, percent(table, entry->children).text,
				   percent(table, entry->self).text,
				   (const char *[]){ entry->comm, entry->dso, entry->symbol });

		if (entry->tree)
			print_branches(table, &entry->tree->root, margin, 0);
	}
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
