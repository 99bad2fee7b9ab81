#include "cmd/perf_options.h"

#define NO_VALUE .flags = OPTION_WHOLE
#define VALUE "VALUE", .flags = OPTION_WHOLE
#define MAYBE_VALUE "VALUE", .flags = OPTION_WHOLE | OPTION_MAYBE_VALUE

/* clang-format off */
/* It is already so, or it only tunes how perf writes its file. */
#define ACCEPTED(letter, name, value) { name, letter, value }
/* Our option with that letter comes first in the list, so that is the one to be found. */
#define SYNONYM ACCEPTED
#define REFUSED(letter, name, instead) { name, letter, MAYBE_VALUE | OPTION_REFUSED, .takes = (instead) }
/* clang-format on */

static const char no_grouping[] =
	"cgperf groups events itself; 'cgperf plan' shows how, and fewer metrics multiplex less";
static const char user_only[] = "add :u to the event, as in -e cpu-clock:u";
static const char kernel_only[] = "add :k to the event, as in -e cpu-clock:k";
static const char no_branches[] =
	"cgperf reads no branch records; -e branch-misses shows where branches miss";
static const char no_filters[] =
	"cgperf has no filters on events; select with -G or -p, and drop stacks with --hide";
static const char no_control[] = "choose the time with -D and --duration, or end it with Ctrl-C";
static const char only_stacks[] =
	"a profile has only stacks and their weights; choose the event with -e, or use perf record";
static const char only_counts[] = "count with 'cgperf stat --per-thread'";
static const char no_times[] =
	"a profile is one sum without times; run it once for each period, with --duration and -o";

const struct option_spec perf_stat_options[] = {
	SYNONYM('a', "all-cpus", NO_VALUE),
	SYNONYM('A', "no-aggr", NO_VALUE),
	SYNONYM('e', "pfm-events", VALUE),
	SYNONYM('I', "interval-print", VALUE),

	ACCEPTED(0, "bpf-counters", NO_VALUE),
	ACCEPTED(0, "bpf-attr-map", VALUE),
	ACCEPTED(0, "hybrid-merge", NO_VALUE),
	ACCEPTED(0, "metric-no-threshold", NO_VALUE),
	ACCEPTED(0, "no-metric-only", NO_VALUE),
	ACCEPTED(0, "scale", NO_VALUE),

	REFUSED(0, "all-user", "add :u to each event, as in -e cycles:u"),
	REFUSED(0, "all-kernel", "add :k to each event, as in -e cycles:k"),
	REFUSED('b', "bpf-prog",
		"cgperf counts cgroups and tasks; 'cgperf profile' shows the time in BPF programs"),
	REFUSED(0, "control",
		"give -D and --duration, or leave 'cgperf serve' running and ask with --since and "
		"--until"),
	REFUSED(0, "cputype", "name the PMU, as in -e cpu_atom/cycles/, or give its CPUs to -C"),
	REFUSED(0, "filter",
		"cgperf has no filters on tracepoint fields; select cgroups or processes with -G "
		"or -p"),
	REFUSED('g', NULL, "put braces around a group, as in -e '{cycles,instructions}'"),
	REFUSED('i', "no-inherit",
		"--per-process gives each process a row, and -p never follows children"),
	REFUSED(0, "iostat", "-e io-read-bytes,io-write-bytes gives the block I/O of each cgroup"),
	REFUSED(0, "metric-no-group", no_grouping),
	REFUSED(0, "metric-no-merge", no_grouping),
	REFUSED(0, "no-merge",
		"give -A for each CPU, or name each PMU, as in -e uncore_imc_0/cas_count_read/"),
	REFUSED(0, "percore-show-thread", "give --per-core for cores, or -A for hardware threads"),
	REFUSED(0, "record-tpebs", "an event with :R takes the catalogue's mean latency"),
	REFUSED(0, "smi-cost", "install the catalogue and give -M smi, or count -e msr/smi/"),
	REFUSED('T', "transaction", "install the catalogue and give -M transaction"),
	{ 0 },
};

