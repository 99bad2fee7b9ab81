/* The formats that scripts read: perf's -x and -j, and our CSV and JSON. */
#include <regex.h>
#include <signal.h>

#include "live/rows.h"

#define INTEGER "[0-9]+"
#define DECIMALS(n) "[0-9]+\\.[0-9]{" #n "}"

/* The number that stands before the first mention of page faults. */
static long faults_in(const char *output)
{
	const char *at = strstr(output, "page-faults");

	assert_non_null(at);
	while (at > output && !strchr("0123456789", at[-1]))
		at--;
	while (at > output && strchr("0123456789.", at[-1]))
		at--;
	return atol(at);
}

/*
 * Output over one run in which "a" takes 10,000 faults and "idle" nothing, with the subtree as T.
 */
static const char *perf_style(struct live *t, const char *options)
{
	struct run *stat =
		run_ok(t,
		       "cgperf stat -a %s -e cpu-clock,page-faults --for-each-cgroup "
		       "${TREE#/}/a,${TREE#/}/idle -C %d -- cgload on %d faults $DIR/a 10000",
		       options, last_cpu(), last_cpu());
	size_t len = strlen(t->tree + 1);
	char *warning;

	for (char *at; (at = strstr(stat->err, t->tree + 1));) {
		*at = 'T';
		memmove(at + 1, at + len, strlen(at + len) + 1);
	}
	/* These layouts have no field for doubt. Above 1% it is a warning, and below it is not
	 * said. */
	warning = strstr(stat->err, "cgperf: ");
	if (warning && strstr(warning, "untraced"))
		memmove(warning, strchr(warning, '\n') + 1, strlen(strchr(warning, '\n')));
	else
		assert_near(faults_in(stat->err), 10000 + OWN_FAULTS / 2.0, 100 + OWN_FAULTS / 2.0);
	return stat->err;
}

/* Each line matches its pattern, after prefix. */
static void assert_lines(struct live *t, const char *output, const char *prefix,
			 const char *const *patterns, size_t count)
{
	char **lines = split(t, output, '\n');
	regex_t regex;
	int missed;

	if (count_pieces(lines) != count)
		fail_msg("not %zu lines:\n%s", count, output);
	for (size_t i = 0; i < count; i++) {
		const char *pattern = text(t, "^%s%s$", prefix, patterns[i]);

		assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
		missed = regexec(&regex, lines[i], 0, NULL, 0);
		regfree(&regex);
		if (missed)
			fail_msg("\n%s\ndoes not match\n%s", lines[i], pattern);
	}
}

static const struct layout {
	const char *option, *csv, *json;
} layouts[] = {
	{ "", "", "" },
	{ "-A", "CPU[0-9]+,", "\"cpu\" : \"[0-9]+\", " },
	{ "--per-core", "S[0-9]+-D[0-9]+-C[0-9]+,1,",
	  "\"core\" : \"S[0-9]+-D[0-9]+-C[0-9]+\", \"aggregate-number\" : 1, " },
	{ "--per-socket", "S[0-9]+,1,", "\"socket\" : \"S[0-9]+\", \"aggregate-number\" : 1, " },
	{ "-I 100000", " *" DECIMALS(9) ",", "\"interval\" : " DECIMALS(9) ", " },
};

static void make_a_and_idle(struct live *t)
{
	make_cgroup(t, "a");
	make_cgroup(t, "idle");
}

LIVE_TEST(dash_x_has_the_layout_of_perf)
{
	static const char *const lines[] = {
		DECIMALS(2) ",msec,cpu-clock,T/a," INTEGER
			    ",100\\.00," DECIMALS(3) ",CPUs utilized",
		INTEGER ",,page-faults,T/a," INTEGER ",100\\.00," DECIMALS(3) ",[KM]/sec",
		"0\\.00,msec,cpu-clock,T/idle,0,100\\.00,[0.]*,[^,]*",
		"0,,page-faults,T/idle,0,100\\.00,[0.]*,[^,]*",
	};

	make_a_and_idle(t);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		assert_lines(t, perf_style(t, text(t, "-x, %s", layouts[i].option)), layouts[i].csv,
			     lines, ARRAY_SIZE(lines));
}

#define JSON_LINE(value, unit, event, cgroup, metric_unit)                                        \
	"\"counter-value\" : \"" value "\", \"unit\" : \"" unit "\", \"event\" : \"" event "\", " \
	"\"cgroup\" : \"" cgroup "\", \"event-runtime\" : [0-9]+, \"pcnt-running\" : 100\\.00, "  \
	"\"metric-value\" : \"[0-9]+\\.[0-9]{6}\", \"metric-unit\" : \"" metric_unit "\"\\}"

LIVE_TEST(dash_j_has_the_layout_of_perf)
{
	static const char *const lines[] = {
		JSON_LINE(DECIMALS(6), "msec", "cpu-clock", "T/a", "CPUs utilized"),
		JSON_LINE(INTEGER "\\.000000", "", "page-faults", "T/a", "[KM]/sec"),
		JSON_LINE("0\\.000000", "msec", "cpu-clock", "T/idle", "[^\"]*"),
		JSON_LINE("0\\.000000", "", "page-faults", "T/idle", "[^\"]*"),
	};

	make_a_and_idle(t);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		assert_lines(t, perf_style(t, text(t, "-j %s", layouts[i].option)),
			     text(t, "\\{%s", layouts[i].json), lines, ARRAY_SIZE(lines));
}

LIVE_TEST(metric_only_keeps_the_values)
{
	static const char *const formats[] = { "-x,", "-j" };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct run *stat =
			run_ok(t,
			       "cgperf stat %s --metric-only -G $TREE --metric "
			       "'answer=4242 * faults / faults' -- cgload faults $DIR 100",
			       formats[i]);

		assert_says(stat, err, "answer");
		assert_says(stat, err, "4242");
		assert_says(stat, err, t->tree + 1);
	}
}

