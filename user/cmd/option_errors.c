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
	const struct option_spec *exact = NULL, *longer[2] = { 0 };
	int ret;

	vec_each(option, list) {
		if (option->name && strcmp(option->name, nearest.typed) == 0)
			exact = option;
		if (!option->name || option->flags & OPTION_REFUSED)
			continue;
		nearest_offer(&nearest, option->name);
		if (!strncmp(option->name, nearest.typed, strlen(nearest.typed)))
			longer[!!longer[0]] = option;
	}
	if (exact && exact->value_name && word[1] == '-')
		ret = error_usage(err, "%s needs a value: %s %s", name, name, exact->value_name);
	else if (exact && word[1] == '-')
		ret = error_usage(err, "%s takes no value", name);
	else if (longer[1] && word[1] == '-')
		ret = error_usage(err, "'%s' could be '--%s' or '--%s'; write it in full", name,
				  longer[0]->name, longer[1]->name);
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
	const struct option_spec *option = NULL;
	const char *letter = word + 1;

	if (word[0] != '-' || word[1] == '-')
		return explain_long(list, syntax, word, err);
	while (*letter && (option = option_by_letter(list, *letter)) && !option->value_name)
		letter++;
	if (option && option->value_name)
		return error_usage(err, "-%c needs a value: -%c %s", *letter, *letter,
				   option->value_name);
	if (strlen(word) > 3)
		return explain_long(list, syntax, word, err);
	if ((*letter == 'p' || *letter == 't') && option_by_letter(list, 'G'))
		return error_usage(err,
				   "%s takes cgroups, not processes; give -G the "
				   "path in /proc/PID/cgroup",
				   syntax->name);
	option = option_by_letter(list, *letter ^ ('a' - 'A'));
	if (option && option->help && isalpha((unsigned char)*letter))
		return error_usage(err, "%s has no option '-%c'; did you mean '-%c'?", syntax->name,
				   *letter, option->letter);
	return error_usage(err, "%s has no option '-%c'; see 'cgperf %s --help'", syntax->name,
			   *letter, syntax->name);
}
