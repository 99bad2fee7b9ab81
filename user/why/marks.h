/* Kills, restarts and changes of limit, as the formats name them. */
#pragma once

#include "findings/result.h"

/* "kill", "restart" or "limit". */
const char *mark_kind(const struct mark *mark);

/* "cpu-limit from none to 0.2". The caller frees it. */
char *mark_text(const struct mark *mark);
