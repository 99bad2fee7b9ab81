#include "export/exposition.h"

#include <math.h>

/* What a family holds for each account and place. */
enum content { CPU_SECONDS, EVENTS, COVERAGE, METRICS };

/* The accounts that a family covers: one of the ledger's fixed ones, or these. */
enum { CGROUPS = LEDGER_FOLDED };

/* [idle], [lost] and [uncore] have names of their own, so that no sum takes them in by mistake. */
static const struct ledger_family {
	struct prometheus_family family;
	enum content content;
	int accounts;
	unsigned int schemas;
} families[] = {
	{ { "cgperf_cpu_seconds_total", "Time on a CPU, descendants included." },
	  CPU_SECONDS,
	  CGROUPS,
	  SCHEMA_CGPERF },
	{ { "cgperf_events_total", "Events, descendants included, scaled where multiplexed." },
	  EVENTS,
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
	  LEDGER_IDLE,
	  SCHEMA_CGPERF | SCHEMA_CADVISOR },
	{ { "cgperf_idle_events_total", "Events on idle CPUs." },
	  EVENTS,
	  LEDGER_IDLE,
	  SCHEMA_CGPERF | SCHEMA_CADVISOR },
	{ { "cgperf_lost_cpu_seconds_total", "Time that could not be charged to a cgroup." },
	  CPU_SECONDS,
	  LEDGER_LOST,
	  SCHEMA_CGPERF | SCHEMA_CADVISOR },
	{ { "cgperf_lost_events_total", "Events that could not be charged to a cgroup." },
	  EVENTS,
	  LEDGER_LOST,
	  SCHEMA_CGPERF | SCHEMA_CADVISOR },
	{ { "cgperf_uncore_events_total", "Events outside the cores, which belong to no cgroup." },
	  EVENTS,
	  LEDGER_UNCORE,
	  SCHEMA_CGPERF },
	{ { "cgperf_uncore_event_coverage_ratio",
	    "Recent share of the time that it had a counter." },
	  COVERAGE,
	  LEDGER_UNCORE,
	  SCHEMA_CGPERF },
	{ { "cgperf_uncore_metric", "A metric of uncore events over the recent window." },
	  METRICS,
	  LEDGER_UNCORE,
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
	  LEDGER_UNCORE,
	  SCHEMA_CADVISOR },
	{ { "container_perf_uncore_events_scaling_ratio",
	    "Recent share of the time that it had a counter." },
	  COVERAGE,
	  LEDGER_UNCORE,
	  SCHEMA_CADVISOR },
};

/* One family as it is being written. The labels that all accounts share are spelled once. */
struct sheet {
	struct prometheus_writer *writer;
	const struct ledger *ledger;
	const struct ledger_family *family;
	bool cadvisor;
	char **place_labels;
	char **item_labels; /* per column or metric; NULL for those that the family leaves out */
	size_t items;
};

static char *spell_place(const struct sheet *sheet, const struct ledger_place *at)
{
	bool uncore = sheet->family->accounts == LEDGER_UNCORE;
	char *piece = NULL;

	if (sheet->cadvisor && uncore)
		return xasprintf("id=\"/\",socket=\"%d\"", at->socket);
	if (sheet->cadvisor && at->place.kind == PLACE_CPU)
		return xasprintf("cpu=\"%d\"", at->place.first_cpu);
	if (at->place.kind != PLACE_ALL)
		prometheus_add_label(&piece, "place", at->place.name);
	return piece;
}

static bool has_column(const struct sheet *sheet, size_t index)
{
	const struct ledger_column *state = &sheet->ledger->columns[index];
	enum content content = sheet->family->content;

	if (!state->exported || sheet->cadvisor)
		return state->exported;
	if (content == COVERAGE)
		return state->multiplexed;
	return state->clock == (content == CPU_SECONDS);
}

static char *spell_item(const struct sheet *sheet, size_t index)
{
	const struct plan *plan = sheet->ledger->setup.plan;
	const char *name;
	char *piece = NULL;

	if (sheet->family->content == METRICS) {
		if (!plan->metrics.at[index].implied)
			prometheus_add_label(&piece, "metric",
					     plan->metrics.at[index].metric->name);
		return piece;
	}
	if (!has_column(sheet, index))
		return NULL;
	if (sheet->family->content == CPU_SECONDS)
		return xstrdup("");
	name = plan->columns.at[index].name;
	prometheus_add_label(&piece, "event", name);
	if (sheet->cadvisor && sheet->family->accounts == LEDGER_UNCORE && strchr(name, '/')) {
		char *pmu = xstrndup(name, strcspn(name, "/"));

		prometheus_add_label(&piece, "pmu", pmu);
		free(pmu);
	}
	return piece;
}

static void write_column(const struct sheet *sheet, const struct prometheus_labels *labels,
			 const struct account *account, size_t place, size_t index)
{
	const struct balance *balance = &account_balances(account, place)[index];
	enum status status = ledger_status(sheet->ledger, account, place, index, &balance->total);
	double scale = sheet->ledger->setup.plan->columns.at[index].scale;

	if (sheet->family->content == COVERAGE) {
		struct count recent = balance_recent(balance);

		/* An event that never had a counter has no count, and this says why. */
		if (status != STATUS_NOT_SUPPORTED)
			prometheus_real(sheet->writer, labels, count_coverage(&recent));
	} else if (!status_has_value(status)) {
		return;
	} else if (sheet->family->content == CPU_SECONDS) {
		prometheus_seconds(sheet->writer, labels, balance->total.value);
	} else if (scale == 1 || sheet->cadvisor) {
		prometheus_count(sheet->writer, labels, balance->total.value);
	} else {
		prometheus_real(sheet->writer, labels, (double)balance->total.value * scale);
	}
}

