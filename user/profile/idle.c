/*
 * The kernel's side of a sleep decides what is idle; see bpf/sleep_reason.bpf.h. But runtimes build
 * their own locks from the same calls that their idle threads make, and only a stack shows those.
 */
#include "profile/idle.h"

#include <fnmatch.h>

#define TAKES_A_LOCK                                                                             \
	"@(*pthread_@(mutex|rwlock)_*lock*|*lll_lock_wait*|runtime.@(lock2|gcstopm)|GC_suspend_" \
	"handler|*::lock_contended|"                                                             \
	"*Lock.lock*|*Synchronizer.acquire*|ObjectMonitor::enter|SafepointSynchronize::block|"   \
	"SafepointMechanism::process*|take_gil|ProcSleep|LWLockAcquire)"

bool idle_is_ruled_out(const struct frame *frame)
{
	return fnmatch(TAKES_A_LOCK, frame->label, FNM_EXTMATCH) == 0;
}
