/* The answer for people: each finding in a few lines, and then how the time divides. */
#include <math.h>

#include "base/escape.h"
#include "event/reason_table.h"
#include "render/grid.h"
#include "render/number.h"
#include "why/formats.h"
#include "why/losses.h"
#include "why/marks.h"
#include "why/stories.h"

enum { USUAL_FINDINGS = 10, USUAL_WIDTH = 100, MOST_NAMES = 3, MOST_LOSSES = 6, MOST_MARKS = 6 };

static size_t width_of(const struct output *output)
{
	return MIN(output_columns(output, USUAL_WIDTH), USUAL_WIDTH + 20);
}

static PRINTF_LIKE(3) void print_prose(const struct output *output, enum style style,
				       const char *format, ...)
{
	struct grid grid = { .room = width_of(output) };
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	grid_column(&grid, .kind = GRID_PROSE);
	grid_row(&grid);
	grid_cell(&grid, style, text);
	grid_print(&grid, output);
	free(text);
}

/* Appends an item to "a, b and c", which the caller frees. */
static void add_to_list(char **list, const char *item, bool is_last)
{
	char *longer = xasprintf("%s%s%s", *list ?: "",
				 !*list	   ? ""
				 : is_last ? " and "
					   : ", ",
				 item);

	free(*list);
	*list = longer;
}

/* Takes the first few of `count` services. The caller frees the text. */
static char *list_titles(const struct service *const *services, size_t count)
{
	char *list = NULL, more[32];

	for (size_t i = 0; i < MIN(count, MOST_NAMES); i++)
		add_to_list(&list, services[i]->title, i + 1 == count);
	snprintf(more, sizeof(more), "%zu more", count - MIN(count, MOST_NAMES));
	if (count > MOST_NAMES)
		add_to_list(&list, more, true);
	return list;
}

/* "03:10:05", after "03-01 " if the window has more than one date. */
static struct time_text clock_text(const struct answer *answer, uint64_t wall_ns)
{
	enum { YEAR = sizeof("2026-") - 1, DATE = sizeof("2026-03-01 ") - 1 };
	bool one_day =
		!strncmp(time_local(answer->start_ns).text, time_local(answer->end_ns).text, DATE);
	struct time_text whole = time_local(wall_ns), part;

	snprintf(part.text, sizeof(part.text), "%s", whole.text + (one_day ? DATE : YEAR));
	return part;
}

static char *span_text(const struct answer *answer, uint64_t since_ns, uint64_t until_ns)
{
	return xasprintf("%s to %s", clock_text(answer, since_ns).text,
			 clock_text(answer, until_ns).text);
}

static void add_repeats(struct grid *grid, const struct answer *answer, const struct story *story)
{
	grid_row(grid);
	grid_skip_to(grid, 1);
	if (story->repeats == 1)
		grid_format(grid, STYLE_CAUTION, "It also happened at %s.",
			    clock_text(answer, story->first_ns).text);
	else
		grid_format(grid, STYLE_CAUTION, "It happened %zu more times, from %s to %s.",
			    story->repeats, clock_text(answer, story->first_ns).text,
			    clock_text(answer, story->last_ns).text);
}

/* The command is not wrapped, so that it can be pasted. */
static void print_story(const struct output *output, const struct answer *answer,
			const struct story *story)
{
	const struct finding *finding = story->finding;
	char *span = span_text(answer, finding->since_ns, finding->until_ns),
	     *next = escape_terminal(finding->next);
	char *others = list_titles(story->others.at, story->others.len);
	struct grid grid = { .room = width_of(output) };

	grid_column(&grid, .kind = GRID_TEXT);
	grid_column(&grid, .kind = GRID_PROSE);
	grid_row(&grid);
	grid_cell(&grid, STYLE_STRONG, span);
	grid_format(&grid, STYLE_PLAIN, "%s%s%s%s", finding->text,
		    others ? " This also held back " : "", others ?: "", others ? "." : "");
	if (story->repeats)
		add_repeats(&grid, answer, story);
	grid_row(&grid);
	grid_format(&grid, STYLE_FAINT, "lost %s", number_human(finding->lost_ns, "ns").text);
	grid_format(&grid, STYLE_ACCENT, "Next: %s", finding->advice);
	grid_print(&grid, output);
	fprintf(output->file, "%*sFor detail: %s\n\n", (int)strlen(span) + 2, "", next);
	free(others);
	free(next);
	free(span);
}

static void add_time(struct grid *grid, double ns, double elapsed_ns)
{
	grid_cell(grid, STYLE_PLAIN, number_human(ns, "ns").text);
	grid_cell(grid, STYLE_PLAIN, number_human(100 * ns / elapsed_ns, "%").text);
}

static void add_loss(struct grid *grid, const struct service *service, const struct loss *loss)
{
	char *phrase = loss_phrase(loss, service);

	grid_row(grid);
	grid_format(grid, STYLE_PLAIN, "  %s%s",
		    REASON_BIT(loss->reason) & REASONS_ON_CPU ? "  of that, " : "", phrase);
	free(phrase);
}

