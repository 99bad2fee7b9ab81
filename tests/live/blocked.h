/* Scenes that tests/workloads/cgask.c and cglock.c play, and the blocked time that is found. */
#pragma once

#include "live/scene.h"

#define BLOCKED_MARGIN 0.03
#define BYSTANDER_MARGIN 0.01

/* Starts a server in a cgroup, which is made if need be, and returns once it listens. `prefix` may
 * be a command. */
struct run *serve_in(struct live *t, const char *name, const char *prefix, const char *address,
		     int delay_us);
const char *address_of(struct live *t, const struct run *server);

/* The same for a client, once it has connected. `plan` is cgask's HOW, REQUESTS and PAUSE_MS. */
struct run *client_in(struct live *t, const char *name, const char *prefix, const char *address,
		      const char *plan);

/* Sends SIGUSR1, which lets a client or a holder go on. */
void release(const struct run *run);

/* Waits for its end, and returns the time for which it says that it slept. */
int64_t slept_by(struct run *run);

/* From blame's rows; 0 if the cgroup has none. `other` is as in time_of(). */
int64_t blocked_time(struct live *t, const json_t *rows, const char *name, const char *kind,
		     const char *other);

/* All of its blocked time, from the rows of `blame --for all`. */
int64_t all_blocked_time(struct live *t, const json_t *rows, const char *name);

/* That the cgroup lost `slept` ns in this way, and under 1% more in any other. */
void assert_blocked(struct live *t, const json_t *rows, const char *name, const char *kind,
		    const char *other, int64_t slept);

/* That it lost under 1% of `ns`. */
void assert_idle(struct live *t, const json_t *rows, const char *name, int64_t ns);

/* The nanoseconds that a row covers. */
int64_t span_of(const json_t *row);

/* Runs `stat -I` for a while, and checks that so many threads lost all of each interval. */
void assert_each_interval(struct live *t, const char *name, const char *event, int threads);

/* Freezes or thaws a cgroup of v2, and waits until that is done. */
void set_frozen(struct live *t, const char *name, bool is_frozen);
