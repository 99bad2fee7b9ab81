/* Estimates what multiplexed counters would have counted, had they run all the time. */
#pragma once

#include "tally/source.h"

/*
 * Fills one count for each reading of the snapshot, scaled by that reading's own times: those of
 * one owner on one CPU. Where the counter never ran, the owner's rate on its other CPUs stands in;
 * where it ran on none, the time is recorded as uncounted.
 */
void scale_snapshot(const struct snapshot *snapshot, bool no_scale, struct count *counts);