/* The fields of one line by RFC 4180, ending in NULL. */
static char **csv_fields(struct live *t, const char *line)
{
	char *plain = text(t, "%s\n", line), *to = plain;
	bool quoted = false;

	for (const char *at = line; *at; at++) {
		if (*at != '"')
			*to++ = *at == ',' && !quoted ? '\n' : *at;
		else if (quoted && at[1] == '"')
			*to++ = *at++;
		else if (quoted ? at[1] && at[1] != ',' : at != line && at[-1] != ',')
			fail_msg("a stray quote in %s", line);
		else
			quoted = !quoted;
	}
	assert_false(quoted);
	memcpy(to, "\n", 2);
	return split(t, plain, '\n');
}

/* Those before the tab come back as they are in every format. */
static const char *const odd_names[] = { "a,b",	 "say \"hi\"", "a\\x2db", "caf\xc3\xa9", "=1+1",
					 "a\tb", "\033[31m",   "bad\xff", "bad\xfe",	 "cr\r" };
enum { PLAIN_NAMES = 5 };

/* Cgroup i takes (i + 1) thousand faults. */
static struct run *count_odd_names(struct live *t, const char *format)
{
	struct run *stat = start(t, "cgperf stat -v -e page-faults -G \"$TREE/*\" %s", format);
	json_t *valid;

	await_text(stat, &stat->err, COUNTING);
	for (size_t i = 0; i < ARRAY_SIZE(odd_names); i++)
		run_ok(t, "cgload faults '%s' %zu000", make_cgroup(t, "%s", odd_names[i]), i + 1);
	kill(stat->pid, SIGINT);
	valid = json_string(finish(stat, 0)->out);
	if (!valid || strpbrk(stat->out, "\033\r"))
		fail_run(stat, "not UTF-8, or with a control character that a terminal obeys");
	json_decref(valid);
	return stat;
}

struct seen {
	const char *names[ARRAY_SIZE(odd_names)];
	size_t count;
};

static void see(struct seen *seen, const char *path, long faults)
{
	long i = (faults + 500) / 1000 - 1;
	const char *name = strrchr(path, '/') + 1;

	assert_in_range(i, 0, ARRAY_SIZE(odd_names) - 1);
	if (i < PLAIN_NAMES)
		assert_string_equal(name, odd_names[i]);
	for (size_t other = 0; other < seen->count; other++)
		assert_string_not_equal(name, seen->names[other]);
	assert_true(seen->count < ARRAY_SIZE(odd_names));
	seen->names[seen->count++] = name;
}

LIVE_TEST(odd_names_survive_our_json)
{
	struct run *stat = count_odd_names(t, "--format json");
	json_t *rows = rows_of(stat, stat->out), *row;
	struct seen seen = { 0 };
	size_t i;

	json_array_foreach(rows, i, row)
		see(&seen, row_text(row, "cgroup"), value_of(row, "page-faults"));
	assert_int_equal(seen.count, ARRAY_SIZE(odd_names));
	row_in(t, rows, "a\tb");
}

LIVE_TEST(odd_names_survive_dash_j)
{
	struct run *stat = count_odd_names(t, "-j");
	json_t *rows = rows_of(stat, stat->out), *row;
	struct seen seen = { 0 };
	size_t i;

	json_array_foreach(rows, i, row)
		see(&seen, row_text(row, "cgroup"), atol(row_text(row, "counter-value")));
	assert_int_equal(seen.count, ARRAY_SIZE(odd_names));
}

static void check_csv(struct live *t, char **lines, size_t width, size_t cgroup, size_t value)
{
	struct seen seen = { 0 };

	for (; *lines; lines++) {
		char **fields = csv_fields(t, *lines);

		assert_int_equal(count_pieces(fields), width);
		see(&seen, fields[cgroup], atol(fields[value]));
	}
	assert_int_equal(seen.count, ARRAY_SIZE(odd_names));
}

LIVE_TEST(odd_names_survive_dash_x)
{
	check_csv(t, split(t, count_odd_names(t, "-x,")->out, '\n'), 8, 3, 0);
}

static size_t column(char **header, const char *name)
{
	size_t i = 0;

	while (header[i] && strcmp(header[i], name) != 0)
		i++;
	if (!header[i])
		fail_msg("no column '%s'", name);
	return i;
}

LIVE_TEST(odd_names_survive_our_csv)
{
	char **lines = split(t, count_odd_names(t, "--format csv")->out, '\n');
	char **header = csv_fields(t, lines[0]);
	size_t type = column(header, "type"), events = 0;

	for (size_t i = 1; lines[i]; i++)
		if (strcmp(csv_fields(t, lines[i])[type], "event") == 0)
			lines[events++] = lines[i];
	lines[events] = NULL;
	check_csv(t, lines, count_pieces(header), column(header, "cgroup"),
		  column(header, "value"));
}

LIVE_TEST(odd_names_are_only_text_in_the_table)
{
	struct run *stat = count_odd_names(t, "");

	assert_says(stat, out, "say \"hi\"");
	assert_null(strchr(stat->out, '\t'));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(dash_x_has_the_layout_of_perf),
		live_test(dash_j_has_the_layout_of_perf),
		live_test(metric_only_keeps_the_values),
		live_test(odd_names_survive_our_json),
		live_test(odd_names_survive_dash_j),
		live_test(odd_names_survive_dash_x),
		live_test(odd_names_survive_our_csv),
		live_test(odd_names_are_only_text_in_the_table),
	};

	return live_main(tests);
}
