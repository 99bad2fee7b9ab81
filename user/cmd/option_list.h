/* What people are told about the options of one command. */
#pragma once

#include "cmd/options.h"

static inline const struct option_spec *option_by_letter(const struct option_list *list, int letter)
{
	vec_each(option, list)
		if (letter && option->letter == letter)
			return option;
	return NULL;
}

/* Writes --help to standard output. */
void option_list_help(const struct option_list *list, const struct syntax *syntax);

/* The error for a word that argp refused. Its own messages name no cure. */
int option_list_explain(const struct option_list *list, const struct syntax *syntax,
			const char *word, struct error *err);
