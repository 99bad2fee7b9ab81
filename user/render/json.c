#include "render/json.h"

#include <math.h>

#include "base/escape.h"
#include "base/mem.h"

json_t *json_text(const char *bytes)
{
	char *text;
	json_t *value;

	if (!bytes)
		return json_null();
	text = escape_utf8(bytes);
	value = json_string_nocheck(text);
	free(text);
	return value;
}

json_t *json_number(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_labels(const struct labels *labels)
{
	json_t *object = json_object();

	for (int label = 0; label < LABEL_COUNT; label++)
		if (labels->value[label])
			json_object_set_new(object, label_name(label),
					    json_text(labels->value[label]));
	return object;
}

void json_put_named(json_t *object, const char *name, json_t *value)
{
	json_t *key = json_text(name);

	json_put(object, json_string_value(key), value);
	json_decref(key);
}

void json_write_line(FILE *file, json_t *value)
{
	/* ASCII, because jansson would let the C1 controls through to a terminal. */
	char *line =
		json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));

	if (!line)
		out_of_memory();
	fputs(line, file);
	fputc('\n', file);
	free(line);
	json_decref(value);
}
