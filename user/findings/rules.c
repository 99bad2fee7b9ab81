#include "findings/rules.h"

#include <math.h>

/* A figure is unusual once it is this many times the usual one, which is a lower quartile. */
#define TOLERANCE 3.0

/* The share of the time at which a CPU counts as running without a pause. */
#define FULL 0.88

/* A kill has no length of its own. */
#define KILL_NS ((double)NS_PER_SEC)

/* Waits move between the two shortest classes with any burst of load. */
double excess_of(const struct burden *burden, const struct burden *usual)
{
	double excess = 0;

	for (int class = 0; class < WAIT_CLASSES; class ++)
		if (class != 1 && burden->from[class] > TOLERANCE * usual->from[class])
			excess = fmax(excess, burden->from[class] - usual->from[class]);
	return excess;
}

static double usual_time(const struct scene *scene, enum trouble trouble)
{
	const struct norm *norm = &scene->norm;

	if (!norm->usual)
		return 0;
	if (trouble == TROUBLE_SATURATED || trouble == TROUBLE_CPUSET)
		return norm->usual->work * norm->elapsed_ns;
	return norm->usual->rates[trouble][0] * norm->elapsed_ns;
}

/* Waits under a millisecond are ordinary scheduling, unless they add up to more than its work. */
static void discount_short_waits(const struct scene *scene, struct burden *burden)
{
	burden->from[0] =
		fmax(burden->from[1], burden->from[0] - scene->account->amounts[AMOUNT_CPU]);
}

static void weigh_waits(const struct scene *scene, struct burden burdens[TROUBLE_COUNT],
			double lost[TROUBLE_COUNT])
{
	discount_short_waits(scene, &burdens[TROUBLE_CPU_NEIGHBOUR]);
	for (int trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
		struct burden usual;

		if (!burdens[trouble].from[0] || trouble == TROUBLE_SATURATED ||
		    trouble == TROUBLE_REPLY)
			continue;
		usual = norm_of_trouble(&scene->norm, trouble);
		lost[trouble] = excess_of(&burdens[trouble], &usual);
	}
	/* Without history some waiting for a disk is taken to be normal, but not behind others. */
	if (!scene->norm.usual)
		lost[TROUBLE_DISK] = fmax(lost[TROUBLE_DISK], burdens[TROUBLE_DISK].behind_others);
	lost[TROUBLE_OOM_KILL] *= KILL_NS;
}

/* Under an I/O limit, a page that was evicted long ago is slow to come back because of the limit.
 */
static void charge_refaults_to_io_limit(const struct account *account, double lost[TROUBLE_COUNT])
{
	if (lost[TROUBLE_DISK_LIMIT] < lost[TROUBLE_MEMORY_HOST] / 4 ||
	    account_lost(account, REASON_BIT(REASON_RECLAIM_HOST)))
		return;
	lost[TROUBLE_DISK_LIMIT] += lost[TROUBLE_MEMORY_HOST];
	lost[TROUBLE_MEMORY_HOST] = 0;
}

/* A file that is read once needs some reclaim too, but comes in large pieces and makes no stalls.
 */
static bool is_rereading(const struct account *account, const struct burden *disk, double memory)
{
	enum { SMALL_READ_BYTES = 64 << 10 };
	double stalls =
		account_lost(account, REASON_RANGE(REASON_MEMORY_LIMIT, REASON_MEMORY_HOST));
	double read = account->amounts[AMOUNT_READ_BYTES];

	if (memory <= disk->from[0] / 100 || disk->behind_others > fmax(disk->from[0] / 2, memory))
		return false;
	return memory + stalls >= disk->from[0] / 5 ||
	       (read > account->amounts[AMOUNT_WRITE_BYTES] &&
		read < SMALL_READ_BYTES * account->amounts[AMOUNT_SWITCHES]);
}

/* What is evicted must be read again, which takes a disk and a CPU. Little of that is a stall. */
static void charge_rereading_to_memory(const struct scene *scene, const struct burden *disk,
				       double lost[TROUBLE_COUNT])
{
	enum trouble memory = lost[TROUBLE_MEMORY_LIMIT] >= lost[TROUBLE_MEMORY_HOST]
				      ? TROUBLE_MEMORY_LIMIT
				      : TROUBLE_MEMORY_HOST;
	double work = account_work(scene->account, scene->service);

	if (!is_rereading(scene->account, disk, lost[memory]))
		return;
	if (scene->norm.usual)
		lost[memory] += lost[TROUBLE_DISK] +
				fmin(fmax(work - usual_time(scene, TROUBLE_SATURATED), 0),
				     2 * lost[memory]);
	else
		lost[memory] += disk->from[0];
	lost[TROUBLE_DISK] = 0;
}

/*
 * Threads are not counted apart. One that never pauses shows as about one CPU, with what others
 * took from it, or as long slices. Many threads may add up to one CPU too, but wake as usual.
 */
