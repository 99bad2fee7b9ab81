/*
 * The way in which a thread sleeps proves nothing. Java waits for a monitor on a condition
 * variable, Python for a reply in poll(), and PostgreSQL for a row lock in epoll_wait(), just as
 * idle threads do. So a thread is idle only in a function that has no other purpose than to wait
 * for work.
 */
#include "profile/idle.h"

#include <fnmatch.h>

/* In the kernel: listeners, signal threads and its own threads. */
#define WAITS_FOR_WORK                                                                        \
	"@(inet_csk_accept|inet_csk_wait_for_connect|do_sigtimedwait|__*sys_rt_sigtimedwait|" \
	"__*sys_pause|smpboot_thread_fn|kthreadd)"

/* A call that only an idle thread makes. */
static const struct {
	const char *caller, *callee;
} rules[] = {
	{ "unix_accept", "skb_recv_datagram" },
	/* Go's threads that have no goroutine to run. */
	{ "runtime.find[Rr]unnable", "runtime.stopm" },
	{ "runtime.@(sysmon|templateThread)", "runtime.@(notesleep|notetsleep|usleep)?(.abi0)" },
	{ "os/signal.signal_recv", "runtime.notetsleepg" },
	/* The pools of libuv and Node. */
	{ "worker", "uv_cond_wait" },
	{ "node::*::PlatformWorkerThread", "@(uv_cond_wait|node::TaskQueue<*>::BlockingPop)" },
	{ "node::inspector::*::StartIoThreadMain", "uv_sem_wait" },
	{ "node::*::DelayedTaskScheduler::*", "uv_run" },
	/* The JVM's own threads, and a ThreadPoolExecutor's. */
	{ "@(GangWorker::@(loop|run)|WorkerThread::run|os::signal_wait|signal_thread_entry)",
	  "@(PosixSemaphore::wait|check_pending_signals)" },
	{ "G1ConcurrentRefineThread::*", "PosixSemaphore::wait" },
	{ "@(CompileQueue::get|VMThread::wait_for_operation|WatcherThread::sleep|"
	  "ServiceThread::service_thread_entry|NotificationThread::notification_thread_entry|"
	  "MonitorDeflationThread::monitor_deflation_thread_entry|NMethodSweeper::sweeper_loop|"
	  "JVM_WaitForReferencePendingList|G1ServiceThread::*|"
	  "G1ConcurrentMarkThread::@(run_service|wait_for_next_cycle))",
	  "Monitor::wait?(_without_safepoint_check)" },
	{ "*java.util.concurrent.ThreadPoolExecutor.getTask*", "*Queue.@(take|poll)*" },
	/* A PostgreSQL backend between queries, and its background processes between rounds. */
	{ "@(PostgresMain|SocketBackend)", "pq_getbyte" },
	{ "@(BackgroundWriter|Checkpointer|WalWriter|AutoVacLauncher|ApplyLauncher)Main",
	  "WaitLatch" },
};

_Static_assert(ARRAY_SIZE(rules) <= 32, "a rule needs a bit");

/* Where the kernel puts a thread that asked to sleep, unlike one in a page fault. */
#define RESTS                                                                                \
	"@(futex_*wait*|__futex_wait|ep_poll|do_epoll_wait|*hrtimer_nanosleep|do_nanosleep|" \
	"__skb_wait_for_more_packets)"

/* Even an idle loop may wait for the lock on its queue. */
#define CONTENDS                                                             \
	"@(*pthread_mutex_*lock*|*lll_lock_wait*|runtime.lock2|*Lock.lock*|" \
	"*Synchronizer.acquire*|SafepointSynchronize::block|SafepointMechanism::process*)"

static bool is_called(const struct frame *frame, const char *pattern)
{
	return fnmatch(pattern, frame->label, FNM_EXTMATCH) == 0;
}

struct idle_traits idle_traits_of(const struct frame *frame)
{
	bool kernel = frame->module->kind == MODULE_KERNEL;
	struct idle_traits traits = { .waits_for_work = kernel && is_called(frame, WAITS_FOR_WORK),
				      .rests = kernel && is_called(frame, RESTS),
				      .contends = is_called(frame, CONTENDS) };

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		traits.callers |= (uint32_t)is_called(frame, rules[i].caller) << i;
		traits.callees |= (uint32_t)is_called(frame, rules[i].callee) << i;
	}
	return traits;
}

bool idle_is_certain(const struct stack *stack, const struct idle_traits *traits)
{
	const struct idle_traits *callee = stack->depth ? &traits[stack->frames[0]->index] : NULL;

	if (!callee || !callee->rests)
		return callee && callee->waits_for_work;
	for (size_t i = 1; i < stack->depth && !callee->contends; i++) {
		const struct idle_traits *caller = &traits[stack->frames[i]->index];

		if (caller->callers & callee->callees)
			return true;
		callee = caller;
	}
	return false;
}
