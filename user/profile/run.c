#include "profile/run.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "cmd/signals.h"
#include "counting/libbpf_setup.h"
#include "counting/perf.h"

#define PROGRESS_NS (250 * NS_PER_MS)

/* Not 100, which would keep step with the timers of the programs that are sampled. */
enum { DEFAULT_FREQUENCY = 99 };

/* The kernel's timers fire no more often, whatever period they report. */
enum { CLOCK_PERIOD_MIN_NS = 10000 };

/* Below this period, handling one tick can take long enough for the next to be skipped. */
enum { CLOCK_OVERRUN_NS = 100000 };

static int choose_cpus(struct profile_run *run, struct error *err)
{
	const struct options *shared = &run->options->shared;

	run->cpus = shared->has_cpus ? shared->cpus : run->topology.online;
	cpuset_each(cpu, &run->cpus)
		if (!cpuset_has(&run->topology.online, cpu))
			return error_usage(err, "-C names CPU %d, which is not online", cpu);
	return 0;
}

static int plan_event(struct profile_run *run, const struct plan_request *request,
		      struct error *err)
{
	const struct plan_target target = { .paths = &run->options->shared.paths,
					    .topology = &run->topology,
					    .cpus = &run->cpus,
					    .trial = perf_trial };
	const struct column *column;
	int ret;

	plan_free(&run->plan);
	run->plan = (struct plan){ 0 };
	ret = plan_build(&run->plan, request, &target, err);
	if (ret)
		return ret;
	column = run->plan.columns.at;
	if (run->plan.columns.len > 1 && column[1].listed)
		return error_usage(err, "profile samples one event at a time; choose '%s' or '%s'",
				   column[0].name, column[1].name);
	if (column->unsupported)
		return error_set(err, -EOPNOTSUPP, "cannot sample '%s': %s", column->name,
				 column->unsupported);
	if (column->kind != COLUMN_COUNTER)
		return error_usage(err, "'%s' does not happen in tasks, so it has no call chains",
				   column->name);
	return 0;
}

static bool measures_period(const struct profile_run *run, const struct sampler_request *request)
{
	const struct plan_counter *counter = sampler_counter_on(&run->plan, -1);

	if (!counter || (request->period ?: NS_PER_SEC / request->frequency) >= CLOCK_OVERRUN_NS)
		return false;
	if (!counter->attr.exclude_kernel && !counter->attr.exclude_user)
		return true;
	/* BPF does not see the ticks that are excluded, so it cannot tell those from overruns. */
	log_warn("at this rate the kernel's timer skips ticks, so totals may be too low; lower -F, "
		 "raise -c, or sample user and kernel code together");
	return false;
}

static int choose_rate(struct profile_run *run, struct sampler_request *request, struct error *err)
{
	const struct profile_options *options = run->options;
	const struct column *column = run->plan.columns.at;
	bool tracepoint = sampler_is_tracepoint(&run->plan),
	     clock = strcmp(column->unit, "ns") == 0;
	int most = INT32_MAX;

	file_read_int(&most, "%s/sys/kernel/perf_event_max_sample_rate",
		      options->shared.paths.procfs);
	request->period = options->period ?: tracepoint;
	request->frequency = request->period ? 0 : options->frequency ?: DEFAULT_FREQUENCY;
	if (request->frequency == FREQUENCY_MAX)
		request->frequency = most;
	if (tracepoint && options->frequency)
		return error_usage(err,
				   "a tracepoint is sampled every -c hits, not at a frequency");
	if (request->frequency > (uint64_t)most)
		return error_usage(
			err, "-F can be at most %d, which is kernel.perf_event_max_sample_rate",
			most);
	if (clock && request->period && request->period < CLOCK_PERIOD_MIN_NS)
		return error_usage(err, "-c counts nanoseconds for %s, and must be at least %d",
				   column->name, CLOCK_PERIOD_MIN_NS);
	run->profile.event = column->name;
	run->profile.exhaustive = request->period == 1;
	run->profile.unit = clock ? "ns" : "";
	request->measures_period = clock && measures_period(run, request);
	run->profile.fixed_period = (clock || request->period) && !request->measures_period;
	return 0;
}

static struct sampler_request request_of(struct profile_run *run)
{
	const struct options *shared = &run->options->shared;

