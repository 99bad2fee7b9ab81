#include "counting/counter_set.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "counting/libbpf_setup.h"
#include "counting/perf.h"

static int *cpu_fds(const struct counter_set *set, int cpu)
{
	return set->fds + cpu * (set->counters.len + 1);
}

void counter_set_init(struct counter_set *set, const struct plan *plan, int cpu_limit,
		      bool use_stand_ins)
{
	size_t slots;

	*set = (struct counter_set){ .cpu_limit = cpu_limit };
	vec_each(group, &plan->groups) {
		bool may_stand_in = use_stand_ins && !group->narrowed;

		vec_each(planned, &group->counters) {
			struct counter counter = { group, planned, .leader = -1 };

			if (may_stand_in && counter_is_time(&counter))
				counter.stand_in = STAND_IN_CLOCK;
			if (may_stand_in && counter_counts_switches(&counter))
				counter.stand_in = STAND_IN_SWITCHES;
			vec_push(&set->counters, counter);
		}
	}
	slots = cpu_limit * (set->counters.len + 1);
	set->fds = xcalloc(slots, sizeof(int));
	memset(set->fds, -1, slots * sizeof(int));
}

void counter_set_free(struct counter_set *set)
{
	for (int cpu = 0; set->fds && cpu < set->cpu_limit; cpu++)
		counter_set_close_cpu(set, cpu);
	free(set->fds);
	vec_free(&set->counters);
}

int counter_set_fd(const struct counter_set *set, int cpu, size_t counter)
{
	return cpu_fds(set, cpu)[counter];
}

void counter_set_close_cpu(struct counter_set *set, int cpu)
{
	int *fds = cpu_fds(set, cpu);

	for (size_t i = set->counters.len + 1; i--;) {
		if (fds[i] >= 0)
			close(fds[i]);
		fds[i] = -1;
	}
}

static bool is_shortage(int code)
{
	return code == -EMFILE || code == -ENFILE || code == -ENOMEM;
}

/* own is the counter's place among the CPU's descriptors. Returns a descriptor or -errno. */
static int open_counter(const struct plan_counter *planned, const int *own, int cpu, int group)
{
	int fd;

	if (!planned->repeats || own[-planned->repeats] < 0)
		return perf_open_counter(&planned->attr, cpu, group);
	fd = fcntl(own[-planned->repeats], F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}

/* Opens the counters first..end, which are one group. If its leader is refused, the next leads. */
static int open_group(struct counter_set *set, int cpu, size_t first, size_t end)
{
	int *fds = cpu_fds(set, cpu), leader = -1;

	for (size_t i = first; i < end; i++) {
		struct counter *counter = &set->counters.at[i];
		int fd;

		if (counter->refusal || counter->stand_in)
			continue;
		fd = open_counter(counter->planned, &fds[i], cpu, leader < 0 ? -1 : fds[leader]);
		if (is_shortage(fd))
			return fd;
		if (fd < 0)
			log_debug("CPU %d: counter %zu: %s", cpu, i, strerror(-fd));
		if (fd < 0 && counter->leader == (int)i)
			return 0;
		if (fd < 0 && !counter->tried)
			counter->refusal = fd;
		counter->tried = true;
		if (fd < 0)
			continue;
		fds[i] = fd;
		if (counter->group->kind != GROUP_SOFTWARE)
			counter->leader = leader = leader < 0 ? (int)i : leader;
	}
	if (leader >= 0 && end - first > 1)
		perf_restart_group(fds[leader]);
	return 0;
}

int counter_set_open_cpu(struct counter_set *set, int cpu, struct error *err)
{
	const struct perf_event_attr dummy = { .type = PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_DUMMY };
	int sentinel = perf_open_counter(&dummy, cpu, -1), ret = sentinel < 0 ? sentinel : 0;

	if (!ret)
		cpu_fds(set, cpu)[set->counters.len] = sentinel;
	for (size_t first = 0, end; !ret && first < set->counters.len; first = end) {
		const struct plan_group *group = set->counters.at[first].group;

		end = first + group->counters.len;
		if (cpuset_has(&group->cpus, cpu))
			ret = open_group(set, cpu, first, end);
	}
	if (!ret)
		return 0;
	counter_set_close_cpu(set, cpu);
	return libbpf_explain(err, ret, "open perf events");
}

void counter_set_expect_later(struct counter_set *set)
{
	for (size_t i = 0; i < set->counters.len; i++) {
		struct counter *counter = &set->counters.at[i];

		if (counter->tried || counter->group->kind != GROUP_CORE)
			continue;
		counter->tried = true;
		counter->leader = (int)(i - (counter->planned - counter->group->counters.at));
	}
}

bool counter_set_frozen(const struct counter_set *set, int cpu)
{
	int sentinel = counter_set_fd(set, cpu, set->counters.len);
	struct reading first, second;

	return perf_read(sentinel, &first) || perf_read(sentinel, &second) ||
	       first.enabled == second.enabled;
}

static char *explain_refusal(int code)
{
	if (!code)
		return xstrdup("its PMU is on none of the CPUs being counted");
	if (code == -ENOENT || code == -EOPNOTSUPP || code == -ENODEV)
		return xstrdup("this machine cannot count it");
	if (code == -EBUSY)
		return xstrdup("another user holds its PMU");
	return xasprintf("the kernel refused it: %s", strerror(-code));
}

void counter_set_mark_unsupported(const struct counter_set *set, struct columns *columns)
{
	for (size_t i = 0; i < columns->len; i++) {
		bool planned = false, opened = false;
		int refusal = 0;

		vec_each(counter, &set->counters) {
			if (counter->planned->column != (int)i)
				continue;
			planned = true;
			opened |= counter->stand_in || (counter->tried && !counter->refusal);
			refusal = refusal ? refusal : counter->refusal;
		}
		if (planned && !opened && !columns->at[i].unsupported)
			columns->at[i].unsupported = explain_refusal(refusal);
	}
}
