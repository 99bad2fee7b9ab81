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
#include "rows/members.h"
#include "tui/draw.h"
#include "tui/job.h"
#include "tui/keys.h"
#include "tui/terminal.h"

#define PROFILE_DURATION "3s"
#define FIRST_READ_NS (250 * NS_PER_MS)

enum { KEY_TREE = OPTION_KEY_OWN };

struct top {
	struct options options;
	bool tree;
	struct session session;
	struct utsname host;
	struct view view;
	struct terminal *terminal;
	struct job profile;
	int signals;
	uint64_t next_read_ns, reads;
	bool redraw, done;
};

static int parse_own(void *own, int key, const char *arg, struct error *err)
{
	(void)key, (void)arg, (void)err;
	((struct top *)own)->tree = true;
	return 0;
}

static const struct syntax syntax = {
	.name = "top",
	.help = "Show which containers and services are busy, slow or held back, as it happens."
		"\vPress ? for the keys and q to quit. Events and metrics that you name are shown "
		"beside the default ones.",
	.groups = OPTIONS_EVENTS | OPTIONS_MACHINE | OPTIONS_HOST | OPTIONS_SELECT |
		  OPTIONS_GROUP_BY | OPTIONS_SHAPE | OPTIONS_PLACES | OPTIONS_CPUS |
		  OPTIONS_READING | OPTIONS_INTERVAL | OPTIONS_FROM,
	.own = (const struct argp_option[]){ { "tree", KEY_TREE, NULL, 0,
					       "Start with the tree instead of the list", 0 },
					     { 0 } },
	.parse_own = parse_own,
};

static void add_option(struct strings *arguments, const char *name, const char *value)
{
	if (value)
		vec_push(arguments, xasprintf("--%s=%s", name, value));
}

static void start_profile(struct top *top)
{
	struct view *view = &top->view;
	struct strings paths = { 0 }, arguments = { 0 };
	struct cgroup *anchor = view_anchor(view);
	char *name = view_row_name(view, view_line(view)->row);
	char *title = xasprintf("Profile of %s", name);
	struct error err = { 0 };

	if (anchor)
		row_paths(&view->request, anchor, &paths);
	strings_add(&arguments, "cgperf");
	strings_add(&arguments, "profile");
	add_option(&arguments, "duration", PROFILE_DURATION);
	add_option(&arguments, "host-root", top->options.paths.root);
	add_option(&arguments, "cgroup-mount", top->options.paths.cgroup_mount);
	for (const char *const *folder = top->options.paths.runtime_dirs; *folder; folder++)
		add_option(&arguments, "runtime-dir", *folder);
	vec_each(path, &paths)
		add_option(&arguments, "cgroup", *path);
	if (!paths.len)
		view_notice(view, "this row has no cgroup left to profile");
	else if (job_start(&top->profile, &arguments, &err))
		view_notice(view, err.text);
	else
		pager_open(&view->pager, title, "Sampling for " PROFILE_DURATION "...", NULL);
	strings_free(&arguments);
	strings_free(&paths);
	free(title);
	free(name);
}

static void take_profile(struct top *top)
{
	char *text = job_read(&top->profile);

	if (!text)
		return;
	pager_open(&top->view.pager, top->view.pager.title, text, "cgperf: ");
	free(text);
	top->redraw = true;
}

static void take_keys(struct top *top)
{
	int input;

	while (!top->done && (input = terminal_input())) {
		enum action action = keys_press(&top->view, input);

		if (!top->view.pager.title)
			job_cancel(&top->profile);
		if (action == ACTION_PROFILE)
			start_profile(top);
		top->done = action == ACTION_QUIT;
		top->redraw = true;
	}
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
	int ret = timeline_read(&view->timeline, err);

	top->next_read_ns += view->timeline.interval_ns;
	if (top->next_read_ns < now_ns())
		top->next_read_ns = now_ns() + view->timeline.interval_ns;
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

static int wait_and_act(struct top *top, struct error *err)
{
	enum { KEYS, SIGNALS, FEED, PROFILE };
	struct feed *feed = top->session.feed;
	struct pollfd fds[] = {
		[KEYS] = { STDIN_FILENO, POLLIN, 0 },
		[SIGNALS] = { top->signals, POLLIN, 0 },
		[FEED] = { feed->fd, POLLIN, 0 },
		[PROFILE] = { top->profile.pid ? top->profile.fd : -1, POLLIN, 0 },
	};
	uint64_t now = now_ns();
	struct timespec wait = timespec_of(MAX(top->next_read_ns, now) - now);
	int ret = 0;

	if (ppoll(fds, ARRAY_SIZE(fds), &wait, NULL) < 0 && errno != EINTR)
		return error_errno(err, "cannot wait for input");
	if (fds[SIGNALS].revents)
		take_signals(top);
	if (fds[PROFILE].revents)
		take_profile(top);
	if (fds[KEYS].revents & (POLLHUP | POLLERR | POLLNVAL))
		top->done = true;
	else if (fds[KEYS].revents)
		take_keys(top);
	if (fds[FEED].revents) {
		ret = feed->service(feed, top->view.timeline.pending, err);
		top->view.stale = true;
	}
	if (ret >= 0 && now_ns() >= top->next_read_ns)
		ret = read_feed(top, err);
	return MIN(ret, 0);
}

static int run_view(struct top *top, struct error *err)
{
	struct timeline *timeline = &top->view.timeline;
	int ret = timeline_start(timeline, top->options.last_ns, now_ns(), err);

	if (!ret)
		ret = terminal_open(&top->terminal, err);
	top->next_read_ns = now_ns() + MIN(timeline->interval_ns, FIRST_READ_NS);
	top->redraw = true;
	while (!ret && !top->done) {
		if (top->redraw)
			show(top);
		ret = wait_and_act(top, err);
	}
	job_cancel(&top->profile);
	terminal_close(top->terminal);
	return ret;
}

static void keep_line(void *lines, const char *line)
{
	strings_add(lines, line);
}

/*
 * The screen would wipe out what is logged, so it is kept for the view and said again at the end.
 */
static int run(struct top *top, struct error *err)
{
	const struct options *options = &top->options;
	struct strings said = { 0 };
	int ret;

	log_redirect(keep_line, &said);
	ret = session_open(&top->session, options, true, err);
	if (!ret) {
		struct view_setup setup = {
			.request = top->session.request,
			.asked = &options->plan,
			.places = options->places,
			.interval_ns = options->interval_ns ? options->interval_ns : NS_PER_SEC,
			.tree = top->tree || options->shape.has_depth ||
				top->session.request.selection,
			.host = top->host.nodename,
		};

		view_init(&top->view, &setup);
		vec_each(line, &said)
			view_message(&top->view, *line);
		strings_free(&said);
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
	session_close(&top->session);
	return ret;
}

int cmd_top(int argc, char **argv, struct error *err)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, 0 };
	struct top top = { 0 };
	int ret = options_parse(&top.options, &syntax, &top, argc, argv, err);

	if (!ret && !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
		ret = error_usage(err, "top needs a terminal; for a pipe, a file or a script use "
				       "'cgperf stat -I 1000'");
	if (!ret) {
		top.signals = signals_open(signals, err);
		ret = MIN(top.signals, 0);
	}
	if (!ret) {
		uname(&top.host);
		fields_add_optional(&top.options.plan);
		ret = run(&top, err);
		close(top.signals);
	}
	options_free(&top.options);
	return MIN(ret, 0);
}
