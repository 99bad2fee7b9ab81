/* What to say about a word that is not an option, or not a whole one. */
#include <ctype.h>

#include "base/text.h"
#include "cmd/option_list.h"

static int explain_long(const struct option_list *list, const struct syntax *syntax,
			const char *word, struct error *err)
{
	char *name = xstrndup(word, strcspn(word, "="));
	char *help = xasprintf("see 'cgperf %s --help'", syntax->name);
	struct nearest nearest = { .typed = name + strspn(name, "-") };
	const struct argp_option *exact = NULL;
	int ret;

	vec_each(option, list) {
		if (option->name && strcmp(option->name, nearest.typed) == 0)
			exact = option;
		if (option->name)
			nearest_offer(&nearest, option->name);
	}
	for (const struct perf_option *perf = syntax->perf; perf && perf->verdict; perf++)
		if (perf->name && perf->verdict != PERF_REFUSED)
			nearest_offer(&nearest, perf->name);
	if (exact && exact->arg && word[1] == '-')
		ret = error_usage(err, "%s needs a value: %s %s", name, name, exact->arg);
	else if (exact && word[1] == '-')
		ret = error_usage(err, "%s takes no value", name);
	else
		ret = error_usage(err, "%s has no option '%s'; %s", syntax->name, name,
				  nearest_hint(&nearest, "--", help).text);
	free(help);
	free(name);
	return ret;
}

int option_list_explain(const struct option_list *list, const struct syntax *syntax,
			const char *word, struct error *err)
{
	const struct argp_option *option = NULL;
	const char *letter = word + 1;

	if (word[0] != '-' || word[1] == '-')
		return explain_long(list, syntax, word, err);
	while (*letter && (option = option_by_key(list, (unsigned char)*letter)) && !option->arg)
		letter++;
	if (option && option->arg)
		return error_usage(err, "-%c needs a value: -%c %s", *letter, *letter, option->arg);
	if (strlen(word) > 3)
		return explain_long(list, syntax, word, err);
	if ((*letter == 'p' || *letter == 't') && option_by_key(list, 'G'))
		return error_usage(err,
				   "%s takes cgroups, not processes; give -G the "
				   "path in /proc/PID/cgroup",
				   syntax->name);
	option = option_by_key(list, *letter ^ ('a' - 'A'));
	if (option && !(option->flags & OPTION_HIDDEN) && isalpha((unsigned char)*letter))
		return error_usage(err, "%s has no option '-%c'; did you mean '-%c'?", syntax->name,
				   *letter, option->key);
	return error_usage(err, "%s has no option '-%c'; see 'cgperf %s --help'", syntax->name,
			   *letter, syntax->name);
}
