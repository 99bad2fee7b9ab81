/*
 * Times the pairs of cgroups that run at once on the two threads of a core.
 *
 * A *stretch* ends when either thread changes its owner, or is read. That thread charges it to both
 * owners, in its own table, so the work at a switch is the same however often the other switches.
 */
#pragma once

#include "slowdown.bpf.h"
#include "tasks.bpf.h"

/* The other thread holds the lock for a few loads and stores, unless it is a virtual CPU. */
enum { LOCK_SPINS = 512 };

/* Without the lock a stretch may go to the wrong pair. One this short is no matter. */
enum { NEGLIGIBLE_STRETCH_NS = 1000000 };

struct core {
	__u64 since;	 /* the start of the stretch */
	__u64 wanted[2]; /* the lock: each thread's wish to have it */
	struct core_thread {
		__u64 owner, victim;
	} threads[2];
	struct exposure exposures[2];
	__u64 padding[3]; /* to a pair of cache lines */
};

/* By the lower CPU of each. User space sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct core));
} cores SEC(".maps");

static __always_inline __u64 is_wanted_by(const struct core *core, int thread)
{
	return *(const volatile __u64 *)&core->wanted[thread];
}

static __always_inline bool await_other(const struct core *core, int other)
{
#pragma nounroll
	for (int i = 0; i < LOCK_SPINS; i++)
		if (!is_wanted_by(core, other))
			return true;
	return false;
}

/* The threads often switch at the same tick. The second gives way, and a hook cannot wait long. */
static __always_inline bool lock_core(struct core *core, int self)
{
	__sync_fetch_and_add(&core->wanted[self], 1);
	if (self && is_wanted_by(core, 0)) {
		__sync_fetch_and_add(&core->wanted[self], -1);
		await_other(core, 0);
		__sync_fetch_and_add(&core->wanted[self], 1);
		return !is_wanted_by(core, 0);
	}
	return self || await_other(core, 1);
}

static __always_inline void unlock_core(struct core *core, int self)
{
	in_order();
	*(volatile __u64 *)&core->wanted[self] = 0;
}

static __always_inline bool is_at_work(__u64 owner)
{
	return owner && owner != OWNER_IDLE;
}

static __always_inline __u64 key_of_neighbour(__u64 owner)
{
	return KEY_OF(REASON_SIBLING, owner == OWNER_LOST ? 0 : owner);
}

/* With the lock. Hands this thread its exposure since it last ended a stretch. */
static __always_inline void take_exposure(struct cpu_state *state, struct core *core, int self,
					  __u64 ns)
{
	for (int i = 0; i < 2; i++)
		if (is_at_work(core->threads[!i].owner))
			expose(&core->exposures[i], core->threads[i].owner, core->threads[!i].owner,
			       ns);
	state->sample.exposure = core->exposures[self];
	core->exposures[self] = (struct exposure){ 0 };
}

static __always_inline void end_stretch(struct cpu_state *state, __u32 cpu, struct core *core,
					int self, __u64 now)
{
	bool is_locked = lock_core(core, self);
	struct core_thread own = core->threads[self], other = core->threads[!self];
	__u64 since = core->since, ns = now > since ? now - since : 0;

	if (layout.estimates_slowdown && is_locked)
		take_exposure(state, core, self, ns);
	else if (layout.estimates_slowdown)
		state->sample.since = 0;
	core->threads[self] = (struct core_thread){ state->owner, victim_of(state) };
	if (is_locked)
		core->since = since + ns;
	unlock_core(core, self);
	if (!is_locked && ns > NEGLIGIBLE_STRETCH_NS)
		note_missed(cpu, REASON_BIT(REASON_SIBLING));
	if (!is_locked || own.owner == other.owner || !is_at_work(own.owner) ||
	    !is_at_work(other.owner) || !active_state(state->sibling - 1))
		return;
	add_share(cpu, own.victim, key_of_neighbour(other.owner), ns, 0);
	add_share(cpu, other.victim, key_of_neighbour(own.owner) | KEY_ON_SIBLING, ns, 0);
}

/* The CPU has had its present owner since `ago` ns before its counters were last read. */
__noinline int share_core(__u32 cpu, __u64 ago)
{
	struct cpu_state *state = wants(REASON_BIT(REASON_SIBLING)) ? active_state(cpu) : 0;
	struct core *core;
	__u32 lower;
	__u64 now;

	if (!state || !state->sibling)
		return 0;
	lower = smaller(cpu, state->sibling - 1);
	core = bpf_map_lookup_elem(&cores, &lower);
	now = has_budget() ? state->sampler.since : state->last_ns;
	if (core && cpu == lower)
		end_stretch(state, cpu, core, 0, now - smaller(ago, now));
	else if (core)
		end_stretch(state, cpu, core, 1, now - smaller(ago, now));
	if (!layout.estimates_slowdown)
		return 0;
	if (ago)
		state->sample.since = 0;
	next_sample(state, cpu);
	return 0;
}

static __always_inline void note_owner_of_thread(__u32 cpu, __u64 ago)
{
	if (wants(REASON_BIT(REASON_SIBLING)))
		share_core(cpu, ago);
}
