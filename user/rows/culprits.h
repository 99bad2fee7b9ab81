/* --culprits: the same waits, seen from those who had the CPU. */
#pragma once

#include "tally/tally.h"

/*
 * A new tally, in which each cgroup's waits are those that it caused, and its causes are its
 * victims. Only the cpu-wait columns have counts.
 */
struct tally *tally_of_culprits(const struct tally *tally);
