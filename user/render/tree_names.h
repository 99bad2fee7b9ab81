/* The first column of a table: each row's name, with the lines that tie it to its parent. */
#pragma once

#include "rows/report.h"

struct tree_name {
	char *lines; /* two columns for each level */
	char *text;  /* safe for a terminal */
};

/* One for each row. Rows deeper than most_levels are drawn at that level. */
struct tree_name *tree_names_new(const struct report *report, int most_levels);
void tree_names_free(struct tree_name *names, size_t count);
