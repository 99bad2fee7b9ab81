/* Listing the directories of sysfs, tracefs and the event catalogue. */
#pragma once

#include <fcntl.h>

#include "base/vec.h"

/*
 * Appends the names in a directory, in version order and without hidden ones. The path is a printf
 * format, relative to the descriptor `at`. Returns 0 or a negative errno.
 */
PRINTF_LIKE(3) int directory_list(struct strings *names, int at, const char *format, ...);
