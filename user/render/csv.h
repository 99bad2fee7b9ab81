/* Fields of comma-separated values, quoted as RFC 4180 has it. */
#pragma once

#include <stdio.h>

/* Writes untrusted text so that it stays one field, and no spreadsheet takes it for a formula. */
void csv_write_text(FILE *file, const char *text, const char *separator);

/* A comma, and then the same. NULL is an empty field. */
void csv_next_text(FILE *file, const char *text);
