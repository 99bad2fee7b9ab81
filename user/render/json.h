/* jansson, for untrusted text. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "cgroup/labels.h"

/* Any bytes as a JSON string, by way of escape_utf8(). NULL gives null. */
json_t *json_text(const char *bytes);

/* NaN and the infinities give null. */
json_t *json_number(double value);

/* An object of the labels that apply. */
json_t *json_labels(const struct labels *labels);

/* Both take over value. The first trusts its key, and the second takes any bytes. */
#define json_put json_object_set_new_nocheck
void json_put_named(json_t *object, const char *name, json_t *value);

/* Writes value on one line, and releases it. */
void json_write_line(FILE *file, json_t *value);
