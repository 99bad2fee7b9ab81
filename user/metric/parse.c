#include "metric/parse.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "metric/scan.h"

enum { MAX_NAME_PARTS = 8, QUOTED_EACH_SIDE = 36 };

struct parser {
	struct compilation *compilation;
	struct position position;
	bool threshold;
};

/* Loosest first. Where one symbol starts another, the longer comes first. */
static const struct binary {
	const char *symbol;
	int precedence;
	enum operation operation;
} binaries[] = {
	{ "|", 1, OP_OR },
	{ "^", 2, OP_XOR },
	{ "&", 3, OP_AND },
	{ "<=", 4, OP_LESS_EQUAL },
	{ ">=", 4, OP_GREATER_EQUAL },
	{ "<", 4, OP_LESS },
	{ ">", 4, OP_GREATER },
	{ "+", 5, OP_ADD },
	{ "-", 5, OP_SUBTRACT },
	{ "*", 6, OP_MULTIPLY },
	{ "/", 6, OP_DIVIDE },
	{ "%", 6, OP_MODULO },
};

static int parse_choice(struct parser *parser);

int error_at(const struct position *position, struct error *err)
{
	const struct metric_definition *definition = position->definition;
	int column = (int)(position->at - position->formula);
	int before = column < QUOTED_EACH_SIDE ? column : QUOTED_EACH_SIDE;
	struct error cause = *err;

	return error_usage(err, "%s%smetric '%.80s', column %d: %s\n  %.*s\n  %*s^",
			   definition->source ?: "", definition->source ? ": " : "",
			   definition->name, column + 1, cause.text, before + QUOTED_EACH_SIDE,
			   position->at - before, before, "");
}

static int refuse(struct parser *parser, const char *why)
{
	error_usage(parser->compilation->err, "%s", why);
	return error_at(&parser->position, parser->compilation->err);
}

static const char *peek(struct parser *parser)
{
	while (isspace((unsigned char)*parser->position.at))
		parser->position.at++;
	return parser->position.at;
}

static bool accept_symbol(struct parser *parser, char symbol)
{
	if (*peek(parser) != symbol)
		return false;
	parser->position.at++;
	return true;
}

static bool accept_word(struct parser *parser, const char *word)
{
	size_t len = strlen(word);

	if (strncasecmp(peek(parser), word, len) != 0 || scan_name(peek(parser)) != len)
		return false;
	parser->position.at += len;
	return true;
}

static int parse_nested(struct parser *parser, int (*parse)(struct parser *))
{
	struct compilation *compilation = parser->compilation;
	int step;

	if (compilation->depth > METRIC_MAX_DEPTH) {
		error_usage(compilation->err, "nested more than %d deep", METRIC_MAX_DEPTH);
		return error_at(&parser->position, compilation->err);
	}
	compilation->depth++;
	step = parse(parser);
	compilation->depth--;
	return step;
}

static int parse_until(struct parser *parser, char end, const char *message)
{
	int step = parse_nested(parser, parse_choice);

	return step < 0 || accept_symbol(parser, end) ? step : refuse(parser, message);
}

static int count_sources(const struct parser *parser, const char *event)
{
	const struct metric_scope *scope = parser->compilation->scope;

	return scope->count_sources(scope->context, event, parser->position.definition);
}

static const struct metric_definition *find_metric(const struct parser *parser, const char *name)
{
	const struct metric_scope *scope = parser->compilation->scope;

	return scope->find_metric(scope->context, name, parser->position.definition);
}

/* Takes a '-' or '/' into the name where the whole is an event or a metric. */
static char *take_name(struct parser *parser)
{
	const struct metric_scope *scope = parser->compilation->scope;
	const char *start = peek(parser);
	size_t len = scan_name(start), longer = len;

	for (int parts = 1; parts < MAX_NAME_PARTS; parts++) {
		char *name;

		longer = scan_longer_name(start, longer);
		if (!longer || parser->position.definition->origin != METRIC_USER)
			break;
		name = scan_unescape(start, longer);
		if (find_metric(parser, name) || scope->is_event(scope->context, name))
			len = longer;
		free(name);
	}
	parser->position.at += len;
	return scan_unescape(start, len);
}

static int parse_pair(struct parser *parser, enum operation operation)
{
	int a, b;

	if (!accept_symbol(parser, '('))
		return refuse(parser, "expected '('");
	a = parse_until(parser, ',', "expected ',' and a second argument");
	b = a < 0 ? a : parse_until(parser, ')', "expected ')'");
	return b < 0 ? b : code_apply(parser->compilation->code, operation, a, b, -1);
}

