/* The options of one command as argp takes them, and what people are told about them. */
#pragma once

#include "cmd/options.h"

struct option_list {
	struct argp_option *at;
	size_t len, cap;
};

static inline const struct argp_option *option_by_key(const struct option_list *list, int key)
{
	vec_each(option, list)
		if (key && option->key == key)
			return option;
	return NULL;
}

/* Writes --help to standard output. */
void option_list_help(const struct option_list *list, const struct syntax *syntax);

/* The error for a word that argp refused. Its own messages name no cure. */
int option_list_explain(const struct option_list *list, const struct syntax *syntax,
			const char *word, struct error *err);
