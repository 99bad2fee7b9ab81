/* A scripted machine with a plan, for tests of everything after the planner. */
#pragma once

#include "rows/report.h"
#include "unit/script.h"

/* The columns. The clock is software; the others are one group. */
enum { RIG_CLOCK, RIG_CYCLES, RIG_INSTRUCTIONS, RIG_COLUMNS };

struct rig {
	struct script script;
	struct plan plan;
	struct report_request request;
	struct tally *tally;
	struct report report;
};

/* The plan has the implied metrics, such as cpus and ipc. The rig must not move. */
void rig_open(struct rig *rig, struct script_machine machine, enum place_kind places);
void rig_close(struct rig *rig);

/* The cgroup ran for ms, with twice as many cycles as nanoseconds. */
void rig_ran(struct rig *rig, uint64_t owner, int cpu, uint64_t ms, uint64_t instructions);

/* The index of a column's counter among the readings of a slice. */
size_t rig_counter(const struct rig *rig, int column);

/* Reads one second into the tally, without clearing it first, and builds rig->report from it. */
void rig_report(struct rig *rig);

/* Fails the test if the report has no such row or heading. */
const struct row *rig_row(const struct rig *rig, const char *name, const char *place);
const struct figure *rig_figure(const struct rig *rig, const char *name, const char *place,
				const char *heading);
