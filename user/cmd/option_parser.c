/* Applies a command line, or a line of a file, to a command's options. */
#include <argp.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "cmd/option_list.h"

/* Plus its index, the key of an option that has no letter. */
enum { KEY_LONG = 0x100 };

struct parser {
	const struct syntax *syntax;
	struct options *options;
	struct error *err;
	bool in_file;
	const char *value; /* of the file's line */
	char **argv;
	struct option_list known;
	VEC(char *) arguments;
	int next; /* the first word of argv that has not been accepted */
	int result;
};

static bool is_among(char *const *words, const char *name)
{
	for (; name && *words; words++) {
		const char *rest = text_after(*words, "--");

		rest = rest ? text_after(rest, name) : NULL;
		if (rest && (!*rest || *rest == '='))
			return true;
	}
	return false;
}

static int check_directory(const struct option_use *use)
{
	struct stat info;

	if (stat(use->value, &info))
		return error_usage(use->err, "%s %s: %s", use->spelling, use->value,
				   strerror(errno));
	if (!S_ISDIR(info.st_mode))
		return error_usage(use->err, "%s takes a directory, which %s is not", use->spelling,
				   use->value);
	return 0;
}

static int take_option(const struct parser *parser, const struct option_spec *spec,
		       const char *value)
{
	char spelling[32], *owner = (char *)parser->options;
	struct option_use use = { spec,		  spelling,   value, owner, owner + spec->offset,
				  &parser->known, parser->err };

	if (spec->letter && !(spec->flags & OPTION_REFUSED && is_among(parser->argv, spec->name)))
		snprintf(spelling, sizeof(spelling), "-%c", spec->letter);
	else
		snprintf(spelling, sizeof(spelling), "--%s", spec->name);
	if (spec->flags & OPTION_REFUSED)
		return error_usage(use.err, "perf's %s is not supported; %s", spelling,
				   spec->takes);
	if (spec->letter == 'h') {
		option_list_help(&parser->known, parser->syntax);
		return OPTIONS_DONE;
	}
	if (value && spec->flags & OPTION_DIRECTORY && check_directory(&use))
		return -EINVAL;
	if (spec->given_offset)
		*(bool *)(owner + spec->given_offset) = true;
	return spec->type ? spec->type(&use) : 0;
}

static int take_setting(const struct parser *parser, const struct option_spec *spec,
			const char *word)
{
	static const char *const truths[] = { "no", "yes", "false", "true", "off", "on" };

	if (spec->flags & OPTION_NOT_IN_FILE)
		return error_usage(parser->err, "%s belongs on the command line", word);
	if (spec->value_name && !parser->value)
		return error_usage(parser->err, "%s needs a value: %s %s", word, word,
				   spec->value_name);
	if (spec->value_name || !parser->value)
		return take_option(parser, spec, parser->value);
	for (size_t i = 0; i < ARRAY_SIZE(truths); i++)
		if (strcasecmp(parser->value, truths[i]) == 0)
			return i % 2 ? take_option(parser, spec, NULL) : 0;
	return error_usage(parser->err, "%s takes no value", word);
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

static error_t on_key(int key, char *arg, struct argp_state *state)
{
	struct parser *parser = state->input;
	const struct option_spec *spec = key >= KEY_LONG && key < KEY_LONG + (int)parser->known.len
						 ? &parser->known.at[key - KEY_LONG]
						 : option_by_letter(&parser->known, key);

	if (key == ARGP_KEY_ARG)
		parser->result = take_argument(parser, arg, state);
	else if (!spec)
		return ARGP_ERR_UNKNOWN;
	else if (parser->in_file)
		parser->result = take_setting(parser, spec, state->argv[1]);
	else
		parser->result = take_option(parser, spec, arg);
	parser->next = state->next;
	return parser->result ? ECANCELED : 0;
}

static int parse(struct parser *parser, int argc, char **argv)
{
	VEC(struct argp_option) table = { 0 };

	parser->known = options_of(parser->syntax);
	vec_each(spec, &parser->known) {
		bool named = !(spec->flags & OPTION_WHOLE) || is_among(argv, spec->name);

		if (named || spec->letter)
			vec_push(
				&table,
				(struct argp_option){
					.name = named ? spec->name : NULL,
					.key = spec->letter
						       ?: KEY_LONG + (int)(spec - parser->known.at),
					.arg = parser->in_file ? NULL : spec->value_name,
					.flags = spec->flags & OPTION_MAYBE_VALUE
							 ? OPTION_ARG_OPTIONAL
							 : 0 });
	}
	vec_add(&table);
	parser->argv = argv;
	parser->next = 1;
	if (argp_parse(&(struct argp){ .options = table.at, .parser = on_key }, argc, argv,
		       ARGP_SILENT | ARGP_IN_ORDER, NULL, parser) &&
	    !parser->result)
		parser->result = option_list_explain(
			&parser->known, parser->syntax,
			argv[parser->next < argc ? parser->next : argc - 1], parser->err);
	vec_free(&table);
	vec_free(&parser->known);
	return parser->result;
}

int options_parse(struct options *options, const struct syntax *syntax, int argc, char **argv,
		  struct error *err)
{
	struct parser parser = { syntax, options, err, .in_file = false };
	int ret = parse(&parser, argc, argv);

	vec_push(&parser.arguments, NULL);
	options->arguments = parser.arguments.at;
	log_set_quiet(options->quiet);
	if (options->verbose)
		log_set_verbose(true);
	return ret;
}

int options_set(struct options *options, const struct syntax *syntax, char *option,
		const char *value, struct error *err)
{
	struct parser parser = { syntax, options, err, .in_file = true, .value = value };

	return parse(&parser, 2, (char *[]){ (char *)syntax->name, option, NULL });
}