/* Shows the largest of these reasons, and returns the sum of the rest. */
static double add_losses(struct grid *grid, const struct service *service,
			 const struct account *account, reason_set reasons, double elapsed_ns)
{
	double least = account_busy(account) / 100, rest = 0;
	struct account sorted = losses_sorted(account);
	size_t shown = 0;

	vec_each(loss, &sorted.losses) {
		if (!(REASON_BIT(loss->reason) & reasons))
			continue;
		if (loss_total(loss) < least || shown++ >= MOST_LOSSES) {
			rest += loss_total(loss);
			continue;
		}
		add_loss(grid, service, loss);
		add_time(grid, loss_total(loss), elapsed_ns);
	}
	account_free(&sorted);
	return rest;
}

static void add_account(struct grid *grid, const struct service *service,
			const struct account *account, double elapsed_ns)
{
	double rest;

	grid_row(grid);
	grid_cell(grid, STYLE_STRONG, service->title);
	grid_row(grid);
	if (account->is_left_out) {
		grid_cell(grid, STYLE_CAUTION, "  left out of the saved file");
		return;
	}
	grid_cell(grid, STYLE_PLAIN, "  on a CPU");
	add_time(grid, account->amounts[AMOUNT_CPU], elapsed_ns);
	add_losses(grid, service, account, REASONS_ON_CPU, elapsed_ns);
	rest = add_losses(grid, service, account, REASONS_ALL & ~(REASONS_ON_CPU | REASONS_KILLS),
			  elapsed_ns);
	if (!rest)
		return;
	grid_row(grid);
	grid_cell(grid, STYLE_PLAIN, "  other waits");
	add_time(grid, rest, elapsed_ns);
}

static void open_division(struct grid *grid, const struct output *output, const char *title)
{
	*grid = (struct grid){ .room = width_of(output) };
	grid_column(grid, GRID_NAME, .title = title);
	grid_column(grid, GRID_FIGURE, .title = "ALL THREADS");
	grid_column(grid, GRID_FIGURE, .title = "OF TIME");
}

static void print_episode_division(const struct output *output, const struct answer *answer,
				   const struct story *story)
{
	const struct finding *finding = story->finding;
	char *span = span_text(answer, finding->since_ns, finding->until_ns),
	     *title = xasprintf("WORST EPISODE, %s", span);
	struct grid grid;

	open_division(&grid, output, title);
	add_account(&grid, story->subject->service, &finding->of_subject, finding->elapsed_ns);
	if (finding->where != story->subject->service)
		add_account(&grid, finding->where, &finding->of_where, finding->elapsed_ns);
	grid_print(&grid, output);
	free(title);
	free(span);
}

static void print_division(const struct output *output, const struct answer *answer)
{
	struct grid grid;

	open_division(&grid, output, "CONTAINER");
	vec_each(subject, &answer->subjects)
		add_account(&grid, subject->service, &subject->total, answer->elapsed_ns);
	grid_print(&grid, output);
}

static bool was_measured(const struct answer *answer, const char *event)
{
	vec_each(lacking, &answer->unmeasured)
		if (!strcmp(*lacking, event))
			return false;
	return true;
}

static void print_checks(const struct output *output, const struct answer *answer)
{
	static const char *const checks[][2] = {
		{ "cpu-wait", "waits for a CPU, CPU limits" },
		{ "irq-time", "interrupts" },
		{ "steal-time", "steal" },
		{ "blocked-disk", "disks" },
		{ "blocked-memory", "memory" },
		{ "oom-kills", "OOM kills" },
		{ "blocked-lock", "locks" },
		{ "blocked-stopped", "freezing" },
		{ "blocked-reply", "replies, with the servers behind them" },
	};
	char *list = xstrdup("CPU use");

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		if (was_measured(answer, checks[i][0]))
			add_to_list(&list, checks[i][1], i + 1 == ARRAY_SIZE(checks));
	print_prose(output, STYLE_PLAIN, "Checked: %s.", list);
	free(list);
}

static void print_all_clear(const struct output *output, const struct answer *answer)
{
	const struct subject *first = answer->subjects.at;
	size_t checked = 0;

	vec_each(subject, &answer->subjects)
		checked += !subject->total.is_left_out;
	if (answer->subjects.len && !checked)
		return;
	if (!answer->subjects.len)
		print_prose(output, STYLE_CAUTION, "No container or service ran.");
	else if (answer->subjects.len != 1)
		print_prose(output, STYLE_GOOD, "Nothing held back any of the %zu %s.", checked,
			    checked < answer->subjects.len ? "that were saved"
			    : answer->is_chosen		   ? "that were selected"
							   : "containers and services");
	else if (account_busy(&first->total))
		print_prose(output, STYLE_GOOD, "Nothing held %s back.", first->service->title);
	else
		print_prose(output, STYLE_CAUTION,
			    "%s did not run at all, so no request reached it.",
			    first->service->title);
	print_checks(output, answer);
	if (answer->subjects.len == 1 && account_busy(&first->total))
		print_prose(output, STYLE_PLAIN,
			    "A sleep or a full pool inside it looks like idleness. If it answers "
			    "slowly, ask about one of its clients.");
	if (answer->is_chosen && answer->subjects.len <= MOST_NAMES) {
		fputc('\n', output->file);
		print_division(output, answer);
	}
}

