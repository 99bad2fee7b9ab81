#include "counting/quota.h"

#include <math.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "counting/controller_states.h"

/* Changes within this time are one, as when a runtime sets a pod's quota and its container's. */
#define AT_ONCE_NS (10 * NS_PER_MS)

enum { MILLI = 1000 };

static bool at_once(uint64_t a, uint64_t b)
{
	return a && b && MAX(a, b) - MIN(a, b) < AT_ONCE_NS;
}

void quota_watch_read(struct quota_watch *watch, uint64_t now)
{
	struct inotify_event events[64]; /* those of a file have no name */
	ssize_t len;

	do {
		len = watch->fd < 0 ? 0 : read(watch->fd, events, sizeof(events));
		for (ssize_t i = 0; i < len / (ssize_t)sizeof(*events); i++) {
			struct file_state *state = pointer_map_find(&watch->by_watch, events[i].wd);

			if (!state || !(events[i].mask & IN_MODIFY) ||
			    at_once(state->quota.written_ns, now))
				continue;
			state->quota.writes++;
			state->quota.written_ns = now;
		}
	} while (!now && len == sizeof(events));
}

void quota_watch_forget(struct quota_watch *watch, struct file_state *state)
{
	if (state->quota.watch > 0 &&
	    pointer_map_find(&watch->by_watch, state->quota.watch) == state) {
		inotify_rm_watch(watch->fd, state->quota.watch);
		pointer_map_remove(&watch->by_watch, state->quota.watch);
	}
	state->quota.watch = 0;
}

static void start_watching(struct quota_watch *watch, const struct file_states *states,
			   struct file_state *state)
{
	char *directory = controller_directory(states, state, READ_CPU);
	char *path =
		xasprintf("%s/%s", directory,
			  states->mount->v1_paths[CONTROLLER_CPU] ? "cpu.cfs_quota_us" : "cpu.max");

	state->quota.watch = inotify_add_watch(watch->fd, path, IN_MODIFY);
	if (state->quota.watch > 0)
		pointer_map_put(&watch->by_watch, state->quota.watch, state);
	free(path);
	free(directory);
}

/* A cgroup that is going keeps the quota that it had. */
static double own_limit(const struct file_state *state)
{
	const struct controller_state *cpu = &state->controllers[READ_CPU];

	if (!cpu->has)
		return state->cgroup->removed_ns ? state->quota.own : INFINITY;
	return cpu->reading.cpu.quota_ns == READING_UNKNOWN
		       ? INFINITY
		       : (double)cpu->reading.cpu.quota_ns / (double)cpu->reading.cpu.period_ns;
}

/* A new cgroup is taken to have had its own quota from the start. */
static void follow_limit(struct file_state *state)
{
	static const struct quota_state none = { .lowest = INFINITY, .lowest_before = INFINITY };
	const struct quota_state *above = state->parent ? &state->parent->quota : &none;
	struct quota_state *quota = &state->quota;
	double own = own_limit(state), own_before = state->newborn ? own : quota->own;
	bool changed = own != own_before, changed_above = above->lowest != above->lowest_before;

	quota->own = own;
	quota->lowest = fmin(own, above->lowest);
	quota->lowest_before = fmin(own_before, above->lowest_before);
	quota->changed_ns = changed ? quota->written_ns : above->changed_ns;
	quota->changed_often =
		quota->writes > 1 || above->changed_often ||
		(changed && changed_above && !at_once(quota->written_ns, above->changed_ns));
	quota->writes = 0;
	quota->written_ns = 0;
}

static void allow(struct file_state *state, double limit, uint64_t ns)
{
	state->quota.alive_ns += ns;
	if (isinf(limit) || !ns)
		return;
	state->quota.limited_ns += ns;
	figure_add(state, CGROUP_CPU_ALLOWANCE, llround(limit * (double)ns));
}

static void add_allowance(const struct file_states *states, struct file_state *state)
{
	const struct quota_state *quota = &state->quota;
	uint64_t from = MAX(states->before_ns, state->cgroup->made_ns);
	uint64_t to = MAX(MIN(states->now_ns, state->cgroup->removed_ns ?: UINT64_MAX), from);
	uint64_t change = MIN(MAX(quota->changed_ns ?: from + (to - from) / 2, from), to);
	double step = fabs(quota->lowest - quota->lowest_before);

	allow(state, quota->lowest_before, change - from);
	allow(state, quota->lowest, to - change);
	if (!quota->changed_ns && isfinite(step))
		state->figures.doubt[CGROUP_CPU_ALLOWANCE] +=
			llround(step * (double)(to - from) / 2);
	/* It may have been without a limit for nearly all of the time, or for none. */
	if (quota->changed_often || (!quota->changed_ns && isinf(step)))
		state->figures.partial |= STAT_BIT(CGROUP_CPU_ALLOWANCE);
}

void quota_sample(struct quota_watch *watch, const struct file_states *states,
		  struct file_state *state)
{
	const struct controller_state *cpu = &state->controllers[READ_CPU];

	follow_limit(state);
	add_allowance(states, state);
	state->figures.known &= ~STAT_BIT(CGROUP_CPU_LIMIT);
	if (isfinite(state->quota.lowest) && !state->cgroup->removed_ns)
		figure_set(state, CGROUP_CPU_LIMIT, llround(state->quota.lowest * MILLI));
	if (!cpu->has || cpu->reading.serial != cpu->used.serial)
		quota_watch_forget(watch, state);
	if (!state->quota.watch && cpu->has && cpu->reading.address && isfinite(state->quota.own))
		start_watching(watch, states, state);
}
