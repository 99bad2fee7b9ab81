#include "stat/run.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cmd/signals.h"
#include "render/run_times.h"
#include "rows/repeats.h"
#include "stat/baseline.h"
#include "stat/recall.h"
#include "stat/tasks.h"
#include "stat/wait.h"
#include "tally/task_tally.h"

struct run {
	struct stat_job job;
	struct options counting; /* the session's */
	struct session session;
	struct output output;
	struct workload workload;
	struct waiter waiter;
	struct tally *tally;
	struct tally *sum; /* of the intervals so far; NULL without --summary */
	uint64_t start_ns; /* of the run, on the monotonic clock */
};

static int render(struct run *run, struct report *report, struct error *err)
{
	if (run->job.clears && run->job.style.timed && run->output.width) {
		fputs("\033[H\033[2J", run->output.file);
		run->job.style.first = true;
	}
	run->job.render(&run->output, report, &run->job.style);
	run->job.style.first = false;
	report_free(report);
	return output_flush(&run->output, err);
}

static int print_report(struct run *run, struct tally *tally, struct error *err)
{
	struct report_request request = run->session.request;
	struct options options = *run->job.options;
	struct report report;
	int ret;

	if (options.baseline)
		changes_prepare_shape(&request.shape);
	report_build(&report, &request, tally);
	if (!options.baseline)
		return render(run, &report, err);
	options.shape = run->session.request.shape;
	ret = baseline_print(&options, &report, run->job.with_causes, &run->output, &run->job.style,
			     err);
	report_free(&report);
	return ret ?: output_flush(&run->output, err);
}

static int print_tally(struct run *run, struct error *err)
{
	int ret = print_report(run, run->tally, err);

	/* After the report, which has added the figures from cgroup files. */
	if (run->sum) {
		tally_merge(run->sum, run->tally);
		task_tally_merge(run->sum, run->tally);
	}
	tally_clear(run->tally);
	return ret;
}

static int print_summary(struct run *run, struct error *err)
{
	run->job.style.timed = false;
	run->job.style.summary = true;
	return print_report(run, run->sum, err);
}

/* Drops what has been counted, and makes this the start of the run. */
static int start_from_now(struct run *run, enum feed_wait wait, struct error *err)
{
	struct session *session = &run->session;
	int ret;

	tally_clear(run->tally);
	ret = session->feed->read(session->feed, wait, run->tally, err);
	run->start_ns = session->feed->interval_ns ? now_ns() : run->tally->end_ns;
	session->request.origin_ns =
		session->feed->interval_ns ? clock_ns(CLOCK_REALTIME) : run->tally->end_ns;
	tally_clear(run->tally);
	if (run->job.options->delay_ns || run->job.hooks.pre || run->job.hooks.post)
		report_prepare(&session->request);
	return ret;
}

static int sit_out_delay(struct run *run, struct error *err)
{
	uint64_t deadline = now_ns() + run->job.options->delay_ns;
	int why = wait_until(&run->waiter, run->tally, deadline, err);

	if (why == WAIT_ENDED)
		return error_set(err, -ENODATA,
				 "the run ended before -D had passed, so nothing was counted");
	return why < 0 ? why : start_from_now(run, FEED_THROUGH_NOW, err);
}

static int start_command(struct run *run, struct error *err)
{
	char **command = run->job.options->arguments;
	int ret = workload_start(&run->workload, command, err);

	if (ret == -ENOENT && (!strcmp(*command, "record") || !strcmp(*command, "report")))
		return error_set(err, ret,
				 "there is no 'stat %s'; 'cgperf save' writes history to a file, "
				 "and --from reads it",
				 *command);
	return ret;
}

static int begin(struct run *run, struct error *err)
{
	const struct options *options = run->job.options;
	int ret = hooks_before(&run->job.hooks, &run->waiter, run->tally, err)
			  ?: start_from_now(run, FEED_NO_WAIT, err);

	if (ret)
		return ret;
	log_debug("counting");
	if (*options->arguments)
		ret = start_command(run, err);
	return !ret && options->delay_ns ? sit_out_delay(run, err) : ret;
}

static int end(struct run *run, struct error *err)
{
	return hooks_after(&run->job.hooks, &run->waiter, run->tally, err);
}

static uint64_t end_of_run(const struct run *run)
{
	uint64_t duration = run->job.options->duration_ns;

	return duration ? run->start_ns + duration : NO_DEADLINE;
}

/* Returns WAIT_DEADLINE or WAIT_ENDED, with the tally up to date, or a negative errno. */
static int count_until(struct run *run, uint64_t deadline, struct error *err)
{
	struct feed *feed = run->session.feed;
	int why = wait_until(&run->waiter, run->tally, deadline, err), ret;

	if (why < 0)
		return why;
	ret = feed->read(feed,
			 why == WAIT_ENDED || deadline == end_of_run(run) ? FEED_THROUGH_NOW
									  : FEED_NEXT_INTERVAL,
			 run->tally, err);
	return ret ? ret : why;
}

