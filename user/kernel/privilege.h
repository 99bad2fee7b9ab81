/* Whether this process may load BPF programs and open counters. */
#pragma once

#include "base/error.h"

/* Returns 0, or -EPERM and a message that names the cure. */
int privilege_check(struct error *err);
