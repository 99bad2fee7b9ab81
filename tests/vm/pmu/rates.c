#include "vm/pmu/rates.h"

enum { ANY_THREAD = 1 << 21 };

/*
 * Only a workload counts. Housekeeping takes so long on an emulated CPU that an idle sibling would
 * be busy for a third of the time, and no test could know its answer.
 */
static bool has_busy_sibling(const struct thread *thread)
{
	return thread->sibling && thread_is_working(thread->sibling);
}

/* The top-down events of each core give the shares of the mix; a negative rate means any other. */
static double golden_cove_rate(unsigned code, unsigned umask)
{
	if ((code == 0x00 && umask == 0x04) || (code == 0xa4 && umask == 0x01))
		return 6;
	return code == 0xad && umask == 0x10 ? 0 : -1; /* no operation is dropped */
}

static double gracemont_rate(unsigned code, unsigned umask, const double *shares)
{
	enum { WIDTH = 5 };

	switch (code | umask << 8) {
	case 0x71:
		return WIDTH * shares[FRONTEND_BOUND];
	case 0x73:
		return WIDTH * shares[BAD_SPECULATION];
	case 0x74:
		return WIDTH * shares[BACKEND_BOUND];
	case 0xc2:
		return WIDTH * shares[RETIRING];
	default:
		return -1;
	}
}

/* Two busy threads halve the slots. Half of bad speculation is wasted work, half is recovery. */
static double skylake_rate(unsigned code, unsigned umask, const double *shares, bool alone)
{
	const double slots = alone ? 4 : 2, crystal = 1 / 80.0;

	switch (code | umask << 8) {
	case 0x013c:
		return crystal;
	case 0x023c:
		return alone ? crystal : 0;
	case 0x010d:
		return shares[BAD_SPECULATION] / 2;
	case 0x010e:
		return slots * (shares[RETIRING] + shares[BAD_SPECULATION] / 2);
	case 0x019c:
		return slots * shares[FRONTEND_BOUND];
	case 0x02c2:
		return slots * shares[RETIRING];
	default:
		return -1;
	}
}

static double zen_rate(unsigned code, unsigned umask, const double *shares)
{
	enum { WIDTH = 6 };

	switch (code | umask << 12) {
	case 0x000c1:
		return WIDTH * shares[RETIRING];
	case 0x070aa:
		return WIDTH * (shares[RETIRING] + shares[BAD_SPECULATION]);
	case 0x011a0:
		return WIDTH * shares[FRONTEND_BOUND];
	case 0x1e1a0:
		return WIDTH * shares[BACKEND_BOUND];
	case 0x601a0:
		return 0;
	default:
		return -1;
	}
}

static double topdown_rate(const struct thread *thread, unsigned code, unsigned umask)
{
	const double *shares = mixes[thread->mix].shares;

	if (thread->core == GOLDEN_COVE)
		return golden_cove_rate(code, umask);
	if (thread->core == GRACEMONT)
		return gracemont_rate(code, umask, shares);
	if (thread->core == SKYLAKE)
		return skylake_rate(code, umask, shares, !has_busy_sibling(thread));
	return zen_rate(code, umask, shares);
}

static bool is_cycles(enum core core, unsigned code, unsigned umask)
{
	if (core == ZEN4)
		return code == 0x76;
	return (code == 0x3c && !umask) || (!code && umask == 0x03);
}

/* A thread that is woken stands still until its turn, in the last task's address space. */
static double ipc_of(const struct thread *thread)
{
	const struct thread *other = thread->sibling;
	bool is_slowed = other && other->has_task && other->mix == thread->slowed_by;

	return mixes[thread->mix].ipc * (is_slowed ? 1 - thread->slowdown : 1);
}

static double own_rate(const struct thread *thread, unsigned code, unsigned umask)
{
	double rate = topdown_rate(thread, code, umask);

	if (thread->halted)
		return 0;
	if (rate >= 0)
		return rate;
	if (is_cycles(thread->core, code, umask))
		return 1;
	return code == 0xc0 ? ipc_of(thread) : ordinary_rate(code, umask, thread->mix);
}

double event_rate(const struct thread *thread, uint64_t select)
{
	unsigned code = (select & 0xff) | (thread->core == ZEN4 ? select >> 24 & 0xf00 : 0);
	unsigned umask = select >> 8 & 0xff;
	double rate = own_rate(thread, code, umask);

	if (!(select & ANY_THREAD) || !has_busy_sibling(thread))
		return rate;
	rate += own_rate(thread->sibling, code, umask);
	return is_cycles(thread->core, code, umask) && rate > 1 ? 1 : rate;
}
