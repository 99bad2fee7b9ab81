#include "serve/series.h"

#include "serve/lean.h"

struct series *series_new(const char *name, uint64_t serial)
{
	struct series *series = xcalloc(1, sizeof(*series));

	series->name = xstrdup(name);
	series->serial = serial;
	return series;
}

void series_free(struct series *series)
{
	if (!series)
		return;
	vec_each(place, &series->places)
		for (int period = 0; period < PERIODS; period++)
			free(place->periods[period]);
	vec_free(&series->places);
	vec_each(waits, &series->waits) {
		if (*waits)
			wait_totals_free(*waits);
		free(*waits);
	}
	vec_free(&series->waits);
	free(series->labels);
	free(series->cadvisor_labels);
	free(series->name);
	free(series);
}

static void add_to_period(struct packed_counts **period, const struct count *counts,
			  const struct columns *columns)
{
	struct count sums[columns->len];

	counts_merge(counts_unpack(*period, sums, columns->len), counts, columns);
	counts_pack(period, sums, columns->len);
}

void series_add(struct series *series, size_t place, const struct count *counts,
		const struct columns *columns)
{
	series->open_places += !series_is_open(series, place);
	while (series->places.len <= place)
		vec_add(&series->places);
	add_to_period(&series->places.at[place].periods[SINCE_START], counts, columns);
	add_to_period(&series->places.at[place].periods[THIS_WINDOW], counts, columns);
}

void series_add_waits(struct series *series, size_t place, const struct row_waits *waits,
		      double seconds)
{
	if (!status_has_value(waits->status))
		return;
	while (series->waits.len <= place)
		vec_push(&series->waits, NULL);
	if (!series->waits.at[place])
		series->waits.at[place] = xcalloc(1, sizeof(struct wait_totals));
	wait_totals_add(series->waits.at[place], waits, seconds);
}

void series_age_waits(struct series *series, double seconds)
{
	vec_each(waits, &series->waits)
		if (*waits)
			wait_totals_age(*waits, seconds);
}

static void add_label(char **piece, const char *name, const char *value)
{
	if (value && *value)
		prometheus_add_label(piece, name, value);
}

struct prometheus_labels series_labels(const struct series *series, bool cadvisor,
				       const char *place)
{
	return (struct prometheus_labels){
		{ cadvisor ? series->cadvisor_labels : series->labels, place },
		.owner = series->serial,
		.edition = cadvisor ? series->cadvisor_edition : series->edition
	};
}

/* It steps over the values, which may have any text in them. */
static bool has_label(const char *piece, const char *name)
{
	size_t len = strlen(name);

	for (const char *at = piece; at && *at; at++) {
		if (strncmp(at, name, len) == 0 && at[len] == '=')
			return true;
		for (at = strchr(at, '"') + 1; *at != '"'; at++)
			at += *at == '\\';
		if (!*++at)
			break;
	}
	return false;
}

/*
 * Under honor_labels, Prometheus fills in what a series lacks from its target, which in Kubernetes
 * is the collector's own container. An empty label stops that, and is not stored.
 */
static void replace_labels(char **labels, uint64_t *edition, char *piece)
{
	static const char *const of_targets[] = { "namespace", "pod", "container" };

	for (size_t i = 0; i < ARRAY_SIZE(of_targets); i++)
		if (!has_label(piece, of_targets[i]))
			prometheus_add_label(&piece, of_targets[i], "");
	*edition += !labels_equal(*labels, piece);
	free(*labels);
	*labels = piece;
}

static void take_labels(struct series *series, char *labels, char *cadvisor_labels)
{
	if (labels && strlen(labels) > SERIES_MAX_LABEL_BYTES) {
		free(labels);
		free(cadvisor_labels);
		return;
	}
	replace_labels(&series->labels, &series->edition, labels);
	replace_labels(&series->cadvisor_labels, &series->cadvisor_edition, cadvisor_labels);
}

void series_label_fixed(struct series *series, const char *label)
{
	char *labels = NULL, *cadvisor_labels = NULL;

	if (label) {
		add_label(&labels, label, series->name);
		add_label(&cadvisor_labels, "id", series->name);
	}
	take_labels(series, labels, cadvisor_labels);
}

/* Queries for cAdvisor pick containers with container!="", so what is below one must not match. */
static char *spell_cadvisor(const char *path, const struct labels *labels)
{
	const char *kind = labels->value[LABEL_KIND] ? labels->value[LABEL_KIND] : "";
	bool container = strcmp(kind, "container") == 0;
	char *piece = NULL;

	add_label(&piece, "id", path);
	if (container) {
		add_label(&piece, "name", labels->value[LABEL_CONTAINER]);
		add_label(&piece, "image", labels->value[LABEL_IMAGE]);
	}
	if (container && labels->value[LABEL_POD])
		add_label(&piece, "container", labels->value[LABEL_CONTAINER]);
	if (container || strcmp(kind, "pod") == 0) {
		add_label(&piece, "pod", labels->value[LABEL_POD]);
		add_label(&piece, "namespace", labels->value[LABEL_NAMESPACE]);
	}
	return piece;
}

void series_label_cgroup(struct series *series, const struct labels *labels, bool cadvisor)
{
	char *piece = NULL;

	add_label(&piece, "cgroup", series->name);
	for (int label = 0; label < LABEL_COUNT; label++)
		add_label(&piece, label_name(label), labels->value[label]);
	series->lean_hides = lean_hides_cgroup(labels);
	take_labels(series, piece, cadvisor ? spell_cadvisor(series->name, labels) : NULL);
	if (cadvisor)
		return;
	free(series->cadvisor_labels);
	series->cadvisor_labels = NULL;
}

char *series_spell_group(const struct labels *labels, enum label by)
{
	char *piece = NULL;

	add_label(&piece, label_name(by), labels->value[by]);
	if (piece && label_needs_namespace(by))
		add_label(&piece, "namespace", labels->value[LABEL_NAMESPACE]);
	return piece ? piece : xstrdup("");
}

void series_label_group(struct series *series)
{
	take_labels(series, *series->name ? xstrdup(series->name) : NULL, NULL);
}

static void rebind_place(struct series_place *place, const struct columns *old,
			 const struct columns *columns)
{
	struct count before[old->len], after[columns->len];

	counts_unpack(place->periods[SINCE_START], before, old->len);
	for (size_t i = 0; i < columns->len; i++) {
		int from = columns_find(old, columns->at[i].name);

		after[i] = from >= 0 ? before[from] : (struct count){ 0 };
	}
	for (int period = 0; period < PERIODS; period++)
		free(place->periods[period]);
	*place = (struct series_place){ 0 };
	counts_pack(&place->periods[SINCE_START], after, columns->len);
}

void series_rebind(struct series *series, const struct columns *old, const struct columns *columns)
{
	vec_each(place, &series->places)
		if (place->periods[SINCE_START])
			rebind_place(place, old, columns);
}

void series_start_window(struct series *series, const struct columns *columns)
{
	struct count levels[columns->len];

	vec_each(place, &series->places) {
		struct packed_counts *ended = place->periods[THIS_WINDOW];

		if (!ended)
			continue;
		counts_unpack(ended, levels, columns->len);
		for (size_t i = 0; i < columns->len; i++)
			if (columns->at[i].merge != MERGE_LEVEL)
				levels[i] = (struct count){ 0 };
		place->periods[THIS_WINDOW] = place->periods[LAST_WINDOW];
		place->periods[LAST_WINDOW] = ended;
		counts_pack(&place->periods[THIS_WINDOW], levels, columns->len);
	}
}
