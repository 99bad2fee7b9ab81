/* Symbol tables that are text. The parsers cut the text up, and the lookup borrows from it. */
#pragma once

#include "symbol/lookup.h"

/*
 * A JIT compiler's "START SIZE NAME" lines, in hex. A later line wins, as code is replaced. Lines
 * that make no sense are skipped. text[len] is a NUL.
 */
void perf_map_read(char *text, size_t len, struct lookup *lookup);

/* The kernel's "ADDRESS TYPE NAME [MODULE]" lines. Returns false if it hid the addresses. */
bool kallsyms_read(char *text, size_t len, struct lookup *lookup);
