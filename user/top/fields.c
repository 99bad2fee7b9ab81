#include "top/fields.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/text.h"
#include "render/figure.h"

#define TOPDOWN_GROUP "TopdownL1"

/* A field is as wide as a number with its mark, or as its title and the arrow of the sort order. */
enum { NUMBER_WIDTH = 7, TITLE_LIMIT = 24, RANK_ASKED = 1, RANK_OTHER = 50, ORDER_OTHER = 100 };

/* In their order on the screen. A null name is the clock, whatever it is called. */
static const struct known {
	const char *name, *title, *meaning;
	int rank;
	double alert;
} known[] = {
	{ NULL, "CPU%", "time on a CPU; 100 is one CPU", 0, 0 },
	{ LOST_TIME, "LOST%", "time held back, summed over tasks; CAUSE is the main reason",
	  RANK_LOST, 20 },
	{ "cpu_limit_used", "LIMIT%", "CPU use against the lowest quota of it and its ancestors",
	  13, 90 },
	{ "ipc", "IPC", "instructions per cycle", 10, 0 },
	{ "cache_mpki", "MPKI", "cache misses per thousand instructions", 16, 0 },
	{ "branch_mpki", "BRMPKI", "mispredicted branches per thousand instructions", 23, 0 },
	{ "throttled-time", "THROT%", "time held back by a CPU limit; 100 is one CPU", 11, 5 },
	{ "cpu-wait", "WAIT%", "the part of lost time that tasks spent waiting for a CPU", 11, 20 },
	{ "cpu-pressure", "CPUPRESS%", "time in which some task waited for a CPU", 12, 20 },
	{ "memory-usage", "MEM", "memory in use, page cache included", 14, 0 },
	{ "memory_limit_used", "MEM%",
	  "the same less inactive cache, against its lowest memory limit", 15, 95 },
	{ "memory-pressure", "MEMPRESS%", "time in which some task waited for memory", 21, 5 },
	{ "io-read-bytes", "READ/s", "bytes read from block devices", 19, 0 },
	{ "io-write-bytes", "WRITE/s", "bytes written to block devices", 20, 0 },
	{ "io-pressure", "IOPRESS%", "time in which some task waited for I/O", 22, 20 },
	{ "page-faults", "FAULT/s", "page faults", 17, 0 },
	{ "context-switches", "CSW/s", "context switches", 18, 0 },
	{ "cpu-migrations", "MIGR/s", "moves of a task to another CPU", 24, 0 },
	{ "oom-kills", "OOM/s", "processes killed for lack of memory", 25, DBL_MIN },
};

void fields_add_optional(struct plan_request *request)
{
	static const char *const metrics[] = { "cache_mpki", TOPDOWN_GROUP, "branch_mpki",
					       "cpu_limit_used", "memory_limit_used" };

	request->with_defaults = true;
	strings_add(&request->optional_events, LOST_TIME);
	strings_add(&request->optional_events, "cpu-wait");
	strings_add(&request->optional_events, "oom-kills");
	stat_each(stat, STAT_BIT(CGROUP_THROTTLED_TIME) | PRESSURE_STATS |
				STAT_BIT(CGROUP_MEMORY_USAGE) | IO_STATS)
		strings_add(&request->optional_events, cgroup_stat_info(stat)->name);
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		strings_add(&request->optional_metrics, metrics[i]);
}

static void describe_event(struct field *field, const struct heading *heading,
			   const struct plan_request *asked)
{
	bool time = strcmp(heading->unit, "ns") == 0;

	field->asked = lists_have_name(&asked->events, heading->name);
	if (heading->column->merge == MERGE_LEVEL || heading->column->merge == MERGE_MAX) {
		field->title = xstrdup(short_name(heading->name));
		field->unit = heading->unit;
		return;
	}
	field->title = xasprintf("%s%s", short_name(heading->name), time ? "%" : "/s");
	field->meaning = time ? "as a share of the time" : "per second";
	field->unit = time ? "%" : strcmp(heading->unit, "B") == 0 ? "B" : "";
	field->per_second = time ? 100.0 / NS_PER_SEC : 1;
}

