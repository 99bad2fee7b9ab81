/*
 * Seeded random lives of pods and containers, under a scripted kernel. Over any window, every
 * figure from their controllers and files that is called ok is the truth, and every doubt holds it.
 */
#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "unit/fake_cgroups.h"
#include "unit/unit.h"

enum { SECONDS = 14, SLOTS = 4, PODS = 4, MIB = 1 << 20 };

#define SLOT_NS (NS_PER_SEC / SLOTS)

/* One cgroup in one second. */
struct truth {
	double value[CGROUP_STAT_COUNT]; /* NAN for a level that it does not have */
	bool troubled; /* something happened that the kernel may not tell all about */
};

struct world {
	struct fake_cgroups *fake;
	unsigned int random;
	int second;
	bool held_up; /* the collector, until the second ends */
	bool awake[MOST_FAKE_CGROUPS], quota_changed[MOST_FAKE_CGROUPS];
	struct truth truth[SECONDS][MOST_FAKE_CGROUPS];
	struct tally *tallies[SECONDS];
};

static unsigned int below(struct world *w, unsigned int limit)
{
	return rand_r(&w->random) % limit;
}

static struct truth *truth_of(struct world *w, const struct fake_cgroup *cgroup)
{
	return &w->truth[w->second][cgroup - w->fake->at];
}

#define up_from(each, cgroup) \
	for (struct fake_cgroup * (each) = (cgroup); (each); (each) = (each)->parent)

#define each_living(each, w, level)                                                                \
	for (struct fake_cgroup * (each) = (w)->fake->at; (each) < (w)->fake->at + (w)->fake->len; \
	     (each)++)                                                                             \
		if (!(each)->cgroup->removed_ns && (each)->cgroup->depth >= (level))

static void trouble(struct world *w, struct fake_cgroup *cgroup)
{
	up_from(each, cgroup) truth_of(w, each)->troubled = true;
}

static void note_usage_of(struct world *w, const struct fake_cgroup *cgroup)
{
	double *peak = &truth_of(w, cgroup)->value[CGROUP_MEMORY_PEAK];

	*peak = fmax(*peak, (double)cgroup->memory.usage);
}

/* A spike is gone by the next sample, and so is only seen if it is a new high for each ancestor. */
static void change_memory(struct world *w, struct fake_cgroup *container, int64_t by, int64_t cache)
{
	up_from(each, container)
	{
		each->memory.usage += by;
		each->memory.inactive_hint += cache;
		if (each->memory.usage > each->memory.watermark)
			note_usage_of(w, each);
		each->memory.watermark = MAX(each->memory.watermark, each->memory.usage);
	}
}

static void write_bytes(struct world *w, struct fake_cgroup *container)
{
	uint64_t bytes = 1 + below(w, MIB);
	int top = (container - w->fake->at) % 2 ? FAKE_VOLUME : FAKE_DISK;

	up_from(each, container)
	{
		truth_of(w, each)->value[CGROUP_IO_WRITE_BYTES] += (double)bytes;
		for (int disk = top; disk < FAKE_DISKS; disk++) {
			each->written[disk] += bytes;
			each->own_written[disk] += each == container ? bytes : 0;
		}
	}
}

static void throttle(struct world *w, struct fake_cgroup *limited, uint64_t ns)
{
	limited->cpu.own_ns += ns;
	limited->cpu.local_ns += ns;
	up_from(each, limited) truth_of(w, each)->value[CGROUP_THROTTLED_TIME] += (double)ns;
	each_living(each, w, 2)
	{
		if (each->parent != limited || !w->awake[each - w->fake->at])
			continue;
		each->cpu.local_ns += ns;
		truth_of(w, each)->value[CGROUP_THROTTLED_TIME] += (double)ns;
	}
}

static void stall(struct world *w, struct fake_cgroup *container)
{
	unsigned int resource = below(w, 3);
	uint64_t ns = 1000 * (1 + (uint64_t)below(w, 1000));

	up_from(each, container)
	{
		each->pressure_ns[resource] += ns;
		truth_of(w, each)->value[CGROUP_CPU_PRESSURE + resource] += (double)ns;
	}
}

