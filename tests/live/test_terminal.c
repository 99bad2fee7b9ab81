/* The table on a terminal: its width, its colour and its order. */
#include <locale.h>
#include <pty.h>
#include <stdio.h>
#include <unistd.h>

#include "base/escape.h"
#include "live/live.h"

#define LONG_NAME "a-name-that-is-much-too-long-to-stand-beside-its-figures-on-a-narrow-terminal"

/* The report goes to a terminal of this width; the result is what arrived there. */
static char *on_terminal(struct live *t, int columns, const char *environment)
{
	struct winsize size = { .ws_row = 50, .ws_col = columns };
	char *screen = keep(t, xcalloc(1 << 16, 1));
	struct termios raw;
	struct run *stat;
	int master, slave;
	ssize_t got, len = 0;

	assert_int_equal(openpty(&master, &slave, NULL, NULL, &size), 0);
	tcgetattr(slave, &raw);
	cfmakeraw(&raw);
	tcsetattr(slave, TCSANOW, &raw);
	stat = start(t,
		     "env -u NO_COLOR -u COLUMNS LC_ALL=C.UTF-8 TERM=xterm %s cgperf stat -o - "
		     "-G $TREE -G \"$TREE/*\" -- sh -c 'cgload spin $DIR/zeal 100; "
		     "cgload spin $DIR/" LONG_NAME " 1' >%s",
		     environment, ttyname(slave));
	finish(stat, 0); /* a few rows fit in the terminal's buffer */
	close(slave);
	while ((got = read(master, screen + len, (1 << 16) - 1 - len)) > 0)
		len += got;
	close(master);
	return screen;
}

static void make_cgroups(struct live *t)
{
	make_cgroup(t, LONG_NAME);
	make_cgroup(t, "zeal");
	make_cgroup(t, "\xe6\x97\xa5\xe6\x9c\xac\xe8\xaa\x9e"); /* two columns to a character */
}

LIVE_TEST(the_table_fits_and_has_the_busiest_first)
{
	static const int widths[] = { 60, 80, 200 };
	const char *screen = NULL;

	make_cgroups(t);
	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		screen = on_terminal(t, widths[i], "NO_COLOR=1");
		for (char **line = split(t, screen, '\n'); *line; line++)
			if (text_width(*line) > (size_t)widths[i])
				fail_msg("wider than %d:\n%s", widths[i], screen);
		assert_non_null(strstr(screen, "zeal"));
	}
	assert_non_null(strstr(strstr(screen, "zeal"), LONG_NAME));
}

LIVE_TEST(colour_is_for_terminals_that_want_it)
{
	make_cgroups(t);
	assert_non_null(strstr(on_terminal(t, 100, ""), "\033["));
	assert_non_null(strstr(on_terminal(t, 100, "NO_COLOR="), "\033["));
	assert_null(strchr(on_terminal(t, 100, "NO_COLOR=1"), '\033'));
	assert_null(strchr(on_terminal(t, 100, "TERM=dumb"), '\033'));
}

LIVE_TEST(a_file_gets_whole_names_and_no_colour)
{
	struct run *stat;

	make_cgroups(t);
	stat = run_ok(t, "env TERM=xterm cgperf stat --duration 1ms -G \"$TREE/*\"");
	assert_says(stat, out, LONG_NAME);
	assert_null(strchr(stat->out, '\033'));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(the_table_fits_and_has_the_busiest_first),
		live_test(colour_is_for_terminals_that_want_it),
		live_test(a_file_gets_whole_names_and_no_colour),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return live_main(tests);
}