static void stop_command(struct run *run)
{
	if (run->workload.pid)
		workload_stop(&run->workload, run->waiter.signal == SIGINT ? SIGINT : SIGTERM);
}

static int count_once(struct run *run, struct error *err)
{
	int ret = begin(run, err);

	if (!ret)
		ret = count_until(run, end_of_run(run), err);
	stop_command(run);
	return MIN(ret, 0);
}

/* Deadlines lie on a grid from the start, so a late interval delays none of the others. */
static int count_intervals(struct run *run, struct error *err)
{
	const struct options *options = run->job.options;
	uint64_t printed = 0, deadline = 0;
	int ret = begin(run, err), why = WAIT_DEADLINE;

	while (!ret && why == WAIT_DEADLINE && deadline != end_of_run(run) &&
	       (!options->interval_count || printed++ < options->interval_count)) {
		uint64_t origin = run->start_ns, step = options->interval_ns;

		deadline = MIN(origin + ((now_ns() - origin) / step + 1) * step, end_of_run(run));
		why = count_until(run, deadline, err);
		ret = why < 0 ? why : print_tally(run, err);
	}
	stop_command(run);
	if (!ret && run->sum)
		ret = print_summary(run, err);
	return ret ?: end(run, err);
}

static int count_repeatedly(struct run *run, struct error *err)
{
	struct repeats *repeats = repeats_new(&run->session.request, run->job.options->places);
	VEC(double) seconds = { 0 };
	int ret = 0, status = 0;
	struct report report;

	for (unsigned int i = 0; !ret && i < run->job.runs && !run->waiter.signal; i++) {
		ret = count_once(run, err);
		/* A run that a signal cut short would spoil the mean of the whole ones. */
		if (!ret && (!run->waiter.signal || !i)) {
			if (run->job.lists_runs)
				vec_push(&seconds, (double)run->tally->elapsed_ns / NS_PER_SEC);
			repeats_add(repeats, run->tally);
		}
		ret = ret ?: end(run, err);
		status = status ? status : run->workload.status;
	}
	if (!ret && seconds.len) {
		render_run_times(&run->output, seconds.at, seconds.len);
		run->job.style.first = false;
	}
	vec_free(&seconds);
	if (!ret) {
		repeats_report(repeats, &report);
		ret = render(run, &report, err);
	}
	run->workload.status = status;
	repeats_free(repeats);
	return ret;
}

/* Signals are blocked, so a long replay looks for them itself. */
static int print_past(void *context, struct tally *tally, struct error *err)
{
	struct run *run = context;
	int signal = signals_next(run->waiter.signals);

	return signal && signal != SIGCHLD ? 1 : print_report(run, tally, err);
}

static int select_own_cgroup(struct run *run, struct error *err)
{
	struct session *session = &run->session;
	struct selection_request request = { 0 };
	int ret = workload_make_cgroup(&run->workload, &session->mount, &run->job.options->paths,
				       err);

	if (ret)
		return ret;
	strings_add(&request.paths, run->workload.path);
	ret = selection_new(&request, NULL, session->tree, session->namer,
			    &session->request.selection, err);
	selection_request_free(&request);
	return ret;
}

/* The busiest rows come first, so on a terminal they would be the ones to scroll away. */
static void fit_to_screen(struct run *run)
{
	enum { OTHER_LINES = 5, FEWEST_ROWS = 10, USUAL_TASKS = 3 };
	struct report_request *request = &run->session.request;

	if (run->job.render != render_stat_table || !run->output.height || request->shape.limit ||
	    request->selection || request->shape.tasks.listed ||
	    run->job.options->places != PLACE_ALL)
		return;
	request->shape.limit = MAX(run->output.height, FEWEST_ROWS + OTHER_LINES) - OTHER_LINES;
	if (request->shape.tasks.level && !run->job.runs) {
		request->shape.tasks.limit = USUAL_TASKS;
		request->shape.limit /= USUAL_TASKS;
	}
}

static int open_output(struct run *run, struct error *err)
{
	const struct options *options = run->job.options;
	FILE *standard = *options->arguments ? stderr : stdout;

	if (run->job.log_fd)
		return output_open_fd(&run->output, run->job.log_fd, "the descriptor of --log-fd",
				      err);
	return (run->job.appends ? output_append : output_open)(&run->output, options->output,
								standard, err);
}

