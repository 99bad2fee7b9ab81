/* cgperf save: writes a window of history to one file. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "cmd/commands.h"
#include "cmd/past.h"
#include "history/save.h"
#include "history/store_feed.h"
#include "render/number.h"

typedef struct options option_owner;

static const struct option_spec own_options[] = {
	{ "output", 'o', "FILE", HELP_OUTPUT, "Write to FILE; - is standard output",
	  AS_TEXT(output) },
	{ 0 },
};

static const struct syntax syntax = {
	.name = "save",
	.arguments = "[NAME...]",
	.summary = "Write a window of history to one file, with its names and topology.",
	.notes = "Without a window, all that is held is saved. With a selection, the file has only those cgroups, and the names of their ancestors and culprits. A NAME is a container, a systemd unit, or a cgroup's path that begins with /. 'cgperf stat', 'blame' and 'top' read the file with --from, on any machine and without privilege.",
	.common = "output last since until container pod",
	.examples = {
		{ "The last hour", "cgperf save --last 1h -o last-hour.cgperf" },
		{ "One container's incident", "cgperf save web --since 03:10 --until 03:40 -o incident.cgperf" },
		{ "All of a data directory, with no collector running", "cgperf save --from /var/lib/cgperf/history -o all.cgperf" },
	},
	.takes_containers = true,
	.groups = OPTIONS_FROM | OPTIONS_SELECT,
	.own = own_options,
};

/* A plain file is replaced only once all is written. *temporary is then its name until that. */
static int open_output(const char *path, char **temporary, struct error *err)
{
	struct stat status;
	int fd;

	if (strcmp(path, "-") == 0) {
		fd = dup(STDOUT_FILENO);
	} else if (!lstat(path, &status) && !S_ISREG(status.st_mode)) {
		fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	} else {
		*temporary = xasprintf("%s.XXXXXX", path);
		fd = mkostemp(*temporary, O_CLOEXEC);
	}
	if (fd < 0)
		return error_errno(err, "cannot write %s", path);
	file_make_private(fd, strcmp(path, "-") ? path : "standard output");
	if (!isatty(fd))
		return fd;
	close(fd);
	return error_usage(err, "a saved file is not text; give -o a file, or use a pipe");
}

static int write_file(struct feed *feed, struct window window, struct save *save, struct error *err)
{
	char *temporary = NULL;
	int ret = save->fd = open_output(save->name, &temporary, err);

	if (ret >= 0) {
		ret = save_store(save, store_feed_store(feed), window, err);
		if (!ret && save->selection && !save->matched)
			ret = error_usage(err, "no cgroup of that time fits the selection; 'cgperf "
					       "stat' with the same window lists them");
		if (!ret && temporary && (fsync(save->fd) || rename(temporary, save->name)))
			ret = error_errno(err, "cannot write %s", save->name);
		if (ret && temporary)
			unlink(temporary);
		close(save->fd);
	}
	free(temporary);
	return ret;
}

static int save_window(const struct past *past, struct feed *feed, struct save *save,
		       struct error *err)
{
	struct window window = past->window;
	struct held_times held = { 0 };
	int ret = feed->survey(feed, window, &held, err) ?: past_explain(past, feed, &held, err);

	if (!ret && held.len) {
		struct held_time all = { held.at[0].start_ns, held.at[held.len - 1].end_ns, 0 };

		window = (struct window){ MAX(window.from_ns, all.start_ns),
					  MIN(window.to_ns, all.end_ns) };
		ret = write_file(feed, window, save, err);
		if (!ret)
			log_info("saved %s (%s)", time_local_range(all.start_ns, all.end_ns).text,
				 number_human((double)save->bytes, "B").text);
	}
	vec_free(&held);
	return ret;
}

static int run(struct options *options, const char *path, struct error *err)
{
	struct save save = { .name = path };
	struct feed *feed = NULL;
	struct past past;
	int ret;

	if (!path)
		return error_usage(err, "save needs -o FILE");
	if (*options->arguments)
		return error_usage(err,
				   "save runs no command; choose the time with --since or --last");
	if (!selection_request_empty(&options->selection))
		save.selection = &options->selection;
	if (!options_ask_about_past(options))
		options->window = (struct window){ 0, WALL_TIME_LIMIT };
	ret = past_open(&past, options, &feed, err);
	if (!ret)
		ret = save_window(&past, feed, &save, err);
	if (feed)
		feed->close(feed);
	return ret;
}

int cmd_save(int argc, char **argv, struct error *err)
{
	struct options options = options_defaults();
	int ret = options_parse(&options, &syntax, argc, argv, err);

	if (!ret)
		ret = run(&options, options.output, err);
	options_free(&options);
	return MIN(ret, 0);
}
