/* Reading what people type. Every parser here ignores surrounding white space and letter case. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

/* Cuts white space off both ends, in place, and returns the new start. */
char *text_trim(char *text);

/* As strsep(), for lines that end in LF, CRLF or CR. */
char *text_next_line(char **rest);

/* Text that is pasted from a web page has no-break spaces. This makes them spaces, in place. */
char *text_plain_spaces(char *text);

/* What follows prefix in text, or NULL if text does not start with it. */
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Whether name is an item of any of the lists, which are typed as in "a,{b,c}". */
bool lists_have_name(const struct strings *lists, const char *name);

/* Decimal, or hex after 0x. These return 0, -EINVAL or -ERANGE. */
int parse_u64(const char *text, uint64_t *value);

/* "1.5s", "250ms", "7d", "1h30m"; a bare number counts in bare_unit_ns. */
int parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns);

/* "500M", "1.5G" or "2GiB", all in powers of 1024; a bare number is bytes. */
int parse_size(const char *text, uint64_t *bytes);

/* "0.5%" is the share 0.005. The sign is needed: a bare 0.5 could mean either. */
int parse_percent(const char *text, double *share);

/* Finds the valid name nearest to a mistyped one. Start with { .typed = word }. */
struct nearest {
	const char *typed;
	const char *best; /* borrowed from the caller; NULL until something was offered */
	unsigned int distance;
};

void nearest_offer(struct nearest *nearest, const char *name);

/* Whether the best is so like what was typed that it is probably what was meant. */
bool nearest_is_near(const struct nearest *nearest);

struct hint_text {
	char text[512];
};

/* "did you mean 'PREFIXbest'?" for a near miss, and `otherwise` for any other word. */
struct hint_text nearest_hint(const struct nearest *nearest, const char *prefix,
			      const char *otherwise);
