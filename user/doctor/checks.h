/* The verdicts of `cgperf doctor` on a survey of a host. */
#pragma once

#include "doctor/survey.h"

/* A warning costs events or precision; a failure means that nothing can be counted. */
enum verdict { VERDICT_OK, VERDICT_UNKNOWN, VERDICT_WARN, VERDICT_FAIL };

struct check {
	const char *name;
	enum verdict verdict;
	char *value;  /* a word for scripts; NULL if unknown */
	char *detail; /* one line for people */
	char *fix;    /* one line; NULL if there is nothing to do */
};

struct checks {
	struct check *at;
	size_t len, cap;
	bool can_count; /* none failed */
};

const char *verdict_name(enum verdict verdict);
void checks_judge(struct checks *checks, const struct survey *survey);
void checks_free(struct checks *checks);
