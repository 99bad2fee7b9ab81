/* --help. The man pages and the completions are made from it. */
#include <argp.h>
#include <stdio.h>

#include "cmd/option_list.h"

static const char *const headings[HELP_SECTIONS] = {
	[HELP_COMMON] = "Common options:",
	[HELP_EVENTS] = "Events and metrics:",
	[HELP_SAMPLING] = "Sampling:",
	[HELP_STACKS] = "Stacks and symbols:",
	[HELP_CGROUPS] = "Selecting cgroups:",
	[HELP_ROWS] = "Rows:",
	[HELP_CPUS] = "CPUs:",
	[HELP_TIME] = "Timing:",
	[HELP_PAST] = "History:",
	[HELP_RUNS] = "Repeated runs:",
	[HELP_EXPORT] = "Prometheus:",
	[HELP_QUERIES] = "Queries and history:",
	[HELP_OUTPUT] = "Output:",
	[HELP_HOST] = "Host and machine:",
	[HELP_OTHER] = "Other options:",
};

static bool has_word(const char *words, const char *word)
{
	size_t len = strlen(word);

	for (const char *at = words; (at = strstr(at, word)); at++)
		if ((at == words || at[-1] == ' ') && (!at[len] || at[len] == ' '))
			return true;
	return false;
}

/* The help of --format. The caller frees it. */
static char *describe_formats(const char *const *format)
{
	char *text = xasprintf("%s (the default)", format ? *format : "");

	while (format && *++format) {
		char *before = text;

		text = xasprintf("%s%s %s", before, format[1] ? "," : " or", *format);
		free(before);
	}
	return text;
}

static int section_of(const struct option_spec *option, const struct syntax *syntax)
{
	if (!option->help)
		return 0;
	return has_word(syntax->common, option->name) ? HELP_COMMON : option->section;
}

void option_list_help(const struct option_list *list, const struct syntax *syntax)
{
	char *name = xasprintf("cgperf %s", syntax->name);
	char *text = xasprintf("%s%s%s", syntax->summary, syntax->notes ? "\v" : "",
			       syntax->notes ?: "");
	char *formats = describe_formats(syntax->formats);
	VEC(struct argp_option) shown = { 0 };

	for (int section = HELP_COMMON; section < HELP_SECTIONS; section++) {
		/* argp moves --help to group -1, which comes last. */
		int group = section == HELP_OTHER ? -1 : section;
		size_t before = shown.len;

		vec_each(option, list) {
			if (section_of(option, syntax) != section)
				continue;
			if (shown.len == before)
				vec_push(&shown, (struct argp_option){ .doc = headings[section],
								       .group = group });
			vec_push(&shown,
				 (struct argp_option){
					 option->name, option->letter, option->value_name, 0,
					 strcmp(option->name, "format") ? option->help : formats,
					 group });
		}
	}
	vec_add(&shown);
	argp_help(&(struct argp){ .options = shown.at, .args_doc = syntax->arguments, .doc = text },
		  stdout, ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC, name);
	puts("\nExamples:");
	for (size_t i = 0; i < ARRAY_SIZE(syntax->examples); i++)
		printf("  # %s\n  %s\n", syntax->examples[i].purpose, syntax->examples[i].command);
	vec_free(&shown);
	free(formats);
	free(text);
	free(name);
}
