#include "metric/compile.h"

#include <strings.h>

#include "base/text.h"
#include "metric/scan.h"

/* Vendors spell a percentage "%", "%slots" or "percent of cycles". */
static void take_scale_unit(struct metric *metric, const char *scale_unit)
{
	char *copy = xstrdup(scan_factor(scale_unit ?: "", &metric->code->scale));
	const char *unit = text_trim(copy);

	metric->unit = xstrdup(*unit == '%' || text_after(unit, "percent") ? "%" : unit);
	free(copy);
}

static enum metric_role role_of(const struct metric_definition *definition)
{
	static const char *const names[] = {
		[METRIC_RETIRING] = "retiring",
		[METRIC_BAD_SPECULATION] = "bad_speculation",
		[METRIC_FRONTEND_BOUND] = "frontend_bound",
		[METRIC_BACKEND_BOUND] = "backend_bound",
	};
	const char *name = text_after(definition->name, "tma_") ?: definition->name;

	if (definition->origin == METRIC_USER || definition->pmu)
		return METRIC_OTHER;
	for (size_t role = METRIC_RETIRING; role < ARRAY_SIZE(names); role++)
		if (strcasecmp(name, names[role]) == 0)
			return role;
	return METRIC_OTHER;
}

/* Returns the operand's index. Case matters: ":h" and ":H" are two modifiers. */
static int add_operand(struct metric *metric, const struct compilation *compilation,
		       const struct mention *mention)
{
	const struct metric_scope *scope = compilation->scope;

	for (size_t i = 0; i < metric->operands.len; i++)
		if (strcmp(metric->operands.at[i], mention->event) == 0)
			return (int)i;
	if (scope->check_event(scope->context, mention->event, mention->position.definition,
			       compilation->err))
		return error_at(&mention->position, compilation->err);
	strings_add(&metric->operands, mention->event);
	return (int)metric->operands.len - 1;
}

/* Marks what `root` needs, and makes operands of the events that were not needed before. */
static int take_operands(struct metric *metric, const struct compilation *compilation, int root,
			 bool *needed)
{
	struct metric_code *code = metric->code;
	bool *wanted = xcalloc(code->steps.len, sizeof(*wanted));
	int ret = 0;

	code_mark(code, root, wanted);
	for (size_t i = 0; i < code->steps.len && ret >= 0; i++) {
		struct step *step = &code->steps.at[i];

		if (wanted[i] && !needed[i] && step->operation == OP_OPERAND)
			ret = step->operand = add_operand(metric, compilation,
							  &compilation->mentions.at[step->operand]);
		needed[i] |= wanted[i];
	}
	free(wanted);
	return ret < 0 ? ret : 0;
}

static int translate(struct metric *metric, struct compilation *compilation,
		     const struct metric_definition *definition)
{
	struct metric_code *code = metric->code;
	bool *needed;
	int ret;

	code->value = parse_formula(compilation, definition);
	if (code->value < 0)
		return code->value;
	code->threshold = definition->threshold ? parse_threshold(compilation, definition) : -1;
	if (definition->threshold && code->threshold < 0)
		return code->threshold;

	needed = xcalloc(code->steps.len, sizeof(*needed));
	ret = take_operands(metric, compilation, code->value, needed);
	metric->value_operands = metric->operands.len;
	if (!ret)
		ret = take_operands(metric, compilation, code->threshold, needed);
	if (!ret)
		code_compact(code, needed);
	free(needed);
	return ret;
}

int metric_compile(struct metric **compiled, const struct metric_definition *definition,
		   const struct metric_scope *scope, struct error *err)
{
	struct metric *metric = xcalloc(1, sizeof(*metric));
	struct compilation compilation = { .scope = scope, .err = err };
	int ret;

	metric->code = compilation.code = xcalloc(1, sizeof(*metric->code));
	metric->name = definition->pmu ? xasprintf("%s/%s/", definition->pmu, definition->name)
				       : xstrdup(definition->name);
	metric->description = xstrdup(definition->description ?: "");
	metric->role = role_of(definition);
	take_scale_unit(metric, definition->scale_unit);
	ret = translate(metric, &compilation, definition);

	vec_each(mention, &compilation.mentions)
		free(mention->event);
	vec_free(&compilation.mentions);
	vec_free(&compilation.inlined);
	if (ret)
		metric_free(metric);
	*compiled = ret ? NULL : metric;
	return ret;
}
