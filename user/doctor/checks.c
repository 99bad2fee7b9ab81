#include "doctor/checks.h"

#include <stdio.h>

#include "host/cpuid.h"

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "ok", "unknown", "warn", "fail" };

	return names[verdict];
}

/* Copies value and fix, which may be NULL, and takes over detail. */
static void add(struct checks *checks, const char *name, enum verdict verdict, const char *value,
		char *detail, const char *fix)
{
	vec_push(checks, (struct check){ name, verdict, value ? xstrdup(value) : NULL, detail,
					 fix ? xstrdup(fix) : NULL });
	if (verdict == VERDICT_FAIL)
		checks->can_count = false;
}

/* An error gives its cause on the first line, and its cure on the second. */
static void add_failure(struct checks *checks, const char *name, const struct error *err,
			const char *default_fix)
{
	const char *end = strchrnul(err->text, '\n');

	add(checks, name, VERDICT_FAIL, "none", xstrndup(err->text, end - err->text),
	    *end ? end + 1 : default_fix);
}

/* An old number is only a warning: distributions backport, and the trial run has the last word. */
static void check_kernel(struct checks *checks, const struct survey *survey)
{
	const struct utsname *system = &survey->system;
	bool old = strverscmp(system->release, "5.10") < 0;

	add(checks, "kernel", old ? VERDICT_WARN : VERDICT_OK, system->release,
	    xasprintf("Linux %s on %s", system->release, system->machine),
	    old ? "boot Linux 5.10 or later, unless the read path below works" : NULL);
}

static void check_btf(struct checks *checks, const struct survey *survey)
{
	if (*survey->btf_error.text)
		add_failure(checks, "btf", &survey->btf_error, NULL);
	else
		add(checks, "btf", VERDICT_OK, "present", xstrdup("present"), NULL);
}

static void check_cgroups(struct checks *checks, const struct survey *survey)
{
	static const char *const modes[][2] = {
		[CGROUP_V2] = { "v2", "v2" },
		[CGROUP_HYBRID] = { "hybrid", "hybrid; counting by v2" },
		[CGROUP_V1] = { "v1", "v1; counting by the perf_event controller" },
	};
	const struct cgroup_mount *mount = &survey->mount;
	bool subtree = mount->root_id != 1;

	if (*survey->mount_error.text) {
		add_failure(checks, "cgroups", &survey->mount_error,
			    "mount -t cgroup2 none /sys/fs/cgroup");
		return;
	}
	add(checks, "cgroups", subtree ? VERDICT_WARN : VERDICT_OK, modes[mount->mode][0],
	    xasprintf("%s at %s%s", modes[mount->mode][1], mount->path,
		      subtree ? ", which shows only a part of the host's cgroups" : ""),
	    subtree ? "share the host's cgroup namespace, or mount its tree for --cgroup-mount"
		    : NULL);
}

/* A reason gives its cure after a semicolon. */
static void check_figure(struct checks *checks, const char *name, const char *reason)
{
	const char *end = reason ? strchr(reason, ';') : NULL;

	if (end)
		add(checks, name, VERDICT_WARN, "none",
		    xasprintf("not supported: %.*s", (int)(end - reason), reason), end + 2);
}

static void check_figures(struct checks *checks, const struct survey *survey)
{
	static const struct {
		const char *name;
		enum cgroup_stat stat;
	} kinds[] = { { "pressure", CGROUP_CPU_PRESSURE }, { "throttling", CGROUP_THROTTLED_TIME },
		      { "memory", CGROUP_MEMORY_USAGE },   { "io", CGROUP_IO_READ_BYTES },
		      { "cpusets", CGROUP_CPUSET_CPUS },   { "freezing", CGROUP_FROZEN } };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		check_figure(checks, kinds[i].name, survey->unsupported[kinds[i].stat]);
	check_figure(checks, "steal", survey->no_steal);
}

