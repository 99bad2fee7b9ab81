#include "counting/perf.h"

#include <dirent.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

/* Long enough for the kernel to rotate through a dozen groups of other users. */
enum { TRIAL_PATIENCE_MS = 60 };

static int open_as_given(const struct perf_event_attr *attr, int cgroup, int cpu, int group)
{
	struct perf_event_attr sized = *attr;
	long fd;

	sized.size = sizeof(sized);
	fd = syscall(SYS_perf_event_open, &sized, cgroup, cpu, group,
		     PERF_FLAG_FD_CLOEXEC | (cgroup < 0 ? 0 : PERF_FLAG_PID_CGROUP));
	return fd < 0 ? -errno : (int)fd;
}

/* Apple's PMU refuses to count guests, and so does any PMU while KVM has handed it to one. */
static int open_event(const struct perf_event_attr *attr, int cgroup, int cpu, int group)
{
	struct perf_event_attr host_only = *attr;
	int fd = open_as_given(attr, cgroup, cpu, group);

	if (fd != -EOPNOTSUPP || attr->exclude_guest || attr->exclude_host)
		return fd;
	host_only.exclude_guest = 1;
	fd = open_as_given(&host_only, cgroup, cpu, group);
	if (fd < 0)
		return -EOPNOTSUPP;
	log_warn_once("hardware events leave out virtual machines, which this PMU cannot count");
	return fd;
}

int perf_open(const struct perf_event_attr *attr, int cpu, int group)
{
	return open_event(attr, -1, cpu, group);
}

int perf_open_in_cgroup(const struct perf_event_attr *attr, int cgroup, int cpu, int group)
{
	struct perf_event_attr counter = *attr;

	/* Not disabled: arm64 then skips the check that the group fits, and it never runs. */
	counter.disabled = 0;
	/* Precision is for samples, and x86 refuses it on an event that takes none. */
	counter.precise_ip = 0;
	counter.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (group >= 0)
		counter.pinned = counter.exclusive = 0;
	return open_event(&counter, cgroup, cpu, group);
}

int perf_open_counter(const struct perf_event_attr *attr, int cpu, int group)
{
	return perf_open_in_cgroup(attr, -1, cpu, group);
}

void perf_restart_group(int leader)
{
	ioctl(leader, PERF_EVENT_IOC_DISABLE, 0);
	ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
}

int perf_read(int fd, struct reading *reading)
{
	ssize_t got = read(fd, reading, sizeof(*reading));

	/* A pinned event that found no room reads as end of file. */
	return got == sizeof(*reading) ? 0 : got < 0 ? -errno : -EBUSY;
}

static bool gets_to_run(int leader)
{
	const struct timespec pause = timespec_of(NS_PER_MS);
	struct reading first, later;

	if (perf_read(leader, &first))
		return false;
	for (int waited = 0; waited < TRIAL_PATIENCE_MS; waited++) {
		if (perf_read(leader, &later))
			return false;
		if (later.running > first.running)
			return true;
		nanosleep(&pause, NULL);
	}
	return false;
}

enum trial_result perf_trial(const struct plan_counter *counters, size_t count, int cpu, int *code)
{
	int *fds = xcalloc(count, sizeof(*fds));
	enum trial_result result = TRIAL_REFUSED;
	size_t opened = 0;

	*code = 0;
	while (opened < count && !*code) {
		int fd = perf_open_counter(&counters[opened].attr, cpu, opened ? fds[0] : -1);

		if (fd < 0)
			*code = fd;
		else
			fds[opened++] = fd;
	}
	if (count && !*code)
		result = gets_to_run(fds[0]) ? TRIAL_RUNS : TRIAL_NEVER_RUNS;
	while (opened)
		close(fds[--opened]);
	free(fds);
	return result;
}

static size_t descriptors_in_use(void)
{
	DIR *list = opendir("/proc/self/fd");
	size_t count = 0;

	while (list && readdir(list))
		count++;
	if (list)
		closedir(list);
	return count;
}

int perf_reserve_descriptors(size_t count, struct error *err)
{
	enum { SPARE = 48 }; /* maps, programs, links and files */
	size_t needed = descriptors_in_use() + count + SPARE;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return error_errno(err, "cannot read the limit on descriptors");
	if (limit.rlim_cur >= needed)
		return 0;
	/* What was free before stays free, for a collector's clients. */
	limit.rlim_cur =
		needed + limit.rlim_cur < limit.rlim_max ? needed + limit.rlim_cur : limit.rlim_max;
	if (limit.rlim_cur < needed || setrlimit(RLIMIT_NOFILE, &limit))
		return error_set(err, -EMFILE,
				 "these counters need %zu descriptors and the hard limit is %zu; "
				 "raise it with 'ulimit -n %zu', or count fewer events or CPUs",
				 needed, (size_t)limit.rlim_max, needed);
	return 0;
}
