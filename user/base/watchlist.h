/* Two descriptors as one, for an object that has both to wait on and offers its caller one. */
#pragma once

#include "base/error.h"

/* Returns a descriptor that is readable while either is, or a -errno. Either may be -1. */
int watchlist_open(int first, int second, struct error *err);
