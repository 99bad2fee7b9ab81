/* The metrics that nobody has to ask for, because the listed events give them. */
#pragma once

#include "plan/requested.h"

/* Asks for listed cycles and instructions to be counted together. */
void add_ipc_groups(struct requested *asked);

/* After add_ipc_groups(): cpus, ipc, ghz and the rates, unless a metric of the name is there. */
int add_implied_metrics(struct requested *asked, struct error *err);