static bool is_limited(const struct fake_cgroup *cgroup)
{
	return cgroup->cpu.quota_ns != READING_UNKNOWN;
}

static void work(struct world *w, struct fake_cgroup *container)
{
	int64_t spike = MIB * (int64_t)below(w, 64);

	fake_mark_run(w->fake, container);
	if (below(w, 6))
		return;
	if (is_limited(container) && below(w, 2))
		throttle(w, container, 1 + below(w, 50 * NS_PER_MS));
	if (is_limited(container->parent) && !below(w, 8))
		throttle(w, container->parent, 1 + below(w, 50 * NS_PER_MS));
	stall(w, container);
	write_bytes(w, container);
	change_memory(w, container, spike + MIB, MIB * (int64_t)below(w, 2));
	change_memory(w, container, -spike, 0);
	fake_write(w->fake, container);
}

/* Its pages are written back, which v1 charges to the root, and reclaimed. */
static void sleep_on(struct world *w, struct fake_cgroup *container)
{
	int64_t cache = (int64_t)container->memory.inactive_hint;

	if (below(w, 30))
		return;
	write_bytes(w, w->fake->v1 ? w->fake->at : container);
	change_memory(w, container, -cache, -cache);
	fake_write(w->fake, container);
}

static void be_born(struct world *w, struct fake_cgroup *parent)
{
	struct fake_cgroup *made = fake_mkdir(w->fake, parent, false);

	if (below(w, 3))
		fake_set_quota(w->fake, made, 0.25 * (1 + below(w, 8)), false);
	made->memory.limit = below(w, 2) ? READING_UNKNOWN : MIB * (500ULL + below(w, 500));
	w->awake[made - w->fake->at] = parent->parent && below(w, 3);
	w->quota_changed[made - w->fake->at] = true;
}

static void change_quota(struct world *w, struct fake_cgroup *cgroup)
{
	double cpus = 0.25 * below(w, 9);
	bool noticed = !w->held_up, clear = noticed && cpus && is_limited(cgroup);

	if (w->quota_changed[cgroup - w->fake->at])
		return;
	w->quota_changed[cgroup - w->fake->at] = true;
	fake_set_quota(w->fake, cgroup, cpus, noticed);
	each_living(each, w, 1) if (each == cgroup || each->parent == cgroup) truth_of(w, each)
		->troubled |=
		!clear || each->parent == cgroup || w->quota_changed[each->parent - w->fake->at];
}

static void change_settings(struct world *w, struct fake_cgroup *cgroup)
{
	cgroup->memory.high = MIB * (uint64_t)below(w, 3);
	for (int i = 0; i < IO_LIMITS; i++)
		cgroup->settings[0][i] = below(w, 2) ? 0 : 1 + below(w, 1000);
	cgroup->settings[READ_FREEZER - READ_IO][0] = w->fake->v1 && !below(w, 4);
	cgroup->settings[READ_V2_FREEZE - READ_IO][0] = !below(w, 4);
	w->fake->news.froze = true;
}

/* A reset before the collector has met the cgroup would leave no trace. */
static void befall(struct world *w, struct fake_cgroup *container)
{
	unsigned int fate = below(w, 400);

	if (fate < 2) {
		trouble(w, container);
		note_usage_of(w, container);
		fake_rmdir(w->fake, container);
	} else if (fate < 4) {
		be_born(w, container->parent);
	} else if (fate < 5 && !w->fake->v1 && container->cgroup->files) {
		trouble(w, container);
		w->quota_changed[container - w->fake->at] = true;
		for (int second = w->second; second < SECONDS; second++)
			w->truth[second][container - w->fake->at].troubled = true;
		fake_reset(w->fake, container);
	} else if (fate < 13) {
		change_quota(w, container);
	} else if (fate < 15) {
		container->memory.limit = MIB * (500ULL + below(w, 500));
	} else if (fate < 19) {
		change_settings(w, below(w, 4) ? container : container->parent);
	}
}

