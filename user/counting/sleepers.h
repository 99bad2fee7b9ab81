/* Has bpf/sleeps.bpf.h charge the threads that are still blocked. */
#pragma once

#include "base/cpuset.h"
#include "counting/count_program.h"

/*
 * Call it before the CPUs are flushed; their time goes to one of `counted`. After a sleeper has
 * found no room it goes through all tasks again, but not before *next_search_ns, which it sets.
 */
void sleepers_charge(const struct count_program *program, const struct cpuset *counted,
		     uint64_t *next_search_ns);
