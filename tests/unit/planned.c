#include "planned.h"

#include <stdio.h>

#include "scratch.h"
#include "unit.h"

#define PMUS "bus/event_source/devices"

static void run_in(const char *root, const char *script)
{
	char *command = xasprintf("root='%s' && %s", root, script);

	assert_int_equal(system(command), 0);
	free(command);
}

/* `files` is "path=text" over and over, with spaces between. */
static void write_pmu(const char *root, const char *pmu, const char *files)
{
	char *copy = xstrdup(files), *rest = copy;

	while (rest) {
		char *text = strsep(&rest, " "), *path = strsep(&text, "=");

		scratch_write(root, text, PMUS "/%s/%s", pmu, path);
	}
	free(copy);
}

static const struct {
	const char *cpuid, *script, *pmu, *files;
} models[] = {
#define IN_PMUS "cd \"$root/" PMUS "\" && "
	[MODEL_NO_PMU] = { "GenuineIntel-6-8F-8", IN_PMUS "rm -r cpu uncore*", NULL, NULL },
	[MODEL_SAPPHIRE] = { "GenuineIntel-6-8F-8", "true", NULL, NULL },
	[MODEL_HYBRID] = { "GenuineIntel-6-97-2",
			   IN_PMUS "mv cpu cpu_core && echo 0-3 >cpu_core/cpus", "cpu_atom",
			   "type=10 cpus=4-7 format/event=config:0-7 format/umask=config:8-15 "
			   "events/topdown-retiring=event=0xc2 events/topdown-bad-spec=event=0x73 "
			   "events/topdown-fe-bound=event=0x71 "
			   "events/topdown-be-bound=event=0x74" },
	[MODEL_SKYLAKE] = { "GenuineIntel-6-4E-3",
			    IN_PMUS "rm cpu/events/topdown* cpu/events/slots && echo 0 "
				    ">../../../devices/system/cpu/smt/active",
			    "cpu",
			    "events/topdown-total-slots=event=0x3c "
			    "events/topdown-total-slots.scale=4 "
			    "events/topdown-slots-issued=event=0xe,umask=1 "
			    "events/topdown-slots-retired=event=0xc2,umask=2 "
			    "events/topdown-fetch-bubbles=event=0x9c,umask=1 "
			    "events/topdown-recovery-bubbles=event=0xd,umask=1 "
			    "events/topdown-recovery-bubbles.scale=4" },
#define AMD_FILES "type=4 format/event=config:0-7,32-35 format/umask=config:8-15"
	[MODEL_ZEN3] = { "AuthenticAMD-25-1-1", IN_PMUS "rm -r cpu uncore*", "cpu", AMD_FILES },
	[MODEL_ZEN4] = { "AuthenticAMD-25-11-1", IN_PMUS "rm -r cpu uncore*", "cpu", AMD_FILES },
	[MODEL_NEOVERSE] = { "0x00000000410fd4f0", IN_PMUS "rm -r cpu msr uncore*", "armv8",
			     "type=8 cpus=0-7 caps/slots=0x00000008 format/event=config:0-15 "
			     "events/op_retired=event=0x3a events/op_spec=event=0x3b "
			     "events/stall_slot_backend=event=0x3d events/stall_slot=event=0x3f "
			     "events/stall_slot_frontend=event=0x3e" },
};

struct planned *planned_new(enum model model)
{
	struct planned *planned = xcalloc(1, sizeof(*planned));

	planned->root = scratch_make();
	run_in(planned->root, "tests/fixtures/fake-intel-sysfs \"$root\"");
	run_in(planned->root, models[model].script);
	if (models[model].pmu)
		write_pmu(planned->root, models[model].pmu, models[model].files);
	scratch_write(planned->root,
		      "Family-model,Version,Filename,EventType\n"
		      "GenuineIntel-6-(8F|97|3C),v1,model,core\n",
		      "catalog/x86/mapfile.csv");
	scratch_write(planned->root, "", "catalog/arm64/mapfile.csv");
	scratch_write(planned->root, "[]", "catalog/x86/model/empty.json");
	planned->catalog = xasprintf("%s/catalog", planned->root);
	planned->paths = HOST_PATHS_DEFAULT;
	planned->paths.sysfs = planned->root;
	planned->paths.cpuid = models[model].cpuid;
	planned->paths.catalog = planned->catalog;
	assert_int_equal(topology_load(&planned->topology, planned->root, &planned->err), 0);
	planned->target = (struct plan_target){ .paths = &planned->paths,
						.topology = &planned->topology,
						.watchdog = WATCHDOG_OFF };
	return planned;
}

void planned_free(struct planned *planned)
{
	plan_free(&planned->plan);
	plan_request_free(&planned->request);
	topology_free(&planned->topology);
	free(planned->catalog);
	scratch_remove(planned->root);
	free(planned);
}

int planned_try(struct planned *planned, const char *events, const char *metrics)
{
	int ret;

	if (events)
		strings_add(&planned->request.events, events);
	if (metrics)
		strings_add(&planned->request.metrics, metrics);
	plan_free(&planned->plan);
	ret = plan_build(&planned->plan, &planned->request, &planned->target, &planned->err);
	plan_request_free(&planned->request);
	planned->request = (struct plan_request){ 0 };
	return ret;
}

static void say(struct planned *planned, const char *separator, const char *word)
{
	size_t len = strlen(planned->text);

	snprintf(planned->text + len, sizeof(planned->text) - len, "%s%s", len ? separator : "",
		 word);
}

const char *planned_groups(struct planned *planned, const char *events, const char *metrics)
{
	if (planned_try(planned, events, metrics))
		fail_msg("%s", planned->err.text);
	planned->text[0] = '\0';
	vec_each(group, &planned->plan.groups) {
		say(planned, " ", group->pmu);
		vec_each(counter, &group->counters)
			say(planned, counter == group->counters.at ? "{" : ",",
			    planned->plan.columns.at[counter->column].name);
		say(planned, "", "}");
	}
	return planned->text;
}

const char *planned_metrics(struct planned *planned, const struct plan *plan)
{
	planned->text[0] = '\0';
	vec_each(metric, &plan->metrics)
		say(planned, " ", metric->metric->name);
	return planned->text;
}

const char *planned_listed(struct planned *planned, const struct plan *plan)
{
	planned->text[0] = '\0';
	vec_each(column, &plan->columns)
		if (column->listed)
			say(planned, " ", column->name);
	return planned->text;
}

const struct plan_metric *planned_metric(const struct plan *plan, const char *name)
{
	vec_each(metric, &plan->metrics)
		if (strcmp(metric->metric->name, name) == 0)
			return metric;
	fail_msg("the plan has no metric %s", name);
	abort();
}
