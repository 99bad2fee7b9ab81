#include "serve/exposition.h"

#include <math.h>

#include "serve/wait_families.h"

/* What a family holds for each series and place. */
enum content { CPU_SECONDS, EVENTS, LEVELS, COVERAGE, METRICS, CPU_DOUBT, EVENT_DOUBT };

/* The series that a family covers: one of the totals's fixed ones, or these. */
enum { CGROUPS = TOTALS_FOLDED };

/* [idle], [lost] and [uncore] have names of their own, so that no sum takes them in by mistake. */
static const struct series_family {
	struct prometheus_family family;
	enum content content;
	int series;
	unsigned int schemas;
} families[] = {
	{ { "cgperf_cpu_seconds_total", "Time on a CPU, descendants included." },
	  CPU_SECONDS,
	  CGROUPS,
	  SCHEMA_CGPERF },
	{ { "cgperf_events_total",
	    "Events, descendants included, scaled where multiplexed or sampled." },
	  EVENTS,
	  CGROUPS,
	  SCHEMA_CGPERF },
	{ { "cgperf_level", "A level at its last reading, such as memory in use or a limit." },
	  LEVELS,
	  CGROUPS,
	  SCHEMA_CGPERF },
	{ { "cgperf_cpu_doubt_seconds_total",
	    "How far cgperf_cpu_seconds_total may be off, either way." },
	  CPU_DOUBT,
	  CGROUPS,
	  SCHEMA_CGPERF },
	{ { "cgperf_events_doubt_total", "How far cgperf_events_total may be off, either way." },
	  EVENT_DOUBT,
	  CGROUPS,
	  SCHEMA_CGPERF },
	{ { "cgperf_event_coverage_ratio",
	    "Recent share of the time that an event had a counter." },
	  COVERAGE,
	  CGROUPS,
	  SCHEMA_CGPERF },
	{ { "cgperf_metric", "A metric over the recent window. Do not add these up." },
	  METRICS,
	  CGROUPS,
	  SCHEMA_CGPERF },
	{ { "cgperf_idle_cpu_seconds_total", "Time for which CPUs were idle." },
	  CPU_SECONDS,
	  TOTALS_IDLE,
	  SCHEMA_CGPERF | SCHEMA_CADVISOR },
	{ { "cgperf_idle_events_total", "Events on idle CPUs." },
	  EVENTS,
	  TOTALS_IDLE,
	  SCHEMA_CGPERF | SCHEMA_CADVISOR },
	{ { "cgperf_idle_cpu_doubt_seconds_total",
	    "How far the idle time may be off, either way." },
	  CPU_DOUBT,
	  TOTALS_IDLE,
	  SCHEMA_CGPERF },
	{ { "cgperf_idle_events_doubt_total",
	    "How far the events on idle CPUs may be off, either way." },
	  EVENT_DOUBT,
	  TOTALS_IDLE,
	  SCHEMA_CGPERF },
	{ { "cgperf_lost_cpu_seconds_total", "Time that could not be charged to a cgroup." },
	  CPU_SECONDS,
	  TOTALS_LOST,
	  SCHEMA_CGPERF | SCHEMA_CADVISOR },
	{ { "cgperf_lost_events_total", "Events that could not be charged to a cgroup." },
	  EVENTS,
	  TOTALS_LOST,
	  SCHEMA_CGPERF | SCHEMA_CADVISOR },
	{ { "cgperf_uncore_events_total", "Events outside the cores, which belong to no cgroup." },
	  EVENTS,
	  TOTALS_UNCORE,
	  SCHEMA_CGPERF },
	{ { "cgperf_uncore_level", "A level outside the cores, at its last reading." },
	  LEVELS,
	  TOTALS_UNCORE,
	  SCHEMA_CGPERF },
	{ { "cgperf_uncore_event_coverage_ratio",
	    "Recent share of the time that it had a counter." },
	  COVERAGE,
	  TOTALS_UNCORE,
	  SCHEMA_CGPERF },
	{ { "cgperf_uncore_metric", "A metric of uncore events over the recent window." },
	  METRICS,
	  TOTALS_UNCORE,
	  SCHEMA_CGPERF },
	{ { "container_perf_events_total",
	    "Events, descendants included, scaled where multiplexed." },
	  EVENTS,
	  CGROUPS,
	  SCHEMA_CADVISOR },
	{ { "container_perf_events_scaling_ratio",
	    "Recent share of the time that it had a counter." },
	  COVERAGE,
	  CGROUPS,
	  SCHEMA_CADVISOR },
	{ { "container_perf_uncore_events_total", "Events outside the cores." },
	  EVENTS,
	  TOTALS_UNCORE,
	  SCHEMA_CADVISOR },
	{ { "container_perf_uncore_events_scaling_ratio",
	    "Recent share of the time that it had a counter." },
	  COVERAGE,
	  TOTALS_UNCORE,
	  SCHEMA_CADVISOR },
};

