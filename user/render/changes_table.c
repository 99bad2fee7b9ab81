/* --baseline for people: one figure before and now, and how the others moved. */
#include <math.h>

#include "base/escape.h"
#include "render/changes.h"
#include "render/figure.h"

enum { GAP = 2, FIELDS_MAX = 32, KEY_FIELDS = 4, USUAL_CAUSES = 3, NARROWEST_NAME = 24 };

struct line {
	char *name; /* safe for a terminal, as the fields are */
	struct number_text fields[FIELDS_MAX];
};

struct table {
	const struct changes *changes;
	int key;
	VEC(int) others; /* headings that get one field each */
	VEC(struct line) lines;
	bool marked;
};

static struct line *add_line(struct table *table, char *name)
{
	struct line *line = vec_add(&table->lines);

	line->name = escape_terminal(name);
	free(name);
	return line;
}

static struct number_text amount(const char *sign, double value, const char *unit)
{
	struct number_text text = { MARK_NOT_COUNTED };

	if (isfinite(value))
		snprintf(text.text, sizeof(text.text), "%s%.28s", sign,
			 number_human(value, unit).text);
	return text;
}

static struct number_text difference(double now, double before, const char *unit)
{
	return amount(now > before ? "+" : now < before ? "-" : "", fabs(now - before), unit);
}

static struct number_text ratio(double now, double before)
{
	struct number_text text = { MARK_NOT_COUNTED };

	if (now == before)
		return (struct number_text){ "=" };
	if (before == 0 && isfinite(now))
		return (struct number_text){ "from 0" };
	if (now >= 10 * before && before > 0)
		snprintf(text.text, sizeof(text.text), "x%.20s",
			 number_human(now / before, "").text);
	else if (isfinite(now - before))
		snprintf(text.text, sizeof(text.text), "%+.0f%%",
			 100 * (now - before) / fabs(before));
	return text;
}

static void mark(struct table *table, struct number_text *field, enum status status)
{
	struct number_text bare = *field;

	if (status != STATUS_SCALED && status != STATUS_PARTIAL)
		return;
	snprintf(field->text, sizeof(field->text), "%s%.30s",
		 status == STATUS_SCALED ? MARK_SCALED : MARK_PARTIAL, bare.text);
	table->marked = true;
}

static void fill_key_fields(struct line *line, double now, double before, const char *unit)
{
	line->fields[0] = amount("", before, unit);
	line->fields[1] = amount("", now, unit);
	line->fields[2] = difference(now, before, unit);
	line->fields[3] = ratio(now, before);
}

static void add_causes(struct table *table, const struct row_change *row, size_t limit)
{
	for (size_t i = 0; i < MIN(row->causes.len, limit ?: USUAL_CAUSES); i++) {
		const struct cause_change *each = &row->causes.at[i];
		bool limited = each->cause->kind == BLAME_THROTTLED && each->cause->name;

		fill_key_fields(add_line(table, xasprintf("  %s%s", limited ? "limit of " : "",
							  each->cause->title)),
				each->now, each->before, "ns");
	}
}

static void add_row(struct table *table, const struct row_change *row)
{
	const struct place *place = row->either->place;
	const struct figure_change *key = &row->figures[table->key];
	struct line *line =
		add_line(table, xasprintf("%s%s%s%s", place->kind == PLACE_ALL ? "" : place->name,
					  place->kind == PLACE_ALL ? "" : " ", row->name,
					  !row->before ? " (new)"
					  : !row->now  ? " (gone)"
						       : ""));
	struct number_text *next = line->fields + KEY_FIELDS;

	fill_key_fields(line, key->now, key->before,
			table->changes->now->headings[table->key].unit);
	mark(table, &line->fields[2], key->status);
	vec_each(heading, &table->others) {
		*next = ratio(row->figures[*heading].now, row->figures[*heading].before);
		mark(table, next++, row->figures[*heading].status);
	}
	if (table->changes->with_causes && !table->changes->now->request.shape.culprits) {
		*next++ = amount("", row->p99_before, "ns");
		*next = amount("", row->p99_now, "ns");
	}
}

static bool has_moved(const struct changes *changes, size_t heading)
{
	vec_each(row, &changes->rows)
		if (fabs(row->figures[heading].now - row->figures[heading].before) > 0)
			return true;
	return false;
}

