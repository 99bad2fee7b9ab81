/* What `blame --for sibling` adds to each format: the instructions that a neighbour cost. */
#pragma once

#include "render/grid.h"
#include "render/json.h"
#include "rows/causes.h"

static inline bool blame_has_slowdown(const struct report *report)
{
	return shape_reasons(&report->request.shape) == REASON_BIT(REASON_SIBLING);
}

/* These do nothing in a report on another topic. */
void slowdown_add_columns(struct grid *grid, const struct report *report);
void slowdown_add_cells(struct grid *grid, const struct report *report,
			const struct row_cause *cause);
void slowdown_put_json(json_t *object, const struct report *report, const struct row_cause *cause);
const char *slowdown_csv_titles(const struct report *report);

/* cause may be NULL. */
void slowdown_put_csv(FILE *file, const struct report *report, const struct row_cause *cause);

/* A sentence on the neighbour that cost the victim most, if any clearly cost it something. */
void slowdown_put_sentence(FILE *file, const struct report *report, const struct row_waits *waits);
