/* Descriptors as one, for an object that has several to wait on and offers its caller one. */
#pragma once

#include "base/error.h"

/* Returns a descriptor that is readable while either is, or a -errno. Either may be -1. */
int watchlist_open(int first, int second, struct error *err);

/* Adds one more, unless it is -1. Returns 0, or -1 and errno. */
int watchlist_add(int list, int fd);
