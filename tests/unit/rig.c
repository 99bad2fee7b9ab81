#include "unit/rig.h"

#include "base/clock.h"
#include "unit/scratch.h"
#include "unit/unit.h"

/* Plans for the sysfs of a machine that has a core PMU and nothing more. */
static void plan_events(struct rig *rig)
{
	char *sysfs = scratch_make();
	struct host_paths paths = { sysfs, sysfs, sysfs, .cpuid = "GenuineIntel-6-8F-8" };
	const struct plan_target target = { .paths = &paths, .topology = &rig->script.topology };
	struct plan_request request = { 0 };
	struct error err;

	scratch_write(sysfs, "1", "bus/event_source/devices/software/type");
	scratch_write(sysfs, "4", "bus/event_source/devices/cpu/type");
	scratch_write(sysfs, "0-8191", "devices/system/cpu/possible");
	strings_add(&request.events, "cpu-clock,{cycles,instructions}");
	if (plan_build(&rig->plan, &request, &target, &err))
		fail_msg("%s", err.text);
	plan_request_free(&request);
	scratch_remove(sysfs);
}

void rig_open(struct rig *rig, struct script_machine machine, enum place_kind places)
{
	*rig = (struct rig){ 0 };
	script_init(&rig->script, machine);
	plan_events(rig);
	script_start(&rig->script, &rig->plan, false);
	rig->request = (struct report_request){ .plan = &rig->plan,
						.feed = rig->script.feed,
						.origin_ns = rig->script.now_ns };
	rig->tally = tally_new(&rig->plan.columns, places, &rig->script.topology);
}

void rig_close(struct rig *rig)
{
	report_free(&rig->report);
	selection_free(rig->request.selection);
	tally_free(rig->tally);
	script_free(&rig->script);
	plan_free(&rig->plan);
}

void rig_ran(struct rig *rig, uint64_t owner, int cpu, uint64_t ms, uint64_t instructions)
{
	uint64_t ns = ms * NS_PER_MS;

	script_ran(&rig->script, owner, cpu, ns, (uint64_t[]){ ns, 2 * ns, instructions });
}

size_t rig_counter(const struct rig *rig, int column)
{
	size_t index = 0;

	vec_each(group, &rig->plan.groups)
		for (size_t i = 0; i < group->counters.len; i++, index++)
			if (group->counters.at[i].column == column)
				return index;
	abort();
}

void rig_report(struct rig *rig)
{
	report_free(&rig->report);
	script_read(&rig->script, NS_PER_SEC, rig->tally);
	report_build(&rig->report, &rig->request, rig->tally);
}

const struct row *rig_row(const struct rig *rig, const char *name, const char *place)
{
	vec_each(row, &rig->report.rows)
		if (strcmp(row->name, name) == 0 && strcmp(row->place->name, place) == 0)
			return row;
	fail_msg("no row for %s in %s", name, place);
	abort();
}

const struct figure *rig_figure(const struct rig *rig, const char *name, const char *place,
				const char *heading)
{
	for (size_t i = 0; i < rig->report.events + rig->report.metrics; i++)
		if (strcmp(rig->report.headings[i].name, heading) == 0)
			return &rig_row(rig, name, place)->figures[i];
	fail_msg("no heading %s", heading);
	abort();
}