static double ask_has_event(const struct parser *parser, const char *event)
{
	return count_sources(parser, event) > 0;
}

static double ask_source_count(const struct parser *parser, const char *event)
{
	return count_sources(parser, event);
}

static double ask_aggr_nr(const struct parser *parser, const char *event)
{
	const struct metric_scope *scope = parser->compilation->scope;

	return scope->count_summed(scope->context, event, parser->position.definition);
}

static double ask_is_cpuid(const struct parser *parser, const char *id)
{
	const struct metric_scope *scope = parser->compilation->scope;

	return scope->is_cpuid(scope->context, id);
}

/* A function that takes a name, and is answered now. */
static int parse_question(struct parser *parser, double (*ask)(const struct parser *, const char *))
{
	size_t len;
	double answer;
	char *name;

	if (!accept_symbol(parser, '('))
		return refuse(parser, "expected '('");
	len = strcspn(peek(parser), "() \t\r\n");
	if (!len)
		return refuse(parser, "expected a name");
	name = scan_unescape(peek(parser), len);
	answer = ask(parser, name);
	free(name);
	if (isnan(answer))
		return refuse(parser, "expected an uncore event");
	parser->position.at += len;
	if (!accept_symbol(parser, ')'))
		return refuse(parser, "expected ')'");
	return code_constant(parser->compilation->code, answer);
}

static int parse_literal(struct parser *parser)
{
	struct compilation *compilation = parser->compilation;
	const char *start = peek(parser) + 1;
	char *name = xstrndup(start, scan_name(start));
	double value;
	int ret = compilation->scope->literal(compilation->scope->context, name, &value,
					      compilation->err);

	free(name);
	if (ret)
		return error_at(&parser->position, compilation->err);
	parser->position.at = start + scan_name(start);
	return code_constant(compilation->code, value);
}

static bool is_being_parsed(struct compilation *compilation,
			    const struct metric_definition *definition)
{
	vec_each(inlined, &compilation->inlined)
		if (inlined->definition == definition)
			return inlined->step < 0;
	return false;
}

static bool is_latency(const char *event)
{
	return text_ends_with(event, ":R") || text_ends_with(event, "/R");
}

/* Takes over the name. */
static int add_event(struct parser *parser, char *name, struct position position)
{
	struct compilation *compilation = parser->compilation;
	const struct metric_scope *scope = compilation->scope;
	double mean = is_latency(name)
			      ? scope->mean_latency(scope->context, name, position.definition)
			      : 0;

	if (mean > 0) {
		free(name);
		return code_constant(compilation->code, mean);
	}
	vec_push(&compilation->mentions, (struct mention){ name, position });
	return code_operand(compilation->code, (int)compilation->mentions.len - 1);
}

static int parse_name(struct parser *parser)
{
	struct compilation *compilation = parser->compilation;
	struct position start = parser->position;
	char *name = take_name(parser);
	const struct metric_definition *metric = find_metric(parser, name);

	/* In "faults = faults / 1000" the second is the event. */
	if (metric && is_being_parsed(compilation, metric) &&
	    compilation->scope->is_event(compilation->scope->context, name))
		metric = NULL;
	if (!metric && *peek(parser) != '(')
		return add_event(parser, name, start);
	free(name);
	if (!metric)
		error_usage(compilation->err,
			    "unknown function; there are min, max, d_ratio, "
			    "has_event, source_count, aggr_nr and strcmp_cpuid_str");
	else if (is_being_parsed(compilation, metric))
		error_usage(compilation->err, "'%.80s' is defined in terms of itself",
			    metric->name);
	else
		return parse_formula(compilation, metric);
	return error_at(&start, compilation->err);
}

