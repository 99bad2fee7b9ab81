/* What a row's waits come to, in words. */
#include "base/clock.h"
#include "base/escape.h"
#include "render/blame.h"
#include "render/twins.h"

/* Below this share of the time, and with no long wait, a cgroup is said to be fine. */
#define HARMLESS_SHARE 0.05

struct number_text blame_percent(uint64_t part, double whole)
{
	double percent = whole > 0 ? 100 * (double)part / whole : 0;
	struct number_text text;

	if (percent > 0 && percent < 0.1)
		return (struct number_text){ "<0.1%" };
	snprintf(text.text, sizeof(text.text), "%.*f%%", percent > 0 && percent < 9.95, percent);
	return text;
}

char *blame_cause_text(const struct row *row, const struct row_cause *cause)
{
	if (cause->kind != BLAME_THROTTLED || !cause->name)
		return xstrdup(cause->title);
	return cause->identity == row->cgroup ? xstrdup("own limit")
					      : xasprintf("limit of %s", cause->title);
}

/* A slash alone does not read as a name. */
static const char *in_words(const char *title)
{
	return strcmp(title, "/") == 0 ? "the root cgroup" : title;
}

static struct number_text duration(uint64_t ns)
{
	return number_human((double)ns, "ns");
}

static uint64_t long_part(const uint64_t by_length[WAIT_CLASSES])
{
	return wait_sum(by_length, FIRST_LONG_WAIT_CLASS);
}

/* Follows "76% of that". */
static void put_place(FILE *file, const struct row *row, const struct row_cause *cause)
{
	if (cause->kind == BLAME_NEIGHBOUR)
		fprintf(file, "behind %s", in_words(cause->title));
	else if (cause->kind == BLAME_SELF)
		fputs("behind its own tasks", file);
	else if (cause->kind == BLAME_THROTTLED && cause->name && cause->identity != row->cgroup)
		fprintf(file, "on the CPU limit of %s", cause->title);
	else if (cause->kind == BLAME_THROTTLED)
		fputs(cause->name ? "on its own CPU limit" : "on a CPU limit", file);
	else if (cause->kind == BLAME_IDLE)
		fputs("for an idle CPU to wake", file);
	else
		fputs(cause->kind == BLAME_OTHER ? "behind many small neighbours"
						 : "for an unknown reason",
		      file);
}

static void put_share_of_long(FILE *file, const struct row_waits *waits,
			      const struct row_cause *cause)
{
	uint64_t part = long_part(cause->by_length), whole = long_part(waits->by_length);

	if (part == whole)
		fputs("all", file);
	else if (part >= whole / 10 * 9)
		fputs("nearly all", file);
	else
		fprintf(file, "%s of the time in", blame_percent(part, (double)whole).text);
}

static void put_causes(FILE *file, const struct row *row, const struct row_waits *waits)
{
	const struct row_cause *most = waits->causes;
	const struct row_cause *stalls = row_waits_leader(waits, FIRST_LONG_WAIT_CLASS);

	fprintf(file, "; %s of that ", blame_percent(most->wait, (double)waits->wait).text);
	put_place(file, row, most);
	if (!stalls) {
		fprintf(file, ". No wait was over %s.", duration(waits->longest).text);
		return;
	}
	fputs(stalls == most ? ", which also caused " : ", but ", file);
	put_share_of_long(file, waits, stalls);
	fputs(" waits over 10 ms", file);
	if (stalls != most) {
		fputs(long_part(stalls->by_length) >= long_part(waits->by_length) / 10 * 9
			      ? " were "
			      : " was ",
		      file);
		put_place(file, row, stalls);
	}
	fputc('.', file);
}

static void put_victim(FILE *file, const struct row *row, const struct row_waits *waits, double ns)
{
	if (!waits->wait) {
		fputs(row->active ? "did not wait for a CPU." : "neither ran nor waited for a CPU.",
		      file);
	} else if ((double)waits->wait < HARMLESS_SHARE * ns && !long_part(waits->by_length)) {
		fprintf(file,
			"has no problem getting a CPU: it waited %s of the time, and never "
			"longer than %s.",
			blame_percent(waits->wait, ns).text, duration(waits->longest).text);
	} else {
		fprintf(file, "waited %s of the time", blame_percent(waits->wait, ns).text);
		fputs((double)waits->wait > ns ? ", summed over its tasks" : "", file);
		put_causes(file, row, waits);
	}
}

static void put_culprit(FILE *file, const struct row_waits *waits)
{
	if (!waits->wait) {
		fputs("kept no other cgroup waiting for a CPU.", file);
		return;
	}
	fprintf(file, "kept others waiting for %s; %s of that fell on %s",
		duration(waits->wait).text,
		blame_percent(waits->causes->wait, (double)waits->wait).text,
		in_words(waits->causes->title));
	if (long_part(waits->by_length))
		fprintf(file, ", and %s was in waits over 10 ms",
			blame_percent(long_part(waits->by_length), (double)waits->wait).text);
	fputc('.', file);
}

char *blame_sentence(struct report *report, struct row *row)
{
	const struct row_waits *waits = row_waits(report, row);
	struct twins twins = { 0 };
	char *raw, *safe;
	size_t size;
	FILE *file = open_memstream(&raw, &size);

	if (!file)
		out_of_memory();
	twins_find(&twins, report);
	fprintf(file, "%s%s ", in_words(row_short_name(report, row)),
		twin_mark(&twins, report, row).text);
	twins_free(&twins);
	if (!status_has_value(waits->status))
		fputs("has no figures: its waits could not be measured.", file);
	else if (report->request.shape.culprits)
		put_culprit(file, waits);
	else
		put_victim(file, row, waits, report->seconds * NS_PER_SEC);
	fclose(file);
	safe = escape_terminal(raw);
	free(raw);
	return safe;
}
