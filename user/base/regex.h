/*
 * POSIX extended regular expressions at a bounded cost. For a short expression, regcomp() can take
 * hours and all memory, and regexec() keeps every state that it has ever built.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Each is counted with the repeats written out: a{3} as aaa, and a+ as aa*. */
enum {
	REGEX_MAX_SIZE = 16384,	   /* characters, sets, groups and operators */
	REGEX_MAX_OPERATORS = 512, /* |, ?, * and anchors */
	REGEX_MAX_AMBIGUOUS = 6, /* parts that match the empty string in two ways, as (a*)* does */
	REGEX_MAX_DEPTH = 32,	 /* of parentheses */
};

struct regex;

/* The message continues a sentence whose subject is the expression: "is not a regular...". */
int regex_new(struct regex **out, const char *source, bool ignore_case, struct error *err);
void regex_free(struct regex *regex);

/* Whether it matches any part of the text. */
bool regex_search(struct regex *regex, const char *text);
