/* How a table is aligned, what it gives up for a width, and what it does with hostile text. */
#include <locale.h>

#include "base/escape.h"
#include "render/grid.h"
#include "render/tree_lines.h"
#include "unit/unit.h"

static char *printed(struct grid *grid, bool colour)
{
	struct output output = { .colour = colour };
	size_t size;
	char *text;

	output.file = open_memstream(&text, &size);
	grid_print(grid, &output);
	fclose(output.file);
	return text;
}

static void expect(struct grid grid, const char *expected)
{
	char *text = printed(&grid, false);

	assert_string_equal(text, expected);
	free(text);
}

#define ROW(grid, ...) add_row(grid, (const char *[]){ __VA_ARGS__, NULL })

static void add_row(struct grid *grid, const char *const *cells)
{
	grid_row(grid);
	for (; *cells; cells++)
		grid_cell(grid, STYLE_PLAIN, *cells);
}

/* In full it is 38 wide, of which the name takes 12. */
static struct grid sample(struct grid grid, const char *name)
{
	grid_column(&grid, GRID_NAME, .title = "NAME");
	grid_column(&grid, .title = "switches", .short_title = "sw");
	grid_column(&grid, .title = "A", .drop = 2);
	grid_column(&grid, .title = "B", .drop = 1);
	grid_column(&grid, .title = "R", .drop = GRID_SPARE);
	grid_column(&grid, .title = "S", .drop = GRID_SPARE);
	ROW(&grid, name, "1", "22", "33", "44", "55");
	return grid;
}

static void expect_fit(struct grid grid, const char *expected)
{
	expect(sample(grid, "abcdefghijkl"), expected);
}

TEST(a_narrow_table_gives_up_spares_titles_columns_and_names_in_that_order)
{
	const char *whole = "NAME          switches   A   B   R   S\n"
			    "abcdefghijkl         1  22  33  44  55\n";

	expect_fit((struct grid){ .room = 0 }, whole);
	expect_fit((struct grid){ .room = 38 }, whole);
	expect_fit((struct grid){ .room = 37 }, "NAME          switches   A   B\n"
						"abcdefghijkl         1  22  33\n");
	expect_fit((struct grid){ .room = 29 }, "NAME          sw   A   B\n"
						"abcdefghijkl   1  22  33\n");
	expect_fit((struct grid){ .room = 23 }, "NAME          sw   B\n"
						"abcdefghijkl   1  33\n");
	expect_fit((struct grid){ .room = 12 }, "NAME      sw\n"
						"abc..jkl   1\n");
}

TEST(names_shrink_to_what_is_wanted_before_a_column_goes_and_never_below_the_narrowest)
{
	expect_fit((struct grid){ .room = 20, .wanted = 8 }, "NAME      sw   A   B\n"
							     "abc..jkl   1  22  33\n");
	expect_fit((struct grid){ .room = 8, .narrowest = 6 }, "NAME    sw\n"
							       "ab..kl   1\n");
}

TEST(figures_with_no_room_are_folded_below)
{
	struct grid grid = { .room = 14, .narrowest = 8, .folds = true };

	grid_column(&grid, GRID_NAME, .title = "NAME");
	grid_column(&grid, .title = "A");
	grid_column(&grid, .title = "B");
	grid_column(&grid, .title = "C");
	ROW(&grid, "name", "111", "222", "3333333333");
	expect(grid, "NAME    A    B\n"
		     "name  111  222\n"
		     "\n"
		     "NAME           C\n"
		     "name  3333333333\n");
}

TEST(empty_columns_take_no_room_and_no_line_ends_in_blanks)
{
	struct grid grid = { .indent = 1 };

	grid_column(&grid, GRID_NAME, .least = 3);
	grid_column(&grid, .kind = GRID_FIGURE);
	grid_column(&grid, .tight = true);
	ROW(&grid, "a", "", "10");
	ROW(&grid, "b", "", "");
	grid_row(&grid);
	grid_row(&grid);
	grid_skip_to(&grid, 2);
	grid_format(&grid, STYLE_PLAIN, "%d", 7);
	expect(grid, " a   10\n b\n\n      7\n");
}

TEST(long_text_pushes_its_own_line_and_prose_wraps)
{
	struct grid grid = { .room = 30 };

	grid_column(&grid, GRID_TEXT, .most = 4);
	grid_column(&grid, .kind = GRID_PROSE);
	ROW(&grid, "a", "one two three four five six");
	ROW(&grid, "a-longer-name", "one two three four");
	expect(grid, "a     one two three four five\n"
		     "      six\n"
		     "a-longer-name  one two three\n"
		     "      four\n");
}

TEST(the_lines_of_a_tree_and_a_suffix_are_never_cut)
{
	struct grid grid = { .room = 19 };

	grid_column(&grid, .kind = GRID_NAME);
	grid_column(&grid, .kind = GRID_FIGURE);
	grid_row(&grid);
	tree_add_lines(&grid, STYLE_FAINT, (struct tree_position){ 3, 1 << 2 }, 2, false);
	grid_cell(&grid, STYLE_PLAIN, "abcdefghijkl");
	grid_suffix(&grid, STYLE_FAINT, " (new)");
	grid_cell(&grid, STYLE_PLAIN, "1");
	expect(grid, "| `-ab..kl (new)  1\n");
}

TEST(hostile_names_stay_text_and_only_styles_make_colours)
{
	struct grid grid = { 0 };
	char *text;

	grid_column(&grid, GRID_NAME, .title = "\a");
	grid_column(&grid, .kind = GRID_FIGURE);
	grid_row(&grid);
	grid_cell(&grid, STYLE_PLAIN, "\033[2J\n%s\xff\x7f");
	grid_cell(&grid, STYLE_ALERT, "1");
	text = printed(&grid, true);
	assert_string_equal(text, "\033[1m\\x07\033[0m\n"
				  "\\x1b[2J\\x0a%s\\xff\\x7f  \033[31m1\033[0m\n");
	free(text);
}

TEST(wide_names_stay_in_line_at_every_width)
{
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (size_t room = 6; room < 50; room++) {
		struct grid grid = sample((struct grid){ .room = room }, "日本語のe\u0301名前\t");
		char *text = printed(&grid, false), *rest = text;
		size_t titles = text_width(strsep(&rest, "\n"));

		assert_in_range(titles, 1, room);
		assert_int_equal(text_width(strsep(&rest, "\n")), titles);
		free(text);
	}
	setlocale(LC_CTYPE, "C");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_narrow_table_gives_up_spares_titles_columns_and_names_in_that_order),
		cmocka_unit_test(
			names_shrink_to_what_is_wanted_before_a_column_goes_and_never_below_the_narrowest),
		cmocka_unit_test(figures_with_no_room_are_folded_below),
		cmocka_unit_test(empty_columns_take_no_room_and_no_line_ends_in_blanks),
		cmocka_unit_test(long_text_pushes_its_own_line_and_prose_wraps),
		cmocka_unit_test(the_lines_of_a_tree_and_a_suffix_are_never_cut),
		cmocka_unit_test(hostile_names_stay_text_and_only_styles_make_colours),
		cmocka_unit_test(wide_names_stay_in_line_at_every_width),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
