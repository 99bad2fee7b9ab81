/* The options that commands share, and the parsing of a command line. */
#pragma once

#include "cmd/option_spec.h"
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
	OPTIONS_READING = 1 << 8,   /* --read-via --no-scale --max-overhead */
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

/*
 * Plain strings are borrowed from argv. A number that was not given is 0. A command with options of
 * its own has these as the first member of its struct.
 */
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
	bool force_helper, no_scale, quiet, verbose;
	double max_overhead; /* a share of a CPU; 0 for none */
	bool continuous;     /* set by serve; see struct collector_setup */
	uint64_t interval_ns, interval_count, duration_ns, delay_ns;
	int format; /* an index into the syntax's formats */
	bool has_format;
	bool from_history; /* even without --from, and with the privilege to count */
	const char *output;
	const char *from;
	uint64_t last_ns;
	const char *since, *until; /* what a time of day means depends on the history */
	struct window window;	   /* wall times; unless zeroed, it stands in for those three */
	const char *baseline;
	char **arguments; /* what follows the options, ending in NULL */
};

bool options_ask_about_past(const struct options *options);

/* Returned when --help was answered and there is nothing more to do. */
enum { OPTIONS_DONE = 1 };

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
	bool runs_command;     /* the first argument ends the options */
	bool takes_containers; /* except that arguments before "--" select containers */
	unsigned int groups;
	const char *const *formats; /* for --format, ending in NULL; the first is the default */
	const struct option_spec *own, *perf; /* each ends in a zeroed row, or is NULL */
};

/* Those of the syntax's groups, then its own, then perf's. The caller frees the vector. */
struct option_list options_of(const struct syntax *syntax);

struct options options_defaults(void);
void options_free(struct options *options);

/*
 * Adds a command line to the options. argv[0] is the command's name, and argv ends in NULL. Returns
 * 0, OPTIONS_DONE or a negative errno.
 */
int options_parse(struct options *options, const struct syntax *syntax, int argc, char **argv,
		  struct error *err);

/* Adds a line of a file, such as "--depth" and "1". A switch takes yes, no or NULL. */
int options_set(struct options *options, const struct syntax *syntax, char *option,
		const char *value, struct error *err);

/* The name of the first option with this flag that has different values in a and b, or NULL. */
const char *options_differ(const struct options *a, const struct options *b,
			   const struct syntax *syntax, enum option_flag flag);
