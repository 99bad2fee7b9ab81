/* blame's table for people: a sentence, then each victim with its causes below it. */
#include "base/clock.h"
#include "base/escape.h"
#include "render/blame.h"
#include "render/figure.h"
#include "render/twins.h"
#include "rows/cause_tasks.h"
#include "rows/task_rows.h"

enum { WAIT, OF_TIME, SHARE, IN_LONG, COUNT, P50, P99, LONGEST, FIELDS };
enum { GAP = 2, USUAL_CAUSES = 4, USUAL_TASKS = 3, MOST_SENTENCES = 3, NARROWEST_NAME = 16 };

struct line {
	char *name; /* safe for a terminal */
	bool bold;
	struct number_text fields[FIELDS];
};

struct table {
	struct report *report;
	VEC(struct line) lines;
	struct twins twins;
	bool partial;
};

static struct number_text duration(uint64_t ns)
{
	return number_human((double)ns, "ns");
}

static struct line *add_line(struct table *table, const char *before, const char *name)
{
	struct line *line = vec_add(&table->lines);
	char *safe = escape_terminal(name);

	line->name = xasprintf("%s%s", before, safe);
	free(safe);
	return line;
}

static void add_titles(struct table *table)
{
	static const char *const titles[FIELDS] = { "WAIT",  "OF TIME", "SHARE", ">10ms",
						    "WAITS", "P50",	"P99",	 "MAX" };
	bool culprits = table->report->request.shape.culprits;
	struct line *line = add_line(table, "", culprits ? "CULPRIT, VICTIMS" : "VICTIM, CAUSES");

	line->bold = true;
	for (int i = 0; i < (culprits ? COUNT : FIELDS); i++)
		snprintf(line->fields[i].text, sizeof(line->fields[i].text), "%s", titles[i]);
}

static void set_part(struct line *line, const uint64_t by_length[WAIT_CLASSES], uint64_t whole)
{
	line->fields[WAIT] = duration(wait_sum(by_length, 0));
	line->fields[SHARE] = blame_percent(wait_sum(by_length, 0), (double)whole);
	line->fields[IN_LONG] = duration(wait_sum(by_length, FIRST_LONG_WAIT_CLASS));
}

static void add_tasks(struct table *table, const struct row *row, const struct row_cause *cause,
		      uint64_t whole)
{
	struct cause_tasks tasks = cause_tasks_of(
		table->report, row, cause, table->report->request.shape.tasks.limit ?: USUAL_TASKS);

	vec_each(task, &tasks) {
		char *title = row_task_title(&task->task);

		set_part(add_line(table, "    ", title), task->by_length, whole);
		free(title);
	}
	vec_free(&tasks);
}

/* Causes under 1% are merged into "others" too, unless that would merge only one. */
static size_t usual_causes(const struct row_waits *waits)
{
	size_t count = 1;

	while (count < MIN(waits->len, USUAL_CAUSES) &&
	       waits->causes[count].wait >= waits->wait / 100)
		count++;
	return count + 1 == waits->len ? waits->len : count;
}

static void add_causes(struct table *table, const struct row *row, const struct row_waits *waits,
		       size_t limit)
{
	struct row_waits cut = row_waits_cut(waits, limit ?: usual_causes(waits), true);

	for (const struct row_cause *cause = cut.causes; cause < cut.causes + cut.len; cause++) {
		char *text = blame_cause_text(row, cause);
		struct line *line = add_line(table, "  ", text);

		set_part(line, cause->by_length, waits->wait);
		add_tasks(table, row, cause, waits->wait);
		free(text);
	}
	free(cut.causes);
}

static void add_row(struct table *table, struct row *row, size_t limit)
{
	const struct heading time = { .unit = "ns" };
	const struct row_waits *waits = row_waits(table->report, row);
	char *place = xasprintf("%s ", row->place->name);
	char *name = xasprintf("%s%s", row_short_name(table->report, row),
			       twin_mark(&table->twins, table->report, row).text);
	struct line *line = add_line(table, row->place->kind == PLACE_ALL ? "" : place, name);

	free(place);
	free(name);
	line->bold = true;
	line->fields[WAIT] =
		figure_text(&time, &(struct figure){ waits->status, .value = (double)waits->wait });
	if (!status_has_value(waits->status))
		return;
	table->partial |= waits->status == STATUS_PARTIAL;
	line->fields[OF_TIME] = blame_percent(waits->wait, table->report->seconds * NS_PER_SEC);
	line->fields[IN_LONG] = duration(wait_sum(waits->by_length, FIRST_LONG_WAIT_CLASS));
	if (!table->report->request.shape.culprits) {
		line->fields[COUNT] = number_count(waits->count);
		line->fields[P50] =
			waits->count ? duration(waits->p50) : (struct number_text){ "-" };
		line->fields[P99] =
			waits->count ? duration(waits->p99) : (struct number_text){ "-" };
		line->fields[LONGEST] = duration(waits->longest);
	}
	add_causes(table, row, waits, limit);
}