/* One family as it is being written. The labels that all series share are spelled once. */
struct family_writer {
	struct prometheus_writer *writer;
	const struct totals *totals;
	const struct series_family *family;
	bool cadvisor;
	char **place_labels;
	char **item_labels; /* per column or metric; NULL for those that the family leaves out */
	size_t items;
	struct count *counts; /* room for one series' */
};

static char *spell_place(const struct family_writer *out, const struct totals_place *at)
{
	bool uncore = out->family->series == TOTALS_UNCORE;
	char *piece = NULL;

	if (out->cadvisor && uncore)
		return xasprintf("id=\"/\",socket=\"%d\"", at->socket);
	if (out->cadvisor && at->place.kind == PLACE_CPU)
		return xasprintf("cpu=\"%d\"", at->place.first_cpu);
	if (at->place.kind != PLACE_ALL)
		prometheus_add_label(&piece, "place", at->place.name);
	return piece;
}

static bool is_cpu_time(enum content content)
{
	return content == CPU_SECONDS || content == CPU_DOUBT;
}

static bool has_column(const struct family_writer *out, size_t index)
{
	const struct totals_column *state = &out->totals->columns[index];
	const struct column *column = &out->totals->setup.rows.plan->columns.at[index];
	enum content content = out->family->content;

	if (!state->exported || column_is_gauge(column) != (content == LEVELS))
		return false;
	if (out->cadvisor)
		return !column->optional;
	if (content == COVERAGE)
		return state->multiplexed;
	return state->clock == is_cpu_time(content);
}

static char *spell_item(const struct family_writer *out, size_t index)
{
	const struct plan *plan = out->totals->setup.rows.plan;
	const char *name;
	char *piece = NULL;

	if (out->family->content == METRICS) {
		if (!plan->metrics.at[index].implied)
			prometheus_add_label(&piece, "metric",
					     plan->metrics.at[index].metric->name);
		return piece;
	}
	if (!has_column(out, index))
		return NULL;
	if (is_cpu_time(out->family->content))
		return xstrdup("");
	name = plan->columns.at[index].name;
	prometheus_add_label(&piece, "event", name);
	if (out->cadvisor && out->family->series == TOTALS_UNCORE && strchr(name, '/')) {
		char *pmu = xstrndup(name, strcspn(name, "/"));

		prometheus_add_label(&piece, "pmu", pmu);
		free(pmu);
	}
	return piece;
}

static void write_column(const struct family_writer *out, const struct prometheus_labels *labels,
			 const struct figure_source *source, size_t index)
{
	const struct column *column = &source->plan->columns.at[index];
	enum content content = out->family->content;
	bool doubt = content == CPU_DOUBT || content == EVENT_DOUBT;
	uint64_t count = doubt ? source->counts[index].doubt : source->counts[index].value;
	enum status status;

	if (!count && doubt)
		return;
	status = figure_of_column(source, index).status;
	/* An event that never had a counter has no count, and its coverage says why. */
	if (content == COVERAGE && status != STATUS_NOT_SUPPORTED)
		prometheus_real(out->writer, labels, count_coverage(&source->counts[index]));
	else if (!status_has_value(status) && count)
		prometheus_withhold(out->writer, labels);
	else if (!status_has_value(status))
		return;
	else if (is_cpu_time(content))
		prometheus_seconds(out->writer, labels, count);
	else if (column->scale == 1 || out->cadvisor)
		prometheus_count(out->writer, labels, count);
	else
		prometheus_real(out->writer, labels, (double)count * column->scale);
}

