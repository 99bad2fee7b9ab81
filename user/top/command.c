/* cgperf top: joins a feed, the view and the terminal. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cmd/commands.h"
#include "cmd/session.h"
#include "cmd/signals.h"
#include "counting/counting.h"
#include "top/ask.h"
#include "top/batch.h"
#include "top/causes.h"
#include "top/draw.h"
#include "top/handover.h"
#include "top/job.h"
#include "top/keys.h"
#include "top/terminal.h"

#define RECONNECT_NS (500 * NS_PER_MS)
#define FIRST_READ_NS (250 * NS_PER_MS)

/* A session, with the options that it borrows. */
struct connection {
	struct options options;
	struct session session;
};

struct top {
	struct options options;
	bool tree, batch;
	struct connection *connection;
	struct utsname host;
	struct view view;
	struct terminal *terminal;
	struct job job;
	int signals;
	uint64_t next_read_ns, reads;
	bool redraw, done;
};

typedef struct top option_owner;

static const struct option_spec own_options[] = {
	{ "tree", 0, NULL, HELP_ROWS, "Start with the tree instead of the list",
	  AS_SWITCH(tree, true) },
	{ "batch", 'b', NULL, HELP_OUTPUT, "Print each screen as text, with all of its rows",
	  AS_SWITCH(batch, true) },
	{ "iterations", 'n', "N", HELP_TIME, "Stop after N screens",
	  AS_NUMBER(options.interval_count, 1, UINT32_MAX) },
	{ "delay", 'd', "SECONDS", HELP_TIME, "The same as -I, in seconds",
	  AS_TIME(options.interval_ns, NS_PER_SEC, NS_PER_MS),
	  .takes = "a time of at least 1 millisecond, such as 0.5 or 5s" },
	{ 0 },
};

static const struct syntax syntax = {
	.name = "top",
	.arguments = "[NAME...]",
	.summary = "Show which containers and services are busy or held back, and by what, as it happens.",
	.notes = "Press ? for the keys and q to quit. A NAME is a container, a systemd unit, or a cgroup's path that begins with /. LOST% is the time for which tasks were held back, summed over tasks, and CAUSE is its main reason; y explains the selected row. LIMIT% and THROT% count a parent's CPU limit too. Events and metrics that you name are shown beside the default ones.",
	.common = "tree group-by sort namespace interval since batch iterations",
	.examples = {
		{ "Everything that runs, busiest first", "cgperf top" },
		{ "Only the container redis", "cgperf top redis" },
		{ "One screen as text, for a script or a ticket", "cgperf top -b -n 1" },
	},
	.takes_containers = true,
	.groups = OPTIONS_EVENTS | OPTIONS_MACHINE | OPTIONS_HOST | OPTIONS_SELECT |
		  OPTIONS_GROUP_BY | OPTIONS_SHAPE | OPTIONS_PLACES | OPTIONS_CPUS |
		  OPTIONS_READING | OPTIONS_INTERVAL | OPTIONS_FROM,
	.own = own_options,
};

static void start_job(struct top *top, struct ask ask)
{
	struct error err = { 0 };

	if (ask.refusal)
		view_notice(&top->view, ask.refusal);
	else if (job_start(&top->job, &ask.arguments, terminal_canvas().width, &err))
		view_notice(&top->view, err.text);
	else
		pager_open(&top->view.pager, ask.title, ask.waiting, NULL);
	ask_free(&ask);
}

static void take_answer(struct top *top)
{
	char *text = job_read(&top->job);

	if (!text)
		return;
	pager_open(&top->view.pager, top->view.pager.title, text, "cgperf: ");
	free(text);
	top->redraw = true;
}

static void take_signals(struct top *top)
{
	int number;

	while ((number = signals_next(top->signals))) {
		if (number == SIGWINCH) {
			terminal_resize();
			top->redraw = true;
		} else {
			top->done = true;
		}
	}
}

static int read_feed(struct top *top, struct error *err)
{
	struct view *view = &top->view;
	uint64_t known_ns = view->timeline.latest->end_ns;
	int ret = timeline_read(&view->timeline, err);

	if (view->timeline.latest->end_ns != known_ns)
		tell_of_kills(view);
	top->next_read_ns += view->timeline.interval_ns;
	if (top->next_read_ns < now_ns())
		top->next_read_ns = now_ns() + view->timeline.interval_ns;
	if (opened_is_open(&view->opened) &&
	    !opened_has_tasks(&view->opened, view->timeline.latest))
		top->next_read_ns = MIN(top->next_read_ns, now_ns() + FIRST_READ_NS);
	top->done |= ++top->reads == top->options.interval_count;
	view->stale = true;
	/* A screen that stands still can be copied from. */
	top->redraw |= !view->timeline.held && !view->pager.title;
	return ret;
}

static void show(struct top *top)
{
	struct canvas canvas = terminal_canvas();

	draw_view(&top->view, &canvas);
	terminal_show(top->terminal, &canvas);
	canvas_free(&canvas);
	top->redraw = false;
}

static void keep_line(void *lines, const char *line)
{
	strings_add(lines, line);
}

