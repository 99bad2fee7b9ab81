/* A scripted shop in a recording: web asks app, app asks db, and batch runs beside them. */
#pragma once

#include "unit/recording.h"

enum shop_role { SHOP_NOBODY, WEB, APP, DB, BATCH, SHOP_ROLES };

/* Classes of the length of a wait. */
enum { UNDER_1MS, OVER_1MS, OVER_10MS, OVER_100MS };

/* Rates are for each second. */
struct shop_loss {
	enum reason reason;
	enum shop_role other;
	int class;
	double rate;
};

struct conduct {
	double cpus, switches;
	struct shop_loss losses[3];
	double cpu_limit, memory_limit_mib;
};

/* A role with a zeroed conduct is healthy. */
struct act {
	struct conduct of[SHOP_ROLES];
	double load;	  /* multiplies what is healthy; 0 is 1 */
	double busy_cpus; /* of the host, besides these */
};

/* It must not move. */
struct shop {
	struct recording recording;
	struct cgroup *cgroups[SHOP_ROLES];
};

/* Records to path, from wall_ns on, with four CPUs. Close its recording. */
void shop_open(struct shop *shop, const char *path, uint64_t wall_ns);

/* Gives the role a new container in a new pod; at first there is none. NULL keeps its usual name.
 */
void shop_start(struct shop *shop, enum shop_role role, const char *pod, const char *container);

/* Records `count` intervals of `seconds` each. Figures vary by a tenth. */
void shop_play(struct shop *shop, const struct act *act, int count, int seconds);
