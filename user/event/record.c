#include "event/record.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/cpuset.h"
#include "base/text.h"

enum { MSR_LOAD_LATENCY = 0x3f6, MSR_FRONTEND = 0x3f7 };

struct pair {
	const char *from, *to;
};

static const struct pair term_of_field[] = {
	{ "UMask", "umask" },		{ "CounterMask", "cmask" },
	{ "EdgeDetect", "edge" },	{ "Invert", "inv" },
	{ "AnyThread", "any" },		{ "PortMask", "ch_mask" },
	{ "FCMask", "fc_mask" },	{ "NodeType", "type" },
	{ "RdWrMask", "rdwrmask" },	{ "EnAllCores", "enallcores" },
	{ "SliceId", "sliceid" },	{ "EnAllSlices", "enallslices" },
	{ "ThreadMask", "threadmask" },
};

/* The other units are named as their PMUs are, as far as pmu_matches() can tell. */
static const struct pair pmu_of_unit[] = {
	{ "CBO", "uncore_cbox" },   { "SBO", "uncore_sbox" },
	{ "QPI LL", "uncore_qpi" }, { "UPI LL", "uncore_upi" },
	{ "iMPH-U", "uncore_arb" }, { "L3PMC", "amd_l3" },
	{ "DFPMC", "amd_df" },	    { "UMCPMC", "amd_umc" },
	{ "core", NULL },	    { "cpu", NULL },
};

/* Intel's files give these the codes of fixed counters, or none. The kernel wants the real ones. */
static const struct pair terms_of_fixed_event[] = {
	{ "INST_RETIRED.ANY", "event=0xc0" },
	{ "CPU_CLK_UNHALTED.THREAD", "event=0x3c" },
	{ "CPU_CLK_UNHALTED.CORE", "event=0x3c" },
	{ "CPU_CLK_UNHALTED.THREAD_ANY", "event=0x3c,any=0x1" },
	{ "CPU_CLK_UNHALTED.REF", "event=0x0,umask=0x3" },
};

static const struct pair *find_pair(const struct pair *pairs, size_t count, const char *from)
{
	for (size_t i = 0; i < count; i++)
		if (strcasecmp(pairs[i].from, from) == 0)
			return &pairs[i];
	return NULL;
}

const char *record_text(const json_t *record, const char *field)
{
	const char *text = json_string_value(json_object_get(record, field));

	return text && *text ? text : NULL;
}

int record_number(const json_t *record, const char *field, uint64_t *value, struct error *err)
{
	const json_t *json = json_object_get(record, field);
	const char *text = json_string_value(json);
	char first[32];

	*value = json_integer_value(json);
	if (!json || (json_is_integer(json) && json_integer_value(json) >= 0) || (text && !*text))
		return 0;
	if (text &&
	    snprintf(first, sizeof(first), "%.*s", (int)strcspn(text, ","), text) <
		    (int)sizeof(first) &&
	    parse_u64(first, value) == 0)
		return 0;
	return error_set(err, -EBADMSG, "its %s is not a number", field);
}

/* Frees text, and returns a copy that lives as long as the record. */
static const char *keep(json_t *record, const char *field, char *text)
{
	if (json_object_set_new_nocheck(record, field, json_string_nocheck(text)) < 0)
		out_of_memory();
	free(text);
	return json_string_value(json_object_get(record, field));
}

const char *record_pmu(json_t *record)
{
	const char *unit = record_text(record, "Unit");
	const struct pair *known;
	char *name;

	if (!unit)
		return NULL;
	known = find_pair(pmu_of_unit, ARRAY_SIZE(pmu_of_unit), unit);
	if (known)
		return known->to;
	if (text_after(unit, "cpu_") || text_after(unit, "hisi_"))
		return unit;
	/* A record that is both an event and a metric is asked twice. */
	if (record_text(record, "pmu"))
		return record_text(record, "pmu");
	name = xasprintf("uncore_%s", unit);
	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return keep(record, "pmu", name);
}

static int write_code(FILE *terms, const json_t *record, uint64_t *code, struct error *err)
{
	uint64_t extension = 0;
	int ret;

	if (json_object_get(record, "ConfigCode")) {
		ret = record_number(record, "ConfigCode", code, err);
		fprintf(terms, "config=0x%" PRIx64, *code);
		return ret;
	}
	ret = record_number(record, "EventCode", code, err);
	if (ret == 0)
		ret = record_number(record, "ExtSel", &extension, err);
	*code |= extension << 8;
	fprintf(terms, "event=0x%" PRIx64, *code);
	return ret;
}

