#include "serve/prometheus.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/text.h"

enum { GATHERED_BYTES = 64 << 10 };

static inline void append(struct prometheus_text *text, const char *more)
{
	size_t len = strlen(more);

	if (!len)
		return;
	vec_reserve(text, text->len + len);
	memcpy(text->at + text->len, more, len);
	text->len += len;
}

void prometheus_add_label(char **piece, const char *name, const char *value)
{
	struct prometheus_text text = { 0 };
	char *safe = escape_controls(value);

	if (*piece) {
		append(&text, *piece);
		append(&text, ",");
	}
	append(&text, name);
	append(&text, "=\"");
	for (const char *at = safe; *at; at++) {
		if (*at == '"' || *at == '\\')
			vec_push(&text, '\\');
		vec_push(&text, *at);
	}
	append(&text, "\"");
	free(*piece);
	*piece = xstrndup(text.at, text.len);
	vec_free(&text);
	free(safe);
}

static void announce(struct prometheus_writer *writer)
{
	const struct prometheus_family *family = writer->family;
	bool counters = text_ends_with(family->name, "_total");
	char *lines = xasprintf("# HELP %s %s\n# TYPE %s %s\n", family->name, family->help,
				family->name, counters ? "counter" : "gauge");

	append(&writer->text, lines);
	free(lines);
	writer->announced = family;
	writer->counters = counters;
}

static uint64_t counter_of(const struct prometheus_writer *writer,
			   const struct prometheus_labels *labels)
{
	uint64_t hash = hash_join(hash_join(0, labels->owner), (uintptr_t)writer->family);

	return hash_join_text(hash_join_text(hash, labels->piece[1]), labels->piece[2]);
}

/* Returns 0 if the value stands, and else the time of the baseline that has replaced it. */
static uint64_t begin_sample(struct prometheus_writer *writer,
			     const struct prometheus_labels *labels, union sample_value *value)
{
	struct baseline sample;
	uint64_t wall_ms;

	if (writer->announced != writer->family)
		announce(writer);
	if (!writer->baselines || !writer->counters || !labels || !labels->owner)
		return 0;
	sample = (struct baseline){ counter_of(writer, labels), labels->edition, *value };
	wall_ms = baselines_pass(writer->baselines, &sample);
	*value = sample.value;
	return wall_ms;
}

void prometheus_withhold(struct prometheus_writer *writer, const struct prometheus_labels *labels)
{
	if (writer->baselines)
		baselines_withhold(writer->baselines, counter_of(writer, labels));
}

static void write_sample(struct prometheus_writer *writer, const struct prometheus_labels *labels,
			 const char *value, uint64_t wall_ms)
{
	struct prometheus_text *text = &writer->text;
	bool open = false;

	append(text, writer->family->name);
	for (size_t i = 0; labels && i < ARRAY_SIZE(labels->piece); i++) {
		if (!labels->piece[i] || !labels->piece[i][0])
			continue;
		append(text, open ? "," : "{");
		append(text, labels->piece[i]);
		open = true;
	}
	append(text, open ? "} " : " ");
	append(text, value);
	if (wall_ms) {
		char stamp[32];

		snprintf(stamp, sizeof(stamp), " %" PRIu64, wall_ms);
		append(text, stamp);
	}
	append(text, "\n");
	if (writer->take && text->len >= GATHERED_BYTES) {
		writer->take(writer->context, text);
		text->len = 0;
	}
}

/* A double would lose digits, and printf would take most of a scrape's time. */
static void write_decimal(struct prometheus_writer *writer, const struct prometheus_labels *labels,
			  union sample_value value, int decimals)
{
	uint64_t wall_ms = begin_sample(writer, labels, &value), number = value.count;
	char digits[32], *start = digits + sizeof(digits);

	*--start = '\0';
	for (int i = 0; number || i <= decimals; i++, number /= 10) {
		if (decimals && i == decimals)
			*--start = '.';
		*--start = '0' + number % 10;
	}
	write_sample(writer, labels, start, wall_ms);
}

void prometheus_count(struct prometheus_writer *writer, const struct prometheus_labels *labels,
		      uint64_t count)
{
	write_decimal(writer, labels, (union sample_value){ count }, 0);
}

void prometheus_seconds(struct prometheus_writer *writer, const struct prometheus_labels *labels,
			uint64_t ns)
{
	write_decimal(writer, labels, (union sample_value){ ns }, 9);
}

void prometheus_real(struct prometheus_writer *writer, const struct prometheus_labels *labels,
		     double value)
{
	union sample_value given = { .real = value };
	uint64_t wall_ms = begin_sample(writer, labels, &given);
	char digits[32];

	if (isnan(given.real))
		snprintf(digits, sizeof(digits), "NaN");
	else if (isinf(given.real))
		snprintf(digits, sizeof(digits), "%cInf", given.real < 0 ? '-' : '+');
	else
		snprintf(digits, sizeof(digits), "%.15g", given.real);
	write_sample(writer, labels, digits, wall_ms);
}
