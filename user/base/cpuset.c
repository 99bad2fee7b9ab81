#include "base/cpuset.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

#include "base/mem.h"
#include "base/text.h"

int cpuset_next(const struct cpuset *set, int from)
{
	for (; from < CPUSET_MAX; from = (from / 64 + 1) * 64) {
		uint64_t rest = set->bits[from / 64] >> (from % 64);

		if (rest)
			return from + __builtin_ctzll(rest);
	}
	return -1;
}

int cpuset_count(const struct cpuset *set)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->bits); i++)
		if (set->bits[i])
			count += __builtin_popcountll(set->bits[i]);
	return count;
}

bool cpuset_equal(const struct cpuset *a, const struct cpuset *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

void cpuset_and(struct cpuset *set, const struct cpuset *other)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->bits); i++)
		set->bits[i] &= other->bits[i];
}

void cpuset_or(struct cpuset *set, const struct cpuset *other)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->bits); i++)
		set->bits[i] |= other->bits[i];
}

static int add_range(struct cpuset *set, char *range)
{
	char *dash = strchr(range, '-');
	uint64_t first, last;

	if (dash)
		*dash = '\0';
	if (parse_u64(range, &first) || parse_u64(dash ? dash + 1 : range, &last) || first > last ||
	    last >= CPUSET_MAX)
		return -EINVAL;
	for (uint64_t cpu = first; cpu <= last; cpu++)
		cpuset_add(set, (int)cpu);
	return 0;
}

int cpuset_parse(struct cpuset *set, const char *text)
{
	char *copy = xstrdup(text), *rest = copy, *range;
	int ret = 0;

	memset(set, 0, sizeof(*set));
	while (!ret && (range = strsep(&rest, ",")))
		if (*text_trim(range))
			ret = add_range(set, range);
	free(copy);
	return ret;
}

char *cpuset_format(const struct cpuset *set)
{
	char *text = xstrdup("");

	for (int first = cpuset_next(set, 0), last; first >= 0;
	     first = cpuset_next(set, last + 1)) {
		const char *comma = *text ? "," : "";
		char *before = text;

		for (last = first; cpuset_has(set, last + 1); last++)
			;
		text = last > first ? xasprintf("%s%s%d-%d", before, comma, first, last)
				    : xasprintf("%s%s%d", before, comma, first);
		free(before);
	}
	return text;
}

int cpuset_get_affinity(struct cpuset *set)
{
	return sched_getaffinity(0, sizeof(set->bits), (cpu_set_t *)set->bits);
}

int cpuset_set_affinity(pid_t task, const struct cpuset *set)
{
	return sched_setaffinity(task, sizeof(set->bits), (const cpu_set_t *)set->bits);
}
