#include "cmd/options.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cmd/abbreviations.h"
#include "cmd/option_list.h"
#include "cmd/shared_options.h"

/* Plus an index into the syntax's `perf`, for those that have no letter. */
enum { KEY_PERF = 0x10000 };

struct parser {
	const struct syntax *syntax;
	struct options *options;
	void *own;
	struct error *err;
	struct option_list known; /* the shared options, the command's own, and then perf's */
	size_t shared_end, own_end;
	struct strings abbreviations; /* names in `known` */
	VEC(char *) arguments;
	int next; /* the first word of argv that has not been accepted */
	int result;
};

static bool is_among(char *const *words, const char *name)
{
	for (; *words; words++) {
		const char *rest = text_after(*words, "--");

		rest = rest ? text_after(rest, name) : NULL;
		if (rest && (!*rest || *rest == '='))
			return true;
	}
	return false;
}

static int key_of(const struct parser *parser, const struct perf_option *perf)
{
	return perf->letter ?: KEY_PERF + (int)(perf - parser->syntax->perf);
}

/* argp learns only the names that were typed, or they would spoil the abbreviations of ours. */
static void add_perf_option(struct parser *parser, const struct perf_option *perf,
			    char *const *argv)
{
	struct argp_option option = { .key = key_of(parser, perf), .flags = OPTION_HIDDEN };

	if (perf->verdict == PERF_SYNONYM)
		option = *option_by_key(&parser->known, perf->letter);
	else if (perf->value != PERF_NO_VALUE)
		option.arg = "VALUE";
	option.flags |= OPTION_HIDDEN | (perf->value == PERF_MAYBE_VALUE ? OPTION_ARG_OPTIONAL : 0);
	option.name = perf->name && is_among(argv, perf->name) ? perf->name : NULL;
	if (option.name || (perf->letter && perf->verdict != PERF_SYNONYM))
		vec_push(&parser->known, option);
}

/* argp prefers a whole name to an abbreviation, so the word becomes a second name. */
static void add_abbreviation(struct parser *parser, const char *word)
{
	const char *name = kept_abbreviation(parser->syntax->name, word);

	for (size_t i = 0; name && i < parser->own_end; i++) {
		struct argp_option option = parser->known.at[i];

		if (strcmp(option.name, name) != 0)
			continue;
		option.name = vec_push(&parser->abbreviations,
				       xstrndup(word + 2, strcspn(word + 2, "=")));
		option.flags |= OPTION_HIDDEN;
		vec_push(&parser->known, option);
	}
}

static void list_options(struct parser *parser, char *const *argv)
{
	const struct syntax *syntax = parser->syntax;

	for (const struct shared_option *option = shared_options(); option->argp.name; option++)
		if (!option->group || (option->group & syntax->groups))
			vec_push(&parser->known, option->argp);
	parser->shared_end = parser->known.len;
	for (const struct argp_option *option = syntax->own; option && option->name; option++)
		vec_push(&parser->known, *option);
	parser->own_end = parser->known.len;
	for (const struct perf_option *perf = syntax->perf; perf && perf->verdict; perf++)
		add_perf_option(parser, perf, argv);
	for (char *const *word = argv; *word; word++)
		add_abbreviation(parser, *word);
	vec_add(&parser->known);
}

static int take_perf_option(const struct parser *parser, const struct argp_option *option)
{
	const struct perf_option *perf = parser->syntax->perf;

	while (key_of(parser, perf) != option->key)
		perf++;
	if (perf->verdict != PERF_REFUSED)
		return 0;
	if (option->name)
		return error_usage(parser->err, "perf's --%s is not supported; %s", option->name,
				   perf->instead);
	return error_usage(parser->err, "perf's -%c is not supported; %s", perf->letter,
			   perf->instead);
}

static bool is_program(const char *path)
{
	struct stat info;

	return !stat(path, &info) && S_ISREG(info.st_mode) && info.st_mode & S_IXUSR;
}

static int take_container(struct parser *parser, const char *arg)
{
	struct selection_request *selection = &parser->options->selection;

	if (parser->syntax->runs_command && (arg[0] == '.' || (arg[0] == '/' && is_program(arg))))
		return error_usage(parser->err, "a command follows '--', as in 'cgperf %s -- %s'",
				   parser->syntax->name, arg);
	strings_add(arg[0] == '/' ? &selection->paths : &selection->names, arg);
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

static int show_help(const struct parser *parser)
{
	option_list_help(&parser->known, parser->syntax);
	return OPTIONS_DONE;
}

static error_t on_key(int key, char *arg, struct argp_state *state)
{
	struct parser *parser = state->input;
	const struct argp_option *option = option_by_key(&parser->known, key);

	if (key == ARGP_KEY_ARG)
		parser->result = take_argument(parser, arg, state);
	else if (!option)
		return ARGP_ERR_UNKNOWN;
	else if (key == OPTION_KEY_HELP)
		parser->result = show_help(parser);
	else if (option < parser->known.at + parser->shared_end)
		parser->result =
			shared_option_apply(parser->options, parser->syntax, key, arg, parser->err);
	else if (option < parser->known.at + parser->own_end)
		parser->result = parser->syntax->parse_own(parser->own, key, arg, parser->err);
	else
		parser->result = take_perf_option(parser, option);
	parser->next = state->next;
	return parser->result ? ECANCELED : 0;
}

/* The variable serves every command that is run in one container, as with `kubectl exec`. */
static struct host_paths default_paths(void)
{
	struct host_paths paths = HOST_PATHS_DEFAULT;
	const char *root = getenv("CGPERF_HOST_ROOT");

	if (root && *root)
		paths.root = root;
	return paths;
}

int options_parse(struct options *options, const struct syntax *syntax, void *own, int argc,
		  char **argv, struct error *err)
{
	struct parser parser = { syntax, options, own, err, .next = 1 };
	struct argp argp = { .parser = on_key };

	*options = (struct options){ .paths = default_paths() };
	list_options(&parser, argv);
	argp.options = parser.known.at;
	if (argp_parse(&argp, argc, argv, ARGP_SILENT | ARGP_IN_ORDER, NULL, &parser) &&
	    !parser.result)
		parser.result =
			option_list_explain(&parser.known, syntax,
					    argv[parser.next < argc ? parser.next : argc - 1], err);
	vec_push(&parser.arguments, NULL);
	options->arguments = parser.arguments.at;
	vec_free(&parser.known);
	strings_free(&parser.abbreviations);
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
