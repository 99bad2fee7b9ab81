/*
 * Stands in for bpf/sleep_reason.bpf.h and bpf/requests.bpf.h where BPF code is compiled for the
 * host. A test says why each task sleeps. See fake_kernel.c.
 */
#pragma once

#include "sleep_keys.h"

static __u32 reading_number = 1;

static __u64 probe_sleep(__u64 task);
static bool is_frozen_in_place(struct task_struct *task);
static bool find_reply(__u64 task, struct awaited *span);

#define reason_for_sleep(task) probe_sleep((__u64)(task))
#define learn_regs_offset(task) ((void)(task))