/* The lowest of a setting that is 0 where there is none, or NAN. */
static double lowest_setting(const struct world *w, struct fake_cgroup *cgroup, int stat)
{
	double least = NAN;

	up_from(each, cgroup)
	{
		uint64_t own = stat == CGROUP_MEMORY_HIGH ? each->memory.high
			       : stat == CGROUP_FROZEN
				       ? each->settings[READ_FREEZER - READ_IO][0] |
						 each->settings[READ_V2_FREEZE - READ_IO][0]
				       : each->settings[0][stat - CGROUP_IO_READ_LIMIT];

		least = own ? fmin(least, (double)own) : least;
		if (w->fake->v1 && STAT_BIT(stat) & IO_LIMIT_STATS)
			break;
	}
	return least;
}

static double lowest(struct fake_cgroup *cgroup, bool memory)
{
	double least = NAN;

	up_from(each, cgroup)
	{
		uint64_t own = memory ? each->memory.limit : each->cpu.quota_ns;

		if (own != READING_UNKNOWN)
			least = fmin(least,
				     (double)own / (memory ? 1 : (double)each->cpu.period_ns));
	}
	return least;
}

static void note_usage(struct world *w)
{
	each_living(each, w, 1) note_usage_of(w, each);
}

static void pass_slot(struct world *w)
{
	each_living(each, w, 2) befall(w, each);
	if (!below(w, 12))
		change_quota(w, &w->fake->at[1 + below(w, PODS)]);
	each_living(each, w, 2)(w->awake[each - w->fake->at] ? work : sleep_on)(w, each);
	each_living(each, w, 1) truth_of(w, each)->value[CGROUP_CPU_ALLOWANCE] +=
		fmax(lowest(each, false), 0) * SLOT_NS;
	w->fake->now += SLOT_NS;
}

static void pass_second(struct world *w)
{
	memset(w->quota_changed, 0, sizeof(w->quota_changed));
	w->held_up = !below(w, 4);
	note_usage(w);
	each_living(each, w, 2) w->awake[each - w->fake->at] ^= !below(w, 8);
	for (int slot = 0; slot < SLOTS; slot++) {
		pass_slot(w);
		if (slot + 1 < SLOTS && below(w, 8))
			continue;
		note_usage(w);
		if (slot + 1 < SLOTS)
			fake_sample(w->fake);
	}
	w->tallies[w->second] = fake_finish(w->fake);
	for (struct fake_cgroup *each = w->fake->at; each < w->fake->at + w->fake->len; each++) {
		double *value = truth_of(w, each)->value,
		       there = each->cgroup->removed_ns ? NAN : 1;

		value[CGROUP_CPU_LIMIT] = there * 1000 * lowest(each, false);
		value[CGROUP_MEMORY_LIMIT] = there * lowest(each, true);
		stat_each(stat, STAT_BIT(CGROUP_MEMORY_HIGH) | IO_LIMIT_STATS)
			value[stat] = there * lowest_setting(w, each, (int)stat);
		value[CGROUP_FROZEN] = there * fmax(lowest_setting(w, each, CGROUP_FROZEN), 0);
		value[CGROUP_CPUSET_CPUS] = NAN;
		value[CGROUP_MEMORY_USAGE] = there * (double)each->memory.usage;
		value[CGROUP_MEMORY_WORKING_SET] =
			there * (double)(each->memory.usage - each->memory.inactive_hint);
	}
}

static double truth_over(const struct world *w, size_t cgroup, int stat, int first, int last)
{
	enum merge_rule rule = w->fake->column[stat].merge;
	double sum = 0;

	for (int second = first; second <= last; second++) {
		double value = w->truth[second][cgroup].value[stat];

		sum = rule == MERGE_LEVEL ? value
		      : rule == MERGE_MAX ? fmax(sum, value)
					  : sum + value;
	}
	return sum;
}