static void put_line(const struct output *output, const struct line *line, size_t name_width,
		     const size_t widths[FIELDS])
{
	char *name = text_fit(line->name, name_width);
	size_t blank = name_width - MIN(name_width, text_width(name));

	fprintf(output->file, line->bold && output->colour ? "\033[1m%s\033[0m" : "%s", name);
	for (int i = 0; i < FIELDS; i++) {
		size_t len = strlen(line->fields[i].text);

		blank += widths[i] ? GAP + widths[i] - len : 0;
		if (len && widths[i]) {
			fprintf(output->file, "%*s%s", (int)blank, "", line->fields[i].text);
			blank = 0;
		}
	}
	fputc('\n', output->file);
	free(name);
}

/* On a narrow terminal the least telling fields go first, and then the middles of names. */
static void put_lines(const struct output *output, const struct table *table)
{
	static const int spare[] = { P50, COUNT, OF_TIME };
	size_t widths[FIELDS] = { 0 }, name_width = 0, used = 0;

	vec_each(line, &table->lines) {
		name_width = MAX(name_width, text_width(line->name));
		for (int i = 0; i < FIELDS; i++)
			widths[i] = MAX(widths[i], strlen(line->fields[i].text));
	}
	for (int i = 0; i < FIELDS; i++)
		used += widths[i] ? GAP + widths[i] : 0;
	for (size_t i = 0; output->width && i < ARRAY_SIZE(spare); i++) {
		if (used + MIN(name_width, (size_t)2 * NARROWEST_NAME) <= output->width ||
		    !widths[spare[i]])
			continue;
		used -= GAP + widths[spare[i]];
		widths[spare[i]] = 0;
	}
	if (output->width)
		name_width = MIN(name_width, MAX(output->width, used + NARROWEST_NAME) - used);
	vec_each(line, &table->lines)
		put_line(output, line, name_width, widths);
}

/* A sentence for each of a few selected rows; otherwise only for the worst, which is the first. */
static void put_sentences(FILE *file, struct report *report, size_t shown)
{
	size_t left = report->request.selection && shown <= MOST_SENTENCES ? shown : 1;

	if (!shown)
		fputs(report->request.selection ? "No cgroup was selected.\n"
		      : report->request.shape.culprits
			      ? "No cgroup kept another waiting for a CPU.\n"
			      : "No task waited for a CPU.\n",
		      file);
	vec_each(row, &report->rows) {
		char *sentence;

		if (!left || !blame_shows(report, row))
			continue;
		left--;
		sentence = blame_sentence(report, row);
		fprintf(file, "%s\n", sentence);
		free(sentence);
	}
}

void render_blame_table(const struct output *output, struct report *report,
			const struct stat_style *style)
{
	struct table table = { .report = report };
	FILE *file = output->file;
	size_t shown = 0;

	twins_find(&table.twins, report);
	add_titles(&table);
	vec_each(row, &report->rows) {
		if (blame_shows(report, row)) {
			add_row(&table, row, style->causes);
			shown++;
		}
	}
	fputs(style->first && !style->one_command ? "" : "\n", file);
	if (report->places == PLACE_ALL)
		put_sentences(file, report, shown);
	fputs(style->timed ? "" : "\n", file);
	put_report_time(file, report, style);
	fprintf(file, "%.3f s on %d CPU%s\n", report->seconds, report->cpus,
		report->cpus == 1 ? "" : "s");
	if (shown)
		put_lines(output, &table);
	if (report->hidden && shown == report->rows.len)
		fputs("--limit N shows more\n", file);
	if (table.partial)
		fputs(MARK_PARTIAL " partial: a CPU or some of the time is missing\n", file);
	vec_each(line, &table.lines)
		free(line->name);
	vec_free(&table.lines);
	twins_free(&table.twins);
}