static void close_connection(struct connection *connection)
{
	if (connection)
		session_close(&connection->session);
	free(connection);
}

/* The interval that is under way is missing, so the window ends where that began. */
static struct window last_window(struct window window, const struct feed *feed)
{
	uint64_t under_way_ns = window.to_ns - feed->newest_ns;

	if (under_way_ns > 2 * feed->interval_ns)
		return window;
	return (struct window){ window.from_ns - MIN(window.from_ns, under_way_ns),
				feed->newest_ns };
}

/* The time to show first; zeroed for the present, which a closed history does not have. */
static int first_window(const struct connection *connection, uint64_t step_ns,
			struct window *window, struct error *err)
{
	const struct options *options = &connection->options;
	struct feed *feed = connection->session.feed;

	*window = connection->session.past.window;
	if (options->window.to_ns || (options->until && (options->since || options->last_ns)))
		return 0;
	if (options->since)
		window->to_ns = window->from_ns + step_ns;
	else if (options->until)
		window->from_ns = window->to_ns - step_ns;
	else if (options->last_ns && feed->newest_ns)
		*window = last_window(*window, feed);
	else if (feed->is_closed)
		return past_extent(feed, window, err);
	else
		*window = (struct window){ 0 };
	return 0;
}

static int start_view(struct top *top, struct connection *connection, struct error *err)
{
	const struct options *options = &connection->options;
	const struct session *session = &connection->session;
	struct timeline *timeline = &top->view.timeline;
	struct window window;
	int ret;

	view_init(&top->view, &(struct view_setup){
				      .request = session->request,
				      .asked = &top->options.plan,
				      .places = options->places,
				      .interval_ns = options->interval_ns ?: NS_PER_SEC,
				      .tree = top->tree || options->shape.has_depth ||
					      session->request.selection,
				      .steady = !top->batch,
				      .host = session->feed->host ?: top->host.nodename,
			      });
	ret = first_window(connection, timeline->window_ns, &window, err)
		      ?: timeline_start(timeline, err);
	if (!ret && window.to_ns)
		ret = timeline_go(timeline, window, err);
	/* A new collector may not have what the last one was showing. */
	if (!ret && options->window.to_ns &&
	    timeline_shown(timeline)->start_ns >= options->window.to_ns)
		ret = error_set(err, -ENODATA, "the new collector does not have this time");
	if (ret)
		view_free(&top->view);
	return ret;
}

/* Takes over the lines. Every session warns of the same things, so those are said once. */
static void show_new_lines(struct view *view, struct strings *lines)
{
	vec_each(line, lines) {
		bool known = false;

		vec_each(message, &view->messages)
			known |= strcmp(*message, *line) == 0;
		if (!known)
			view_message(view, *line);
	}
	strings_free(lines);
}

/* Goes on with a new feed, at these wall times or, if they are zeroed, in the present. */
static int reopen(struct top *top, struct window window, struct error *err)
{
	struct connection *connection = xcalloc(1, sizeof(*connection));
	struct strings said = { 0 };
	struct view old = top->view;
	int ret;

	connection->options = top->options;
	connection->options.since = connection->options.until = NULL;
	connection->options.last_ns = 0;
	connection->options.window = window;
	connection->options.from_history = true;
	log_redirect(keep_line, &said);
	ret = session_open(&connection->session, &connection->options, true, err)
		      ?: start_view(top, connection, err);
	log_redirect(view_message, &top->view);
	if (ret) {
		top->view = old;
		strings_free(&said);
		close_connection(connection);
		return ret;
	}
	view_take_over(&top->view, &old);
	view_free(&old);
	close_connection(top->connection);
	top->connection = connection;
	show_new_lines(&top->view, &said);
	top->redraw = true;
	return 0;
}

/* Another process may come back. Our own counters do not. */
static int note_failure(struct top *top, int ret, const struct error *err)
{
	if (ret >= 0 || !top->connection->session.feed->recall)
		return MIN(ret, 0);
	if (ret != -ESTALE)
		log_warn("%s; trying again", err->text);
	top->view.disconnected = top->redraw = true;
	top->next_read_ns = now_ns();
	return 0;
}

static void reconnect(struct top *top)
{
	const struct timeline *timeline = &top->view.timeline;
	struct error err = { 0 };

	top->next_read_ns = now_ns() + RECONNECT_NS;
	/* A paused interval may be gone with its collector, so the screen keeps it. */
	if (timeline->held && !timeline->in_past)
		return;
	if (reopen(top, timeline->held ? timeline_wall_window(timeline) : (struct window){ 0 },
		   &err)) {
		view_notice(&top->view, err.text);
		top->redraw = true;
	}
}

/* The interval under way has no tasks, so it is ended now, and the next one is short. */
static void split_tasks(struct top *top)
{
	struct task_scope scope = opened_scope(&top->view.opened);

	counting_split_tasks(top->connection->session.source, &scope);
	if (!scope.level)
		return;
	top->view.opened.since_ns = now_ns();
	top->next_read_ns = 0;
}

