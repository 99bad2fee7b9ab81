#include "render/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/mem.h"

/* Three significant digits, for a magnitude under 1000. */
static struct number_text spell(double value, const char *suffix)
{
	int decimals = fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
	struct number_text number;

	snprintf(number.text, sizeof(number.text), "%.*f%s", decimals, value, suffix);
	return number;
}

static struct number_text spell_time(double ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	for (; fabs(ns) >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		ns /= 1000;
	if (fabs(ns) >= 99999.5)
		return fabs(ns) < 3600 * 99999.0 ? spell(ns / 3600, "h")
						 : spell(ns / 31557600, "y");
	return spell(ns, units[unit]);
}

static struct number_text spell_count(double value)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	size_t prefix = 0;

	for (; fabs(value) >= 999.5 && prefix + 1 < ARRAY_SIZE(prefixes); prefix++)
		value /= 1000;
	return spell(value, prefixes[prefix]);
}

static struct number_text spell_bytes(double value)
{
	static const char *const units[] = { "B", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei" };
	size_t unit = 0;

	for (; fabs(value) >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1024;
	return spell(value, units[unit]);
}

struct number_text number_human(double value, const char *unit)
{
	struct number_text number;

	if (!isfinite(value))
		return (struct number_text){ "-" };
	if (value == 0)
		return (struct number_text){ "0" };
	if (strcmp(unit, "ns") == 0)
		return spell_time(value);
	if (strcmp(unit, "B") == 0)
		return spell_bytes(value);
	if (strcmp(unit, "%") == 0 && fabs(value) < 9999)
		snprintf(number.text, sizeof(number.text), "%.1f%%", value);
	else if (fabs(value) < 0.0005)
		return (struct number_text){ "<0.001" };
	else if (fabs(value) < 0.1)
		snprintf(number.text, sizeof(number.text), "%.3f", value);
	else
		return spell_count(value);
	return number;
}

struct number_text number_count(uint64_t count)
{
	struct number_text number;

	if (count > 99999)
		return spell_count((double)count);
	snprintf(number.text, sizeof(number.text), "%u", (unsigned int)count);
	return number;
}