/* A rate moves as its event does, and so does the number of CPUs used. */
static void choose_others(struct table *table, bool metrics_only)
{
	const struct report *now = table->changes->now;

	for (size_t i = metrics_only ? now->events : 0; i < now->events + now->metrics; i++) {
		const struct heading *heading = &now->headings[i];

		if ((int)i != table->key && !heading->rate && strcmp(heading->name, "cpus") != 0 &&
		    table->others.len + KEY_FIELDS < FIELDS_MAX && has_moved(table->changes, i))
			vec_push(&table->others, (int)i);
	}
}

static void add_titles(struct table *table)
{
	const struct report *now = table->changes->now;
	struct line *line = add_line(table, xstrdup("NAME"));
	struct number_text *next = line->fields;

	*next++ = (struct number_text){ "BEFORE" };
	*next++ = (struct number_text){ "NOW" };
	*next++ = (struct number_text){ "CHANGE" };
	next++;
	vec_each(heading, &table->others) {
		char *safe = escape_terminal(short_name(now->headings[*heading].name));

		snprintf(next++->text, sizeof(next->text), "%s", safe);
		free(safe);
	}
	if (table->changes->with_causes && !now->request.shape.culprits) {
		*next++ = (struct number_text){ "P99 BEFORE" };
		*next = (struct number_text){ "P99 NOW" };
	}
}

/* The last fields give way to the names, which are shortened only after that. */
static size_t measure(const struct table *table, size_t room, size_t widths[FIELDS_MAX])
{
	size_t name_width = 0, used = 0;

	vec_each(line, &table->lines) {
		name_width = MAX(name_width, text_width(line->name));
		for (int i = 0; i < FIELDS_MAX; i++)
			widths[i] = MAX(widths[i], text_width(line->fields[i].text));
	}
	for (int i = 0; i < FIELDS_MAX; i++) {
		if (i >= KEY_FIELDS && used + GAP + widths[i] + MIN(name_width, room / 3) > room)
			widths[i] = 0;
		used += widths[i] ? GAP + widths[i] : 0;
	}
	return MIN(name_width, MAX(room, used + NARROWEST_NAME) - used);
}

static void put_lines(const struct output *output, const struct table *table)
{
	size_t widths[FIELDS_MAX] = { 0 };
	size_t name_width = measure(table, output->width ?: SIZE_MAX, widths);

	vec_each(line, &table->lines) {
		char *name = text_fit(line->name, name_width);
		size_t blank = name_width - MIN(name_width, text_width(name));

		fputs(name, output->file);
		for (int i = 0; i < FIELDS_MAX; i++) {
			blank += widths[i] ? GAP + widths[i] - text_width(line->fields[i].text) : 0;
			if (widths[i] && *line->fields[i].text) {
				fprintf(output->file, "%*s%s", (int)blank, "",
					line->fields[i].text);
				blank = 0;
			}
		}
		fputc('\n', output->file);
		free(name);
	}
}

static void put_heading(FILE *file, const struct table *table)
{
	const struct report *now = table->changes->now, *before = table->changes->before;
	char *key = escape_terminal(now->headings[table->key].name);

	fprintf(file, "Change in %s\n  now     %s (%.3f s)\n  before  %s (%.3f s%s)\n", key,
		time_local_range(now->start_wall_ns, now->end_wall_ns).text, now->seconds,
		time_local_range(before->start_wall_ns, before->end_wall_ns).text, before->seconds,
		fabs(before->seconds / now->seconds - 1) > 0.01 ? ", scaled to the same length"
								: "");
	free(key);
}

void render_changes_table(const struct output *output, const struct changes *changes,
			  const struct stat_style *style)
{
	struct table table = { changes, .key = MAX(changes->key, 0) };

	if (!changes->with_causes)
		choose_others(&table, style->metrics_only);
	add_titles(&table);
	vec_each(row, &changes->rows) {
		add_row(&table, row);
		add_causes(&table, row, style->causes);
	}
	put_heading(output->file, &table);
	put_lines(output, &table);
	if (changes->hidden)
		fprintf(output->file, "and %zu more; --limit N sets how many rows are shown\n",
			changes->hidden);
	if (table.marked)
		fputs(MARK_SCALED " scaled, " MARK_PARTIAL " partial or in doubt, at either time\n",
		      output->file);
	vec_each(line, &table.lines)
		free(line->name);
	vec_free(&table.lines);
	vec_free(&table.others);
}
