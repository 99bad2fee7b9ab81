/* cgperf list: search the events, metrics, groups of metrics and cgroups of a machine. */
#include "base/log.h"
#include "cmd/commands.h"
#include "cmd/options.h"
#include "counting/perf.h"
#include "counting/privilege.h"
#include "event/resolver.h"
#include "list/print.h"

enum { FORMAT_TABLE, FORMAT_JSON };
enum { TOPIC_CGROUPS = LISTING_KINDS, TOPIC_NONE };

static const struct syntax syntax = {
	.name = "list",
	.arguments = "[events|metrics|groups|cgroups] [WORD...]",
	.summary = "Search events, metrics and groups of metrics, and show whether each works here; or list cgroups with their labels.",
	.notes = "Each WORD must be in a name or a description, or be a glob of the name.",
	.common = "format metric-file",
	.examples = {
		{ "Events and metrics about cache misses", "cgperf list cache miss" },
		{ "The scheduler's tracepoints", "cgperf list events 'sched:*'" },
		{ "The cgroups of a namespace, with their names", "cgperf list cgroups --namespace shop" },
	},
	.groups = OPTIONS_DEFINE | OPTIONS_MACHINE | OPTIONS_HOST | OPTIONS_SELECT | OPTIONS_OUTPUT,
	.formats = (const char *const[]){ "table", "json", NULL },
};

/* The singular does as well. */
static int topic_of(const char *word)
{
	static const char *const topics[] = { "events", "metrics", "groups", "cgroups" };

	for (int topic = 0; word && topic < TOPIC_NONE; topic++)
		if (strlen(word) + 1 >= strlen(topics[topic]) &&
		    strncasecmp(word, topics[topic], strlen(word)) == 0)
			return topic;
	return TOPIC_NONE;
}

static void show_listing(const struct output *output, const struct options *options,
			 const struct listing *listing)
{
	size_t count = 0;

	if (options->format == FORMAT_JSON)
		render_listing_json(output, listing);
	else
		render_listing_table(output, listing);
	fflush(output->file);
	for (int kind = 0; kind < LISTING_KINDS; kind++)
		count += listing->items[kind].len;
	if (!count)
		log_info("nothing matches");
	vec_each(note, &listing->notes)
		log_info("%s", *note);
}

static int list_names(const struct output *output, const struct options *options, int topic,
		      char *const *words, struct error *err)
{
	struct topology topology = { 0 };
	struct plan_target target = { .paths = &options->paths, .topology = &topology };
	struct listing_request request = { .words = words,
					   .metrics = &options->plan,
					   .target = &target };
	struct listing listing = { 0 };
	int ret = topology_load(&topology, options->paths.sysfs, err);

	for (int kind = 0; kind < LISTING_KINDS; kind++)
		request.wanted[kind] = topic == kind || topic == TOPIC_NONE;
	if (!options->other_machine && !privileges_read().perf_errno)
		target.trial = perf_trial;
	ret = ret ?: resolver_new(&target.resolver, &options->paths, err);
	ret = ret ?: listing_build(&listing, &request, err);
	if (!ret)
		show_listing(output, options, &listing);
	listing_free(&listing);
	resolver_free(target.resolver);
	topology_free(&topology);
	return ret;
}

static int list_cgroups(const struct output *output, const struct options *options,
			char *const *words, struct error *err)
{
	struct listed_cgroups found = { 0 };
	struct selection *selection = NULL;
	struct cgroup_mount mount = { 0 };
	int ret = cgroup_mount_find(&mount, &options->paths, err);
	struct cgroup_tree *tree = cgroup_tree_new(mount.root_id);
	struct namer *namer = namer_new(&options->paths);

	ret = ret ?: cgroup_tree_scan(tree, mount.path, err);
	if (!ret && !selection_request_empty(&options->selection))
		ret = selection_new(&options->selection, mount.path, tree, namer, &selection, err);
	if (!ret) {
		listing_cgroups(&found, tree, namer, selection, words);
		if (options->format == FORMAT_JSON)
			render_cgroups_json(output, &found);
		else
			render_cgroups_table(output, &found);
		if (!(selection && selection_warn_unmatched(selection)) && !found.len)
			log_info("nothing matches");
	}
	vec_free(&found);
	selection_free(selection);
	cgroup_tree_free(tree);
	namer_free(namer);
	cgroup_mount_free(&mount);
	return ret;
}

static int run(const struct options *options, struct error *err)
{
	int topic = topic_of(options->arguments[0]), ret;
	char *const *words = options->arguments + (topic != TOPIC_NONE);
	struct output output = { 0 };
	struct error ignored;

	if (!selection_request_empty(&options->selection)) {
		if (topic < TOPIC_CGROUPS)
			return error_usage(err,
					   "a selection applies only to 'cgperf list cgroups'");
		topic = TOPIC_CGROUPS;
	}
	ret = output_open(&output, options->output, stdout, err);
	if (!ret)
		ret = topic == TOPIC_CGROUPS ? list_cgroups(&output, options, words, err)
					     : list_names(&output, options, topic, words, err);
	return output_close(&output, ret ? &ignored : err) ?: ret;
}

int cmd_list(int argc, char **argv, struct error *err)
{
	struct options options = options_defaults();
	int ret = options_parse(&options, &syntax, argc, argv, err);

	if (!ret)
		ret = run(&options, err);
	options_free(&options);
	return ret == OPTIONS_DONE ? 0 : ret;
}
