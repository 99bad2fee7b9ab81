/* Untrusted bytes as text. The caller frees every string returned here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool locale_is_utf8(void);

/*
 * For a terminal: whatever the locale cannot print, such as control bytes, broken UTF-8 and
 * characters that change the direction of text, becomes \xNN.
 */
char *escape_terminal(const char *text);

/*
 * For formats that must be UTF-8. A byte that is not becomes U+FFFD and its two hex digits, as do
 * the bytes of U+FFFD itself, so two names never become one.
 */
char *escape_utf8(const char *text);

/* The same, and control characters other than tab: for formats with no escapes, such as CSV. */
char *escape_controls(const char *text);

/* One word for a shell, quoted if need be. It is still to be escaped for a terminal. */
char *escape_shell(const char *text);

/* The terminal columns taken by text that escape_terminal() returned. */
size_t text_width(const char *text);

/* Such text in at most `columns`, with its middle replaced by ".." if it is wider. */
char *text_fit(const char *text, size_t columns);
