#include "event/terms.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"

static const struct pmu_format whole_words[] = {
	{ "config", 0, UINT64_MAX },
	{ "config1", 1, UINT64_MAX },
	{ "config2", 2, UINT64_MAX },
};

/* These say how often to sample, where to count and how to print. None is in the encoding. */
static bool is_ignored(const char *key)
{
	static const char *const keys[] = { "period", "freq", "cpu", "percore" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcasecmp(key, keys[i]) == 0)
			return true;
	return false;
}

bool raw_code_parse(const char *text, uint64_t *config)
{
	size_t digits;

	if ((*text != 'r' && *text != 'R') || strcasecmp(text, "read") == 0)
		return false;
	text += strncasecmp(text + 1, "0x", 2) == 0 ? 3 : 1;
	digits = strspn(text, "0123456789abcdefABCDEF");
	if (!digits || digits > 16 || text[digits])
		return false;
	*config = strtoull(text, NULL, 16);
	return true;
}

static const struct pmu_format *find_format(struct pmu *pmu, const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(whole_words); i++)
		if (strcasecmp(key, whole_words[i].name) == 0)
			return &whole_words[i];
	return pmu_find_format(pmu, key);
}

bool term_is_known(struct pmu *pmu, const char *key)
{
	return is_ignored(key) || find_format(pmu, key);
}

static int refuse_term(struct pmu *pmu, const char *key, struct error *err)
{
	const struct pmu_formats *formats = pmu_formats(pmu);
	struct nearest nearest = { .typed = key };

	vec_each(format, formats)
		nearest_offer(&nearest, format->name);
	for (size_t i = 0; i < ARRAY_SIZE(whole_words); i++)
		nearest_offer(&nearest, whole_words[i].name);
	nearest_offer(&nearest, "name");
	error_usage(
		err, "the PMU %s has no term '%s'; %s", pmu->name, key,
		nearest_hint(&nearest, "", "its terms are in its format directory in sysfs").text);
	return -ENOENT;
}

/* Spreads value over the bits of mask, lowest first. */
static uint64_t deposit(uint64_t value, uint64_t mask)
{
	uint64_t result = 0;

	for (; mask; mask &= mask - 1, value >>= 1)
		if (value & 1)
			result |= mask & -mask;
	return result;
}

int term_apply(struct pmu *pmu, const struct term *term, struct perf_event_attr *attr,
	       struct error *err)
{
	__u64 *const words[PMU_CONFIG_WORDS] = { &attr->config, &attr->config1, &attr->config2 };
	const struct pmu_format *format = find_format(pmu, term->key);
	uint64_t value = 1, max;

	if (!format)
		return is_ignored(term->key) ? 0 : refuse_term(pmu, term->key, err);
	if (term->value && parse_u64(term->value, &value) < 0)
		return error_usage(err,
				   "%s=%s: write a 64-bit number, in decimal or in hex after 0x",
				   term->key, term->value);
	max = UINT64_MAX >> (64 - __builtin_popcountll(format->bits));
	if (value > max)
		return error_usage(err, "%s=%s is too large: the most on %s is %#" PRIx64,
				   term->key, term->value, pmu->name, max);
	*words[format->word] =
		(*words[format->word] & ~format->bits) | deposit(value, format->bits);
	return 0;
}
