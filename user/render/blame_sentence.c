/* What a row's waits come to, in words. */
#include <ctype.h>

#include "base/clock.h"
#include "base/escape.h"
#include "render/blame.h"
#include "render/blame_slowdown.h"
#include "render/twins.h"

/* Below this share of the time, and with no long wait, a cgroup is said to be fine. */
#define HARMLESS_SHARE 0.05

/* Long waits that add up to less than this share of the time are not mentioned. */
#define TRIVIAL_SHARE 0.001

struct number_text blame_percent(uint64_t part, double whole)
{
	double percent = whole > 0 ? 100 * (double)part / whole : 0;
	struct number_text text;

	if (percent > 0 && percent < 0.1)
		return (struct number_text){ "<0.1%" };
	snprintf(text.text, sizeof(text.text), "%.*f%%", percent > 0 && percent < 9.95, percent);
	return text;
}

/* A CPU's causes are bare names, so among those of other reasons they say what they are. */
char *blame_cause_text(const struct report *report, const struct row_cause *cause)
{
	const struct shape *shape = &report->request.shape;
	const struct reason_info *info = reason_info(cause->reason);
	bool mixed = shape->topic && info->topic &&
		     strcmp(info->topic, topic_at(shape->topic)->word) != 0;
	char *title, *text;

	if (shape->culprits)
		return mixed ? xasprintf("%s: %s", info->topic, cause->title)
			     : xstrdup(cause->title);
	title = cause_title(cause);
	if (!mixed || !(REASON_BIT(cause->reason) & REASONS_CPU_WAIT))
		return title;
	text = xasprintf("%s: %s", info->topic, title);
	free(title);
	return text;
}

static struct number_text duration(uint64_t ns)
{
	return number_human((double)ns, "ns");
}

static uint64_t long_part(const uint64_t by_length[WAIT_CLASSES])
{
	return wait_sum(by_length, FIRST_LONG_WAIT_CLASS);
}

static bool has_stalls(const struct row_waits *waits, double ns)
{
	return (double)long_part(waits->by_length) > TRIVIAL_SHARE * ns;
}

static void put_phrase(FILE *file, const struct row_cause *cause)
{
	char *phrase = cause_phrase(cause);

	fputs(phrase, file);
	free(phrase);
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

static void put_causes(FILE *file, const struct row_waits *waits, double ns)
{
	const struct row_cause *most = waits->causes;
	const struct row_cause *stalls = row_waits_leader(waits, FIRST_LONG_WAIT_CLASS);

	fprintf(file, "; %s of that ", blame_percent(most->wait, (double)waits->wait).text);
	put_phrase(file, most);
	if (!has_stalls(waits, ns)) {
		if (waits->longest)
			fprintf(file, ". No wait was over %s", duration(waits->longest).text);
		fputc('.', file);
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
		put_phrase(file, stalls);
	}
	fputc('.', file);
}

static void put_harmless(FILE *file, const struct report *report, const struct row *row,
			 const struct row_waits *waits)
{
	const struct topic *topic = topic_at(report->request.shape.topic);
	struct number_text share = blame_percent(waits->wait, report->seconds * NS_PER_SEC);

	if (report->request.shape.topic && !waits->wait)
		fprintf(file, "lost no time to %s.", topic->noun);
	else if (report->request.shape.topic)
		fprintf(file, "has no problem with %s: it %s %s of the time.", topic->noun,
			topic->verb, share.text);
	else if (!waits->wait)
		fputs(row->active ? "did not wait for a CPU." : "neither ran nor waited for a CPU.",
		      file);
	else
		fprintf(file,
			"has no problem getting a CPU: it waited %s of the time, and never "
			"longer than %s.",
			share.text, duration(waits->longest).text);
}

static void put_victim(FILE *file, const struct report *report, const struct row *row,
		       const struct row_waits *waits)
{
	double ns = report->seconds * NS_PER_SEC;

	if (!waits->wait || ((double)waits->wait < HARMLESS_SHARE * ns && !has_stalls(waits, ns))) {
		put_harmless(file, report, row, waits);
		return;
	}
	fprintf(file, "%s %s of the time", topic_at(report->request.shape.topic)->verb,
		blame_percent(waits->wait, ns).text);
	fputs((double)waits->wait > ns ? ", summed over its tasks" : "", file);
	put_causes(file, waits, ns);
	slowdown_put_sentence(file, report, waits);
}

static void put_culprit(FILE *file, const struct report *report, const struct row_waits *waits)
{
	unsigned int topic = report->request.shape.topic;

	if (!waits->wait) {
		if (topic)
			fprintf(file, "made no other cgroup lose time to %s.",
				topic_at(topic)->noun);
		else
			fputs("kept no other cgroup waiting for a CPU.", file);
		return;
	}
	fprintf(file, "%s for %s; %s of that fell on %s",
		topic ? "hindered others" : "kept others waiting", duration(waits->wait).text,
		blame_percent(waits->causes->wait, (double)waits->wait).text,
		title_in_words(waits->causes->title));
	if (has_stalls(waits, report->seconds * NS_PER_SEC))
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
	fprintf(file, "%s%s ", title_in_words(row_short_name(report, row)),
		twin_mark(&twins, report, row).text);
	twins_free(&twins);
	if (!status_has_value(waits->status))
		fputs("has no figures: its waits could not be measured.", file);
	else if (report->request.shape.culprits)
		put_culprit(file, report, waits);
	else
		put_victim(file, report, row, waits);
	fclose(file);
	safe = escape_terminal(raw);
	free(raw);
	return safe;
}

static void put_argument(FILE *file, const char *option, const char *value)
{
	char *quoted = escape_shell(value);

	fprintf(file, " %s%s", option, quoted);
	free(quoted);
}

/* The path of a container is long, but its name must not read as an option or a pattern. */
static const char *name_to_type(const struct row *row)
{
	const char *container = row->labels.value[LABEL_CONTAINER];

	if (container && isalnum((unsigned char)*container) && !strpbrk(container, "*?[\\"))
		return container;
	return row->cgroup ? row->cgroup->path : NULL;
}

static void put_why(FILE *file, const struct report *report, const struct row *row,
		    const struct stat_style *style)
{
	fputs("cgperf why", file);
	if (name_to_type(row))
		put_argument(file, "", name_to_type(row));
	if (style->from)
		put_argument(file, "--from ", style->from);
	if (!style->past)
		return;
	put_argument(file, "--since ", time_rfc3339(report->start_wall_ns).text);
	put_argument(file, "--until ", time_rfc3339(report->end_wall_ns).text);
}

char *blame_pointer(struct report *report, struct row *row, const struct stat_style *style)
{
	const struct shape *shape = &report->request.shape;
	reason_set lost = reasons_of_lost_time(), own = shape_reasons(shape) & lost;
	const struct row_waits *rest = row_waits_for(report, row, lost & ~own);
	char *raw, *safe;
	size_t size;
	FILE *file;

	if (shape->culprits || style->one_command ||
	    (double)rest->wait <= HARMLESS_SHARE * report->seconds * NS_PER_SEC ||
	    (own && rest->wait <= row_waits(report, row)->wait))
		return NULL;
	if (!(file = open_memstream(&raw, &size)))
		out_of_memory();
	fprintf(file, "%s lost more time in other ways, above all ",
		title_in_words(row_short_name(report, row)));
	put_phrase(file, rest->causes);
	fputs(". See: ", file);
	put_why(file, report, row, style);
	fclose(file);
	safe = escape_terminal(raw);
	free(raw);
	return safe;
}
