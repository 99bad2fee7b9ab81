/* Times of day, durations, sizes and shares. A time that is accepted is read back the same once
 * printed. */
#include <errno.h>

#include "base/text.h"
#include "base/wall_time.h"
#include "fuzz/fuzz.h"

#define NOW_NS (UINT64_C(1772334600) * NS_PER_SEC)

static void check_wall_time(const char *text)
{
	uint64_t ns, rounded, again;
	int ret = parse_wall_time(text, NOW_NS, NOW_NS, &ns);

	if (ret == -EINVAL || ret == -ERANGE)
		return;
	if (ret || ns >= WALL_TIME_LIMIT)
		abort();
	/* Printing rounds to a millisecond, which can take the last second past the limit. */
	rounded = (ns + NS_PER_MS / 2) / NS_PER_MS * NS_PER_MS;
	if (rounded / NS_PER_SEC < WALL_TIME_LIMIT / NS_PER_SEC &&
	    (parse_wall_time(time_rfc3339(ns).text, NOW_NS, NOW_NS, &again) || again != rounded))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	uint64_t number;
	double share;

	check_wall_time(text);
	parse_duration(text, NS_PER_MS, &number);
	parse_size(text, &number);
	if (!parse_percent(text, &share) && !(share >= 0))
		abort();
	free(text);
	return 0;
}
