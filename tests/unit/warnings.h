/* Catches what the code under test logs. */
#pragma once

#include "base/vec.h"

/* Lines go to `lines` until warnings_end(), which frees them. */
void warnings_catch(struct strings *lines);
void warnings_end(struct strings *lines);

/* How many of the lines contain text. */
int warnings_with(const struct strings *lines, const char *text);
