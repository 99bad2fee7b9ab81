#include "profile/baseline_folded.h"

#include <math.h>

#include "base/text.h"

struct line {
	char *stack;
	double weight;
};

struct lines {
	struct line *at;
	size_t len, cap;
};

/* Where the number at the end of text starts, if a blank or nothing comes before it; or NULL. */
static char *last_number(char *text, double *value)
{
	char *start = text + strlen(text), *end;

	while (start > text && !strchr(" \t", start[-1]))
		start--;
	if (!*start || !strchr(".0123456789", *start))
		return NULL;
	*value = strtod(start, &end);
	return *end ? NULL : start;
}

static int split_lines(struct lines *lines, char *text, struct error *err)
{
	size_t number = 0;

	for (char *raw; (raw = text_next_line(&text));) {
		char *line = text_trim(raw), *weight;
		double value;

		number++;
		if (!line[0] || line[0] == '#')
			continue;
		weight = last_number(line, &value);
		/* A blank and a weight are samples that have no stack. */
		if (!weight || weight == raw)
			return error_usage(
				err,
				"line %zu is not a folded stack and its weight, such as "
				"'main;work 12.5'; save a baseline with -o NAME.pb.gz or "
				"-o NAME.folded",
				number);
		*weight = '\0';
		vec_push(lines, (struct line){ text_trim(line), value });
	}
	return 0;
}

/* The difference of two profiles has two weights on every line, and is drawn by the later. */
static void drop_earlier_weights(struct lines *lines)
{
	double earlier;

	vec_each(line, lines)
		if (!last_number(line->stack, &earlier))
			return;
	vec_each(line, lines) {
		*last_number(line->stack, &earlier) = '\0';
		line->stack = text_trim(line->stack);
	}
}

/* Cuts off a mark such as _[k] for the kernel or _[j] for a JIT compiler, and returns its letter.
 */
static char cut_mark(char *name)
{
	char *mark = strrchr(name, '_');

	if (!mark || mark[1] != '[' || !mark[2] || !strchr("kjiw01", mark[2]) ||
	    strcmp(mark + 3, "]") != 0)
		return '\0';
	*mark = '\0';
	return mark[2];
}

/* Our own lines start with a cgroup's path and a command. Others may name each frame by a path. */
static bool is_ours(const char *stack)
{
	const char *second = strchr(stack, ';');

	return stack[0] == '/' && second != strrchr(stack, ';') && second[1] != '/';
}

static int add_line(struct baseline *baseline, const struct line *line, struct error *err)
{
	char *stack = line->stack, *comm = "", *name;
	int ret;

	if (is_ours(stack)) {
		strsep(&stack, ";");
		comm = strsep(&stack, ";");
	}
	baseline_add_stack(baseline, comm, line->weight);
	/* Some tools end every frame with a semicolon, even the last. */
	if (text_ends_with(stack, ";"))
		stack[strlen(stack) - 1] = '\0';
	do {
		char *separator = strrchr(stack, ';');
		bool kernel;

		name = separator ? separator + 1 : stack;
		kernel = cut_mark(name) == 'k';
		ret = baseline_add_frame(baseline, name, kernel, err);
		if (separator)
			*separator = '\0';
	} while (!ret && name != stack);
	return ret;
}

int baseline_parse_folded(struct baseline *baseline, char *text, struct error *err)
{
	struct lines lines = { 0 };
	bool whole = true;
	int ret = split_lines(&lines, (char *)text_after(text, "\xef\xbb\xbf") ?: text, err);

	drop_earlier_weights(&lines);
	vec_each(line, &lines) {
		whole &= line->weight == floor(line->weight);
		ret = ret ?: add_line(baseline, line, err);
	}
	/* Whole weights are samples, or else so large that it does not matter. */
	baseline->samples = whole ? baseline->total : 0;
	vec_free(&lines);
	return ret;
}
