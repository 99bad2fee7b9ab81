/* A figure as it stands in a table. */
#pragma once

#include "render/number.h"
#include "rows/report.h"

#define MARK_SCALED "~"
#define MARK_PARTIAL "!"
#define MARK_NOT_COUNTED "-"
#define MARK_NOT_SUPPORTED "n/a"

/* The number after the mark of an estimate or a part, if it is one. */
struct number_text figure_marked(struct number_text number, enum status status);

/* In human units, after the mark of its status. */
struct number_text figure_text(const struct heading *heading, const struct figure *figure);

/* Says which figure of the row is most in doubt, and by how much. NULL if none is enough to matter.
 */
char *doubt_text(const struct report *report, const struct row *row);

/* A name that takes fewer columns, for the events that have one. Otherwise name itself. */
const char *short_name(const char *name);