static int prepare(struct run *run, struct error *err)
{
	const struct options *options = run->job.options;
	struct feed *feed;
	int ret = run->waiter.signals = signals_open_for_run(err);

	workload_init(&run->workload);
	/* A sum needs every cgroup's figures from each part, whether it was shown there or not. */
	run->counting = *options;
	run->counting.continuous = run->job.runs || (run->job.summary && options->interval_ns);
	if (ret >= 0)
		ret = session_open(&run->session, &run->counting,
				   !run->job.style.one_command && !options->splits_tasks, err);
	if (!ret)
		ret = open_output(run, err);
	if (!ret && run->job.style.one_command)
		ret = select_own_cgroup(run, err);
	if (!ret)
		ret = stat_tasks_start(&run->session, options, err);
	if (ret)
		return ret;
	feed = run->waiter.feed = run->session.feed;
	run->waiter.workload = &run->workload;
	run->waiter.listed = *options->arguments ? NULL : options->shape.tasks.listed;
	run->waiter.paths = &options->paths;
	run->tally = tally_new(feed->columns, options->places, feed->topology);
	if (run->job.summary && options->interval_ns)
		run->sum = tally_new(feed->columns, options->places, feed->topology);
	fit_to_screen(run);
	return 0;
}

static int count(struct run *run, struct error *err)
{
	const struct options *options = run->job.options;

	if (options_ask_about_past(options))
		return recall_past(&run->session, options, print_past, run, err);
	if (options->interval_ns)
		return count_intervals(run, err);
	if (run->job.runs)
		return count_repeatedly(run, err);
	if (!*options->arguments && !options->duration_ns && !options->quiet &&
	    isatty(STDERR_FILENO))
		log_info("counting until Ctrl-C; --duration 5s stops by itself");
	return count_once(run, err) ?: print_tally(run, err) ?: end(run, err);
}

static int check_baseline(const struct stat_job *job, const struct options *options,
			  struct error *err)
{
	if (options->interval_ns || job->runs)
		return error_usage(err, "--baseline compares two sums, so it takes no -I or -r");
	if (job->render == render_perf_csv || job->render == render_perf_json)
		return error_usage(err,
				   "perf's -x and -j have no room for --baseline; use --format");
	if (job->style.one_command)
		return error_usage(err, "with --baseline a command can only set the duration; add "
					"-a or a selection");
	return baseline_check(options, err);
}

static int check_extras(const struct stat_job *job, const struct options *options,
			struct error *err)
{
	const struct hooks *hooks = &job->hooks;

	if (job->log_fd && options->output)
		return error_usage(err, "choose either -o or --log-fd");
	if (job->lists_runs && (!job->runs || job->render || options->format))
		return error_usage(err,
				   "--table lists the runs of -r, and only in the table format");
	if (!options_ask_about_past(options))
		return 0;
	if (options->delay_ns || hooks->pre || hooks->post || hooks->sync)
		return error_usage(err, "-D, --pre, --post and --sync do not apply to the past");
	if (job->summary && options->interval_ns)
		return error_usage(
			err, "--summary does not apply to the past; for the sum, leave out -I");
	return 0;
}

static int check(const struct stat_job *job, const struct options *options, struct error *err)
{
	bool command = options->arguments[0];

	if (job->render && options->has_format)
		return error_usage(err, "choose either --format or perf's -x and -j");
	if (options->interval_count && !options->interval_ns)
		return error_usage(err, "--interval-count needs -I MS");
	if (job->runs && options->interval_ns)
		return error_usage(err, "choose either -r or -I");
	if (job->runs && !command && !options->duration_ns)
		return error_usage(err, "-r needs a command or --duration, to end each run");
	if (options_ask_about_past(options) &&
	    (command || options->duration_ns || options->interval_count))
		return error_usage(err,
				   "%s asks about the past, so it takes no command, --duration or "
				   "--interval-count; --since, --until and --last choose the time",
				   options->last_ns ? "--last"
				   : options->since ? "--since"
				   : options->until ? "--until"
						    : "--from with files");
	if (options->from && job->style.one_command)
		return error_usage(err,
				   "with --from a command can only set the duration; add -a or "
				   "a selection");
	return options->baseline ? check_baseline(job, options, err) : 0;
}

int stat_job_prepare(struct stat_job *job, struct options *options, struct error *err)
{
	job->options = options;
	job->style.first = true;
	job->style.from = options->from;
	job->style.timed = options->interval_ns;
	job->style.past = options_ask_about_past(options);
	job->style.one_command = options->arguments[0] && !options->all && !options->listed.len &&
				 selection_request_empty(&options->selection);
	return stat_tasks_choose(options, job->render, job->runs, err) ?: check(job, options, err) ?: check_extras(job, options, err);
}

int stat_run(const struct stat_job *job, struct error *err)
{
	struct run run = { .job = *job };
	struct error later;
	int ret = prepare(&run, err), closed, status;

	if (!ret)
		ret = count(&run, err);
	if (!ret && run.session.request.selection)
		selection_warn_unmatched(run.session.request.selection);
	closed = output_close(&run.output, ret ? &later : err);
	ret = ret ? ret : closed;
	status = run.workload.status;
	workload_free(&run.workload);
	tally_free(run.tally);
	tally_free(run.sum);
	session_close(&run.session);
	if (run.waiter.signals >= 0)
		close(run.waiter.signals);
	/* A reader that has seen enough, as head does, is no failure. */
	if (!ret || (ret == -EPIPE && closed))
		return status;
	if (status != 126 && status != 127)
		return ret;
	log_info("%s", err->text);
	return status;
}