static void write_place(const struct family_writer *out, const struct series *series, size_t place)
{
	enum content content = out->family->content;
	struct figure_source source =
		content == METRICS || content == COVERAGE || content == LEVELS
			? totals_recent(out->totals, series, place, out->counts)
			: totals_since_start(out->totals, series, place, out->counts);
	struct prometheus_labels labels =
		series_labels(series, out->cadvisor, out->place_labels[place]);

	for (size_t i = 0; i < out->items; i++) {
		double value;

		if (!out->item_labels[i])
			continue;
		labels.piece[2] = out->item_labels[i];
		if (content != METRICS)
			write_column(out, &labels, &source, i);
		else if (!isnan(value = figure_of_metric(&source, &source.plan->metrics.at[i])
						.value))
			prometheus_real(out->writer, &labels, value);
	}
}

static void write_series(const struct family_writer *out, const struct series *series)
{
	/* A removed cgroup holds nothing, and its successor's memory must not be summed with it. */
	if ((series->gone_ns && out->family->content == LEVELS) ||
	    !totals_export(out->totals, series))
		return;
	/* It had gone before a reload asked for these. */
	if (out->cadvisor && !series->cadvisor_labels)
		return;
	for (size_t place = 0; place < series->places.len; place++)
		if (series_is_open(series, place))
			write_place(out, series, place);
}

static bool has_items(const struct family_writer *out)
{
	for (size_t i = 0; i < out->items; i++)
		if (out->item_labels[i])
			return true;
	return false;
}

static void free_labels(char **labels, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(labels[i]);
	free(labels);
}

static void write_family(struct prometheus_writer *writer, const struct totals *totals,
			 const struct series_family *family)
{
	const struct plan *plan = totals->setup.rows.plan;
	struct family_writer out = { .writer = writer,
				     .totals = totals,
				     .family = family,
				     .cadvisor = family->schemas == SCHEMA_CADVISOR,
				     .items = family->content == METRICS ? plan->metrics.len
									 : plan->columns.len };

	out.place_labels = xcalloc(totals->places.len, sizeof(char *));
	for (size_t i = 0; i < totals->places.len; i++)
		out.place_labels[i] = spell_place(&out, &totals->places.at[i]);
	out.item_labels = xcalloc(out.items, sizeof(char *));
	for (size_t i = 0; i < out.items; i++)
		out.item_labels[i] = spell_item(&out, i);

	out.counts = xcalloc(plan->columns.len, sizeof(struct count));
	writer->family = &family->family;
	if (family->series == CGROUPS && has_items(&out))
		series_each(series, totals)
			write_series(&out, series);
	write_series(&out, totals->fixed[family->series]);

	free(out.counts);
	free_labels(out.place_labels, totals->places.len);
	free_labels(out.item_labels, out.items);
}

static void write_event_states(struct prometheus_writer *writer, const struct totals *totals)
{
	static const struct prometheus_family states[] = {
		{ "cgperf_event_supported", "0 if this host cannot count the event at all." },
		{ "cgperf_event_failed_cpus", "CPUs that are missing from the latest counts." },
	};
	const struct columns *columns = &totals->setup.rows.plan->columns;

	for (size_t state = 0; state < ARRAY_SIZE(states); state++) {
		writer->family = &states[state];
		for (size_t i = 0; i < columns->len; i++) {
			char *piece = NULL;

			if (columns->at[i].kind == COLUMN_DURATION ||
			    columns_find(columns, columns->at[i].name) != (int)i)
				continue;
			prometheus_add_label(&piece, "event", columns->at[i].name);
			prometheus_count(writer, &(struct prometheus_labels){ .piece = { piece } },
					 state == 0 ? !columns->at[i].unsupported
						    : totals->columns[i].failed_cpus);
			free(piece);
		}
	}
}

struct health_figure {
	struct prometheus_family family;
	uint64_t value; /* nanoseconds, where the name has seconds */
	const char *labels;
};

