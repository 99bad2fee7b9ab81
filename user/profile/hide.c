#include "profile/hide.h"

#include <fnmatch.h>

/* Where a thread waits for its next piece of work, as opposed to a lock, a reply or the disk. */
static const char *const idle_functions[] = {
	/* In the kernel: event loops, listeners, signal threads, and parents of workers. */
	"ep_poll",
	"do_epoll_wait",
	"do_select",
	"do_sys_poll",
	"io_cqring_wait",
	"inet_csk_accept",
	"unix_accept",
	"do_sigtimedwait",
	"sigsuspend",
	"__*sys_pause",
	"do_wait",
	"smpboot_thread_fn",
	"kthreadd",
	/* Queues of work, in C, the JVM, Node, Python, Rust and Go. */
	"*pthread_cond_*wait*",
	"uv_sem_wait",
	"_queue_SimpleQueue_get*",
	"*::Condvar::wait*",
	"runtime.notesleep",
	"runtime.notetsleep*",
	"runtime.sysmon",
};

static bool matches(const struct hidden *hidden, const char *name)
{
	vec_each(pattern, &hidden->patterns)
		if (regex_search(*pattern, name))
			return true;
	return false;
}

static bool is_idle(const char *function)
{
	for (size_t i = 0; i < ARRAY_SIZE(idle_functions); i++)
		if (fnmatch(idle_functions[i], function, 0) == 0)
			return true;
	return false;
}

struct weight profile_hide(struct profile *profile, const struct hidden *hidden)
{
	struct weight removed = { 0 };
	bool *hides;

	if (!hidden->idle && !hidden->patterns.len)
		return removed;
	hides = xcalloc(HASH_COUNT(profile->table.frames), sizeof(*hides));
	for (const struct frame *frame = profile->table.frames; frame; frame = frame->hh.next)
		hides[frame->index] =
			matches(hidden, frame->label) || (hidden->idle && is_idle(frame->label));
	vec_each(each, &profile->stacks) {
		struct stack *stack = *each;
		bool hide = matches(hidden, stack->comm);

		for (size_t i = 0; i < stack->depth && !hide; i++)
			hide = hides[stack->frames[i]->index];
		if (hide) {
			weight_add(&removed, stack->weight);
			stack->cgroup = NULL;
		}
	}
	free(hides);
	profile_seal(profile);
	return removed;
}

void hidden_free(struct hidden *hidden)
{
	vec_each(pattern, &hidden->patterns)
		regex_free(*pattern);
	vec_free(&hidden->patterns);
}
