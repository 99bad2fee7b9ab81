#include "base/wall_time.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/mem.h"
#include "base/text.h"

enum { DATE_LEN = sizeof("2026-03-01") - 1 };

/* What was typed. Without a date, the day is counted back from another time. */
struct typed_time {
	struct tm fields;
	uint64_t fraction_ns;
	bool has_date, has_zone;
	long zone_seconds; /* east of UTC */
};

/* We may be preempted between two reads, so the closest of a few pairs is used. */
uint64_t wall_offset_ns(void)
{
	uint64_t offset = 0, closest = UINT64_MAX;

	for (int i = 0; i < 3; i++) {
		uint64_t before = now_ns(), wall = clock_ns(CLOCK_REALTIME), after = now_ns();

		if (after - before < closest) {
			closest = after - before;
			offset = wall - before;
		}
	}
	return offset;
}

static bool take(const char **at, const char *word)
{
	size_t len = strlen(word);

	if (strncasecmp(*at, word, len) != 0)
		return false;
	*at += len;
	return true;
}

static void skip_blanks(const char **at)
{
	*at += strspn(*at, " \t");
}

static bool take_digits(const char **at, int fewest, int most, int *value)
{
	int count = 0;

	for (*value = 0; count < most && isdigit((unsigned char)**at); count++)
		*value = *value * 10 + *(*at)++ - '0';
	return count >= fewest;
}

static uint64_t take_fraction(const char **at)
{
	uint64_t ns = 0, unit = NS_PER_SEC;

	if (take(at, "."))
		while (isdigit((unsigned char)**at))
			ns += (unit /= 10) * (uint64_t)(*(*at)++ - '0');
	return ns;
}

static bool take_date(const char **at, struct tm *fields)
{
	const char *rest = *at;
	int year, month, day;

	if (!take_digits(&rest, 4, 4, &year) || !take(&rest, "-") ||
	    !take_digits(&rest, 1, 2, &month) || !take(&rest, "-") ||
	    !take_digits(&rest, 1, 2, &day))
		return false;
	*fields = (struct tm){ .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
	take(&rest, "T");
	*at = rest;
	return true;
}

static bool take_time_of_day(const char **at, struct typed_time *typed)
{
	struct tm *fields = &typed->fields;

	if (!take_digits(at, 1, 2, &fields->tm_hour) || !take(at, ":") ||
	    !take_digits(at, 2, 2, &fields->tm_min))
		return false;
	if (!take(at, ":"))
		return true;
	if (!take_digits(at, 2, 2, &fields->tm_sec))
		return false;
	typed->fraction_ns = take_fraction(at);
	return true;
}

/* Returns whether nothing else is left. */
static bool take_zone(const char *at, struct typed_time *typed)
{
	int hours, minutes = 0, sign;

	skip_blanks(&at);
	typed->has_zone = *at;
	if (!*at || take(&at, "Z") || take(&at, "UTC") || take(&at, "GMT"))
		return !*at;
	sign = take(&at, "+") ? 1 : take(&at, "-") ? -1 : 0;
	if (!sign || !take_digits(&at, 2, 2, &hours))
		return false;
	if ((take(&at, ":") || *at) && !take_digits(&at, 2, 2, &minutes))
		return false;
	typed->zone_seconds = sign * (hours * 3600L + minutes * 60L);
	return !*at && hours < 24 && minutes < 60;
}

static void set_day(struct typed_time *typed, uint64_t wall_ns, int days_before)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_SEC) + typed->zone_seconds;
	struct tm day;

	(typed->has_zone ? gmtime_r : localtime_r)(&seconds, &day);
	day.tm_mday -= days_before;
	timegm(&day);
	typed->fields.tm_year = day.tm_year;
	typed->fields.tm_mon = day.tm_mon;
	typed->fields.tm_mday = day.tm_mday;
}

/* The C library would turn 30 February, or an hour that summer time skips, into another. */
static int convert_as(const struct typed_time *typed, int is_dst, uint64_t *wall_ns)
{
	const struct tm *wanted = &typed->fields;
	struct tm got = *wanted;
	time_t seconds;

	got.tm_isdst = is_dst;
	seconds = typed->has_zone ? timegm(&got) - typed->zone_seconds : mktime(&got);
	if (seconds < 0 || (uint64_t)seconds >= WALL_TIME_LIMIT / NS_PER_SEC ||
	    got.tm_mon != wanted->tm_mon || got.tm_mday != wanted->tm_mday ||
	    got.tm_hour != wanted->tm_hour || got.tm_min != wanted->tm_min)
		return -ERANGE;
	*wall_ns = (uint64_t)seconds * NS_PER_SEC + typed->fraction_ns;
	return 0;
}

/* Of a time that comes twice, this gives the later, unless only the earlier is by latest_ns. */
static int convert(const struct typed_time *typed, uint64_t latest_ns, uint64_t *wall_ns)
{
	uint64_t one_ns, other_ns;

	if (convert_as(typed, 0, &one_ns) || convert_as(typed, 1, &other_ns))
		return convert_as(typed, -1, wall_ns);
	*wall_ns =
		MAX(one_ns, other_ns) <= latest_ns ? MAX(one_ns, other_ns) : MIN(one_ns, other_ns);
	return 0;
}

