#include "serve/wait_families.h"

#include "base/clock.h"

/* The first three are about waits for a CPU, and have every cause. The rest have few series. */
enum content { BY_CAUSE, LONG_BY_CAUSE, BY_CULPRIT, DELAY, DELAY_BY_CULPRIT, KILLS };

/* Less than this of a reason is not worth a series. */
#define LEAST_DELAY_NS NS_PER_MS

enum { CGROUPS = TOTALS_FOLDED };

static const struct wait_family {
	struct prometheus_family family;
	enum content content;
	int series; /* one of the fixed ones, or all the cgroups' */
} families[] = {
	{ { "cgperf_cpu_wait_seconds_total",
	    "Time for which tasks were runnable and not running, descendants included." },
	  BY_CAUSE,
	  CGROUPS },
	{ { "cgperf_cpu_long_wait_seconds_total", "The part of that time in waits of over 10 ms." },
	  LONG_BY_CAUSE,
	  CGROUPS },
	{ { "cgperf_cpu_wait_culprit_seconds_total",
	    "Time waited behind a leading neighbour, since it became one." },
	  BY_CULPRIT,
	  CGROUPS },
	{ { "cgperf_lost_cpu_wait_seconds_total", "Waits that could not be charged to a cgroup." },
	  BY_CAUSE,
	  TOTALS_LOST },
	{ { "cgperf_oom_kills_total", "Processes that were killed for lack of memory." },
	  KILLS,
	  CGROUPS },
	{ { "cgperf_delay_seconds_total",
	    "Time for which tasks were blocked, or hindered on a CPU, descendants included." },
	  DELAY,
	  CGROUPS },
	{ { "cgperf_delay_culprit_seconds_total",
	    "The part of that time that a leading culprit caused, since it became one." },
	  DELAY_BY_CULPRIT,
	  CGROUPS },
	{ { "cgperf_idle_delay_seconds_total", "Time that was taken from idle CPUs." },
	  DELAY,
	  TOTALS_IDLE },
	{ { "cgperf_lost_delay_seconds_total", "Delays that could not be charged to a cgroup." },
	  DELAY,
	  TOTALS_LOST },
};

static const struct prometheus_family omitted = {
	"cgperf_delay_series_omitted", "Series of delays that --max-series has no room for."
};

struct wait_writer {
	struct prometheus_writer *writer;
	struct strings places;
	char *causes[REASON_COUNT], *own_cause; /* their labels */
	size_t room, omitted;			/* of the series that few cgroups have */
	bool lean;
};

static void write_causes(const struct wait_writer *out, struct prometheus_labels labels,
			 const struct cpu_totals *ns)
{
	reason_each(reason, REASONS_CPU_WAIT) {
		labels.piece[2] = out->causes[reason];
		if (ns->by_reason[reason] || !out->lean)
			prometheus_seconds(out->writer, &labels, ns->by_reason[reason]);
		labels.piece[2] = out->own_cause;
		if (reason == REASON_CPU_RAN && (ns->own || !out->lean))
			prometheus_seconds(out->writer, &labels, ns->own);
	}
}

/* They take what the other series leave of the cap, parents first. */
static bool has_room(struct wait_writer *out, const struct prometheus_labels *labels)
{
	if (out->room) {
		out->room--;
		return true;
	}
	out->omitted++;
	prometheus_withhold(out->writer, labels);
	return false;
}

static void write_delays(struct wait_writer *out, struct prometheus_labels labels,
			 const struct wait_totals *waits, bool counts)
{
	reason_each(reason, REASONS_ALL & ~REASONS_CPU_WAIT) {
		uint64_t amount = waits->others[reason];

		labels.piece[2] = out->causes[reason];
		if (amount >= (counts ? 1 : LEAST_DELAY_NS) &&
		    reason_info(reason)->is_count == counts && has_room(out, &labels))
			(counts ? prometheus_count : prometheus_seconds)(out->writer, &labels,
									 amount);
	}
}

static void write_culprits(struct wait_writer *out, struct prometheus_labels labels,
			   const struct wait_totals *waits, bool of_cpu)
{
	for (int i = 0; i < EXPORTED_CULPRITS; i++) {
		const struct exported_culprit *culprit = waits->culprits[of_cpu][i];

		labels.piece[2] = culprit ? culprit->labels : NULL;
		if (culprit && (of_cpu || has_room(out, &labels)))
			prometheus_seconds(out->writer, &labels, culprit->wait);
	}
}

static void write_series(struct wait_writer *out, enum content content, const struct series *series)
{
	for (size_t place = 0; place < series->waits.len; place++) {
		const struct prometheus_labels labels =
			series_labels(series, false, out->places.at[place]);
		const struct wait_totals *waits = series->waits.at[place];

		if (!waits)
			continue;
		if (content == BY_CULPRIT || content == DELAY_BY_CULPRIT)
			write_culprits(out, labels, waits, content == BY_CULPRIT);
		else if (content == DELAY || content == KILLS)
			write_delays(out, labels, waits, content == KILLS);
		else
			write_causes(out, labels,
				     content == BY_CAUSE ? &waits->cpu : &waits->long_cpu);
	}
}

static void write_family(struct wait_writer *out, const struct totals *totals,
			 const struct wait_family *family)
{
	out->writer->family = &family->family;
	if (family->series == CGROUPS)
		series_each(series, totals)
			if (totals_export(totals, series))
				write_series(out, family->content, series);
	write_series(out, family->content, totals->fixed[family->series]);
}

void wait_families_write(struct prometheus_writer *writer, const struct totals *totals)
{
	size_t limit = totals->setup.max_series;
	struct wait_writer out = { writer, .lean = totals->setup.lean,
				   .room = limit - MIN(limit, totals_series_count(totals)) };
	reason_set reasons = totals_reasons(totals);

	vec_each(each, &totals->places) {
		char **label = vec_add(&out.places);

		if (each->place.kind != PLACE_ALL)
			prometheus_add_label(label, "place", each->place.name);
	}
	reason_each(reason, REASONS_ALL)
		out.causes[reason] = wait_totals_spell_reason(reason);
	prometheus_add_label(&out.own_cause, "cause", reason_info(REASON_CPU_RAN)->own_kind);
	for (size_t i = 0; out.places.len && i < ARRAY_SIZE(families); i++)
		if (reasons & (families[i].content < DELAY ? REASONS_CPU_WAIT : ~REASONS_CPU_WAIT))
			write_family(&out, totals, &families[i]);
	writer->family = &omitted;
	if (out.omitted)
		prometheus_count(writer, NULL, out.omitted);
	reason_each(reason, REASONS_ALL)
		free(out.causes[reason]);
	free(out.own_cause);
	strings_free(&out.places);
}
