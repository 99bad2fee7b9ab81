#include "render/blame_slowdown.h"

#include <math.h>

#include "render/figure.h"
#include "render/number.h"

/* A smaller slowdown is not worth a sentence, however sure it is. */
#define NOTICEABLE_SHARE 0.02

static struct slowdown_figure figure_of(const struct row_cause *cause)
{
	return cause ? slowdown_figure(&cause->slowdown, cause->wait)
		     : (struct slowdown_figure){ 0 };
}

void slowdown_add_columns(struct grid *grid, const struct report *report)
{
	if (!blame_has_slowdown(report))
		return;
	grid_column(grid, .title = "SLOWER BY");
	grid_column(grid, .title = "INSTR LOST", .drop = 2);
}

void slowdown_add_cells(struct grid *grid, const struct report *report,
			const struct row_cause *cause)
{
	struct slowdown_figure figure = figure_of(cause);

	if (!blame_has_slowdown(report))
		return;
	if (!figure.is_known) {
		grid_cell(grid, STYLE_PLAIN, MARK_NOT_COUNTED);
		grid_cell(grid, STYLE_PLAIN, MARK_NOT_COUNTED);
		return;
	}
	grid_format(grid, STYLE_PLAIN, "%d to %d%%",
		    (int)floor(100 * (figure.share - figure.share_margin)),
		    (int)ceil(100 * (figure.share + figure.share_margin)));
	grid_format(grid, STYLE_PLAIN, MARK_SCALED "%s", number_human(figure.lost, "").text);
}

static json_t *interval_json(bool is_known, double value, double margin)
{
	if (!is_known)
		return json_null();
	return json_pack("{so so so}", "value", json_number(value), "low",
			 json_number(value - margin), "high", json_number(value + margin));
}

void slowdown_put_json(json_t *object, const struct report *report, const struct row_cause *cause)
{
	struct slowdown_figure figure = figure_of(cause);

	if (!blame_has_slowdown(report))
		return;
	json_put(object, "slowdown",
		 interval_json(figure.is_known, figure.share, figure.share_margin));
	json_put(object, "lost_instructions",
		 interval_json(figure.is_known, round(figure.lost), round(figure.lost_margin)));
}

const char *slowdown_csv_titles(const struct report *report)
{
	return blame_has_slowdown(report)
		       ? ",slowdown,slowdown_margin,lost_instructions,lost_instructions_margin"
		       : "";
}

void slowdown_put_csv(FILE *file, const struct report *report, const struct row_cause *cause)
{
	struct slowdown_figure figure = figure_of(cause);

	if (blame_has_slowdown(report) && figure.is_known)
		fprintf(file, ",%.4f,%.4f,%.0f,%.0f", figure.share, figure.share_margin,
			figure.lost, figure.lost_margin);
	else if (blame_has_slowdown(report))
		fputs(",,,,", file);
}

void slowdown_put_sentence(FILE *file, const struct report *report, const struct row_waits *waits)
{
	const struct row_cause *worst = NULL;
	char *phrase;

	for (size_t i = 0; blame_has_slowdown(report) && i < waits->len; i++) {
		struct slowdown_figure figure = figure_of(&waits->causes[i]);

		if (figure.share - figure.share_margin > NOTICEABLE_SHARE &&
		    figure.lost > figure_of(worst).lost)
			worst = &waits->causes[i];
	}
	if (!worst)
		return;
	phrase = cause_phrase(worst);
	fprintf(file, " It ran about %.0f%% slower %s.", 100 * figure_of(worst).share, phrase);
	free(phrase);
}
