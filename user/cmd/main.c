/* Picks the command, and turns its result into an exit status. */
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "cmd/commands.h"

enum { EXIT_USAGE = 2 };

static const struct command {
	const char *name, *summary;
	int (*run)(int argc, char **argv, struct error *err);
} commands[] = {
	{ "why", "what holds a container back, who is behind it, and what to do", cmd_why },
	{ "stat", "count, once or at intervals", cmd_stat },
	{ "blame", "how long each cgroup waited for a CPU, and who had it", cmd_blame },
	{ "top", "live view", cmd_top },
	{ "serve", "always-on collector: Prometheus, and a query socket", cmd_serve },
	{ "save", "a window of history, as one file", cmd_save },
	{ "profile", "sampled call chains, self and children", cmd_profile },
	{ "list", "events, metrics and cgroups", cmd_list },
	{ "plan", "how events would be grouped on counters, and why", cmd_plan },
	{ "doctor", "what this host can do, and how to fix what it cannot", cmd_doctor },
};

static void print_usage(FILE *file)
{
	fputs("Usage: cgperf COMMAND [OPTION...]\n"
	      "Performance counters for every container on this host.\n\n",
	      file);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(file, "  %-9s%s\n", commands[i].name, commands[i].summary);
	fputs("\nExamples:\n"
	      "  # Which containers are busy, throttled or waiting\n"
	      "  cgperf top\n"
	      "  # Why the container api is slow\n"
	      "  cgperf why api\n"
	      "  # Where it spends its time on the CPU\n"
	      "  cgperf profile --container api --duration 10s\n",
	      file);
	fputs("\n'cgperf COMMAND --help' lists a command's options; 'cgperf --version' names the "
	      "release.\n",
	      file);
}

static bool is_either(const char *word, const char *a, const char *b)
{
	return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

static int run_command(int argc, char **argv, struct error *err)
{
	struct nearest nearest = { .typed = argv[0] };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcasecmp(argv[0], commands[i].name) == 0)
			return commands[i].run(argc, argv, err);
		nearest_offer(&nearest, commands[i].name);
	}
	if (argv[0][0] == '-')
		return error_usage(
			err, "a command comes before its options, as in 'cgperf stat %s'", argv[0]);
	if (strcasecmp(argv[0], "record") == 0)
		return cmd_profile(argc, argv, err);
	if (is_either(argv[0], "report", "script"))
		return error_usage(err, "'cgperf profile' records and reports in one step");
	return error_usage(err, "unknown command '%s'; %s", argv[0],
			   nearest_hint(&nearest, "", "see 'cgperf --help'").text);
}

static int dispatch(int argc, char **argv, struct error *err)
{
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (is_either(argv[1], "--version", "-V") || strcmp(argv[1], "version") == 0) {
		puts("cgperf " CGPERF_VERSION);
		return 0;
	}
	if (argc > 2 && strcmp(argv[1], "help") == 0)
		return run_command(2, (char *[]){ argv[2], "--help", NULL }, err);
	if (is_either(argv[1], "--help", "-h") || strcmp(argv[1], "help") == 0) {
		print_usage(stdout);
		return 0;
	}
	return run_command(argc - 1, argv + 1, err);
}

/*
 * The user's locale says only whether the terminal takes UTF-8. Its other rules would change what
 * options mean: in Turkish, the small form of I is not i.
 */
static void choose_locale(void)
{
	bool utf8 = setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;

	if (!utf8 || !setlocale(LC_CTYPE, "C.UTF-8"))
		setlocale(LC_CTYPE, "C");
}

int main(int argc, char **argv)
{
	struct error err = { 0 };
	int ret;

	choose_locale();
	ret = dispatch(argc, argv, &err);
	if (ret >= 0 && fflush(stdout) && errno != EPIPE)
		ret = error_errno(&err, "cannot write to standard output");
	if (ret >= 0)
		return ret;
	log_info("%s", err.text);
	return err.usage ? EXIT_USAGE : EXIT_FAILURE;
}
