#include "top/ask.h"

#include <inttypes.h>

#include "rows/row_key.h"

#define DURATION "3s"

static void add_option(struct ask *ask, const char *name, const char *value)
{
	if (value)
		vec_push(&ask->arguments, xasprintf("--%s=%s", name, value));
}

static void add_time(struct ask *ask, const char *name, uint64_t wall_ns)
{
	vec_push(&ask->arguments, xasprintf("--%s=@%" PRIu64 ".%09" PRIu64, name,
					    wall_ns / NS_PER_SEC, wall_ns % NS_PER_SEC));
}

static struct ask begin(const struct view *view, const struct options *options, const char *command,
			const char *title)
{
	char *name = view_row_name(view, view_line(view)->row);
	struct ask ask = { .title = xasprintf("%s %s", title, name) };

	strings_add(&ask.arguments, "cgperf");
	strings_add(&ask.arguments, command);
	add_option(&ask, "host-root", options->paths.root);
	add_option(&ask, "cgroup-mount", options->paths.cgroup_mount);
	for (const char *const *folder = options->paths.runtime_dirs; *folder; folder++)
		add_option(&ask, "runtime-dir", *folder);
	free(name);
	return ask;
}

/* Returns whether there were any. The past may be that of a cgroup which is gone. */
static bool add_cgroups(struct ask *ask, const struct view *view, bool past)
{
	struct cgroup *anchor = view_anchor(view);
	struct strings paths = { 0 };
	bool any;

	if (anchor)
		row_paths(&view->request, anchor, &paths);
	if (past && anchor && cgroup_is_real(anchor) && anchor->removed_ns)
		strings_add(&paths, anchor->path);
	vec_each(path, &paths)
		add_option(ask, "cgroup", *path);
	any = paths.len;
	strings_free(&paths);
	return any;
}

struct ask ask_profile(const struct view *view, const struct options *options)
{
	struct ask ask = begin(view, options, "profile", "Profile of");

	ask.waiting = "Sampling for " DURATION "...";
	add_option(&ask, "duration", DURATION);
	if (view->request.feed->is_closed)
		ask.refusal = "a saved file cannot be profiled";
	else if (!add_cgroups(&ask, view, false))
		ask.refusal = "this row has no cgroup left to profile";
	return ask;
}

struct ask ask_why(const struct view *view, const struct options *options)
{
	struct ask ask = begin(view, options, "why", "What holds back");
	struct window shown = timeline_wall_window(&view->timeline);
	bool past = view->request.feed->recall;

	if (past) {
		ask.waiting = "Reading the history...";
		add_option(&ask, "from", options->from);
		add_time(&ask, "since", shown.from_ns);
		add_time(&ask, "until", shown.to_ns);
	} else {
		ask.waiting = "Measuring the next " DURATION "...";
		add_option(&ask, "duration", DURATION);
	}
	if (!add_cgroups(&ask, view, past))
		ask.refusal = "this row has no cgroup left to ask about";
	return ask;
}

void ask_free(struct ask *ask)
{
	strings_free(&ask->arguments);
	free(ask->title);
}