static void describe_metric(struct field *field, const struct plan_metric *planned,
			    const struct plan_request *asked)
{
	const struct metric *metric = planned->metric;

	field->title = xstrdup(metric->name);
	field->meaning = metric->description;
	field->unit = metric->unit;
	field->role = metric->role;
	field->asked = lists_have_name(&asked->metrics, metric->name) || !planned->implied;
}

/* The columns for the clock and for each event say as much as these. */
static bool is_redundant(const struct heading *heading)
{
	return heading->rate || (heading->implied && strcmp(heading->name, "cpus") == 0);
}

static void apply_known(struct field *field, bool clock)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i].name ? strcasecmp(known[i].name, field->name) != 0 : !clock)
			continue;
		free(field->title);
		field->title = xstrdup(known[i].title);
		field->meaning = known[i].meaning;
		field->alert = known[i].alert;
		field->order = (int)i;
		field->rank = known[i].rank;
	}
}

static int compare_order(const void *a, const void *b)
{
	return ((const struct field *)a)->order - ((const struct field *)b)->order;
}

static void finish(struct field *field)
{
	char *safe = escape_terminal(field->title);

	free(field->title);
	field->title = text_fit(safe, TITLE_LIMIT);
	free(safe);
	field->width = MAX(NUMBER_WIDTH, (int)text_width(field->title) + 1);
	if (field->asked)
		field->rank = MIN(field->rank, RANK_ASKED);
}

void fields_choose(struct fields *fields, const struct report *report,
		   const struct plan_request *asked)
{
	bool has_clock = false;

	for (size_t i = 0; i < report->events + report->metrics; i++) {
		const struct heading *heading = &report->headings[i];
		struct field field = { .figure = i,
				       .name = heading->name,
				       .order = ORDER_OTHER + (int)i,
				       .rank = RANK_OTHER,
				       .from_file = heading->from_files };
		bool clock = heading->clock && !has_clock;

		if (is_redundant(heading))
			continue;
		if (i < report->events)
			describe_event(&field, heading, asked);
		else
			describe_metric(&field, heading->metric, asked);
		has_clock |= clock;
		apply_known(&field, clock);
		field.seen = clock;
		finish(&field);
		vec_push(fields, field);
	}
	vec_sort(fields, compare_order);
}

void fields_free(struct fields *fields)
{
	vec_each(field, fields)
		free(field->title);
	vec_free(fields);
}

void fields_notice(struct fields *fields, const struct row *row)
{
	vec_each(field, fields)
		field->seen |= status_has_value(row->figures[field->figure].status);
}

bool field_is_useful(const struct field *field, enum place_kind places)
{
	return field->asked || (field->seen && (!field->from_file || places == PLACE_ALL));
}

static bool ranks_before(const struct field *a, const struct field *b)
{
	return a->rank != b->rank ? a->rank < b->rank : a < b;
}

const struct field *fields_next_by_rank(const struct fields *fields, enum place_kind places,
					const struct field *after)
{
	const struct field *next = NULL;

	vec_each(field, fields) {
		if (field_is_useful(field, places) && (!after || ranks_before(after, field)) &&
		    (!next || ranks_before(field, next)))
			next = field;
	}
	return next;
}

double field_value(const struct field *field, const struct report *report, const struct row *row)
{
	const struct figure *figure = &row->figures[field->figure];

	if (!status_has_value(figure->status) || report->seconds <= 0)
		return NAN;
	return field->per_second ? figure->value * field->per_second / report->seconds
				 : figure->value;
}

/* The title of an event's field says the unit, and a rate is seldom worth its fractions. */
struct number_text field_spell(const struct field *field, double value)
{
	bool share = *field->unit == '%';
	struct number_text number;

	if (!field->per_second || *field->unit == 'B')
		return number_human(value, field->unit);
	if (value >= (share ? 1e5 : 1e3))
		return number_human(value, "");
	snprintf(number.text, sizeof(number.text), "%.*f",
		 share ? value < 1000 : value > 0 && value < 0.95, value);
	return number;
}

bool field_is_alarming(const struct field *field, const struct report *report,
		       const struct row *row)
{
	return row->figures[field->figure].over_threshold ||
	       (field->alert && field_value(field, report, row) >= field->alert);
}
