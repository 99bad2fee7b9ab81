/* The answer as one HTML file. Names are only ever in its JSON, which page.js shows as text. */
#include "base/escape.h"
#include "event/reason_table.h"
#include "render/json.h"
#include "render/number.h"
#include "why/formats.h"
#include "why/losses.h"
#include "why/marks.h"
#include "why/stories.h"
#include "why/timeline.h"

#define EMBED(name, path)                                                                       \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(why_page_markup, "user/why/page.html");
EMBED(why_page_style, "user/why/page.css");
EMBED(why_page_script, "user/why/page.js");
EMBED(why_page_dygraphs, "dygraph.min.js");

/* With the scripts, these keep the page under 2 MB. */
enum { FINDINGS_BYTES = 200000, SUBJECTS_BYTES = 1600000 };

/* The first few subjects may have many steps each, and the others share a number. */
enum { DETAILED_SUBJECTS = 8, DETAILED_STEPS = 2000, SHARED_STEPS = 12000, FEWEST_STEPS = 32 };
enum { USUAL_FINDINGS = 20, MOST_OTHERS = 10, MOST_LOSSES = 6, MOST_MARKS = 200 };

/* As the table would show it, so that no byte of a name is invisible or turns the text around. */
static json_t *visible(const char *bytes)
{
	char *text = bytes ? escape_terminal(bytes) : NULL;
	json_t *value = json_text(text);

	free(text);
	return value;
}

/* Returns JSON that has no "<", and so cannot end its element. Releases value. */
static char *script_text(json_t *value)
{
	static const char escaped[] = "\\u003c";
	char *json = json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(4));
	char *text, *out;

	if (!json)
		out_of_memory();
	out = text = xcalloc(strlen(json) + 1, sizeof(escaped));
	for (const char *in = json; *in; in++) {
		if (*in == '<')
			out = stpcpy(out, escaped);
		else
			*out++ = *in;
	}
	free(json);
	json_decref(value);
	return text;
}

/* Writes one item of the list with this name, unless it needs more room than is left. */
static void write_item(FILE *file, const char *list, json_t *value, size_t *room)
{
	char *text = script_text(value);
	char *line = xasprintf("<script type=application/json class=%s>%s</script>\n", list, text);

	if (strlen(line) <= *room) {
		fputs(line, file);
		*room -= strlen(line);
	}
	free(line);
	free(text);
}

static void add_share(json_t *shares, size_t band, const char *phrase, double ns, bool on_another)
{
	json_array_append_new(shares, json_pack("[iofb]", (int)band, visible(phrase),
						ns / NS_PER_SEC, on_another));
}

/* The parts of its time, which do not overlap: band, words, seconds, and whether another had it. */
static json_t *division_json(const struct service *service, const struct account *account)
{
	double least = account_busy(account) / 100, rest = 0;
	struct account sorted = losses_sorted(account);
	json_t *object = json_object(), *shares = json_array();

	add_share(shares, 0, "running", timeline_band_ns(account, 0), false);
	vec_each(loss, &sorted.losses) {
		char *phrase;

		if (!(REASON_BIT(loss->reason) & reasons_of_lost_time()))
			continue;
		if (loss_total(loss) < least || json_array_size(shares) > MOST_LOSSES) {
			rest += loss_total(loss);
			continue;
		}
		phrase = loss_phrase(loss, service);
		add_share(shares, timeline_band_of(loss->reason), phrase, loss_total(loss),
			  loss->other && loss->other != service);
		free(phrase);
	}
	json_put(object, "title", visible(service->title));
	json_put(object, "shares", shares);
	json_put(object, "rest", json_number(rest / NS_PER_SEC));
	json_put(object, "partial", json_boolean(account->is_left_out));
	account_free(&sorted);
	return object;
}

static json_t *story_json(const struct story *story)
{
	const struct finding *finding = story->finding;
	const struct service *service = story->subject->service;
	json_t *object = json_object(), *divisions = json_array(), *others = json_array();

	json_array_append_new(divisions, division_json(service, &finding->of_subject));
	if (finding->where != service)
		json_array_append_new(divisions, division_json(finding->where, &finding->of_where));
	for (size_t i = 0; i < MIN(story->others.len, (size_t)MOST_OTHERS); i++)
		json_array_append_new(others, visible(story->others.at[i]->title));
	json_put(object, "since", timeline_time(finding->since_ns));
	json_put(object, "until", timeline_time(finding->until_ns));
	json_put(object, "seconds", json_number(finding->elapsed_ns / NS_PER_SEC));
	json_put(object, "reason", visible(trouble_info(finding->trouble)->name));
	json_put(object, "lost", visible(number_human(finding->lost_ns, "ns").text));
	json_put(object, "text", visible(finding->text));
	json_put(object, "advice", visible(finding->advice));
	json_put(object, "next", visible(finding->next));
	json_put(object, "others", others);
	json_put(object, "victims", json_integer((json_int_t)story->others.len));
	json_put(object, "repeats", json_integer((json_int_t)story->repeats));
	json_put(object, "divisions", divisions);
	return object;
}