const struct option_spec perf_record_options[] = {
	SYNONYM('a', "all-cpus", NO_VALUE),
	SYNONYM('e', "pfm-events", VALUE),

	ACCEPTED('g', NULL, NO_VALUE),
	ACCEPTED('P', "period", NO_VALUE),
	ACCEPTED(0, "all-cgroups", NO_VALUE),
	ACCEPTED(0, "namespaces", NO_VALUE),
	ACCEPTED(0, "strict-freq", NO_VALUE),
	ACCEPTED('B', "no-buildid", NO_VALUE),
	ACCEPTED('N', "no-buildid-cache", NO_VALUE),
	ACCEPTED(0, "buildid-all", NO_VALUE),
	ACCEPTED(0, "buildid-mmap", NO_VALUE),
	ACCEPTED('m', "mmap-pages", VALUE),
	ACCEPTED(0, "mmap-flush", VALUE),
	ACCEPTED(0, "no-buffering", NO_VALUE),
	ACCEPTED('z', "compression-level", MAYBE_VALUE),
	ACCEPTED(0, "aio", MAYBE_VALUE),
	ACCEPTED(0, "affinity", VALUE),
	ACCEPTED(0, "threads", MAYBE_VALUE),
	ACCEPTED(0, "synth", VALUE),
	ACCEPTED(0, "tail-synthesize", NO_VALUE),
	ACCEPTED(0, "num-thread-synthesize", VALUE),
	ACCEPTED(0, "proc-map-timeout", VALUE),
	ACCEPTED(0, "kcore", NO_VALUE),
	ACCEPTED(0, "no-bpf-event", NO_VALUE),
	ACCEPTED(0, "running-time", NO_VALUE),
	ACCEPTED(0, "sample-identifier", NO_VALUE),
	ACCEPTED(0, "timestamp-boundary", NO_VALUE),

	REFUSED(0, "all-user", user_only),
	REFUSED(0, "user-callchains", user_only),
	REFUSED(0, "all-kernel", kernel_only),
	REFUSED(0, "kernel-callchains", kernel_only),
	REFUSED('b', "branch-any", no_branches),
	REFUSED('j', "branch-filter", no_branches),
	REFUSED(0, "clang-opt", no_filters),
	REFUSED(0, "clang-path", no_filters),
	REFUSED(0, "filter", no_filters),
	REFUSED(0, "setup-filter", no_filters),
	REFUSED(0, "control", no_control),
	REFUSED(0, "overwrite", no_control),
	REFUSED('d', "data", only_stacks),
	REFUSED(0, "phys-data", only_stacks),
	REFUSED(0, "data-page-size", only_stacks),
	REFUSED(0, "code-page-size", only_stacks),
	REFUSED('W', "weight", only_stacks),
	REFUSED(0, "transaction", only_stacks),
	REFUSED('I', "intr-regs", only_stacks),
	REFUSED(0, "user-regs", only_stacks),
	REFUSED('R', "raw-samples", only_stacks),
	REFUSED('S', "snapshot", only_stacks),
	REFUSED(0, "aux-sample", only_stacks),
	REFUSED(0, "exclude-perf", "give --hide '^cgperf$'"),
	REFUSED(0, "group", "profile samples one event; 'cgperf stat' counts groups"),
	REFUSED('i', "no-inherit",
		"-p never follows children, and --sort comm tells programs apart"),
	REFUSED(0, "max-size", "give --max-memory"),
	REFUSED('n', "no-samples", only_counts),
	REFUSED('s', "stat", only_counts),
	REFUSED(0, "per-thread", "select threads with -t, or give --sort comm,symbol"),
	REFUSED('r', "realtime", "run cgperf under chrt"),
	REFUSED(0, "sample-cpu", "profile one CPU at a time with -C"),
	REFUSED(0, "switch-events", "give --off-cpu, or run 'cgperf blame'"),
	REFUSED(0, "switch-output", no_times),
	REFUSED(0, "switch-output-event", no_times),
	REFUSED(0, "switch-max-files", no_times),
	REFUSED(0, "timestamp-filename", no_times),
	REFUSED('T', "timestamp", no_times),
	REFUSED('k', "clockid", no_times),
	REFUSED('u', "uid", "select the user's cgroup, as in -G user.slice/user-1000.slice"),
	REFUSED(0, "vmlinux",
		"kernel names come from /proc/kallsyms, and --debug-dir finds other debug files"),
	{ 0 },
};
