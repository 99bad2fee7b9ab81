/* --culprits: the same waits, seen from those who caused them. */
#pragma once

#include "tally/tally.h"

/* A new tally with no counts, in which a cgroup's causes are its victims. */
struct tally *tally_of_culprits(const struct tally *tally, reason_set reasons);
