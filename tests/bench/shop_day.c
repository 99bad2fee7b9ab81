/*
 * shop_day DIR CONTAINERS: records a scripted day with three incidents in a shop, among that many
 * busy containers. To save time it is counted by the second only where something happens.
 */
#include <err.h>

#include "unit/shop.h"

#define WAITS_FOR(server, threads)                                                    \
	{                                                                             \
		0.01, 150, .losses = { { REASON_REPLY, server, OVER_10MS, threads } } \
	}

static const struct act calm, incidents[] = {
	{ .of = { [WEB] = WAITS_FOR(APP, 0.9),
		  [APP] = WAITS_FOR(DB, 7),
		  [DB] = { 0.2,
			   100,
			   { { REASON_CPU_LIMIT, DB, OVER_10MS, 0.8 } },
			   .cpu_limit = 0.2 } } },
	{ .of[WEB] = { 0.03, 100, .losses = { { REASON_CPU_RAN, BATCH, OVER_10MS, 0.5 } } } },
	{ .of = { [WEB] = WAITS_FOR(APP, 0.9),
		  [APP] = { 0.02, 50, .losses = { { REASON_LOCK, BATCH, OVER_100MS, 3 } } } } },
};

/* The shop's containers lie far apart, so that each is in another part of a block. */
static void populate(struct shop *shop, long containers)
{
	for (int role = WEB; role < SHOP_ROLES; role++) {
		shop_start(shop, role, NULL, NULL);
		for (long i = 0; i < containers / (SHOP_ROLES - WEB); i++) {
			char *name = xasprintf("other%zu", shop->recording.containers.len);

			recording_add_pod(&shop->recording, name, name);
			free(name);
		}
	}
}

int main(int argc, char **argv)
{
	static const int seconds[ARRAY_SIZE(incidents)] = { 155, 20, 70 };
	struct shop shop;

	if (argc != 3)
		errx(2, "usage: shop_day DIR CONTAINERS");
	shop_open(&shop, argv[1], RECORDING_DAY);
	populate(&shop, strtol(argv[2], NULL, 10));
	for (size_t i = 0; i < ARRAY_SIZE(incidents); i++) {
		shop_play(&shop, &calm, 190, 60);
		shop_play(&shop, &calm, 5, 1);
		shop_play(&shop, &incidents[i], seconds[i], 1);
		shop_play(&shop, &calm, 175 - seconds[i], 1);
		shop_play(&shop, &calm, 8 * 60 - 193, 60);
	}
	shop_play(&shop, &calm, 60, 1);
	recording_close(&shop.recording);
	return 0;
}
