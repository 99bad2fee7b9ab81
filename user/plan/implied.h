/* The metrics that nobody has to ask for, because the listed events give them. */
#pragma once

#include "plan/requested.h"

/* Asks for listed cycles and instructions to be counted together. */
void wish_pairs(struct wishes *wishes);

/* After wish_pairs(): cpus, ipc, ghz and the rates, unless a metric of the name is there. */
int wish_implied_metrics(struct wishes *wishes, struct error *err);
