#include "doctor/cgroup_events.h"

#include <errno.h>
#include <unistd.h>

#include "counting/perf.h"

static int open_group(struct cgroup_events *events, const struct plan_group *group, int cgroup,
		      int cpu)
{
	int leader = -1;

	vec_each(counter, &group->counters) {
		int fd = counter->repeats
				 ? events->at[events->len - counter->repeats].fd
				 : perf_open_in_cgroup(&counter->attr, cgroup, cpu, leader);

		if (fd < 0)
			return fd;
		vec_push(events, (struct cgroup_event){ fd, counter->column, counter->repeats });
		if (leader < 0 && group->kind != GROUP_SOFTWARE)
			leader = fd;
	}
	return 0;
}

int cgroup_events_open(struct cgroup_events *events, const struct plan *plan, int cgroup, int cpu,
		       struct error *err)
{
	int ret = 0;

	*events = (struct cgroup_events){ 0 };
	vec_each(group, &plan->groups)
		if (!ret && cpuset_has(&group->cpus, cpu))
			ret = open_group(events, group, cgroup, cpu);
	if (!ret)
		return 0;
	return error_set(err, ret, "cannot open the kernel's per-cgroup events: %s; %s",
			 strerror(-ret),
			 ret == -ENOENT ? "a new cgroup2 mount has none until some controller is "
					  "enabled in its cgroup.subtree_control"
					: "they need CONFIG_CGROUP_PERF");
}

void cgroup_events_read(const struct cgroup_events *events, struct reading *readings)
{
	vec_each(event, events)
		if (perf_read(event->fd, &readings[event->column]))
			readings[event->column] = (struct reading){ 0 };
}

void cgroup_events_close(struct cgroup_events *events)
{
	for (size_t i = events->len; i--;)
		if (!events->at[i].repeated)
			close(events->at[i].fd);
	vec_free(events);
}