static int parse_calendar(const char *at, uint64_t now, uint64_t latest_ns, uint64_t *wall_ns)
{
	struct typed_time typed = { 0 };
	int days_before = take(&at, "yesterday") ? 1 : take(&at, "today") ? 0 : -1, ret;
	bool has_day;

	typed.has_date = days_before < 0 && take_date(&at, &typed.fields);
	has_day = typed.has_date || days_before >= 0;
	skip_blanks(&at);
	if ((!has_day || isdigit((unsigned char)*at)) && !take_time_of_day(&at, &typed))
		return -EINVAL;
	if (!take_zone(at, &typed))
		return -EINVAL;
	if (!typed.has_date)
		set_day(&typed, has_day ? now : latest_ns, MAX(days_before, 0));
	ret = convert(&typed, latest_ns, wall_ns);
	if (has_day || (!ret && *wall_ns <= latest_ns))
		return ret;
	set_day(&typed, latest_ns, 1);
	return convert(&typed, latest_ns, wall_ns);
}

static int parse_epoch(const char *at, uint64_t *wall_ns)
{
	char *end;
	uint64_t seconds = strtoull(at, &end, 10);

	if (!isdigit((unsigned char)*at))
		return -EINVAL;
	at = end;
	*wall_ns = seconds * NS_PER_SEC + take_fraction(&at);
	return *at ? -EINVAL : seconds < WALL_TIME_LIMIT / NS_PER_SEC ? 0 : -ERANGE;
}

/* "2h ago", and "2h" and "-2h" as docker and journalctl take them. */
static bool parse_ago(const char *text, uint64_t *ago_ns)
{
	const char *start = text + (*text == '-'), *ago = strcasestr(start, "ago");
	char *length = xstrndup(start, ago && !ago[3] ? (size_t)(ago - start) : strlen(start));
	bool parsed = parse_duration(length, 0, ago_ns) == 0;

	free(length);
	return parsed;
}

int parse_wall_time(const char *text, uint64_t now, uint64_t latest_ns, uint64_t *wall_ns)
{
	char *copy = xstrdup(text);
	const char *at = text_trim(copy);
	uint64_t ago_ns = 0;
	int ret = 0;

	if (strcasecmp(at, "now") == 0 || parse_ago(at, &ago_ns))
		*wall_ns = now - MIN(now, ago_ns);
	else if (take(&at, "@"))
		ret = parse_epoch(at, wall_ns);
	else
		ret = parse_calendar(at, now, latest_ns, wall_ns);
	free(copy);
	return ret;
}

static struct time_text format_time(uint64_t wall_ns, bool local)
{
	uint64_t rounded = wall_ns + (local ? NS_PER_SEC : NS_PER_MS) / 2;
	time_t seconds = (time_t)(rounded / NS_PER_SEC);
	struct time_text out;
	struct tm fields;
	size_t len;

	(local ? localtime_r : gmtime_r)(&seconds, &fields);
	len = strftime(out.text, sizeof(out.text), local ? "%F %T" : "%FT%T", &fields);
	if (!local)
		snprintf(out.text + len, sizeof(out.text) - len, ".%03dZ",
			 (int)(rounded % NS_PER_SEC / NS_PER_MS));
	return out;
}

struct time_text time_rfc3339(uint64_t wall_ns)
{
	return format_time(wall_ns, false);
}

struct time_text time_local(uint64_t wall_ns)
{
	return format_time(wall_ns, true);
}

static struct tm local_fields(uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_SEC);
	struct tm fields;

	localtime_r(&seconds, &fields);
	return fields;
}

static uint64_t zone_offset_ns(uint64_t wall_ns)
{
	return (uint64_t)local_fields(wall_ns).tm_gmtoff * NS_PER_SEC;
}

/* The zone may change on the way, which makes a day longer or shorter, and repeats an hour. */
uint64_t time_next_step(uint64_t wall_ns, uint64_t step_ns)
{
	uint64_t offset_ns = zone_offset_ns(wall_ns), local_ns = wall_ns + offset_ns;
	uint64_t next_ns = wall_ns + (step_ns - local_ns % step_ns);
	uint64_t changed_ns = zone_offset_ns(next_ns), moved_ns = next_ns + offset_ns - changed_ns;

	return (next_ns + changed_ns) % step_ns && moved_ns > wall_ns ? moved_ns : next_ns;
}

struct time_text time_local_range(uint64_t from_ns, uint64_t to_ns)
{
	struct time_text from = time_local(from_ns), to = time_local(to_ns), out;
	bool same_day = strncmp(from.text, to.text, DATE_LEN) == 0;
	const char *from_zone = local_fields(from_ns + NS_PER_SEC / 2).tm_zone;
	const char *to_zone = local_fields(to_ns + NS_PER_SEC / 2).tm_zone;
	bool same_zone = strcmp(from_zone, to_zone) == 0;

	snprintf(out.text, sizeof(out.text), "%.20s%s%.6s to %.20s %.6s", from.text,
		 same_zone ? "" : " ", same_zone ? "" : from_zone,
		 to.text + (same_day ? DATE_LEN + 1 : 0), to_zone);
	return out;
}

struct time_text time_length(uint64_t ns)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = { { "days", NS_PER_DAY },
		      { "h", NS_PER_HOUR },
		      { "min", NS_PER_MINUTE },
		      { "s", NS_PER_SEC } };
	struct time_text out;
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(units) && ns < 2 * units[i].ns)
		i++;
	snprintf(out.text, sizeof(out.text), ns / units[i].ns < 100 ? "%.3g %s" : "%.0f %s",
		 (double)ns / (double)units[i].ns, units[i].name);
	return out;
}