/* Saying that it does not know must not be how the collector passes. */
static bool must_be_ok(const struct world *w, size_t cgroup, int stat, int first, int last)
{
	const struct fake_cgroup *fake = &w->fake->at[cgroup];

	if (!fake->parent || fake->cgroup->removed_ns || fake->cgroup->made_ns ||
	    (stat == CGROUP_THROTTLED_TIME && !w->fake->has_local) ||
	    isnan(truth_over(w, cgroup, stat, first, last)))
		return false;
	for (int second = first; second <= last; second++)
		if (w->truth[second][cgroup].troubled ||
		    (stat == CGROUP_CPU_ALLOWANCE && !w->truth[second][cgroup].value[stat]))
			return false;
	return true;
}

static void check_window(const struct world *w, const struct tally *sum, int first, int last)
{
	const unsigned int unscripted = STAT_BIT(CGROUP_THROTTLED_PERIODS) |
					STAT_BIT(CGROUP_USER_TIME) | STAT_BIT(CGROUP_SYSTEM_TIME);

	for (size_t i = 0; i < w->fake->len; i++)
		stat_each(stat, (STAT_BIT(CGROUP_STAT_COUNT) - 1) & ~unscripted) {
			struct figure figure = fake_figure(w->fake, sum, &w->fake->at[i], stat);
			double truth = truth_over(w, i, (int)stat, first, last);
			bool ok = figure.status == STATUS_OK;

			if (ok ? fabs(figure.value - truth) <= figure.doubt + 0.5
			       : !must_be_ok(w, i, (int)stat, first, last))
				continue;
			fail_msg("%s of %s in seconds %d to %d is %.0f, %s, and not %.0f",
				 cgroup_stat_info(stat)->name, w->fake->at[i].cgroup->path, first,
				 last, figure.value, status_name(figure.status), truth);
		}
}

static void live_through(unsigned int seed, int containers, bool v1, bool has_local)
{
	struct world *w = xcalloc(1, sizeof(*w));

	w->fake = fake_cgroups_new(v1, has_local);
	w->random = seed;
	for (int i = 0; i < PODS + containers; i++)
		be_born(w, &w->fake->at[i < PODS ? 0 : 1 + below(w, PODS)]);
	/* None of what happened before the start may be counted. */
	each_living(each, w, 2) work(w, each);
	memset(w->truth, 0, sizeof(w->truth));
	tally_clear(w->fake->tally);
	fake_start(w->fake, true);
	for (; w->second < SECONDS; w->second++)
		pass_second(w);
	for (int first = 0; first < SECONDS; first++) {
		struct tally *sum =
			tally_new(&w->fake->plan.columns, PLACE_ALL, &w->fake->topology);

		for (int last = first; last < SECONDS; last++) {
			tally_merge(sum, w->tallies[last]);
			check_window(w, sum, first, last);
		}
		tally_free(sum);
		tally_free(w->tallies[first]);
	}
	fake_cgroups_free(w->fake);
	free(w);
}

static void live_through_each_kernel(int containers, int seeds)
{
	for (int seed = 0; seed < 4 * seeds * atoi(getenv("CGPERF_SEEDS") ?: "1"); seed++)
		live_through(seed, containers, seed & 1, seed & 2);
}

TEST(with_a_few_cgroups)
{
	live_through_each_kernel(12, 4);
}

TEST(with_hundreds)
{
	live_through_each_kernel(280, 1);
}

/* A file that the kernel has removed fails to read, but a scratch one does not. So none is kept. */
static int leave_no_room_for_files(void **state)
{
	struct rlimit limit;
	int fd;

	(void)state;
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = 64;
	do
		fd = dup(STDERR_FILENO);
	while (fd >= 0 && fd < 32);
	return setrlimit(RLIMIT_NOFILE, &limit);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_a_few_cgroups),
		cmocka_unit_test(with_hundreds),
	};

	return cmocka_run_group_tests(tests, leave_no_room_for_files, NULL);
}
