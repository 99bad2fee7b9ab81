#include "cmd/option_spec.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

static int store(const struct option_use *use, uint64_t number)
{
	if (use->spec->size == sizeof(bool))
		*(bool *)use->field = number;
	else if (use->spec->size == sizeof(uint32_t))
		*(uint32_t *)use->field = number;
	else
		*(uint64_t *)use->field = number;
	return 0;
}

static bool is_in_range(const struct option_spec *spec, uint64_t number)
{
	return number >= spec->min && (!spec->max || number <= spec->max);
}

int option_refuse(const struct option_use *use)
{
	return error_usage(use->err, "%s takes %s, not '%s'", use->spelling,
			   use->spec->takes ?: "a time above zero, such as 500ms, 5s or 1h30m",
			   use->value);
}

int option_constant(const struct option_use *use)
{
	return store(use, use->spec->constant);
}

/* Several switches set one enum, which is 0 until then. */
int option_exclusive(const struct option_use *use)
{
	const struct option_spec *spec = use->spec;

	vec_each(other, use->known)
		if (other->type == option_exclusive && other->offset == spec->offset &&
		    other->constant != spec->constant && other->constant == *(uint32_t *)use->field)
			return error_usage(use->err, "choose either --%s or --%s", other->name,
					   spec->name);
	return option_constant(use);
}

int option_count(const struct option_use *use)
{
	return store(use, *(uint32_t *)use->field + 1);
}

int option_text(const struct option_use *use)
{
	bool none = use->spec->flags & OPTION_OR_NONE && strcasecmp(use->value, "none") == 0;

	if (use->spec->takes && !*use->value)
		return error_usage(use->err, "%s takes %s", use->spelling, use->spec->takes);
	*(const char **)use->field = none ? NULL : use->value;
	return 0;
}

int option_append(const struct option_use *use)
{
	strings_add(use->field, use->value);
	return 0;
}

int option_number(const struct option_use *use)
{
	uint64_t number;

	if (parse_u64(use->value, &number) || !is_in_range(use->spec, number))
		return error_usage(use->err,
				   "%s takes a whole number from %" PRIu64 " to %" PRIu64
				   ", not '%s'",
				   use->spelling, use->spec->min, use->spec->max, use->value);
	return store(use, number);
}

int option_time(const struct option_use *use)
{
	uint64_t ns;

	if (parse_duration(use->value, use->spec->bare_unit, &ns) || !is_in_range(use->spec, ns))
		return option_refuse(use);
	return store(use, ns);
}

int option_size(const struct option_use *use)
{
	uint64_t bytes, bare;

	if (parse_size(use->value, &bytes) ||
	    (!parse_u64(use->value, &bare) &&
	     __builtin_mul_overflow(bare, use->spec->bare_unit, &bytes)))
		return option_refuse(use);
	return is_in_range(use->spec, bytes) ? store(use, bytes) : option_refuse(use);
}

int option_choose(const struct option_use *use, const char *word, const char *const *choices)
{
	char *copy = xstrdup(word), list[256] = "";
	struct nearest nearest = { .typed = text_trim(copy) };
	int found = -1;
	bool near;

	for (int i = 0; choices[i]; i++) {
		size_t len = strlen(list);

		if (strcasecmp(nearest.typed, choices[i]) == 0)
			found = i;
		nearest_offer(&nearest, choices[i]);
		snprintf(list + len, sizeof(list) - len, "%s%s", i ? ", " : "", choices[i]);
	}
	near = nearest_is_near(&nearest);
	free(copy);
	if (found >= 0)
		return found;
	if (near)
		return error_usage(use->err, "%s cannot be '%s'; did you mean '%s'? It takes %s",
				   use->spelling, word, nearest.best, list);
	return error_usage(use->err, "%s cannot be '%s'; it takes %s", use->spelling, word, list);
}

int option_choice(const struct option_use *use)
{
	int choice = option_choose(use, use->value, use->spec->choices);

	return choice < 0 ? choice : store(use, use->spec->constant + choice);
}

static bool same_texts(const char *const *a, const char *const *b, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (a[i] && b[i] ? strcmp(a[i], b[i]) != 0 : a[i] != b[i])
			return false;
	return true;
}

static bool same_list(const struct strings *a, const struct strings *b)
{
	return a->len == b->len && same_texts((void *)a->at, (void *)b->at, a->len);
}

bool option_is_same(const struct option_spec *spec, const void *a, const void *b)
{
	const void *x = (const char *)a + spec->offset, *y = (const char *)b + spec->offset;

	if (spec->holds == HOLDS_TEXTS)
		return same_texts(x, y, spec->size / sizeof(char *));
	return spec->holds == HOLDS_LIST ? same_list(x, y) : memcmp(x, y, spec->size) == 0;
}
