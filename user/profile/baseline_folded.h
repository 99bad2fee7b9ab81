/* Reads folded stacks, "outermost;...;leaf WEIGHT", as flame graph tools do. */
#pragma once

#include "profile/baseline_stacks.h"

/* Changes text. */
int baseline_parse_folded(struct baseline *baseline, char *text, struct error *err);
