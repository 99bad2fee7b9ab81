#include "top/terminal.h"

#include <curses.h>
#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "top/keys.h"

/* Long enough for the bytes of one key, and short enough that Escape feels immediate. */
enum { ESCAPE_DELAY_MS = 50, DEFAULT_COLOR = -1 };

struct terminal {
	SCREEN *screen;
	attr_t styles[STYLE_COUNT];
};

static const struct look {
	short foreground, background;
	attr_t with_color, without;
} looks[STYLE_COUNT] = {
	[STYLE_PLAIN] = { DEFAULT_COLOR, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_FAINT] = { DEFAULT_COLOR, DEFAULT_COLOR, A_DIM, A_DIM },
	[STYLE_STRONG] = { DEFAULT_COLOR, DEFAULT_COLOR, A_BOLD, A_BOLD },
	[STYLE_ACCENT] = { COLOR_CYAN, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_GOOD] = { COLOR_GREEN, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_CAUTION] = { COLOR_YELLOW, DEFAULT_COLOR, A_NORMAL, A_BOLD },
	[STYLE_ALERT] = { COLOR_RED, DEFAULT_COLOR, A_BOLD, A_BOLD | A_UNDERLINE },
	[STYLE_HEADING] = { DEFAULT_COLOR, DEFAULT_COLOR, A_REVERSE, A_UNDERLINE },
	[STYLE_SORTED] = { COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_UNDERLINE | A_BOLD },
	[STYLE_CURSOR] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE },
	[STYLE_CURSOR_ALERT] = { COLOR_WHITE, COLOR_RED, A_BOLD, A_REVERSE | A_BOLD | A_UNDERLINE },
};

static void choose_styles(struct terminal *terminal)
{
	const char *no_color = getenv("NO_COLOR");
	bool color = !(no_color && *no_color) && has_colors() && start_color() == OK &&
		     use_default_colors() == OK;

	for (int style = 0; style < STYLE_COUNT; style++) {
		const struct look *look = &looks[style];

		terminal->styles[style] = look->without;
		if (color &&
		    init_pair((short)(style + 1), look->foreground, look->background) == OK)
			terminal->styles[style] = COLOR_PAIR(style + 1) | look->with_color;
	}
}

static void restore_and_die(int number)
{
	endwin();
	raise(number);
}

/* For the signals that end the process without passing through its loop. */
static void handle_fatal_signals(void (*handler)(int))
{
	static const int fatal[] = { SIGABRT, SIGALRM, SIGBUS, SIGSEGV, SIGUSR1, SIGUSR2 };
	struct sigaction action = { .sa_handler = handler, .sa_flags = (int)SA_RESETHAND };

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		sigaction(fatal[i], &action, NULL);
}

int terminal_open(struct terminal **out, struct error *err)
{
	SCREEN *screen = newterm(NULL, stdout, stdin);
	const char *name = getenv("TERM");

	if (screen && !tigetstr("cup")) {
		endwin();
		delscreen(screen);
		screen = NULL;
	}
	if (!screen)
		return error_set(err, -ENOTTY,
				 "cannot draw on a terminal of type '%s'; try TERM=xterm, or use "
				 "'cgperf stat -I 1000'",
				 name ? name : "");
	*out = xcalloc(1, sizeof(**out));
	(*out)->screen = screen;
	handle_fatal_signals(restore_and_die);
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	choose_styles(*out);
	return 0;
}

void terminal_close(struct terminal *terminal)
{
	if (!terminal)
		return;
	endwin();
	handle_fatal_signals(SIG_DFL);
	delscreen(terminal->screen);
	free(terminal);
}

void terminal_resize(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
		resizeterm(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

int terminal_input(void)
{
	static const int inputs[][2] = {
		{ ERR, 0 },
		{ KEY_UP, INPUT_UP },
		{ KEY_DOWN, INPUT_DOWN },
		{ KEY_LEFT, INPUT_LEFT },
		{ KEY_RIGHT, INPUT_RIGHT },
		{ KEY_PPAGE, INPUT_PAGE_UP },
		{ KEY_NPAGE, INPUT_PAGE_DOWN },
		{ KEY_HOME, INPUT_HOME },
		{ KEY_END, INPUT_END },
		{ KEY_ENTER, INPUT_ENTER },
		{ KEY_BACKSPACE, INPUT_BACKSPACE },
		{ '\b', INPUT_BACKSPACE },
		{ '\0', INPUT_OTHER },
	};
	int key = getch();

	if (key == INPUT_REDRAW)
		clearok(curscr, true);
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++) {
		if (inputs[i][0] == key)
			return inputs[i][1];
	}
	return key < KEY_CODE_YES ? key : INPUT_OTHER;
}

struct canvas terminal_canvas(void)
{
	return (struct canvas){ .width = COLS, .height = LINES, .glyphs = glyphs_of_locale() };
}

void terminal_show(const struct terminal *terminal, const struct canvas *canvas)
{
	erase();
	vec_each(span, &canvas->spans) {
		attrset(terminal->styles[span->style]);
		mvaddstr(span->y, span->x, span->text);
	}
	refresh();
}