static json_t *mark_json(const struct mark *mark)
{
	char *text = mark_text(mark);
	json_t *array =
		json_pack("[oss]", timeline_time(mark->step->start_ns), mark_kind(mark), text);

	free(text);
	return array;
}

static json_t *subject_json(const struct subject *subject, size_t most_steps)
{
	json_t *object = division_json(subject->service, &subject->total), *marks = json_array();

	for (size_t i = 0; i < MIN(subject->marks.len, (size_t)MOST_MARKS); i++)
		json_array_append_new(marks, mark_json(&subject->marks.at[i]));
	json_put(object, "path", visible(subject->service->path));
	json_put(object, "marks", marks);
	json_put(object, "marked", json_integer((json_int_t)subject->marks.len));
	timeline_put_steps(object, subject, most_steps);
	return object;
}

/* The page shows this host's clock wherever it is read, as the findings' commands need it. */
static json_t *zones_json(const struct answer *answer)
{
	const uint64_t step_ns = 15 * NS_PER_MINUTE;
	json_t *zones = json_array();
	long offset = 0;

	for (uint64_t ns = answer->start_ns / step_ns * step_ns; ns <= answer->end_ns;
	     ns += step_ns) {
		struct tm local = { 0 };

		localtime_r(&(time_t){ (time_t)(ns / NS_PER_SEC) }, &local);
		if (!json_array_size(zones) || local.tm_gmtoff != offset)
			json_array_append_new(zones, json_pack("[oi]", timeline_time(ns),
							       (int)local.tm_gmtoff * 1000));
		offset = local.tm_gmtoff;
	}
	return zones;
}

static json_t *answer_json(const struct answer *answer, size_t findings)
{
	json_t *object = json_object(), *unmeasured = json_array();
	json_int_t uncompared = 0;

	vec_each(event, &answer->unmeasured)
		json_array_append_new(unmeasured, visible(*event));
	vec_each(subject, &answer->subjects)
		uncompared += !subject->was_compared && account_busy(&subject->total);
	json_put(object, "host", visible(answer->host));
	json_put(object, "span", visible(time_local_range(answer->start_ns, answer->end_ns).text));
	json_put(object, "start", timeline_time(answer->start_ns));
	json_put(object, "end", timeline_time(answer->end_ns));
	json_put(object, "counted", timeline_time((uint64_t)answer->elapsed_ns));
	json_put(object, "zones", zones_json(answer));
	json_put(object, "bands", timeline_band_names());
	json_put(object, "unmeasured", unmeasured);
	json_put(object, "uncompared", json_integer(uncompared));
	json_put(object, "findings", json_integer((json_int_t)findings));
	json_put(object, "subjects", json_integer((json_int_t)answer->subjects.len));
	return object;
}

/* Returns how many there are, written or not. */
static size_t write_findings(FILE *file, const struct answer *answer, size_t limit)
{
	size_t room = FINDINGS_BYTES, all;
	struct stories stories = { 0 };

	stories_gather(&stories, answer);
	all = stories.len;
	if (!limit && all > USUAL_FINDINGS)
		stories_fold_repeats(&stories);
	for (size_t i = 0; i < MIN(stories.len, limit ?: USUAL_FINDINGS); i++)
		write_item(file, "finding", story_json(&stories.at[i]), &room);
	stories_free(&stories);
	return all;
}

static void write_subjects(FILE *file, const struct answer *answer)
{
	size_t room = SUBJECTS_BYTES;

	for (size_t i = 0; i < answer->subjects.len; i++) {
		size_t shared = MAX(SHARED_STEPS / answer->subjects.len, (size_t)FEWEST_STEPS);
		size_t steps = i < DETAILED_SUBJECTS ? DETAILED_STEPS : shared;

		write_item(file, "subject", subject_json(&answer->subjects.at[i], steps), &room);
	}
}

void render_why_page(const struct output *output, const struct answer *answer,
		     const struct why_style *style)
{
	size_t findings, room = SIZE_MAX;

	fprintf(output->file, "%s<style>\n%s</style>\n", why_page_markup, why_page_style);
	findings = write_findings(output->file, answer, style->limit);
	write_subjects(output->file, answer);
	write_item(output->file, "answer", answer_json(answer, findings), &room);
	fprintf(output->file, "<script>\n%s\n</script>\n<script>\n%s</script>\n", why_page_dygraphs,
		why_page_script);
}