static void write_figures(struct prometheus_writer *writer, const struct health_figure *figures,
			  size_t len)
{
	for (size_t i = 0; i < len; i++) {
		const struct prometheus_labels labels = { .piece = { figures[i].labels } };

		writer->family = &figures[i].family;
		if (strstr(figures[i].family.name, "_seconds"))
			prometheus_seconds(writer, &labels, figures[i].value);
		else
			prometheus_count(writer, &labels, figures[i].value);
	}
	writer->family = writer->announced = NULL;
}

static void write_recorder_health(struct prometheus_writer *writer,
				  const struct recorder_health *health)
{
	const struct health_figure figures[] = {
		{ { "cgperf_recording",
		    "0 while history cannot be written to the data directory." },
		  .value = health->recording },
		{ { "cgperf_recording_disk_bytes", "The size of the data directory." },
		  .value = health->disk_bytes },
		{ { "cgperf_recording_errors_total", "Failures to write, thin or delete history." },
		  .value = health->errors },
		{ { "cgperf_recording_lost_seconds_total",
		    "Time that was counted but not recorded." },
		  .value = health->lost_ns },
	};

	write_figures(writer, figures, ARRAY_SIZE(figures));
}

static void write_health(struct prometheus_writer *writer, const struct totals *totals,
			 const struct serve_health *health)
{
	const struct health_figure figures[] = {
		{ { "cgperf_build_info", "The release of cgperf." },
		  .value = 1,
		  .labels = "version=\"" CGPERF_VERSION "\"" },
		{ { "cgperf_cgroups", "Cgroups that are tracked, the lately removed included." },
		  .value = health->cgroups },
		{ { "cgperf_series", "Series that count against the limit." },
		  .value = totals_series_count(totals) },
		{ { "cgperf_series_limit", "The value of --max-series." },
		  .value = totals->setup.max_series },
		{ { "cgperf_folds_total",
		    "Times that a cgroup's new counts went only to its parent." },
		  .value = totals->folds },
		{ { "cgperf_read_errors_total", "Reads of a counter that failed." },
		  .value = health->collector.read_errors },
		{ { "cgperf_unseen_switches_total",
		    "Context switches that the kernel did not report." },
		  .value = health->collector.unseen_switches },
		{ { "cgperf_collections_total", "Times that counts were fetched from the kernel." },
		  .value = health->collector.snapshots },
		{ { "cgperf_collection_seconds_total", "Time spent on fetching them." },
		  .value = health->collector.busy_ns },
		{ { "cgperf_history_bytes", "Memory that holds the recent past for queries." },
		  .value = health->history_bytes },
		{ { "cgperf_config_last_reload_successful", "0 if the last reload was refused." },
		  .value = !health->reload_failed },
		{ { "cgperf_hook_seconds_total",
		    "CPU time in the collector's BPF hooks, estimated." },
		  .value = health->collector.hook_ns },
		{ { "cgperf_overhead_seconds_total",
		    "All CPU time of the collector: its own, and in hooks." },
		  .value = health->cpu_ns + health->collector.hook_ns },
		{ { "cgperf_map_bytes", "Kernel memory in the collector's BPF maps." },
		  .value = health->map_bytes },
		{ { "cgperf_memory_bytes", "All memory of the collector: resident, and in maps." },
		  .value = health->resident_bytes + health->map_bytes },
		{ { "process_cpu_seconds_total", "CPU time used by the collector." },
		  .value = health->cpu_ns },
		{ { "process_resident_memory_bytes", "Resident memory of the collector." },
		  .value = health->resident_bytes },
		{ { "process_start_time_seconds", "When the collector started, since 1970." },
		  .value = health->start_ns },
	};

	write_figures(writer, figures, ARRAY_SIZE(figures));
	if (health->records)
		write_recorder_health(writer, &health->recorder);
}

void exposition_write(struct prometheus_writer *writer, const struct totals *totals,
		      const struct serve_health *health)
{
	if (writer->baselines)
		baselines_start_page(writer->baselines, totals->epoch, writer->wall_ms);
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (families[i].schemas & totals->setup.schemas)
			write_family(writer, totals, &families[i]);
	wait_families_write(writer, totals);
	write_event_states(writer, totals);
	write_health(writer, totals, health);
	if (writer->baselines)
		baselines_end_page(writer->baselines);
}