static void take_keys(struct top *top)
{
	int input;

	while (!top->done && (input = terminal_input())) {
		enum action action = keys_press(&top->view, input);

		if (!top->view.pager.title)
			job_cancel(&top->job);
		if (action == ACTION_PROFILE)
			start_job(top, ask_profile(&top->view, &top->options));
		if (action == ACTION_WHY)
			start_job(top, ask_why(&top->view, &top->options));
		if (action == ACTION_SPLIT)
			split_tasks(top);
		top->done = action == ACTION_QUIT;
		top->redraw = true;
	}
}

static int use_feed(struct top *top, bool readable, struct error *err)
{
	struct feed *feed = top->connection->session.feed;
	int ret = 0;

	if (top->view.disconnected) {
		if (now_ns() >= top->next_read_ns)
			reconnect(top);
		return 0;
	}
	if (readable) {
		ret = feed->service(feed, top->view.timeline.pending, err);
		top->view.stale = true;
	}
	if (ret >= 0 && now_ns() >= top->next_read_ns)
		ret = read_feed(top, err);
	return note_failure(top, ret, err);
}

static int wait_and_act(struct top *top, struct error *err)
{
	enum { KEYS, SIGNALS, FEED, JOB };
	struct pollfd fds[] = {
		[KEYS] = { STDIN_FILENO, POLLIN, 0 },
		[SIGNALS] = { top->signals, POLLIN, 0 },
		[FEED] = { top->view.disconnected ? -1 : top->connection->session.feed->fd, POLLIN,
			   0 },
		[JOB] = { top->job.pid ? top->job.fd : -1, POLLIN, 0 },
	};
	uint64_t now = now_ns();
	struct timespec wait = timespec_of(MAX(top->next_read_ns, now) - now);

	if (ppoll(fds, ARRAY_SIZE(fds), &wait, NULL) < 0 && errno != EINTR)
		return error_errno(err, "cannot wait for input");
	if (fds[SIGNALS].revents)
		take_signals(top);
	if (fds[JOB].revents)
		take_answer(top);
	if (fds[KEYS].revents & (POLLHUP | POLLERR | POLLNVAL))
		top->done = true;
	else if (fds[KEYS].revents)
		take_keys(top);
	return use_feed(top, fds[FEED].revents, err);
}

static int run_view(struct top *top, struct error *err)
{
	int ret = terminal_open(&top->terminal, err);

	top->next_read_ns = now_ns() + MIN(top->view.timeline.interval_ns, FIRST_READ_NS);
	top->redraw = true;
	while (!ret && !top->done) {
		if (top->redraw)
			show(top);
		ret = wait_and_act(top, err);
	}
	job_cancel(&top->job);
	terminal_close(top->terminal);
	return ret;
}

/*
 * The screen would wipe out what is logged, so it is kept for the view and said again at the end.
 */
static int run(struct top *top, struct error *err)
{
	struct connection *first = top->connection = xcalloc(1, sizeof(*top->connection));
	struct strings said = { 0 };
	int ret;

	first->options = top->options;
	log_redirect(keep_line, &said);
	ret = session_open(&first->session, &first->options, true, err)
		      ?: start_view(top, first, err);
	if (!ret) {
		show_new_lines(&top->view, &said);
		log_redirect(view_message, &top->view);
		ret = run_view(top, err);
		vec_each(line, &top->view.messages)
			strings_add(&said, *line);
		view_free(&top->view);
	}
	log_redirect(NULL, NULL);
	vec_each(line, &said)
		log_info("%s", *line);
	strings_free(&said);
	close_connection(top->connection);
	return ret;
}

static int run_batch(struct top *top, struct error *err)
{
	struct connection *connection = xcalloc(1, sizeof(*connection));
	int ret;

	connection->options = top->options;
	ret = session_open(&connection->session, &connection->options, true, err)
		      ?: start_view(top, connection, err);
	if (!ret) {
		ret = batch_run(&top->view, top->options.interval_count, top->signals, err);
		view_free(&top->view);
	}
	if (!ret && connection->session.request.selection)
		selection_warn_unmatched(connection->session.request.selection);
	close_connection(connection);
	return ret;
}

int cmd_top(int argc, char **argv, struct error *err)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, 0 };
	struct top top = { .options = options_defaults() };
	int ret = options_parse(&top.options, &syntax, argc, argv, err);

	if (!ret && *top.options.arguments)
		ret = error_usage(err, "top runs no command; use 'cgperf stat -I 1000 -- %s'",
				  *top.options.arguments);
	if (!ret && !top.batch && !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
		ret = error_usage(err, "top needs a terminal; for a pipe, a file or a script give "
				       "-b, or use 'cgperf stat -I 1000'");
	if (!ret) {
		top.signals = top.batch ? signals_open_for_run(err) : signals_open(signals, err);
		ret = MIN(top.signals, 0);
	}
	if (!ret) {
		uname(&top.host);
		fields_add_optional(&top.options.plan);
		top.options.splits_tasks = !top.batch;
		ret = top.batch ? run_batch(&top, err) : run(&top, err);
		close(top.signals);
	}
	options_free(&top.options);
	return MIN(ret, 0);
}
