/*
 * shop_incidents DIR DB_NAME RESTARTS CROWD: records a scripted shop whose database is throttled
 * from 00:10:00 to 00:11:30, and whose app is then killed and restarted so many times. For the last
 * ten seconds it has a crowd of other containers, which are named after the database.
 */
#include <err.h>

#include "unit/shop.h"

static const struct act calm;
static const struct act throttled = {
	.of = { [WEB] = { 0.01, 150, .losses = { { REASON_REPLY, APP, OVER_10MS, 0.9 } } },
		[APP] = { 0.03, 150, .losses = { { REASON_REPLY, DB, OVER_10MS, 0.85 } } },
		[DB] = { 0.2, 100, .losses = { { REASON_CPU_LIMIT, DB, OVER_10MS, 0.75 } },
			 .cpu_limit = 0.2 } }
};
static const struct act killed = {
	.of[APP] = { 0.1, 600, .losses = { { REASON_OOM_LIMIT, APP, UNDER_1MS, 1 } } }
};

int main(int argc, char **argv)
{
	struct shop shop;

	if (argc != 5)
		errx(2, "usage: shop_incidents DIR DB_NAME RESTARTS CROWD");
	shop_open(&shop, argv[1], RECORDING_DAY);
	for (int role = WEB; role < SHOP_ROLES; role++)
		shop_start(&shop, role, NULL, role == DB ? argv[2] : NULL);
	shop_play(&shop, &calm, 600, 1);
	shop_play(&shop, &throttled, 90, 1);
	shop_play(&shop, &calm, 120, 1);
	for (long i = strtol(argv[3], NULL, 10); i > 0; i--) {
		shop_play(&shop, &killed, 1, 1);
		shop_play(&shop, &calm, 19, 1);
		shop_start(&shop, APP, NULL, NULL);
	}
	shop_play(&shop, &calm, 60, 1);
	for (long i = strtol(argv[4], NULL, 10); i > 0; i--) {
		char *name = xasprintf("%ld%s", i, argv[2]);

		recording_add_pod(&shop.recording, name, name);
		free(name);
	}
	shop_play(&shop, &calm, 10, 1);
	recording_close(&shop.recording);
	return 0;
}
