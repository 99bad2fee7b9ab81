/* Globs over cgroup paths. */
#pragma once

#include <stdbool.h>

bool path_glob_is_pattern(const char *text);

/*
 * `*`, `?` and `[a-z]` stay within one component and `**` crosses them. A backslash is itself,
 * since systemd puts them in names.
 */
bool path_glob_match(const char *glob, const char *path);