static bool has_busy_thread(const struct scene *scene, const struct burden burdens[TROUBLE_COUNT])
{
	const struct account *account = scene->account;
	double cpu = account->amounts[AMOUNT_CPU], elapsed = scene->step->elapsed_ns;
	double slice = cpu / fmax(account->amounts[AMOUNT_SWITCHES], 1);

	if (cpu < 0.7 * elapsed || cpu + burdens[TROUBLE_CPU_NEIGHBOUR].from[1] < FULL * elapsed)
		return false;
	if (cpu > 1.15 * elapsed)
		return slice >= 10 * NS_PER_MS;
	if (slice >= NS_PER_MS)
		return true;
	if (scene->norm.usual)
		return cpu > 2 * norm_of_work(&scene->norm, account);
	return burdens[TROUBLE_SATURATED].from[0] + burdens[TROUBLE_LOCK].from[0] > cpu / 4;
}

static bool lacks_cpus(const struct scene *scene, double queued)
{
	double cpu = scene->account->amounts[AMOUNT_CPU], elapsed = scene->step->elapsed_ns;
	double cpuset = scene->account->levels[LEVEL_CPUSET];

	return queued >= cpu / 4 && cpu >= 0.7 * fmax(cpuset, 1) * elapsed &&
	       step_idle_ns(scene->reader, scene->step) >= (cpuset ? 0.25 : 0.5) * elapsed;
}

static void weigh_work(const struct scene *scene, const struct burden burdens[TROUBLE_COUNT],
		       double lost[TROUBLE_COUNT])
{
	const struct account *account = scene->account;
	double work = account_work(account, scene->service), cpu = account->amounts[AMOUNT_CPU];
	double cpus = account->levels[LEVEL_CPUSET] ?: (float)scene->step->cpus;
	double queued = burdens[TROUBLE_SATURATED].from[0];
	double usual = scene->norm.usual ? norm_of_work(&scene->norm, account) : work;
	double extra = work > 1.2 * usual ? work - usual : 0;

	/* A busy sibling slows work down, and does not stop it. */
	lost[TROUBLE_SIBLING] = work > 2.5 * usual ? 0 : fmin(lost[TROUBLE_SIBLING], extra);
	if (work < 0.7 * cpu)
		return;
	if (lacks_cpus(scene, queued))
		lost[TROUBLE_CPUSET] = queued;
	else if ((cpus && cpu >= FULL * cpus * scene->step->elapsed_ns) ||
		 has_busy_thread(scene, burdens))
		lost[TROUBLE_SATURATED] =
			queued + work - fmin(usual_time(scene, TROUBLE_SATURATED), work / 2);
	else if (work > TOLERANCE * usual && work > 1.5 * usual_time(scene, TROUBLE_SATURATED) &&
		 lost[TROUBLE_MEMORY_LIMIT] + lost[TROUBLE_MEMORY_HOST] < extra / 4)
		lost[TROUBLE_MORE_CPU] = extra;
}

/* While one thread is slowed on its CPU, the others queue behind it. */
static void charge_queueing(const struct scene *scene, const struct burden burdens[TROUBLE_COUNT],
			    double lost[TROUBLE_COUNT])
{
	static const enum trouble on_cpu[] = { TROUBLE_INTERRUPTS, TROUBLE_STEAL,
					       TROUBLE_MORE_CPU };
	double cpu = scene->account->amounts[AMOUNT_CPU];

	if (!cpu || lost[TROUBLE_SATURATED] || lost[TROUBLE_CPUSET])
		return;
	for (size_t i = 0; i < ARRAY_SIZE(on_cpu); i++)
		lost[on_cpu[i]] *= 1 + burdens[TROUBLE_SATURATED].from[0] / cpu;
}

static bool is_standing(const struct scene *scene, enum trouble trouble,
			const struct burden burdens[TROUBLE_COUNT])
{
	if (trouble == TROUBLE_SATURATED || trouble == TROUBLE_CPUSET)
		return scene->norm.usual &&
		       scene->norm.usual->switches * scene->norm.elapsed_ns <
			       2 * scene->account->amounts[AMOUNT_SWITCHES] &&
		       usual_time(scene, trouble) >= 0.75 * scene->account->amounts[AMOUNT_CPU];
	return trouble != TROUBLE_MORE_CPU && trouble != TROUBLE_OOM_KILL &&
	       usual_time(scene, trouble) > burdens[trouble].from[0] / 2;
}

void rules_apply(const struct scene *scene, struct leads *leads)
{
	struct burden burdens[TROUBLE_COUNT];
	double lost[TROUBLE_COUNT] = { 0 };

	burdens_of(scene->account, scene->service, burdens);
	weigh_waits(scene, burdens, lost);
	charge_refaults_to_io_limit(scene->account, lost);
	charge_rereading_to_memory(scene, &burdens[TROUBLE_DISK], lost);
	weigh_work(scene, burdens, lost);
	charge_queueing(scene, burdens, lost);
	for (int trouble = 0; trouble < TROUBLE_COUNT; trouble++)
		if (lost[trouble] > 0)
			vec_push(leads,
				 (struct lead){ trouble, scene->service, .lost_ns = lost[trouble],
						.is_standing =
							is_standing(scene, trouble, burdens) });
}
