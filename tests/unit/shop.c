#include "unit/shop.h"

#include <math.h>

static const struct conduct healthy[SHOP_ROLES] = {
	[WEB] = { 0.03, 400, .losses = { { REASON_REPLY, APP, OVER_1MS, 0.2 } } },
	[APP] = { 0.1, 600,
		  .losses = { { REASON_REPLY, DB, UNDER_1MS, 0.08 },
			      { REASON_CPU_RAN, BATCH, UNDER_1MS, 0.02 } } },
	[DB] = { 0.05, 200, .losses = { { REASON_DISK_DEVICE, DB, UNDER_1MS, 0.02 } } },
	[BATCH] = { 1, 20, .cpu_limit = 2 },
};

void shop_open(struct shop *shop, const char *path, uint64_t wall_ns)
{
	*shop = (struct shop){ 0 };
	recording_open(&shop->recording,
		       &(struct recording_setup){ path, .machine.cores = 4, .wall_ns = wall_ns,
						  .with_every_reason = true });
}

void shop_start(struct shop *shop, enum shop_role role, const char *pod, const char *container)
{
	static const char *const names[SHOP_ROLES] = { NULL, "web", "app", "db", "batch" };
	struct recording *recording = &shop->recording;

	if (shop->cgroups[role])
		recording_remove_pod(recording, shop->cgroups[role]);
	shop->cgroups[role] =
		recording_add_pod(recording, pod ?: names[role], container ?: names[role]);
	recording->containers.len--;
}

static double vary(struct shop *shop, double value)
{
	uint64_t *random = &shop->recording.random;

	*random = *random * UINT64_C(6364136223846793005) + 1;
	return value * (0.95 + (double)(*random >> 54) / 10240);
}

static void set_count(struct shop *shop, struct cell *cell, const char *event, double value)
{
	const struct tally *tally = shop->recording.tally;
	int at = columns_find(tally->columns, event);
	const struct column *column = &tally->columns->at[at];
	uint64_t time = column->merge == MERGE_LEVEL ? tally->end_ns : tally->elapsed_ns;

	if (value)
		cell->counts[at] = (struct count){ (uint64_t)llround(value / column->scale),
						   .enabled = time, .running = time };
}

static void play_role(struct shop *shop, enum shop_role role, const struct conduct *conduct,
		      double seconds)
{
	struct cell *cell = tally_cell(shop->recording.tally, shop->cgroups[role], 0);

	cell->active = true;
	set_count(shop, cell, "cpu-clock", vary(shop, conduct->cpus * seconds * NS_PER_SEC));
	set_count(shop, cell, "context-switches", vary(shop, conduct->switches * seconds));
	set_count(shop, cell, "cpu-limit", conduct->cpu_limit);
	set_count(shop, cell, "memory-limit", conduct->memory_limit_mib * (1 << 20));
	for (size_t i = 0; i < ARRAY_SIZE(conduct->losses) && conduct->losses[i].rate; i++) {
		const struct shop_loss *loss = &conduct->losses[i];
		struct cause cause = { shop->cgroups[loss->other], .reason = loss->reason };

		cause.by_length[loss->class] =
			(uint64_t)(reason_info(loss->reason)->is_count
					   ? loss->rate
					   : vary(shop, loss->rate * seconds * NS_PER_SEC));
		waits_add_cause(&cell->waits, cell->key.cgroup, &cause);
	}
}

static void play_interval(struct shop *shop, const struct act *act, double seconds)
{
	struct recording *recording = &shop->recording;
	double idle = cpuset_count(&recording->script.topology.online) - act->busy_cpus;

	for (int role = WEB; role < SHOP_ROLES; role++) {
		const struct conduct *given = &act->of[role];
		bool is_healthy = !given->cpus && !given->losses[0].rate;

		if (!shop->cgroups[role])
			continue;
		play_role(shop, role, is_healthy ? &healthy[role] : given,
			  is_healthy && act->load && role != BATCH ? seconds * act->load : seconds);
		idle -= is_healthy ? healthy[role].cpus : given->cpus;
	}
	set_count(shop, tally_cell(recording->tally, recording->script.tree->idle, 0), "cpu-clock",
		  fmax(idle, 0) * seconds * NS_PER_SEC);
}

void shop_play(struct shop *shop, const struct act *act, int count, int seconds)
{
	for (int i = 0; i < count; i++) {
		recording_count(&shop->recording, seconds * NS_PER_SEC);
		play_interval(shop, act, seconds);
		recording_commit(&shop->recording);
	}
}
