/* Runs of tests/workloads/cgtaken.c, and what cgperf says that they lost. */
#pragma once

#include "live/controllers.h"

#define OWN_CLOCK_MARGIN 0.03
#define DELAY_ACCOUNTING_MARGIN 0.05
#define BYSTANDER_SHARE 0.01

/* Starts a job of cgtaken in a new cgroup with controllers, and returns once it is under way. */
PRINTF_LIKE(3) struct run *start_job(struct live *t, const char *name, const char *format, ...);
void end_job(struct run *job);

/* A number in its report, once it has ended by itself. */
double reported(struct run *job, const char *key);

/* By its own clocks, it neither ran nor waited for a CPU for so long. */
double time_blocked(struct run *job);

/* `cgperf blame --for all` on the test's subtree, until stat_stop(). */
struct run *watch_losses(struct live *t);

/* What a cgroup lost to one kind of cause: in all if `other` is NULL, or else to that cgroup. */
double lost_to(struct live *t, const json_t *rows, const char *name, const char *kind,
	       const char *other);

/* Prints how far off it is, too. */
#define assert_agrees(value, wanted, share) \
	check_agreement(value, wanted, share, #value " against " #wanted, __FILE__, __LINE__)
void check_agreement(double value, double wanted, double share, const char *what, const char *file,
		     int line);

/* A column of /proc/stat for one CPU, or for all with -1. */
enum kernel_time { KERNEL_IRQ = 5, KERNEL_SOFTIRQ, KERNEL_STEAL };
double kernels_time_ns(struct live *t, int cpu, enum kernel_time which);

/* `cgperf why` on one cgroup, until stat_stop(); and whose limit it says killed, or "". */
struct run *watch_for_kills(struct live *t, const char *name);
const char *holder_of_kill(struct live *t, const json_t *rows, const char *name);

void outweigh_the_rest_of_the_machine(struct live *t);

/* That a neighbour's packets, by name, are the work that a spinner lost, to within this share. */
void check_flooded_spinner(struct live *t, double margin);
