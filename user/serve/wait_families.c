#include "serve/wait_families.h"

enum content { BY_CAUSE, LONG_BY_CAUSE, BY_CULPRIT, CONTENTS };

static const struct prometheus_family families[CONTENTS] = {
	{ "cgperf_cpu_wait_seconds_total",
	  "Time for which tasks were runnable and not running, descendants included." },
	{ "cgperf_cpu_long_wait_seconds_total", "The part of that time in waits of over 10 ms." },
	{ "cgperf_cpu_wait_culprit_seconds_total",
	  "Time waited behind a leading neighbour, since it became one." },
};

static const struct prometheus_family lost = { "cgperf_lost_cpu_wait_seconds_total",
					       "Waits that could not be charged to a cgroup." };

static void write_causes(struct prometheus_writer *writer, struct prometheus_labels labels,
			 const uint64_t ns[EXPORTED_CAUSES])
{
	static const char *const causes[EXPORTED_CAUSES] = {
		[BLAME_NEIGHBOUR] = "cause=\"neighbour\"", [BLAME_SELF] = "cause=\"self\"",
		[BLAME_THROTTLED] = "cause=\"throttled\"", [BLAME_IDLE] = "cause=\"idle\"",
		[BLAME_UNKNOWN] = "cause=\"unknown\"",
	};

	for (int kind = 0; kind < EXPORTED_CAUSES; kind++) {
		labels.piece[2] = causes[kind];
		prometheus_seconds(writer, &labels, ns[kind]);
	}
}

static void write_culprits(struct prometheus_writer *writer, struct prometheus_labels labels,
			   const struct exported_culprit culprits[EXPORTED_CULPRITS])
{
	for (int i = 0; i < EXPORTED_CULPRITS; i++) {
		labels.piece[2] = culprits[i].labels;
		if (culprits[i].labels)
			prometheus_seconds(writer, &labels, culprits[i].wait);
	}
}

static void write_series(struct prometheus_writer *writer, enum content content,
			 const struct series *series, const struct strings *places)
{
	for (size_t place = 0; place < series->waits.len; place++) {
		const struct prometheus_labels labels =
			series_labels(series, false, places->at[place]);
		const struct wait_totals *waits = series->waits.at[place];

		if (waits && content == BY_CULPRIT)
			write_culprits(writer, labels, waits->culprits);
		else if (waits)
			write_causes(writer, labels,
				     content == BY_CAUSE ? waits->wait : waits->long_wait);
	}
}

void wait_families_write(struct prometheus_writer *writer, const struct totals *totals)
{
	struct strings places = { 0 };

	if (!totals_have_waits(totals))
		return;
	vec_each(each, &totals->places) {
		char **label = vec_add(&places);

		if (each->place.kind != PLACE_ALL)
			prometheus_add_label(label, "place", each->place.name);
	}
	for (int content = 0; places.len && content < CONTENTS; content++) {
		writer->family = &families[content];
		series_each(series, totals)
			write_series(writer, content, series, &places);
		write_series(writer, content, totals->fixed[TOTALS_FOLDED], &places);
	}
	writer->family = &lost;
	if (places.len)
		write_series(writer, BY_CAUSE, totals->fixed[TOTALS_LOST], &places);
	strings_free(&places);
}