static void print_marks_of(const struct output *output, const struct answer *answer,
			   const struct subject *subject)
{
	size_t skipped = subject->marks.len - MIN(subject->marks.len, (size_t)MOST_MARKS);
	struct grid grid = { .room = width_of(output) };

	fputc('\n', output->file);
	if (skipped)
		print_prose(output, STYLE_STRONG, "The last %d of %zu events in %s:", MOST_MARKS,
			    subject->marks.len, subject->service->title);
	else
		print_prose(output, STYLE_STRONG, "Events in %s:", subject->service->title);
	grid_column(&grid, .kind = GRID_TEXT);
	grid_column(&grid, .kind = GRID_PROSE);
	for (size_t i = skipped; i < subject->marks.len; i++) {
		const struct mark *mark = &subject->marks.at[i];
		char *span = span_text(answer, mark->step->start_ns, mark->step->end_ns),
		     *text = mark_text(mark);

		grid_row(&grid);
		grid_cell(&grid, STYLE_PLAIN, span);
		grid_cell(&grid, STYLE_PLAIN, text);
		free(span);
		free(text);
	}
	grid_print(&grid, output);
}

/* On a whole host, units that timers start would drown the rest. */
static void print_marks(const struct output *output, const struct answer *answer)
{
	size_t marked = 0;

	vec_each(subject, &answer->subjects)
		if (answer->is_chosen && subject->marks.len && marked++ < MOST_NAMES)
			print_marks_of(output, answer, subject);
	if (marked > MOST_NAMES)
		print_prose(output, STYLE_FAINT, "--format json has the events of all %zu.",
			    marked);
}

static void print_left_out(const struct output *output, const struct answer *answer)
{
	VEC(const struct service *) left_out = { 0 };
	char *titles;

	vec_each(subject, &answer->subjects)
		if (subject->total.is_left_out)
			vec_push(&left_out, subject->service);
	titles = list_titles(left_out.at, left_out.len);
	if (titles)
		print_prose(output, STYLE_CAUTION, "%s %s left out of the saved file.", titles,
			    left_out.len == 1 ? "was" : "were");
	vec_free(&left_out);
	free(titles);
}

static void print_doubts(const struct output *output, const struct answer *answer)
{
	VEC(const struct service *) uncompared = { 0 };
	char *titles, *events = NULL;

	vec_each(subject, &answer->subjects)
		if (!subject->was_compared && account_busy(&subject->total))
			vec_push(&uncompared, subject->service);
	titles = list_titles(uncompared.at, uncompared.len);
	vec_each(event, &answer->unmeasured)
		add_to_list(&events, *event,
			    event + 1 == answer->unmeasured.at + answer->unmeasured.len);
	if (titles || events)
		fputc('\n', output->file);
	if (titles)
		print_prose(output, STYLE_CAUTION,
			    "What is usual for %s is not known, so a slowdown there with no wait "
			    "may be missed.%s",
			    titles,
			    answer->has_history ? "" : " 'cgperf serve' records what is usual.");
	if (events)
		print_prose(output, STYLE_CAUTION,
			    "Not measured, or not in full, so not ruled out: %s.", events);
	vec_free(&uncompared);
	free(titles);
	free(events);
}

void render_why_table(const struct output *output, const struct answer *answer,
		      const struct why_style *style)
{
	size_t limit = style->limit ?: USUAL_FINDINGS, all;
	struct stories stories = { 0 };

	stories_gather(&stories, answer);
	all = stories.len;
	if (!style->limit && all > limit)
		stories_fold_repeats(&stories);
	print_prose(output, STYLE_FAINT, "%s%s%s (%s)", answer->host ?: "",
		    answer->host ? ", " : "",
		    time_local_range(answer->start_ns, answer->end_ns).text,
		    time_length((uint64_t)answer->elapsed_ns).text);
	if (stories.len)
		print_prose(output, STYLE_FAINT,
			    "Worst first. \"lost\" is the time above normal, over all threads.");
	fputc('\n', output->file);
	for (size_t i = 0; i < MIN(stories.len, limit); i++)
		print_story(output, answer, &stories.at[i]);
	if (all > MIN(stories.len, limit))
		fprintf(output->file,
			"These are the worst of %zu findings; --limit %zu shows all.\n\n", all,
			all);
	if (stories.len)
		print_episode_division(output, answer, stories.at);
	else
		print_all_clear(output, answer);
	print_marks(output, answer);
	print_left_out(output, answer);
	print_doubts(output, answer);
	stories_free(&stories);
}
