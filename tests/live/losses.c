#include "live/losses.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "live/scene.h"

struct run *start_job(struct live *t, const char *name, const char *format, ...)
{
	struct run *job;
	va_list args;

	make_controlled(t, name);
	va_start(args, format);
	job = start_in(t, name, "cgtaken %s", vtext(t, format, args));
	va_end(args);
	await_text(job, &job->out, "started");
	return job;
}

void end_job(struct run *job)
{
	kill(-job->pid, SIGKILL);
	finish(job, ANY_STATUS);
}

double reported(struct run *job, const char *key)
{
	if (!job->rows) {
		await_text(job, &job->out, "}");
		finish(job, 0);
		rows_of(job, strchr(job->out, '{'));
	}
	return number_at(json_array_get(job->rows, 0), key);
}

double time_blocked(struct run *job)
{
	return reported(job, "wall") - reported(job, "ran") - reported(job, "waited");
}

struct run *watch_losses(struct live *t)
{
	return blame_start(t, "--for all");
}

double lost_to(struct live *t, const json_t *rows, const char *name, const char *kind,
	       const char *other)
{
	return (double)time_of(row_in(t, rows, name), kind, other);
}

void check_agreement(double value, double wanted, double share, const char *what, const char *file,
		     int line)
{
	print_message("%s: %+.2f%% of %.1f ms\n", what, 100 * (value - wanted) / wanted,
		      wanted / NS_PER_MS);
	check_near(value, wanted, share * wanted, what, file, line);
}

double kernels_time_ns(struct live *t, int cpu, enum kernel_time which)
{
	const char *label = cpu < 0 ? "cpu " : text(t, "cpu%d ", cpu);
	char *at = strstr(keep(t, file_read("/proc/stat")), label) + strlen(label);
	double ticks = 0;

	for (unsigned int column = 0; column <= which; column++)
		ticks = strtod(at, &at);
	return ticks * NS_PER_SEC / (double)sysconf(_SC_CLK_TCK);
}

struct run *watch_for_kills(struct live *t, const char *name)
{
	struct run *run = start(t, "cgperf why -v --format json --duration 1h -G $TREE/%s", name);

	await_text(run, &run->err, COUNTING);
	return run;
}

const char *holder_of_kill(struct live *t, const json_t *rows, const char *name)
{
	json_t *row, *finding;
	size_t i, k;

	json_array_foreach(rows, i, row)
		json_array_foreach(json_object_get(row, "findings"), k, finding)
			if (!strcmp(row_text(row, "cgroup"), text(t, "%s/%s", t->tree, name)) &&
			    !strcmp(row_text(finding, "reason"), "oom-kill"))
				return json_string_value(json_object_get(finding, "culprit")) ?: "";
	fail_msg("no kill of %s in %s", name, json_dumps(rows, 0));
	return "";
}

void outweigh_the_rest_of_the_machine(struct live *t)
{
	bool v1 = is_on_v1(t, CPU_CONTROLLER);

	make_controlled(t, "");
	run_ok(t, "sh -c 'echo %d >%s/%s'", v1 ? 262144 : 10000,
	       controller_dir(t, CPU_CONTROLLER, ""), v1 ? "cpu.shares" : "cpu.weight");
}

/* /proc/stat is no oracle here: these softirqs begin at a tick, and end before the next. */
void check_flooded_spinner(struct live *t, double margin)
{
	enum { SCENE_MS = 1500, LARGEST_BATCH = 64 };
	struct run *blame = watch_losses(t), *spinner;
	double interrupts, lost, stolen;
	json_t *rows;

	/* cgperf needs a moment on a CPU before it names packets, and is about to be starved. */
	reported(start_job(t, "sender", "flood %d %d 200 %d", first_cpu(), last_cpu(),
			   LARGEST_BATCH),
		 "steps");
	outweigh_the_rest_of_the_machine(t);
	start_job(t, "bystander", "spin %d 60000", first_cpu());
	spinner = start_job(t, "victim", "spin %d %d", last_cpu(), SCENE_MS + 300);
	start_job(t, "sender", "flood %d %d %d %d", first_cpu(), last_cpu(), SCENE_MS,
		  LARGEST_BATCH);
	lost = reported(spinner, "lost");
	rows = stat_stop(blame);
	interrupts = lost_to(t, rows, "victim", "interrupts", NULL);
	stolen = lost_to(t, rows, "victim", "steal", NULL);
	/* What the hypervisor took during an interrupt is in both. */
	assert_agrees(interrupts + fmin(stolen, fmax(lost - interrupts, 0)), lost, margin);
	assert_agrees(lost_to(t, rows, "victim", "interrupts", "sender"), interrupts, margin);
	assert_true(lost_to(t, rows, "victim", "interrupts", "bystander") <
		    BYSTANDER_SHARE * interrupts);
	assert_true(lost_to(t, rows, "victim", "interrupts", "victim") <
		    BYSTANDER_SHARE * interrupts);
}
