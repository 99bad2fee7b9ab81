/* cgperf blame: `stat` with the derived events, and renderers that show their causes. */
#include "render/blame.h"
#include "base/clock.h"
#include "base/log.h"
#include "cmd/commands.h"
#include "event/reason_table.h"
#include "host/cpuid.h"
#include "stat/run.h"

#define USUAL_DURATION_NS (5 * NS_PER_SEC)

enum { USUAL_VICTIMS = 10 };

static const char *const formats[] = { "table", "json", "csv", NULL };
static stat_renderer *const renderers[] = { render_blame_table, render_blame_json,
					    render_blame_csv };

typedef struct options option_owner;

static const struct option_spec own_options[] = {
	{ "culprits", 0, NULL, HELP_ROWS, "Show whom each cgroup kept waiting",
	  AS_SWITCH(shape.culprits, true) },
	{ "for", 0, "REASON", HELP_ROWS,
	  "cpu (the default), disk, memory, reply, lock, interrupts, sibling or all",
	  AS_CHOICE(shape.topic, 0, TOPIC_WORDS) },
	{ 0 },
};

static const struct syntax syntax = {
	.name = "blame",
	.arguments = "[NAME...] [-- COMMAND [ARG...]]",
	.summary = "Show how long each cgroup waited for a CPU, and who had it.",
	.notes = "With no options it measures for five seconds and lists the worst victims. --limit N keeps N victims, and N causes of each. A NAME is a container, a systemd unit, or a cgroup's path that begins with /. A COMMAND runs in a cgroup of its own, and that is the victim. With -a or a selection, it only sets the duration.",
	.common = "for culprits duration last since until per-process pod unit format",
	.examples = {
		{ "Why the container api is waiting now", "cgperf blame api" },
		{ "Who kept it waiting last night, from recorded history", "cgperf blame api --since 03:10 --until 03:20" },
		{ "The cgroups that delay others the most", "cgperf blame --culprits --duration 10s" },
	},
	.runs_command = true,
	.takes_containers = true,
	.groups = OPTIONS_HOST | OPTIONS_SELECT | OPTIONS_GROUP_BY | OPTIONS_SHAPE |
		  OPTIONS_PLACES | OPTIONS_CPUS | OPTIONS_INTERVAL | OPTIONS_DURATION |
		  OPTIONS_OUTPUT | OPTIONS_FROM | OPTIONS_BASELINE | OPTIONS_TASKS,
	.formats = formats,
	.own = own_options,
};

/* Unless cgroups are chosen, ancestors would only repeat what their descendants say. */
static void choose_shape(struct stat_job *job, struct options *options)
{
	struct shape *shape = &options->shape;
	bool chosen = job->style.one_command || !selection_request_empty(&options->selection);

	job->style.causes = shape->limit;
	shape->flat = true;
	shape->own = !chosen && !shape->grouped && !shape->has_depth;
	shape->sort = shape->sort
			      ?: shape->topic ? "wait"
			 : shape->culprits    ? "cpu-wait-neighbours"
					      : "cpu-wait";
	if (!shape->limit && !chosen && job->render == render_blame_table)
		shape->limit = USUAL_VICTIMS;
}

static void choose_events(const struct stat_job *job, struct options *options)
{
	reason_set reasons = shape_reasons(&options->shape);

	for (const struct derived_event *event = derived_events(); event->name; event++)
		if (!(derived_event_reasons(event) & ~reasons) &&
		    (!event->part_of || !options->shape.topic))
			strings_add(&options->plan.events, event->name);
	if (reasons == REASON_BIT(REASON_SIBLING))
		strings_add(&options->plan.optional_events, "instructions");
	/* To tell when the trouble is of another kind. */
	if (job->render == render_blame_table && !options->baseline && !options->shape.culprits &&
	    !job->style.one_command)
		strings_add(&options->plan.optional_events, LOST_TIME);
}

static int run(struct options *options, struct error *err)
{
	struct stat_job job = { .with_causes = true };
	int ret;

	options->shape.tasks.in_causes = true;
	ret = stat_job_prepare(&job, options, err);
	if (ret)
		return ret;
	if (!options->duration_ns && !options->interval_ns && !*options->arguments &&
	    !options_ask_about_past(options))
		options->duration_ns = USUAL_DURATION_NS;
	job.render = renderers[options->format];
	/* Counting says this itself. */
	if (options_ask_about_past(options) && !options->from && cpuid_is_virtual() &&
	    shape_reasons(&options->shape) == REASON_BIT(REASON_SIBLING))
		log_warn(VIRTUAL_CORES);
	choose_events(&job, options);
	choose_shape(&job, options);
	return stat_run(&job, err);
}

int cmd_blame(int argc, char **argv, struct error *err)
{
	struct options options = options_defaults();
	int ret = options_parse(&options, &syntax, argc, argv, err);

	if (!ret)
		ret = run(&options, err);
	else if (ret == OPTIONS_DONE)
		ret = 0;
	options_free(&options);
	return ret;
}
