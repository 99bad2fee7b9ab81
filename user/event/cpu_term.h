/* The term cpu=, which counts an event on some CPUs only: cpu=3, cpu=0-3 or cpu=cpu_atom. */
#pragma once

#include "event/lookup.h"

/* Applies every such term of the event that was found. Returns 0 or a negative errno. */
int cpu_terms_apply(struct lookup *lookup);
