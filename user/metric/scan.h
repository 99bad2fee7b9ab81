/* The words of a formula. */
#pragma once

#include <stddef.h>

/* The length of the name at text, escapes included; 0 if none starts there. */
size_t scan_name(const char *text);

/* The length of the number at text; 0 if there is none, or if it is only the start of a name. */
size_t scan_number(const char *text, double *value);

/*
 * People write page-faults and msr/tsc/ without perf's escapes. Gives the next longer text that
 * could be one such name, after the one of `len` bytes, or 0.
 */
size_t scan_longer_name(const char *text, size_t len);

/* A name as the event parser wants it: no escapes, and '/' for '@'. The caller frees it. */
char *scan_unescape(const char *text, size_t len);

/* Returns the unit of "100%", "1e-3 ms" or "ms". With no number in front, the factor is 1. */
const char *scan_factor(const char *text, double *factor);
