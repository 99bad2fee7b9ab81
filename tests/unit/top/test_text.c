/* The canvas and the pager: whatever is drawn stays text, and stays on the screen. */
#include <locale.h>

#include "top/pager.h"
#include "unit/unit.h"

static void expect_span(const struct canvas *canvas, size_t index, int x, const char *text)
{
	assert_true(index < canvas->spans.len);
	assert_int_equal(canvas->spans.at[index].x, x);
	assert_string_equal(canvas->spans.at[index].text, text);
}

TEST(a_wide_character_is_never_cut_in_half)
{
	struct canvas canvas = { .width = 5, .height = 1 };

	pen_text(&(struct pen){ &canvas, 0, 0 }, STYLE_PLAIN, "数据库");
	pen_text(&(struct pen){ &canvas, 0, -1 }, STYLE_PLAIN, "数据库");
	expect_span(&canvas, 0, 0, "数据");
	expect_span(&canvas, 1, 1, "据库");
	canvas_free(&canvas);
}

TEST(control_bytes_are_spelled_out_and_nothing_lands_outside)
{
	struct canvas canvas = { .width = 20, .height = 1 };
	struct pen pen = { &canvas, 0, 0 };

	pen_text(&pen, STYLE_PLAIN, "\x1b[2J");
	pen_fit(&pen, STYLE_PLAIN, "abcdefghij", 6);
	pen_fill(&pen, STYLE_PLAIN, "─", 30);
	pen_text(&pen, STYLE_PLAIN, "right");
	pen_text(&(struct pen){ &canvas, 1, 0 }, STYLE_PLAIN, "below");
	expect_span(&canvas, 0, 0, "\\x1b[2J");
	expect_span(&canvas, 1, 7, "ab..ij");
	expect_span(&canvas, 2, 13, "───────");
	assert_int_equal(canvas.spans.len, 3);
	canvas_free(&canvas);
}

TEST(a_pager_scrolls_no_further_than_its_text)
{
	struct canvas canvas = { .width = 4, .height = 4 };
	struct pager pager = { 0 };

	pager_open(&pager, "title", "one\n\nthree\nfourth\n", NULL);
	pager.top = pager.left = 100;
	pager_draw(&pager, &canvas);
	expect_span(&canvas, canvas.spans.len - 2, 0, "ree");
	expect_span(&canvas, canvas.spans.len - 1, 0, "urth");
	canvas_free(&canvas);
	pager_close(&pager);
}

TEST(a_pager_wraps_prose_and_leaves_tables_alone)
{
	char *text = xasprintf("%-90s.\nnote: %073d and more\n", "a table", 0);
	struct pager pager = { 0 };

	pager_open(&pager, "title", text, "note: ");
	assert_int_equal(pager.lines.len, 3);
	assert_int_equal(strlen(pager.lines.at[0]), 91);
	assert_string_equal(pager.lines.at[2], "and more");
	pager_close(&pager);
	free(text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wide_character_is_never_cut_in_half),
		cmocka_unit_test(control_bytes_are_spelled_out_and_nothing_lands_outside),
		cmocka_unit_test(a_pager_scrolls_no_further_than_its_text),
		cmocka_unit_test(a_pager_wraps_prose_and_leaves_tables_alone),
	};

	return setlocale(LC_CTYPE, "C.UTF-8") ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
