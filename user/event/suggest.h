/* The message for a name that nothing knows. */
#pragma once

#include "event/lookup.h"

/* After a lookup that found nothing: a usage error that gives the nearest valid name. */
int suggest_event(const struct lookup *lookup);