static int write_register(FILE *terms, const json_t *record, struct error *err)
{
	uint64_t index, value;

	if (record_number(record, "MSRIndex", &index, err) < 0 ||
	    record_number(record, "MSRValue", &value, err) < 0)
		return -EBADMSG;
	if (index && value)
		fprintf(terms, ",%s=0x%" PRIx64,
			index == MSR_LOAD_LATENCY ? "ldlat"
			: index == MSR_FRONTEND	  ? "frontend"
						  : "offcore_rsp",
			value);
	return 0;
}

static int write_terms(FILE *terms, const json_t *record, struct catalog_event *event,
		       struct error *err)
{
	const char *filter = record_text(record, "Filter");
	int ret = write_code(terms, record, &event->code, err);

	for (size_t i = 0; ret == 0 && i < ARRAY_SIZE(term_of_field); i++) {
		uint64_t value;

		ret = record_number(record, term_of_field[i].from, &value, err);
		if (value)
			fprintf(terms, ",%s=0x%" PRIx64, term_of_field[i].to, value);
	}
	if (filter)
		fprintf(terms, ",%s", filter);
	return ret < 0 ? ret : write_register(terms, record, err);
}

/* "0,1,2,3" reads as a list of CPUs does. "Fixed counter 1" and the like give 0. */
static uint64_t general_counters(const json_t *record)
{
	const char *text = record_text(record, "Counter");
	struct cpuset counters;

	/* From 32 up, the numbers are those of fixed counters. */
	return text && cpuset_parse(&counters, text) == 0 ? (uint32_t)counters.bits[0] : 0;
}

static bool is_set(const json_t *record, const char *field)
{
	struct error ignored;
	uint64_t value;

	return record_number(record, field, &value, &ignored) == 0 && value;
}

static double mean_latency(const json_t *record)
{
	const json_t *mean = json_object_get(record, "RetirementLatencyMean");
	double cycles = json_is_string(mean) ? strtod(json_string_value(mean), NULL)
					     : json_number_value(mean);

	return isnormal(cycles) && cycles > 0 ? cycles : 0;
}

static const char *description_of(const json_t *record)
{
	const char *brief = record_text(record, "BriefDescription");

	return brief ? brief : record_text(record, "PublicDescription");
}

int record_to_event(json_t *record, struct catalog_event *event, struct error *err)
{
	const char *description = description_of(record);
	const struct pair *fixed;
	char *terms;
	size_t size;
	FILE *stream = open_memstream(&terms, &size);
	int ret;

	if (!stream)
		out_of_memory();
	*event = (struct catalog_event){
		.name = record_text(record, "EventName"),
		.description = description ? description : "",
		.pmu = record_pmu(record),
		.scale_unit = record_text(record, "ScaleUnit"),
		.general = general_counters(record),
		.mean_latency = mean_latency(record),
		.taken_alone = is_set(record, "TakenAlone"),
		.deprecated = is_set(record, "Deprecated"),
	};
	ret = write_terms(stream, record, event, err);
	fclose(stream);
	event->terms = keep(record, "terms", terms);
	fixed = find_pair(terms_of_fixed_event, ARRAY_SIZE(terms_of_fixed_event), event->name);
	if (fixed)
		event->terms = fixed->to;
	return ret < 0 ? ret : record_number(record, "UMask", &event->umask, err);
}

int record_to_metric(json_t *record, struct catalog_metric *metric, struct error *err)
{
	*metric = (struct catalog_metric){
		.name = record_text(record, "MetricName"),
		.expression = record_text(record, "MetricExpr"),
		.description = description_of(record),
		.groups = record_text(record, "MetricGroup"),
		.scale_unit = record_text(record, "ScaleUnit"),
		.threshold = record_text(record, "MetricThreshold"),
		.constraint = record_text(record, "MetricConstraint"),
		.no_group = record_text(record, "MetricgroupNoGroup"),
		.default_group = record_text(record, "DefaultMetricgroupName"),
		.pmu = record_pmu(record),
	};
	return metric->expression ? 0 : error_set(err, -EBADMSG, "it has no MetricExpr");
}
