/* Cgroups with controllers, wherever this machine has each: on cgroup v2, or on a mount of v1. */
#pragma once

#include "live/rows.h"

#define MIB (INT64_C(1) << 20)

enum controller { CPU_CONTROLLER, MEMORY_CONTROLLER, IO_CONTROLLER, CONTROLLERS };

/* It also removes what the test made in v1's hierarchies. */
#define controlled_test(name) cmocka_unit_test_setup_teardown(name, live_setup, controlled_teardown)
int controlled_teardown(void **state);

bool is_on_v1(struct live *t, enum controller controller);

/* A name is a path below the test's subtree, such as "pod/app". */
const char *controller_dir(struct live *t, enum controller controller, const char *name);

/* Makes the cgroup and those on the way, with every controller that the machine has. */
void make_controlled(struct live *t, const char *name);
void remove_controlled(struct live *t, const char *name);

/* A quota of 0 is no limit. */
void set_quota(struct live *t, const char *name, int quota_us, int period_us);
void set_memory_limit(struct live *t, const char *name, int mib);

/* From cpu.stat: the time in throttles by the cgroup's own limit that have ended. */
double kernels_throttled_ns(struct live *t, const char *name);

/* Runs a simple command that is in the cgroup, in every hierarchy, from its first instruction. */
PRINTF_LIKE(3) struct run *start_in(struct live *t, const char *name, const char *format, ...);

/* Runs these steps of cgstore there, and returns once it sleeps. */
PRINTF_LIKE(3) struct run *store_in(struct live *t, const char *name, const char *format, ...);

/* A collector with its default events, once it has an interval. Its socket is $SOCKET. */
struct run *start_collector(struct live *t, const char *options);

/* Wall times, in seconds. */
double wall_seconds(void);
double end_of_row(const json_t *row);

/* The rows of `cgperf stat` for the collector's past, once it has all up to `until`. */
PRINTF_LIKE(4)
json_t *ask_between(struct live *t, double since, double until, const char *format, ...);

/* An event or a metric of a row, and a number in it such as "value", or 0. */
json_t *figure_of(const json_t *row, const char *name);
double number_at(const json_t *object, const char *key);

/* Its value. Fails unless its status is "ok". */
double ok_value(const json_t *row, const char *name);
