#include "serve/capabilities.h"

#include <sys/capability.h>
#include <sys/prctl.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"

static bool has(cap_t set, cap_value_t capability)
{
	cap_flag_value_t value;

	return cap_get_flag(set, capability, CAP_EFFECTIVE, &value) == 0 && value == CAP_SET;
}

static bool needs_admin(cap_t now, const char *procfs)
{
	int paranoid = 0;

	if (!has(now, CAP_SYS_ADMIN))
		return false;
	if (!has(now, CAP_BPF) || !has(now, CAP_PERFMON)) {
		log_info("keeping CAP_SYS_ADMIN in place of CAP_BPF and CAP_PERFMON");
		return true;
	}
	/* Debian and Ubuntu add levels above 2, at which CAP_PERFMON is not enough. */
	file_read_int(&paranoid, "%s/sys/kernel/perf_event_paranoid", procfs);
	if (paranoid > 2)
		log_info("keeping CAP_SYS_ADMIN, as kernel.perf_event_paranoid is above 2");
	return paranoid > 2;
}

/* Returns 0, or -1 with errno set. */
static int narrow(cap_t now, cap_t kept, bool admin)
{
	for (cap_value_t each = 0; each < (cap_value_t)cap_max_bits(); each++) {
		bool needed = each == CAP_BPF || each == CAP_PERFMON ||
			      each == CAP_DAC_READ_SEARCH || (admin && each == CAP_SYS_ADMIN);

		if (needed && has(now, each)) {
			cap_set_flag(kept, CAP_PERMITTED, 1, &each, CAP_SET);
			cap_set_flag(kept, CAP_EFFECTIVE, 1, &each, CAP_SET);
		} else if (has(now, CAP_SETPCAP) && cap_drop_bound(each)) {
			return -1;
		}
	}
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ? -1 : cap_set_proc(kept);
}

int capabilities_drop(const char *procfs, struct error *err)
{
	cap_t now = cap_get_proc(), kept = cap_init();
	int ret = 0;

	if (!now || !kept || narrow(now, kept, needs_admin(now, procfs)))
		ret = error_errno(err, "cannot give up capabilities");
	cap_free(now);
	cap_free(kept);
	return ret;
}
