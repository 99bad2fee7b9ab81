#include "counting/hooks.h"

#include <bpf/libbpf.h>
#include <errno.h>

#include "base/vec.h"
#include "counting/libbpf_setup.h"

#define IRQ REASON_BIT(REASON_IRQ)
#define DEVICE REASON_BIT(REASON_DISK_DEVICE)

/* Kills and waits are blamed on the limit that was last reclaimed for. */
#define NEED_RECLAIM (REASONS_RECLAIM | REASONS_OOM | REASONS_MEMORY)

/* The program's section is a bare "raw_tp". */
struct hook {
	const char *program, *tracepoint;
	reason_set reasons; /* it is attached if any of these is wanted */
	enum { NEEDED, IF_PRESENT, OR_ELSE /* in place of the one above */ } need;
};

#define X86_VECTOR(name)                                           \
	{ "cgperf_irq_exit", name "_exit", IRQ, IF_PRESENT },      \
	{                                                          \
		"cgperf_irq_entry", name "_entry", IRQ, IF_PRESENT \
	}

/* An end is attached before its beginning, so that nothing is left begun. */
static const struct hook lasting_hooks[] = {
	{ "cgperf_irq_exit", "irq_handler_exit", IRQ, NEEDED },
	{ "cgperf_irq_entry", "irq_handler_entry", IRQ, NEEDED },
	X86_VECTOR("local_timer"),
	X86_VECTOR("call_function"),
	X86_VECTOR("call_function_single"),
	X86_VECTOR("irq_work"),
	{ "cgperf_softirq_exit", "softirq_exit", IRQ, NEEDED },
	{ "cgperf_softirq_entry", "softirq_entry", IRQ, NEEDED },
	{ "cgperf_request_done", "block_rq_complete", IRQ | DEVICE, IF_PRESENT },
	{ "cgperf_bio", "block_bio_queue", IRQ | DEVICE, IF_PRESENT },
	{ "cgperf_dirty_pause", "balance_dirty_pages", REASON_BIT(REASON_DISK_DIRTY), NEEDED },
	{ "cgperf_reclaim_end", "mm_vmscan_direct_reclaim_end", REASONS_RECLAIM, NEEDED },
	{ "cgperf_reclaim_end", "mm_vmscan_memcg_reclaim_end", REASONS_RECLAIM, IF_PRESENT },
	{ "cgperf_reclaim_end", "mm_vmscan_node_reclaim_end", REASONS_RECLAIM, IF_PRESENT },
	{ "cgperf_reclaim_begin", "mm_vmscan_direct_reclaim_begin", NEED_RECLAIM, NEEDED },
	{ "cgperf_reclaim_begin", "mm_vmscan_memcg_reclaim_begin", NEED_RECLAIM, IF_PRESENT },
	{ "cgperf_reclaim_begin", "mm_vmscan_node_reclaim_begin", NEED_RECLAIM, IF_PRESENT },
	{ "cgperf_shortage", "mm_vmscan_kswapd_wake", REASONS_MEMORY, NEEDED },
	{ "cgperf_oom_victim", "mark_victim", REASONS_OOM, NEEDED },
	{ "cgperf_signal", "signal_generate", REASONS_OOM, NEEDED },
	{ 0 },
};

static const struct hook packet_hooks[] = {
	{ "cgperf_packet_in", "netif_receive_skb", IRQ, IF_PRESENT },
	{ "cgperf_packet_out", "netif_rx", IRQ, IF_PRESENT },
	{ "cgperf_delivery", "sk_data_ready", IRQ, IF_PRESENT },
	{ "cgperf_delivery", "tcp_probe", IRQ, OR_ELSE },
	{ "cgperf_overflow", "udp_fail_queue_rcv_skb", IRQ, IF_PRESENT },
	{ 0 },
};

static const struct hook *const sets[HOOK_SETS] = { lasting_hooks, packet_hooks };

void hooks_choose(struct bpf_object *object, reason_set reasons)
{
	for (int set = 0; set < HOOK_SETS; set++)
		for (const struct hook *hook = sets[set]; hook->program; hook++)
			bpf_program__set_autoload(
				bpf_object__find_program_by_name(object, hook->program),
				hook->reasons & reasons);
}

int hooks_attach(struct bpf_object *object, enum hook_set set, reason_set reasons,
		 struct hook_links *links, struct error *err)
{
	struct bpf_link *link = NULL;

	for (const struct hook *hook = sets[set]; hook->program; hook++) {
		if (!(hook->reasons & reasons) || (hook->need == OR_ELSE && link))
			continue;
		link = bpf_program__attach_raw_tracepoint(
			bpf_object__find_program_by_name(object, hook->program), hook->tracepoint);
		if (link)
			vec_push(links, link);
		else if (errno != ENOENT || hook->need == NEEDED)
			return libbpf_explain(err, errno == ENOENT ? -ESRCH : -errno,
					      "attach the programs that measure lost time");
	}
	return 0;
}

void hooks_detach(struct hook_links *links)
{
	while (links->len)
		bpf_link__destroy(links->at[--links->len]);
	vec_free(links);
}
