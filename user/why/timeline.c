#include "why/timeline.h"

#include <math.h>

#include "render/json.h"

/* page.css has a colour for each. */
static const struct band {
	const char *name;
	reason_set reasons;
} bands[] = {
	{ "running", 0 },
	{ "waiting for a CPU", REASONS_CPU_WAIT & ~REASON_BIT(REASON_CPU_LIMIT) },
	{ "CPU limit", REASON_BIT(REASON_CPU_LIMIT) },
	{ "replies", REASON_RANGE(REASON_REPLY, REASON_REPLY_REMOTE) },
	{ "disk", REASON_RANGE(REASON_DISK_DEVICE, REASON_DISK_DIRTY) },
	{ "memory", REASONS_MEMORY | REASONS_RECLAIM },
	{ "locks", REASON_BIT(REASON_LOCK) },
	{ "kernel", REASON_BIT(REASON_KERNEL) },
	{ "stopped", REASON_RANGE(REASON_FROZEN, REASON_SIGNAL) },
	{ "interrupts, steal", REASON_RANGE(REASON_IRQ, REASON_STEAL) },
};

json_t *timeline_band_names(void)
{
	json_t *names = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(bands); i++)
		json_array_append_new(names, json_string_nocheck(bands[i].name));
	return names;
}

size_t timeline_band_of(enum reason reason)
{
	size_t band = ARRAY_SIZE(bands) - 1;

	while (band && !(bands[band].reasons & REASON_BIT(reason)))
		band--;
	return band;
}

double timeline_band_ns(const struct account *account, size_t band)
{
	reason_set taken = REASONS_ON_CPU & ~REASON_BIT(REASON_SIBLING);

	if (band)
		return account_lost(account, bands[band].reasons);
	return fmax(account->amounts[AMOUNT_CPU] - account_lost(account, taken), 0);
}

static json_int_t in_ms(uint64_t ns)
{
	return (json_int_t)(ns / NS_PER_MS);
}

json_t *timeline_time(uint64_t wall_ns)
{
	return json_integer(in_ms(wall_ns));
}

/* Any other is a gap in the chart, which is not the same as a time in which nothing ran. */
static bool is_known(const struct moment *moment)
{
	return moment->step->elapsed_ns && !moment->account->is_left_out;
}

/* Moments that become one step. */
struct stretch {
	size_t from, to;
};

/* Moves on to the next: one known moment, and those after it that end within the grain. */
static bool next_stretch(const struct subject *subject, uint64_t grain_ns, struct stretch *stretch)
{
	const struct moment *moments = subject->moments.at;
	size_t from = stretch->to, to;

	while (from < subject->moments.len && !is_known(&moments[from]))
		from++;
	for (to = from + 1; to < subject->moments.len && is_known(&moments[to]); to++)
		if (moments[to].step->end_ns - moments[from].step->start_ns > grain_ns)
			break;
	*stretch = (struct stretch){ from, to };
	return from < subject->moments.len;
}

static uint64_t choose_grain(const struct subject *subject, size_t most)
{
	for (uint64_t grain_ns = 0;; grain_ns = 2 * (grain_ns ?: NS_PER_SEC)) {
		struct stretch stretch = { 0 };
		size_t count = 0;

		while (next_stretch(subject, grain_ns, &stretch))
			count++;
		if (count <= most || grain_ns > WALL_TIME_LIMIT)
			return grain_ns;
	}
}

static void append_rates(json_t *step, const struct moment *moments, size_t count)
{
	double sums[ARRAY_SIZE(bands)] = { 0 }, elapsed_ns = 0;
	size_t used = ARRAY_SIZE(bands);

	for (size_t i = 0; i < count; i++) {
		elapsed_ns += moments[i].step->elapsed_ns;
		for (size_t band = 0; band < ARRAY_SIZE(bands); band++)
			sums[band] += timeline_band_ns(moments[i].account, band);
	}
	while (used && !sums[used - 1])
		used--;
	for (size_t band = 0; band < used; band++)
		json_array_append_new(step, sums[band] ? json_number(sums[band] / elapsed_ns)
						       : json_integer(0));
}

void timeline_put_steps(json_t *object, const struct subject *subject, size_t most)
{
	uint64_t grain_ns = choose_grain(subject, most);
	json_t *steps = json_array();
	struct stretch stretch = { 0 };
	json_int_t end = 0;

	while (next_stretch(subject, grain_ns, &stretch)) {
		const struct moment *first = &subject->moments.at[stretch.from];
		json_int_t start = in_ms(first->step->start_ns);
		json_t *step = json_array();

		json_array_append_new(step, json_integer(start - end));
		end = in_ms(subject->moments.at[stretch.to - 1].step->end_ns);
		json_array_append_new(step, json_integer(end - start));
		append_rates(step, first, stretch.to - stretch.from);
		json_array_append_new(steps, step);
	}
	json_put(object, "steps", steps);
	if (grain_ns)
		json_put(object, "grain", json_string_nocheck(time_length(grain_ns).text));
}