	return (struct sampler_request){ .topology = &run->topology,
					 .sysfs = shared->paths.sysfs,
					 .cpus = shared->has_cpus ? &run->cpus : NULL,
					 .unwinder = run->options->unwinder,
					 .stack_size = run->options->stack_size,
					 .mount = &run->mount,
					 .scope = &run->scope,
					 .listed = &shared->listed,
					 .watch = run->watch,
					 .recorder = &run->recorder };
}

static int open_sampler(struct profile_run *run, const struct plan_request *event,
			struct error *err)
{
	struct sampler_request request = request_of(run);
	int ret = plan_event(run, event, err);

	request.plan = &run->plan;
	if (!ret)
		ret = choose_rate(run, &request, err);
	return ret ?: sampler_open(&request, &run->sampler, err);
}

static int open_off_cpu_sampler(struct profile_run *run, struct error *err)
{
	struct sampler_request request = request_of(run);

	run->profile.event = "off-cpu";
	run->profile.unit = "ns";
	return sampler_open(&request, &run->sampler, err);
}

static int open_default_sampler(struct profile_run *run, struct error *err)
{
	static const char *const events[] = { "cycles", "cpu-clock" };
	int ret = -EOPNOTSUPP;

	for (size_t i = 0; i < ARRAY_SIZE(events) && ret == -EOPNOTSUPP; i++) {
		struct plan_request request = { 0 };

		strings_add(&request.events, events[i]);
		ret = open_sampler(run, &request, err);
		plan_request_free(&request);
	}
	return ret;
}

static int select_cgroups(struct profile_run *run, struct error *err)
{
	const struct options *shared = &run->options->shared;
	struct selection_request own = { 0 };
	const struct selection_request *request = &shared->selection;
	struct scope *scope = &run->scope;
	int ret = 0;

	if (selection_request_empty(request) && shared->arguments[0] && !shared->all &&
	    !shared->listed.len) {
		ret = workload_make_cgroup(&run->workload, &run->mount, &shared->paths, err);
		if (!ret)
			strings_add(&own.paths, run->workload.path);
		request = &own;
	}
	for (int label = 0; label < LABEL_COUNT; label++)
		scope->by_label |= request->labels[label].len != 0;
	if (!selection_request_empty(request))
		ret = selection_new(request, run->mount.path, scope->tree, scope->namer,
				    &scope->selection, err);
	selection_request_free(&own);
	return ret;
}

static int check_listed(struct profile_run *run, struct error *err)
{
	const struct options *shared = &run->options->shared;
	struct task_list copy = { 0 };
	int ret;

	vec_each(task, &shared->listed)
		vec_push(&copy, *task);
	ret = task_list_look_up(&copy, &shared->paths, &run->mount, run->scope.tree, err);
	vec_free(&copy);
	return ret;
}

static void start_profile(struct profile_run *run)
{
	const struct profile_options *options = run->options;
	const struct symbolizer_options symbols = {
		.procfs = options->shared.paths.procfs,
		.debug_dirs = &options->debug_dirs,
		.frame_pointers_only = options->unwinder == PROFILE_BY_POINTERS,
		.no_inlines = options->no_inlines,
		.debuginfod = options->debuginfod,
	};

	profile_init(&run->profile, options->max_memory);
	run->profile.host = uname(&run->machine) ? NULL : run->machine.nodename;
	run->profile.off_cpu = options->off_cpu;
	run->profile.stacks_of_cpu_waits = options->cpu_wait;
	recorder_init(&run->recorder, &run->profile, &symbols);
}

int profile_run_open(struct profile_run *run, const struct profile_options *options,
		     struct error *err)
{
	const struct options *shared = &options->shared;
	int ret;

	run->options = options;
	workload_init(&run->workload);
	run->signals = signals_open_for_run(err);
	if (run->signals < 0)
		return run->signals;
	if (shared->other_machine)
		return error_usage(
			err, "profile samples this machine, so --sysfs and --cpuid do not apply");
	ret = topology_load(&run->topology, shared->paths.sysfs, err);
	ret = ret ?: choose_cpus(run, err);
	ret = ret ?: libbpf_prepare(err);
	ret = ret ?: cgroup_mount_find(&run->mount, &shared->paths, err);
	if (ret)
		return ret;
	run->scope.tree = cgroup_tree_new(run->mount.root_id);
	run->scope.namer = namer_new(&shared->paths);
	start_profile(run);
	ret = cgroup_watch_open(&run->mount, run->scope.tree, &run->watch, err);
	ret = ret ?: select_cgroups(run, err) ?: check_listed(run, err);
	if (ret)
		return ret;
	if (options->off_cpu)
		return open_off_cpu_sampler(run, err);
	return shared->plan.events.len ? open_sampler(run, &shared->plan, err)
				       : open_default_sampler(run, err);
}