static void check_privileges(struct checks *checks, const struct survey *survey)
{
	bool admin = survey->privileges.sys_admin;
	struct error err;

	if (privileges_judge(&survey->privileges, &err))
		add_failure(checks, "privileges", &err, NULL);
	else
		add(checks, "privileges", VERDICT_OK,
		    admin ? "cap_sys_admin" : "cap_bpf,cap_perfmon",
		    xstrdup(admin ? "CAP_SYS_ADMIN" : "CAP_BPF and CAP_PERFMON"), NULL);
}

static void check_lockdown(struct checks *checks, const struct survey *survey)
{
	const char *mode = survey->lockdown == LOCKDOWN_NONE ? "none" : "integrity";

	if (survey->lockdown == LOCKDOWN_UNKNOWN)
		add(checks, "lockdown", VERDICT_UNKNOWN, NULL,
		    xstrdup("not in this kernel, or securityfs is not mounted"), NULL);
	else if (survey->lockdown == LOCKDOWN_CONFIDENTIALITY)
		add(checks, "lockdown", VERDICT_FAIL, "confidentiality",
		    xstrdup("confidentiality: BPF may not read the kernel's memory"),
		    "boot with lockdown=integrity instead");
	else
		add(checks, "lockdown", VERDICT_OK, mode, xstrdup(mode), NULL);
}

static void check_counters(struct checks *checks, const struct pmu_survey *pmu, bool watchdog)
{
	const char *fix = NULL;
	char value[32];

	if (pmu->cpu < 0) {
		add(checks, "counters", VERDICT_UNKNOWN, NULL,
		    xstrdup("not tried: that takes privileges, and one of its CPUs online"), NULL);
		return;
	}
	if (!pmu->counters)
		fix = "the PMU refuses plain events; in a virtual machine, pass the host's through";
	else if (pmu->free + watchdog < pmu->counters)
		fix = "stop what pins the others (ls -l /proc/*/fd | grep -E '^/|perf_event' finds "
		      "it)";
	else if (pmu->free < pmu->counters)
		fix = "the NMI watchdog holds one: sudo sysctl kernel.nmi_watchdog=0";
	snprintf(value, sizeof(value), "%d/%d", pmu->free, pmu->counters);
	add(checks, "counters", fix ? VERDICT_WARN : VERDICT_OK, value,
	    xasprintf("%d of %d general counters free on CPU %d", pmu->free, pmu->counters,
		      pmu->cpu),
	    fix);
}

/* A switch within a cgroup reads nothing, so the estimate is an upper bound. */
static void check_read_cost(struct checks *checks, const struct read_cost *cost,
			    const struct survey *survey)
{
	enum { DEFAULT_COUNTERS = 2 };
	double share = DEFAULT_COUNTERS * cost->ns / 1e9 * survey->switch_rate / survey->cpus;
	char value[32];

	snprintf(value, sizeof(value), "%.0f", cost->ns);
	if (!cost->measured)
		add(checks, "read-cost", VERDICT_UNKNOWN, NULL,
		    xstrdup("not measured: that takes a free counter, on a CPU that we may run on"),
		    NULL);
	else if (!cost->slow)
		add(checks, "read-cost", VERDICT_OK, value,
		    xasprintf("%s ns to read a hardware counter", value), NULL);
	else
		add(checks, "read-cost", VERDICT_WARN, value,
		    xasprintf("%s ns to read a hardware counter, as when a hypervisor traps it; at "
			      "%.0f switches a second, the default events cost up to %.3f%% of all "
			      "CPUs",
			      value, survey->switch_rate, 100 * share),
		    "give stat and top --max-overhead 1%, as serve has, and count few hardware "
		    "events");
}

static void check_sampling(struct checks *checks, const struct survey *survey)
{
	char rate[32];

	if (!survey->reading_ns)
		return;
	snprintf(rate, sizeof(rate), "%.0f", SERVE_MAX_OVERHEAD * 1e9 / (double)survey->reading_ns);
	add(checks, "sampling", VERDICT_OK, rate,
	    xasprintf("serve samples the default hardware events above %s switches of cgroup a "
		      "second on a CPU",
		      rate),
	    NULL);
}