static void write_metric(const struct sheet *sheet, const struct prometheus_labels *labels,
			 const struct account *account, size_t place, size_t index)
{
	double value = ledger_metric(sheet->ledger, account, place,
				     &sheet->ledger->setup.plan->metrics.at[index]);

	if (!isnan(value))
		prometheus_real(sheet->writer, labels, value);
}

static void write_account(const struct sheet *sheet, const struct account *account)
{
	for (size_t place = 0; place < account->places.len; place++)
		for (size_t i = 0; account->places.at[place] && i < sheet->items; i++) {
			const struct prometheus_labels labels = {
				{ sheet->cadvisor ? account->cadvisor_labels : account->labels,
				  sheet->place_labels[place], sheet->item_labels[i] }
			};

			if (sheet->item_labels[i] && sheet->family->content == METRICS)
				write_metric(sheet, &labels, account, place, i);
			else if (sheet->item_labels[i])
				write_column(sheet, &labels, account, place, i);
		}
}

static void free_labels(char **labels, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(labels[i]);
	free(labels);
}

static void write_family(struct prometheus_writer *writer, const struct ledger *ledger,
			 const struct ledger_family *family)
{
	const struct plan *plan = ledger->setup.plan;
	struct sheet sheet = { .writer = writer,
			       .ledger = ledger,
			       .family = family,
			       .cadvisor = family->schemas == SCHEMA_CADVISOR,
			       .items = family->content == METRICS ? plan->metrics.len
								   : plan->columns.len };

	sheet.place_labels = xcalloc(ledger->places.len, sizeof(char *));
	for (size_t i = 0; i < ledger->places.len; i++)
		sheet.place_labels[i] = spell_place(&sheet, &ledger->places.at[i]);
	sheet.item_labels = xcalloc(sheet.items, sizeof(char *));
	for (size_t i = 0; i < sheet.items; i++)
		sheet.item_labels[i] = spell_item(&sheet, i);

	writer->family = &family->family;
	if (family->accounts == CGROUPS)
		account_each(account, ledger) write_account(&sheet, account);
	write_account(&sheet, ledger->fixed[family->accounts]);

	free_labels(sheet.place_labels, ledger->places.len);
	free_labels(sheet.item_labels, sheet.items);
}

static void write_event_states(struct prometheus_writer *writer, const struct ledger *ledger)
{
	static const struct prometheus_family states[] = {
		{ "cgperf_event_supported", "0 if this host cannot count the event at all." },
		{ "cgperf_event_failed_cpus", "CPUs that are missing from the latest counts." },
	};
	const struct columns *columns = &ledger->setup.plan->columns;

	for (size_t state = 0; state < ARRAY_SIZE(states); state++) {
		writer->family = &states[state];
		for (size_t i = 0; i < columns->len; i++) {
			char *piece = NULL;

			if (columns->at[i].kind == COLUMN_DURATION ||
			    columns_find(columns, columns->at[i].name) != (int)i)
				continue;
			prometheus_add_label(&piece, "event", columns->at[i].name);
			prometheus_count(writer, &(struct prometheus_labels){ { piece } },
					 state == 0 ? !columns->at[i].unsupported
						    : ledger->columns[i].failed_cpus);
			free(piece);
		}
	}
}

static void write_health(struct prometheus_writer *writer, const struct ledger *ledger,
			 const struct serve_health *health)
{
	const struct {
		struct prometheus_family family;
		uint64_t value; /* nanoseconds, where the name has seconds */
		const char *labels;
	} figures[] = {
		{ { "cgperf_build_info", "The release of cgperf." },
		  .value = 1,
		  .labels = "version=\"" CGPERF_VERSION "\"" },
		{ { "cgperf_cgroups", "Cgroups that are tracked, the lately removed included." },
		  .value = health->cgroups },
		{ { "cgperf_series", "Series that count against the limit." },
		  .value = ledger_series(ledger) },
		{ { "cgperf_series_limit", "The value of --max-series." },
		  .value = ledger->setup.max_series },
		{ { "cgperf_folds_total",
		    "Times that a cgroup's new counts went only to its parent." },
		  .value = ledger->folds },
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
		{ { "process_cpu_seconds_total", "CPU time used by the collector." },
		  .value = health->cpu_ns },
		{ { "process_resident_memory_bytes", "Resident memory of the collector." },
		  .value = health->resident_bytes },
		{ { "process_start_time_seconds", "When the collector started, since 1970." },
		  .value = health->start_ns },
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		const struct prometheus_labels labels = { { figures[i].labels } };

		writer->family = &figures[i].family;
		if (strstr(figures[i].family.name, "_seconds"))
			prometheus_seconds(writer, &labels, figures[i].value);
		else
			prometheus_count(writer, &labels, figures[i].value);
	}
	writer->family = writer->announced = NULL;
}

struct prometheus_text exposition_write(const struct ledger *ledger,
					const struct serve_health *health)
{
	struct prometheus_writer writer = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (families[i].schemas & ledger->setup.schemas)
			write_family(&writer, ledger, &families[i]);
	write_event_states(&writer, ledger);
	write_health(&writer, ledger, health);
	return writer.text;
}
