/* cgperf why: measures or recalls, and hands the answer to a format. */
#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cmd/commands.h"
#include "cmd/session.h"
#include "cmd/signals.h"
#include "findings/answer.h"
#include "history/archive.h"
#include "stat/wait.h"
#include "why/formats.h"

#define USUAL_DURATION_NS (5 * NS_PER_SEC)

static const char *const format_names[] = { "table", "json", "html", NULL };

/* In the order of their names. */
static const struct format {
	why_renderer *render;
	const char *suffix; /* of an -o that implies it, or NULL */
	int (*open)(struct output *output, const char *path, FILE *standard, struct error *err);
} formats[] = {
	{ render_why_table, NULL, output_open },
	{ render_why_json, NULL, output_open },
	{ render_why_page, ".html", output_open_private },
};

typedef struct options option_owner;

static const struct option_spec own_options[] = {
	{ "limit", 0, "N", HELP_OUTPUT, "Show the N worst findings",
	  AS_NUMBER(shape.limit, 1, INT32_MAX) },
	{ 0 },
};

static const struct syntax syntax = {
	.name = "why",
	.arguments = "[NAME...]",
	.summary = "Say what holds a container back, who is behind it, and what to do.",
	.notes = "With no options it measures for five seconds. Over a window of history it finds the episodes itself, and lists the worst first. A NAME is a container, a systemd unit, or a cgroup's path that begins with /. With none, it looks at every container and service.",
	.common = "last since until from duration pod format output",
	.examples = {
		{ "Why the container web is slow now", "cgperf why web" },
		{ "What went wrong on this host since yesterday", "cgperf why --last 24h" },
		{ "The incidents in a saved file, as a page for the ticket",
		  "cgperf why web --from incident.cgperf -o incident.html" },
	},
	.takes_containers = true,
	.groups = OPTIONS_HOST | OPTIONS_SELECT | OPTIONS_DURATION | OPTIONS_OUTPUT | OPTIONS_FROM,
	.formats = format_names,
	.own = own_options,
};

struct run {
	struct options *options;
	struct session session;
	struct options history_options;
	struct session history; /* only when we do the counting ourselves */
	struct tally *tally;	/* of the present */
	struct question question;
};

/* Ctrl-C ends the measuring early, and the answer is for the time so far. */
static int measure(struct run *run, struct error *err)
{
	struct feed *feed = run->session.feed;
	struct workload none = { 0 };
	struct waiter waiter = { signals_open_for_run(err), feed, .workload = &none };
	uint64_t duration_ns = run->options->duration_ns ?: USUAL_DURATION_NS;
	int ret = MIN(waiter.signals, 0);

	run->question.tally = run->tally = tally_new(feed->columns, PLACE_ALL, feed->topology);
	ret = ret ?: feed->read(feed, FEED_NO_WAIT, run->tally, err);
	tally_clear(run->tally);
	log_debug("counting");
	if (!ret)
		ret = MIN(wait_until(&waiter, run->tally, now_ns() + duration_ns, err), 0);
	if (waiter.signals >= 0)
		close(waiter.signals);
	return ret ?: feed->read(feed, FEED_THROUGH_NOW, run->tally, err);
}

/* The answer says when there was nothing to compare with. */
static void open_default_history(struct run *run)
{
	struct error err;

	if (!archive_has_default() && access(DEFAULT_DATA_DIR, R_OK))
		return;
	run->history_options = *run->options;
	run->history_options.last_ns = NS_PER_DAY;
	if (session_open(&run->history, &run->history_options, true, &err)) {
		log_debug("no history to compare with: %s", err.text);
		return;
	}
	run->question.history = run->history.feed;
	run->question.history_selection = run->history.request.selection;
}

static int check_window(struct run *run, struct error *err)
{
	struct session *session = &run->session;
	struct held_times held = { 0 };
	int ret = session->feed->survey(session->feed, session->past.window, &held, err)
			  ?: past_explain(&session->past, session->feed, &held, err);

	run->question.window = session->past.window;
	vec_free(&held);
	return ret;
}

static int ask(struct run *run, struct error *err)
{
	struct session *session = &run->session;
	int ret;

	run->question = (struct question){ session->feed, session->request.selection,
					   .from = run->options->from };
	if (session->feed->recall)
		run->question.history = session->feed;
	if (options_ask_about_past(run->options))
		return check_window(run, err);
	ret = measure(run, err);
	if (!ret && !session->feed->recall)
		open_default_history(run);
	return ret;
}

static const struct format *choose_format(const struct options *options)
{
	for (size_t i = 0; options->output && !options->has_format && i < ARRAY_SIZE(formats); i++)
		if (formats[i].suffix && text_ends_with(options->output, formats[i].suffix))
			return &formats[i];
	return &formats[options->format];
}

static int respond(struct run *run, struct output *output, struct error *err)
{
	struct selection *selection = run->question.selection;
	struct answer answer;
	int ret = answer_find(&answer, &run->question, err);

	if (!ret && selection)
		selection_warn_unmatched(selection);
	if (!ret && selection && !answer.subjects.len)
		ret = error_set(err, -ENOENT,
				"nothing was selected; 'cgperf why' with no name looks at all");
	if (!ret)
		choose_format(run->options)
			->render(output, &answer, &(struct why_style){ run->options->shape.limit });
	answer_free(&answer);
	return ret;
}

static int check(const struct options *options, struct error *err)
{
	if (*options->arguments)
		return error_usage(err,
				   "why runs no command; give a container's name before any --");
	if (options->duration_ns && options_ask_about_past(options))
		return error_usage(err, "--duration measures the present; for the past, --since, "
					"--until and --last choose the time");
	return 0;
}

static int run_why(struct options *options, struct error *err)
{
	struct run run = { .options = options };
	struct output output = { 0 };
	struct error later;
	int ret = check(options, err), closed;

	/* Any cgroup may turn out to be a server, so the figures of all are read. */
	options->continuous = true;
	strings_add(&options->plan.events, amount_event(AMOUNT_CPU)->name);
	answer_events(&options->plan.optional_events);
	ret = ret ?: session_open(&run.session, options, true, err);
	ret = ret ?: choose_format(options)->open(&output, options->output, stdout, err);
	ret = ret ?: ask(&run, err) ?: respond(&run, &output, err);
	closed = output_close(&output, ret ? &later : err);
	tally_free(run.tally);
	session_close(&run.history);
	session_close(&run.session);
	return ret ?: closed == -EPIPE ? 0 : closed;
}

int cmd_why(int argc, char **argv, struct error *err)
{
	struct options options = options_defaults();
	int ret = options_parse(&options, &syntax, argc, argv, err);

	if (!ret)
		ret = run_why(&options, err);
	else if (ret == OPTIONS_DONE)
		ret = 0;
	options_free(&options);
	return ret;
}