static int parse_term(struct parser *parser)
{
	struct metric_code *code = parser->compilation->code;
	double value;
	size_t len = scan_number(peek(parser), &value);

	if (len) {
		parser->position.at += len;
		return code_constant(code, value);
	}
	if (accept_symbol(parser, '-')) {
		int step = parse_nested(parser, parse_term);

		return step < 0 ? step : code_apply(code, OP_NEGATE, step, -1, -1);
	}
	if (accept_symbol(parser, '('))
		return parse_until(parser, ')', "expected ')'");
	if (*peek(parser) == '#')
		return parse_literal(parser);
	if (accept_word(parser, "NaN"))
		return code_constant(code, NAN);
	if (accept_word(parser, "min"))
		return parse_pair(parser, OP_MIN);
	if (accept_word(parser, "max"))
		return parse_pair(parser, OP_MAX);
	if (accept_word(parser, "d_ratio"))
		return parse_pair(parser, OP_RATIO);
	if (accept_word(parser, "has_event"))
		return parse_question(parser, ask_has_event);
	if (accept_word(parser, "source_count"))
		return parse_question(parser, ask_source_count);
	if (accept_word(parser, "aggr_nr"))
		return parse_question(parser, ask_aggr_nr);
	if (accept_word(parser, "strcmp_cpuid_str"))
		return parse_question(parser, ask_is_cpuid);
	if (scan_name(peek(parser)))
		return parse_name(parser);
	return refuse(parser, "expected a number, an event or a metric");
}

static const struct binary *peek_binary(struct parser *parser)
{
	const char *at = peek(parser);

	for (size_t i = 0; i < ARRAY_SIZE(binaries); i++)
		if (strncmp(at, binaries[i].symbol, strlen(binaries[i].symbol)) == 0)
			return &binaries[i];
	return NULL;
}

static enum operation operation_of(const struct parser *parser, const struct binary *binary)
{
	if (parser->threshold && binary->operation == OP_AND)
		return OP_KNOWN_AND;
	if (parser->threshold && binary->operation == OP_OR)
		return OP_KNOWN_OR;
	return binary->operation;
}

/* Intel's formulas ask "0 < EVENT:R", and use a fixed cost if the latency is not known. */
static bool tests_unknown_latency(const struct compilation *compilation, enum operation operation,
				  int left, int right)
{
	const struct step *steps = compilation->code->steps.at;
	const struct step *zero = &steps[operation == OP_LESS ? left : right];
	const struct step *event = &steps[operation == OP_LESS ? right : left];

	return (operation == OP_LESS || operation == OP_GREATER) &&
	       zero->operation == OP_CONSTANT && zero->constant == 0 &&
	       event->operation == OP_OPERAND &&
	       is_latency(compilation->mentions.at[event->operand].event);
}

static int parse_binary(struct parser *parser, int precedence)
{
	struct compilation *compilation = parser->compilation;
	int left = parse_term(parser);

	while (left >= 0) {
		const struct binary *binary = peek_binary(parser);
		int right;

		if (compilation->code->steps.len > METRIC_MAX_STEPS) {
			error_usage(compilation->err, "more than %d numbers, names and operators",
				    METRIC_MAX_STEPS);
			return error_at(&parser->position, compilation->err);
		}
		if (!binary || binary->precedence < precedence)
			break;
		parser->position.at += strlen(binary->symbol);
		right = parse_binary(parser, binary->precedence + 1);
		if (right < 0)
			return right;
		if (tests_unknown_latency(compilation, binary->operation, left, right))
			left = code_constant(compilation->code, 0);
		else
			left = code_apply(compilation->code, operation_of(parser, binary), left,
					  right, -1);
	}
	return left;
}

static int parse_choice(struct parser *parser)
{
	int chosen = parse_binary(parser, 0), condition, other;

	if (chosen < 0 || !accept_word(parser, "if"))
		return chosen;
	condition = parse_binary(parser, 0);
	if (condition < 0)
		return condition;
	if (!accept_word(parser, "else"))
		return refuse(parser, "expected 'else'");
	other = parse_nested(parser, parse_choice);
	if (other < 0)
		return other;
	return code_apply(parser->compilation->code, OP_SELECT, condition, chosen, other);
}

static int parse_text(struct compilation *compilation, const struct metric_definition *definition,
		      const char *text, bool threshold)
{
	struct parser parser = { compilation, { definition, text, text }, threshold };
	int step = parse_nested(&parser, parse_choice);

	if (step < 0 || !*peek(&parser))
		return step;
	return refuse(&parser, *peek(&parser) == ')' ? "')' has no '('" : "expected an operator");
}

int parse_formula(struct compilation *compilation, const struct metric_definition *definition)
{
	size_t index = compilation->inlined.len;
	int step;

	vec_each(inlined, &compilation->inlined)
		if (inlined->definition == definition)
			return inlined->step;
	vec_push(&compilation->inlined, (struct inlined){ definition, -1 });
	step = parse_text(compilation, definition, definition->formula, false);
	compilation->inlined.at[index].step = step;
	return step;
}

int parse_threshold(struct compilation *compilation, const struct metric_definition *definition)
{
	return parse_text(compilation, definition, definition->threshold, true);
}
