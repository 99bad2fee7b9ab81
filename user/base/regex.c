#include "base/regex.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>
#include <sys/param.h>

#include "base/mem.h"

/* Compiling again is the only way to free the states that regexec() has built. */
enum { RECOMPILE_AFTER_BYTES = 4096 };

struct regex {
	regex_t compiled;
	char *source;
	int flags;
	size_t searched; /* bytes, since it was compiled */
};

/* Doubles, so that nested repeats cannot overflow. */
struct cost {
	double size, operators, anchors, ambiguous;
	bool matches_empty;
};

struct scanner {
	const char *at;
	bool too_deep, back_reference;
};

static struct cost scan_alternatives(struct scanner *scanner, int depth);

/* `at` follows the '['. Returns what follows the ']'. */
static const char *skip_set(const char *at)
{
	at += *at == '^';
	at += *at == ']';
	while (*at && *at != ']') {
		const char *end = NULL;

		if (*at == '[' && at[1] && strchr(":.=", at[1]))
			end = strstr(at + 2, (char[]){ at[1], ']', '\0' });
		at = end ? end + 2 : at + 1;
	}
	return at + (*at == ']');
}

static struct cost scan_atom(struct scanner *scanner, int depth)
{
	struct cost cost = { .size = 1 };
	char first = *scanner->at++, escaped = '\0';

	if (first == '(') {
		cost = scan_alternatives(scanner, depth + 1);
		scanner->at += *scanner->at == ')';
		cost.size++;
		cost.operators += cost.matches_empty;
		return cost;
	}
	if (first == '[')
		scanner->at = skip_set(scanner->at);
	if (first == '\\' && *scanner->at)
		escaped = *scanner->at++;
	/* One repeat applies to all the bytes of a UTF-8 character. */
	for (; (*scanner->at & 0xc0) == 0x80; scanner->at++)
		cost.size++;
	scanner->back_reference |= escaped >= '1' && escaped <= '9';
	cost.matches_empty = first == '^' || first == '$' || (escaped && strchr("bB<>`'", escaped));
	cost.operators = cost.anchors = cost.matches_empty;
	cost.ambiguous = escaped == 'b' || escaped == 'B'; /* each is a choice of two anchors */
	return cost;
}

static double scan_bound(const char **at, double absent)
{
	double bound = 0;

	if (!isdigit((unsigned char)**at))
		return absent;
	for (; isdigit((unsigned char)**at); (*at)++)
		bound = MIN(bound * 10 + (**at - '0'), 2 * REGEX_MAX_SIZE);
	return bound;
}

static void scan_repeat(struct scanner *scanner, struct cost *cost)
{
	char kind = *scanner->at++;
	double least = kind == '+', most = kind == '?' ? 1 : -1, optional, copies;

	if (kind == '{') {
		most = least = scan_bound(&scanner->at, 0);
		/* glibc takes an escaped comma for a plain one here. */
		scanner->at += scanner->at[0] == '\\' && scanner->at[1] == ',';
		if (*scanner->at == ',') {
			scanner->at++;
			most = scan_bound(&scanner->at, -1);
		}
		/* It takes \0 for a digit too, so what is not understood has the largest bound. */
		if (*scanner->at == '\\')
			most = 2 * REGEX_MAX_SIZE;
		scanner->at += *scanner->at == '}';
	}
	optional = most < 0 ? 1 : MAX(most - least, 0);
	copies = MAX(least + optional, 1);
	cost->size = cost->size * copies + optional;
	cost->operators = cost->operators * copies + optional;
	cost->ambiguous *= copies;
	if (cost->matches_empty)
		cost->ambiguous += optional * (1 + cost->anchors + cost->ambiguous);
	cost->anchors *= copies;
	cost->matches_empty |= least == 0;
}

static void add_cost(struct cost *sum, struct cost part)
{
	sum->size += part.size;
	sum->operators += part.operators;
	sum->anchors += part.anchors;
	sum->ambiguous += part.ambiguous;
}

static struct cost scan_sequence(struct scanner *scanner, int depth)
{
	struct cost sum = { .matches_empty = true };

	while (*scanner->at && *scanner->at != '|' && (*scanner->at != ')' || !depth)) {
		struct cost piece = scan_atom(scanner, depth);

		while (*scanner->at && strchr("*+?{", *scanner->at))
			scan_repeat(scanner, &piece);
		add_cost(&sum, piece);
		sum.matches_empty &= piece.matches_empty;
	}
	return sum;
}

static struct cost scan_alternatives(struct scanner *scanner, int depth)
{
	struct cost sum;

	if (depth > REGEX_MAX_DEPTH) {
		scanner->too_deep = true;
		scanner->at += strlen(scanner->at);
	}
	sum = scan_sequence(scanner, depth);
	while (*scanner->at == '|') {
		struct cost other;

		scanner->at++;
		other = scan_sequence(scanner, depth);
		add_cost(&sum, other);
		sum.size++;
		sum.operators++;
		sum.ambiguous += sum.matches_empty && other.matches_empty;
		sum.matches_empty |= other.matches_empty;
	}
	return sum;
}

static int check_cost(const char *source, struct error *err)
{
	struct scanner scanner = { .at = source };
	struct cost cost = scan_alternatives(&scanner, 0);

	if (scanner.back_reference)
		return error_usage(err, "has a back-reference, which is not supported");
	if (scanner.too_deep)
		return error_usage(err, "has parentheses more than %d deep", REGEX_MAX_DEPTH);
	if (cost.size > REGEX_MAX_SIZE || cost.operators > REGEX_MAX_OPERATORS)
		return error_usage(err,
				   "is too large: with its repeats written out, the limit is %d "
				   "characters and %d operators",
				   REGEX_MAX_SIZE, REGEX_MAX_OPERATORS);
	if (cost.ambiguous > REGEX_MAX_AMBIGUOUS)
		return error_usage(err,
				   "has more than %d parts that match the empty string in two "
				   "ways, as (a*)* and \\b do",
				   REGEX_MAX_AMBIGUOUS);
	return 0;
}

int regex_new(struct regex **out, const char *source, bool ignore_case, struct error *err)
{
	int ret = check_cost(source, err);
	struct regex *regex;
	char why[128];

	*out = NULL;
	if (ret)
		return ret;
	regex = xcalloc(1, sizeof(*regex));
	regex->flags = REG_EXTENDED | REG_NOSUB | (ignore_case ? REG_ICASE : 0);
	ret = regcomp(&regex->compiled, source, regex->flags);
	if (ret) {
		regerror(ret, &regex->compiled, why, sizeof(why));
		free(regex);
		return error_usage(err, "is not a regular expression (%s)", why);
	}
	regex->source = xstrdup(source);
	*out = regex;
	return 0;
}

void regex_free(struct regex *regex)
{
	if (!regex)
		return;
	regfree(&regex->compiled);
	free(regex->source);
	free(regex);
}

bool regex_search(struct regex *regex, const char *text)
{
	if (regex->searched > RECOMPILE_AFTER_BYTES) {
		regfree(&regex->compiled);
		if (regcomp(&regex->compiled, regex->source, regex->flags))
			out_of_memory();
		regex->searched = 0;
	}
	regex->searched += strlen(text);
	return regexec(&regex->compiled, text, 0, NULL, 0) == 0;
}
