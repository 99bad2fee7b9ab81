#include "counting/privilege.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"

/* The kernel gives the first user namespace this inode on every machine. */
#define INITIAL_USER_NAMESPACE 0xeffffffdU

/* Mainline's highest level. Debian and Ubuntu add higher ones, which CAP_PERFMON may not pass. */
enum { PARANOID_MAINLINE_MAX = 2 };

static bool is_effective(cap_t caps, cap_value_t cap)
{
	cap_flag_value_t value;

	return cap_get_flag(caps, cap, CAP_EFFECTIVE, &value) == 0 && value == CAP_SET;
}

static bool in_user_namespace(void)
{
	struct stat info;

	return stat("/proc/self/ns/user", &info) == 0 && info.st_ino != INITIAL_USER_NAMESPACE;
}

/* The trial counts this task and is never enabled, so it touches no other CPU. */
static int try_perf(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1 };
	long fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno;
	close((int)fd);
	return 0;
}

struct privileges privileges_read(void)
{
	struct privileges held = { .user_namespace = in_user_namespace(),
				   .perf_errno = try_perf() };
	cap_t caps = cap_get_proc();

	if (!caps)
		out_of_memory();
	held.bpf = is_effective(caps, CAP_BPF);
	held.perfmon = is_effective(caps, CAP_PERFMON);
	held.sys_admin = is_effective(caps, CAP_SYS_ADMIN);
	cap_free(caps);
	file_read_int(&held.paranoid, "/proc/sys/kernel/perf_event_paranoid");
	return held;
}

static int lacks_capabilities(const struct privileges *held, struct error *err)
{
	const char *missing = "neither";
	char *self = realpath("/proc/self/exe", NULL), *grant = NULL;

	if (held->bpf || held->perfmon)
		missing = held->bpf ? "only CAP_BPF" : "only CAP_PERFMON";
	/* In the tarball, `self` is the dynamic loader, which would lend them to any program. */
	if (!getenv("CGPERF_LAUNCHER"))
		grant = xasprintf(", or grant them once: sudo setcap cap_bpf,cap_perfmon=ep %s",
				  self ?: "cgperf");
	error_set(err, -EPERM,
		  "counting needs CAP_BPF and CAP_PERFMON, and this process has %s\n"
		  "run it with sudo%s",
		  missing, grant ?: "");
	free(grant);
	free(self);
	return -EPERM;
}

static int perf_is_refused(const struct privileges *held, struct error *err)
{
	if (held->paranoid > PARANOID_MAINLINE_MAX && !held->sys_admin)
		return error_set(
			err, -EPERM,
			"with kernel.perf_event_paranoid=%d this kernel wants CAP_SYS_ADMIN, not "
			"CAP_PERFMON\n"
			"run it with sudo, or lower it: sudo sysctl kernel.perf_event_paranoid=2",
			held->paranoid);
	return error_set(err, -EPERM,
			 "perf_event_open is refused despite the capabilities: %s\n"
			 "allow it in the seccomp profile or security policy that confines cgperf",
			 strerror(held->perf_errno));
}

int privileges_judge(const struct privileges *held, struct error *err)
{
	if (held->user_namespace)
		return error_set(err, -EPERM,
				 "counting needs CAP_BPF and CAP_PERFMON, and they do not count in "
				 "a user namespace\n"
				 "run it in the host's, as with 'docker run --userns=host' or "
				 "'hostUsers: true'");
	if (!held->sys_admin && !(held->bpf && held->perfmon))
		return lacks_capabilities(held, err);
	if (held->perf_errno == EACCES || held->perf_errno == EPERM || held->perf_errno == ENOSYS)
		return perf_is_refused(held, err);
	return 0;
}

int privilege_check(struct error *err)
{
	struct privileges held = privileges_read();

	return privileges_judge(&held, err);
}
