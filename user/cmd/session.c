#include "cmd/session.h"

#include "base/clock.h"
#include "base/log.h"
#include "counting/collector.h"
#include "counting/controllers.h"
#include "counting/counting.h"
#include "counting/libbpf_setup.h"
#include "counting/perf.h"
#include "counting/privilege.h"
#include "history/store_feed.h"

static int check_cpus(const struct options *options, const struct topology *topology,
		      struct error *err)
{
	struct cpuset usable = options->cpus;
	char *online = cpuset_format(&topology->online), *named = cpuset_format(&options->cpus);
	int ret = 0;

	cpuset_and(&usable, &topology->online);
	if (options->has_cpus &&
	    (!cpuset_count(&usable) || cpuset_next(&options->cpus, topology->cpu_limit) >= 0))
		ret = error_usage(err, "-C %s: the CPUs that are online here are %s", named,
				  online);
	cpuset_each(cpu, &options->cpus)
		if (!ret && !cpuset_has(&usable, cpu))
			log_warn("CPU %d is offline; it is counted once it comes online", cpu);
	free(online);
	free(named);
	return ret;
}

static int plan_here(struct session *session, const struct options *options, struct error *err)
{
	struct error ignored;
	const struct plan_target target = {
		.paths = &options->paths,
		.topology = &session->topology,
		.cpus = options->has_cpus ? &options->cpus : NULL,
		.trial = privilege_check(&ignored) ? NULL : perf_trial,
	};
	int ret = topology_load(&session->topology, options->paths.sysfs, err);

	if (!ret)
		ret = check_cpus(options, &session->topology, err);
	if (!ret)
		ret = plan_build(&session->plan, &options->plan, &target, err);
	return ret ? ret : report_check(&session->request, err);
}

static int count_here(struct session *session, const struct options *options, struct error *err)
{
	struct controller_reader *controllers;
	int ret = plan_here(session, options, err);

	if (!ret)
		ret = cgroup_mount_find(&session->mount, &options->paths, err)
			      ?: libbpf_prepare(err);
	if (ret)
		return ret;
	controllers = controllers_open(&session->plan.columns, &session->mount, &session->topology);
	session->tree = cgroup_tree_new(session->mount.root_id);
	session->namer = namer_new(&options->paths);
	ret = counting_open(&(struct counting_setup){ &session->plan, &options->paths,
						      &session->mount, &session->topology,
						      session->tree,
						      options->has_cpus ? &options->cpus : NULL,
						      options->force_helper, options->splits_tasks,
						      options->max_overhead, options->continuous },
			    &session->source, err);
	if (ret && controllers)
		controllers->close(controllers);
	if (ret)
		return ret;
	session->request.origin_ns = session->source->start_ns;
	return collector_open(&(struct collector_setup){ &session->plan, &session->topology,
							 session->tree, session->namer,
							 &session->mount, session->source,
							 options->no_scale, options->continuous,
							 controllers, options->paths.sysfs },
			      &session->feed, err);
}

static int read_history(struct session *session, const struct options *options, struct error *err)
{
	struct plan_target target = { .paths = &options->paths };
	int ret;

	if (options->no_scale || options->force_helper || options->max_overhead > 0)
		return error_usage(
			err,
			"--max-overhead, --no-scale and --read-via cannot change how a collector "
			"counts; give them to 'cgperf serve'");
	ret = past_open(&session->past, options, &session->feed, err);
	if (ret)
		return ret;
	session->request.origin_ns = clock_ns(CLOCK_REALTIME);
	target.topology = session->feed->topology;
	ret = check_cpus(options, target.topology, err);
	if (!ret)
		ret = plan_over_columns(&session->plan, &options->plan, &target,
					session->feed->columns, err);
	return ret ? ret : report_check(&session->request, err);
}

static bool counts_here(const struct options *options, bool may_ask)
{
	struct error ignored;

	if (options->from || !may_ask)
		return !options->from;
	return !options->from_history && !options_ask_about_past(options) &&
	       !(privilege_check(&ignored) && archive_has_default());
}