static void show_progress(const struct profile_run *run, uint64_t elapsed_ns)
{
	uint64_t duration_ns = run->options->shared.duration_ns;

	fprintf(stderr, "\r\033[K%" PRIu64 " %s in %.1fs", sampler_count(run->sampler),
		run->profile.off_cpu ? "waits" : "samples", (double)elapsed_ns / NS_PER_SEC);
	if (duration_ns)
		fprintf(stderr, " of %gs", (double)duration_ns / NS_PER_SEC);
	fputs("; Ctrl-C reports now", stderr);
}

/* The signal that ends sampling, which is SIGCHLD only if the command has ended; or 0. */
static int ending_signal(struct profile_run *run)
{
	int signal;

	while ((signal = signals_next(run->signals)))
		if (signal != SIGCHLD || (run->workload.pid && workload_reap(&run->workload)))
			break;
	return signal;
}

/* Returns the ending signal, 0 if the time is up, or a negative errno. */
static int keep_sampling(struct profile_run *run, struct error *err)
{
	const struct options *shared = &run->options->shared;
	/* A command shares the terminal, and the line would run into its output. */
	bool progress = isatty(STDERR_FILENO) && !run->workload.pid && !shared->quiet;
	uint64_t start = now_ns(), shown = 0;
	uint64_t deadline = shared->duration_ns ? start + shared->duration_ns : UINT64_MAX;
	int ret = 0;

	for (uint64_t now = start; !ret && now < deadline; now = now_ns()) {
		if (progress && now - shown >= PROGRESS_NS) {
			show_progress(run, now - start);
			shown = now;
		}
		ret = sampler_poll(run->sampler, run->signals, deadline, err) ?: ending_signal(run);
		if (shared->listed.len && !*shared->arguments &&
		    task_list_has_ended(&shared->listed, &shared->paths))
			break;
	}
	if (progress)
		fputs("\r\033[K", stderr);
	return ret;
}

static int sit_out_delay(struct profile_run *run, struct error *err)
{
	uint64_t deadline = now_ns() + run->options->shared.delay_ns;

	for (uint64_t now = now_ns(); now < deadline; now = now_ns()) {
		struct timespec left = timespec_of(deadline - now);

		ppoll(&(struct pollfd){ run->signals, POLLIN, 0 }, 1, &left, NULL);
		if (ending_signal(run))
			return error_set(
				err, -ENODATA,
				"the run ended before -D had passed, so nothing was sampled");
	}
	return 0;
}

/* Without -D the sampler starts first, so that it misses nothing of the command. */
static int start(struct profile_run *run, struct error *err)
{
	const struct options *shared = &run->options->shared;
	struct rlimit usual = file_allow_many(); /* every sampled binary stays open */
	int ret = shared->delay_ns ? 0 : sampler_start(run->sampler, err);

	/* The command must not inherit our limit. */
	if (usual.rlim_max)
		setrlimit(RLIMIT_NOFILE, &usual);
	if (!ret && *shared->arguments)
		ret = workload_start(&run->workload, shared->arguments, err);
	file_allow_many();
	if (ret || !shared->delay_ns)
		return ret;
	return sit_out_delay(run, err) ?: sampler_start(run->sampler, err);
}

int profile_run_sample(struct profile_run *run, struct error *err)
{
	int ret = start(run, err), signal;

	if (ret)
		return ret;
	log_debug("sampling %s", run->profile.event);
	signal = keep_sampling(run, err);
	ret = signal < 0 ? signal : sampler_stop(run->sampler, err);
	workload_stop(&run->workload, signal == SIGINT ? SIGINT : SIGTERM);
	if (ret)
		return ret;
	scope_settle(&run->scope, &run->profile, now_ns());
	recorder_finish(&run->recorder);
	return 0;
}

void profile_run_close(struct profile_run *run)
{
	sampler_close(run->sampler);
	recorder_free(&run->recorder);
	profile_free(&run->profile);
	cgroup_watch_close(run->watch);
	workload_free(&run->workload);
	selection_free(run->scope.selection);
	cgroup_tree_free(run->scope.tree);
	namer_free(run->scope.namer);
	cgroup_mount_free(&run->mount);
	plan_free(&run->plan);
	topology_free(&run->topology);
	if (run->signals > 0)
		close(run->signals);
}
