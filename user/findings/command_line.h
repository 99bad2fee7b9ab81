/* The command that looks further into a finding, ready to paste into a shell. */
#pragma once

#include "findings/result.h"

/* The caller frees it. */
char *command_line_for(const struct finding *finding, const struct question *question);
