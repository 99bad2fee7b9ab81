#include "export/prometheus.h"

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
	const char *type = text_ends_with(family->name, "_total") ? "counter" : "gauge";
	char *lines = xasprintf("# HELP %s %s\n# TYPE %s %s\n", family->name, family->help,
				family->name, type);

	append(&writer->text, lines);
	free(lines);
	writer->announced = family;
}

static void write_sample(struct prometheus_writer *writer, const struct prometheus_labels *labels,
			 const char *value)
{
	struct prometheus_text *text = &writer->text;
	bool open = false;

	if (writer->announced != writer->family)
		announce(writer);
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
	append(text, "\n");
	if (writer->take && text->len >= GATHERED_BYTES) {
		writer->take(writer->context, text);
		text->len = 0;
	}
}

/* A double would lose digits, and printf would take most of a scrape's time. */
static void write_decimal(struct prometheus_writer *writer, const struct prometheus_labels *labels,
			  uint64_t number, int decimals)
{
	char digits[32], *start = digits + sizeof(digits);

	*--start = '\0';
	for (int i = 0; number || i <= decimals; i++, number /= 10) {
		if (decimals && i == decimals)
			*--start = '.';
		*--start = '0' + number % 10;
	}
	write_sample(writer, labels, start);
}

void prometheus_count(struct prometheus_writer *writer, const struct prometheus_labels *labels,
		      uint64_t count)
{
	write_decimal(writer, labels, count, 0);
}

void prometheus_seconds(struct prometheus_writer *writer, const struct prometheus_labels *labels,
			uint64_t ns)
{
	write_decimal(writer, labels, ns, 9);
}

void prometheus_real(struct prometheus_writer *writer, const struct prometheus_labels *labels,
		     double value)
{
	char digits[32];

	if (isnan(value))
		snprintf(digits, sizeof(digits), "NaN");
	else if (isinf(value))
		snprintf(digits, sizeof(digits), "%cInf", value < 0 ? '-' : '+');
	else
		snprintf(digits, sizeof(digits), "%.15g", value);
	write_sample(writer, labels, digits);
}