static void check_pmus(struct checks *checks, const struct survey *survey)
{
	if (!survey->pmus.len)
		add(checks, "pmu", VERDICT_WARN, "none",
		    xstrdup("none: only software events and tracepoints can be counted"),
		    "in a virtual machine, turn on its virtual PMU, or pick a type that has one");
	vec_each(pmu, &survey->pmus) {
		add(checks, "pmu", VERDICT_OK, pmu->name, xstrdup(pmu->name), NULL);
		check_counters(checks, pmu, survey->nmi_watchdog > 0);
		if (pmu->cpu >= 0)
			check_read_cost(checks, &pmu->read_cost, survey);
	}
}

/* Whether it costs a general counter shows in the check of those. */
static void check_watchdog(struct checks *checks, const struct survey *survey)
{
	bool on = survey->nmi_watchdog > 0;

	add(checks, "nmi-watchdog", VERDICT_OK, on ? "on" : "off",
	    xstrdup(on ? "on; it keeps a cycle counter on each CPU" : "off"), NULL);
}

static void check_smt(struct checks *checks, const struct survey *survey)
{
	if (survey->has_smt && survey->is_virtual)
		add(checks, "smt", VERDICT_UNKNOWN, "on", xstrdup("on, but " VIRTUAL_CORES), NULL);
	else if (survey->has_smt)
		add(checks, "smt", VERDICT_OK, "on",
		    xstrdup("on; sibling-time names who shares a core"), NULL);
}

/* Only a CPU itself can read its counters, so to count one is to interrupt it. */
static void check_tickless_cpus(struct checks *checks, const struct survey *survey)
{
	char *tickless = cpuset_format(&survey->tickless),
	     *others = cpuset_format(&survey->ticking);
	char *fix = xasprintf("to leave them alone, give -C %s, or put 'cpu = %s' in serve.conf",
			      others, others);

	if (cpuset_count(&survey->tickless))
		add(checks, "nohz-full", VERDICT_WARN, tickless,
		    xasprintf("each reading interrupts the isolated CPUs (%s)", tickless), fix);
	free(tickless);
	free(others);
	free(fix);
}

static void check_read_path(struct checks *checks, const struct survey *survey)
{
	static const char *const ways[][2] = {
		[SOFTWARE_LOAD] = { "load", "software events are loaded directly" },
		[SOFTWARE_PROBE] = { "probe", "software events are read by bpf_probe_read_kernel" },
		[SOFTWARE_HELPER] = { "helper", "software events are read by the perf helper" },
	};
	const char *const *way = ways[survey->read_path.software];

	if (!survey->tried_counting) {
		add(checks, "read-path", VERDICT_UNKNOWN, NULL,
		    xstrdup("not tried until the failures above are fixed"), NULL);
		return;
	}
	if (*survey->counting_error.text) {
		add_failure(checks, "read-path", &survey->counting_error,
			    "'cgperf doctor -v' shows the kernel's reasons");
		return;
	}
	add(checks, "read-path", VERDICT_OK, way[0], xstrdup(way[1]), NULL);
	if (survey->read_path.helper_has_times)
		add(checks, "scaling", VERDICT_OK, "helper",
		    xstrdup("multiplexed events are scaled by the kernel's own times"), NULL);
	else
		add(checks, "scaling", VERDICT_OK, "group-clock",
		    xstrdup("by a clock in each group, as bpf_perf_event_read_value is rejected; "
			    "scaled counts may be off by 0.3%"),
		    NULL);
}

void checks_judge(struct checks *checks, const struct survey *survey)
{
	*checks = (struct checks){ .can_count = true };
	check_kernel(checks, survey);
	check_btf(checks, survey);
	check_cgroups(checks, survey);
	check_figures(checks, survey);
	check_privileges(checks, survey);
	check_lockdown(checks, survey);
	check_pmus(checks, survey);
	check_sampling(checks, survey);
	check_watchdog(checks, survey);
	check_smt(checks, survey);
	check_tickless_cpus(checks, survey);
	check_read_path(checks, survey);
}

void checks_free(struct checks *checks)
{
	vec_each(check, checks) {
		free(check->value);
		free(check->detail);
		free(check->fix);
	}
	vec_free(checks);
}
