#include "cmd/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cmd/shared_options.h"

struct parser {
	const struct syntax *syntax;
	struct options *options;
	void *own;
	struct error *err;
	VEC(struct argp_option) known; /* the shared options, then the command's own */
	size_t shared;
	VEC(char *) arguments;
	int next; /* the first word of argv that has not been accepted */
	int result;
};

static bool ends_list(const struct argp_option *option)
{
	return !option || !(option->name || option->key || option->doc || option->group);
}

static void list_options(struct parser *parser)
{
	enum { OWN_SECTION = 20 };

	for (const struct shared_option *option = shared_options(); option->argp.name; option++)
		if (!option->group || (option->group & parser->syntax->groups))
			vec_push(&parser->known, option->argp);
	parser->shared = parser->known.len;
	for (const struct argp_option *option = parser->syntax->own; !ends_list(option); option++) {
		vec_push(&parser->known, *option);
		parser->known.at[parser->known.len - 1].group = OWN_SECTION;
	}
	vec_add(&parser->known);
}

static const struct argp_option *find_key(const struct parser *parser, int key)
{
	vec_each(option, &parser->known)
		if (key && option->key == key)
			return option;
	return NULL;
}

static int explain_long(const struct parser *parser, const char *word)
{
	char *name = xstrndup(word, strcspn(word, "="));
	struct nearest nearest = { .typed = name + strspn(name, "-") };
	const struct argp_option *exact = NULL;
	int ret;

	vec_each(option, &parser->known) {
		if (option->name && strcmp(option->name, nearest.typed) == 0)
			exact = option;
		if (option->name)
			nearest_offer(&nearest, option->name);
	}
	if (exact && exact->arg && word[1] == '-')
		ret = error_usage(parser->err, "%s needs a value: %s %s", name, name, exact->arg);
	else if (exact && word[1] == '-')
		ret = error_usage(parser->err, "%s takes no value", name);
	else
		ret = error_usage(parser->err, "%s has no option '%s'; did you mean '--%s'?",
				  parser->syntax->name, name, nearest.best);
	free(name);
	return ret;
}

/* argp reports only that a word was bad, and its own messages name no cure. */
static int explain(const struct parser *parser, const char *word)
{
	const struct argp_option *option = NULL;
	const char *letter = word + 1;

	if (word[0] != '-' || word[1] == '-')
		return explain_long(parser, word);
	while (*letter && (option = find_key(parser, (unsigned char)*letter)) && !option->arg)
		letter++;
	if (option && option->arg)
		return error_usage(parser->err, "-%c needs a value: -%c %s", *letter, *letter,
				   option->arg);
	if (strlen(word) > 3)
		return explain_long(parser, word);
	if ((*letter == 'p' || *letter == 't') && find_key(parser, 'G'))
		return error_usage(parser->err,
				   "%s takes cgroups, not processes; give -G the "
				   "path in /proc/PID/cgroup",
				   parser->syntax->name);
	option = find_key(parser, *letter ^ ('a' - 'A'));
	if (option && isalpha((unsigned char)*letter))
		return error_usage(parser->err, "%s has no option '-%c'; did you mean '-%c'?",
				   parser->syntax->name, *letter, option->key);
	return error_usage(parser->err, "%s has no option '-%c'; see 'cgperf %s --help'",
			   parser->syntax->name, *letter, parser->syntax->name);
}

static bool is_program(const char *path)
{
	struct stat info;

	return !stat(path, &info) && S_ISREG(info.st_mode) && info.st_mode & S_IXUSR;
}

static int take_container(struct parser *parser, const char *arg)
{
	struct selection_request *selection = &parser->options->selection;

	if (arg[0] == '.' || (arg[0] == '/' && is_program(arg)))
		return error_usage(parser->err, "a command follows '--', as in 'cgperf %s -- %s'",
				   parser->syntax->name, arg);
	strings_add(arg[0] == '/' ? &selection->paths : &selection->labels[LABEL_CONTAINER], arg);
	return 0;
}

static int take_argument(struct parser *parser, char *arg, struct argp_state *state)
{
	if (!parser->syntax->arguments)
		return error_usage(parser->err, "%s takes only options, not '%s'",
				   parser->syntax->name, arg);
	if (parser->syntax->takes_containers && !state->quoted)
		return take_container(parser, arg);
	vec_push(&parser->arguments, arg);
	while (parser->syntax->runs_command && state->next < state->argc)
		vec_push(&parser->arguments, state->argv[state->next++]);
	return 0;
}

static int show_help(const struct parser *parser, const struct argp *argp)
{
	char *name = xasprintf("cgperf %s", parser->syntax->name);

	argp_help(argp, stdout, ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC, name);
	free(name);
	return OPTIONS_DONE;
}

static error_t on_key(int key, char *arg, struct argp_state *state)
{
	struct parser *parser = state->input;
	const struct argp_option *option = find_key(parser, key);

	if (key == ARGP_KEY_ARG)
		parser->result = take_argument(parser, arg, state);
	else if (!option)
		return ARGP_ERR_UNKNOWN;
	else if (key == OPTION_KEY_HELP)
		parser->result = show_help(parser, state->root_argp);
	else if (option < parser->known.at + parser->shared)
		parser->result =
			shared_option_apply(parser->options, parser->syntax, key, arg, parser->err);
	else
		parser->result = parser->syntax->parse_own(parser->own, key, arg, parser->err);
	parser->next = state->next;
	return parser->result ? ECANCELED : 0;
}

/* Makes the command's formats the help of --format. The caller frees the text. */
static char *describe_formats(struct parser *parser)
{
	const char *const *format = parser->syntax->formats;
	char *text = xasprintf("%s (the default)", format ? *format : "");

	while (format && *++format) {
		char *before = text;

		text = xasprintf("%s%s %s", before, format[1] ? "," : " or", *format);
		free(before);
	}
	vec_each(option, &parser->known)
		if (option->name && strcmp(option->name, "format") == 0)
			option->doc = text;
	return text;
}

int options_parse(struct options *options, const struct syntax *syntax, void *own, int argc,
		  char **argv, struct error *err)
{
	struct parser parser = { syntax, options, own, err, .next = 1 };
	struct argp argp = { .parser = on_key, .args_doc = syntax->arguments, .doc = syntax->help };
	char *formats;

	*options = (struct options){ .paths = HOST_PATHS_DEFAULT };
	list_options(&parser);
	formats = describe_formats(&parser);
	argp.options = parser.known.at;
	if (argp_parse(&argp, argc, argv, ARGP_SILENT | ARGP_IN_ORDER, NULL, &parser) &&
	    !parser.result)
		parser.result = explain(&parser, argv[parser.next < argc ? parser.next : argc - 1]);
	vec_push(&parser.arguments, NULL);
	options->arguments = parser.arguments.at;
	vec_free(&parser.known);
	free(formats);
	return parser.result;
}

void options_free(struct options *options)
{
	plan_request_free(&options->plan);
	selection_request_free(&options->selection);
	vec_free(&options->listed);
	free(options->arguments);
	options->arguments = NULL;
}