/* A default view does without the cgroup files and the other reasons that a host lacks. */
static bool is_missed(const struct plan *plan, const struct column *column)
{
	if (!column->unsupported ||
	    (column->kind != COLUMN_CGROUP_FILE && !(column->reasons & ~REASONS_CPU_WAIT)) ||
	    (column->listed && !column->optional))
		return column->unsupported;
	vec_each(metric, &plan->metrics)
		for (size_t i = 0; !metric->implied && i < metric->metric->operands.len; i++)
			if (metric->columns[i] == column - plan->columns.at)
				return true;
	return false;
}

/* One line for each reason, however many events share it. */
static void warn_of_unsupported(const struct plan *plan)
{
	enum { MOST_NAMES = 8 };
	const struct columns *columns = &plan->columns;

	vec_each(column, columns) {
		char *names = NULL;
		size_t count = 0;

		vec_each(other, columns) {
			char *before = names;

			if (!is_missed(plan, column) || !is_missed(plan, other) ||
			    strcmp(other->unsupported, column->unsupported) != 0)
				continue;
			if (other < column)
				break;
			if (++count > MOST_NAMES)
				continue;
			names = xasprintf("%s%s%s", before ? before : "", before ? ", " : "",
					  other->name);
			free(before);
		}
		if (count > MOST_NAMES)
			log_warn("not supported: %s and %zu more: %s", names, count - MOST_NAMES,
				 column->unsupported);
		else if (count)
			log_warn("not supported: %s: %s", names, column->unsupported);
		free(names);
	}
}

static void announce(const struct session *session)
{
	vec_each(warning, &session->plan.warnings)
		log_warn("%s", *warning);
	warn_of_unsupported(&session->plan);
}

static void session_init(struct session *session, const struct options *options)
{
	*session = (struct session){ 0 };
	session->request =
		(struct report_request){ .plan = &session->plan, .shape = options->shape };
}

int session_plan(struct session *session, const struct options *options, struct error *err)
{
	int ret;

	session_init(session, options);
	ret = plan_here(session, options, err);
	if (!ret)
		announce(session);
	return ret;
}

int session_open(struct session *session, const struct options *options, bool may_ask,
		 struct error *err)
{
	int ret;

	session_init(session, options);
	ret = counts_here(options, may_ask) ? count_here(session, options, err)
					    : read_history(session, options, err);
	if (ret)
		return ret;
	cpuset_each(cpu, &session->feed->topology->online)
		session->feed->omits_cpus |= options->has_cpus && !cpuset_has(&options->cpus, cpu);
	session->request.feed = session->feed;
	if (!selection_request_empty(&options->selection))
		ret = selection_new(&options->selection, session->feed->mount, session->feed->tree,
				    session->feed->namer, &session->request.selection, err);
	if (ret)
		return ret;
	announce(session);
	report_prepare(&session->request);
	return 0;
}

/* Whether a culprit is inside a row or outside depends on who it is. */
static void note_need(struct store_feed_needs *needs, const struct column *column)
{
	needs->unwanted &= ~column->reasons;
	needs->without_names &= !column->part;
}

void session_narrow(const struct session *session)
{
	const struct shape *shape = &session->request.shape;
	const struct plan *plan = &session->plan;
	struct store_feed_needs needs = { session->request.selection,
					  !shape->culprits,
					  REASONS_ALL,
					  !shape->topic,
					  shape->grouped,
					  .group_by = shape->group_by };

	vec_each(column, &plan->columns)
		if (column->listed)
			note_need(&needs, column);
	vec_each(metric, &plan->metrics)
		for (size_t i = 0; i < metric->metric->operands.len; i++)
			if (metric->columns[i] >= 0)
				note_need(&needs, &plan->columns.at[metric->columns[i]]);
	store_feed_narrow(session->feed, &needs);
}

void session_close(struct session *session)
{
	selection_free(session->request.selection);
	if (session->feed)
		session->feed->close(session->feed);
	cgroup_tree_free(session->tree);
	namer_free(session->namer);
	cgroup_mount_free(&session->mount);
	plan_free(&session->plan);
	topology_free(&session->topology);
	*session = (struct session){ 0 };
}
