/* The options that commands share, and the parsing of a command line. */
#pragma once

#include <argp.h>

#include "cmd/perf_options.h"
#include "rows/report.h"

enum option_group {
	OPTIONS_COUNTED = 1 << 0,   /* -e -M --topdown --td-level */
	OPTIONS_MACHINE = 1 << 1,   /* --sysfs --cpuid --catalog */
	OPTIONS_HOST = 1 << 2,	    /* --host-root --cgroup-mount */
	OPTIONS_SELECT = 1 << 3,    /* -a -G --for-each-cgroup --container --pod ... */
	OPTIONS_GROUP_BY = 1 << 4,  /* --group-by */
	OPTIONS_SHAPE = 1 << 5,	    /* --depth --sort --limit */
	OPTIONS_PLACES = 1 << 6,    /* -A --per-core ... */
	OPTIONS_CPUS = 1 << 7,	    /* -C */
	OPTIONS_READING = 1 << 8,   /* --read-via --no-scale */
	OPTIONS_INTERVAL = 1 << 9,  /* -I --interval-count */
	OPTIONS_DURATION = 1 << 10, /* --duration --timeout */
	OPTIONS_OUTPUT = 1 << 11,   /* --format -o */
	OPTIONS_FROM = 1 << 12,	    /* --from --last --since --until */
	OPTIONS_DEFINE = 1 << 13,   /* --metric --metric-file */
	OPTIONS_BASELINE = 1 << 20, /* --baseline */
	OPTIONS_TASKS = 1 << 14,    /* --per-process --per-thread */
	OPTIONS_PIDS = 1 << 15,	    /* -p -t */
	OPTIONS_DELAY = 1 << 16,    /* -D */
	OPTIONS_QUIET = 1 << 17,    /* -q */
	OPTIONS_EVENTS = OPTIONS_COUNTED | OPTIONS_DEFINE,
};

/* Plain strings are borrowed from argv. A number that was not given is 0. */
struct options {
	struct plan_request plan;
	struct host_paths paths;
	bool other_machine; /* --sysfs or --cpuid */
	bool all;
	struct selection_request selection;
	struct task_list listed; /* -p and -t */
	struct shape shape;
	bool splits_tasks; /* tasks may be counted apart, which takes counters of our own */
	enum place_kind places;
	bool has_cpus;
	struct cpuset cpus;
	bool force_helper, no_scale, quiet;
	bool continuous; /* set by serve; see struct collector_setup */
	uint64_t interval_ns, interval_count, duration_ns, delay_ns;
	int format; /* an index into the syntax's formats */
	bool has_format;
	bool from_files; /* --from names a data directory or a saved file, and no socket */
	const char *output;
	const char *from;
	uint64_t last_ns;
	const char *since, *until; /* what a time of day means depends on the history */
	struct window window;	   /* wall times; unless zeroed, it stands in for those three */
	const char *baseline;
	char **arguments; /* what follows the options, ending in NULL */
};

static inline bool options_ask_about_past(const struct options *options)
{
	return options->last_ns || options->since || options->until || options->from_files ||
	       options->window.to_ns;
}

/* The keys of a command's own long options start here. */
enum { OPTION_KEY_OWN = 0x1000 };

/* Returned when --help was answered and there is nothing more to do. */
enum { OPTIONS_DONE = 1 };

/* The headings of --help, in order. An option's `group` is one of these. */
enum help_section {
	HELP_COMMON = 1, /* only through a syntax's `common` */
	HELP_EVENTS,
	HELP_SAMPLING,
	HELP_STACKS,
	HELP_CGROUPS,
	HELP_ROWS,
	HELP_CPUS,
	HELP_TIME,
	HELP_PAST,
	HELP_RUNS,
	HELP_EXPORT,
	HELP_QUERIES,
	HELP_OUTPUT,
	HELP_HOST,
	HELP_OTHER,
	HELP_SECTIONS
};

struct example {
	const char *purpose, *command;
};

struct syntax {
	const char *name;      /* "stat" */
	const char *arguments; /* for the usage line; NULL if the command takes none */
	const char *summary;   /* above the options in --help */
	const char *notes;     /* below them; may be NULL */
	const char *common;    /* the long options to list first, with spaces between */
	struct example examples[3];
	const struct perf_option *perf; /* perf's other options for this job, or NULL */
	bool runs_command;		/* the first argument ends the options */
	bool takes_containers;		/* except that arguments before "--" select containers */
	unsigned int groups;
	const char *const *formats; /* for --format, ending in NULL; the first is the default */
	const struct argp_option *own;
	int (*parse_own)(void *own, int key, const char *arg, struct error *err);
};

/*
 * argv[0] is the command's name, and argv ends in NULL. -v and --help are always there. Returns 0,
 * OPTIONS_DONE or a negative errno. Free the options in every case.
 */
int options_parse(struct options *options, const struct syntax *syntax, void *own, int argc,
		  char **argv, struct error *err);
void options_free(struct options *options);

/* For parse_own. `option` is its spelling, for the message. */
int option_number(const char *option, const char *arg, uint64_t min, uint64_t max, uint64_t *value,
		  struct error *err);
int option_duration(const char *option, const char *arg, uint64_t bare_unit_ns, uint64_t *ns,
		    struct error *err);

/* Returns the index of arg among choices, which end in NULL, or a negative errno. */
int option_choice(const char *option, const char *arg, const char *const *choices,
		  struct error *err);
