/*
 * Whom a wait for a disk is blamed on: the holder of an I/O limit, dirty pages, or the cgroups that
 * had requests on the device meanwhile, in proportion to what they have lately asked of it.
 */
#pragma once

#include "holders.bpf.h"
#include "hook_time.bpf.h"
#include "interrupts.bpf.h"
#include "io_limits.bpf.h"
#include "notes.bpf.h"

enum { DISK_USER_BITS = 5, DISK_USERS = 1 << DISK_USER_BITS, USER_PROBES = 4 };

/* A request weighs its bytes and so many more. Weights halve in each 2^HALF_LIFE_BITS ns. */
enum { REQUEST_WEIGHT = 4 << 10, HALF_LIFE_BITS = 26, SHARE_BITS = 16 };

/* A user that was seen so lately takes only a sample of light requests, since CPUs share its line.
 */
enum { LATELY_NS = 50000, SAMPLED_WEIGHT = 256 << 10 };

/* A TASK_DISK note has the number of its latest disk, and these. */
#define TASK_HAS_READ (1ULL << 32) /* since it last waited */
#define TASK_HAS_WRITTEN (1ULL << 33)
#define TASK_PAUSES (1ULL << 34) /* for dirty pages */

struct disk_user {
	__u64 owner; /* 0 if it is not known */
	__u64 seen_ns, weight;
	__u64 disk; /* its number: 1 + its queue's id. Several disks can share a slot */
};

struct disk {
	__u64 busy; /* a bit for each user that has a weight; a race loses one until its next
		       request */
	struct disk_user users[DISK_USERS];
};

/* User space sets its size: DISK_SLOTS, if it is wanted. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct disk));
} disks SEC(".maps");

static __always_inline bool bios_have_cgroups(void)
{
	return bpf_core_field_exists(((struct bio *)0)->bi_blkg);
}

static __always_inline struct disk *disk_of(__u64 number)
{
	__u32 index = number % DISK_SLOTS;

	return wants(REASON_BIT(REASON_DISK_DEVICE)) ? bpf_map_lookup_elem(&disks, &index) : 0;
}

static __always_inline __u64 weight_at(const struct disk_user *user, __u64 now)
{
	__u64 seen_ns = user->seen_ns;
	__u64 halvings = (larger(now, seen_ns) >> HALF_LIFE_BITS) - (seen_ns >> HALF_LIFE_BITS);

	return user->weight >> smaller(halvings, 63);
}

/* The owner's entry, or else a new one in place of the lightest. */
static __always_inline struct disk_user *find_user(struct disk *disk, __u64 number, __u64 owner,
						   __u64 now)
{
	struct disk_user *lightest = 0;

#pragma unroll
	for (int probe = 0; probe < USER_PROBES; probe++) {
		struct disk_user *user =
			&disk->users[slot_of(owner + number, probe, DISK_USER_BITS)];

		if (user->owner == owner && user->disk == number)
			return user;
		if (!lightest || weight_at(user, now) < weight_at(lightest, now))
			lightest = user;
	}
	*lightest = (struct disk_user){ .owner = owner, .disk = number };
	return lightest;
}

/* Two CPUs can lose a little of each other's weight. */
__noinline int add_request(__u64 number, __u64 owner, __u64 bytes)
{
	__u64 now, bit, weight = bytes + REQUEST_WEIGHT;
	struct disk *disk = disk_of(number);
	struct disk_user *user;

	if (!disk)
		return 0;
	now = bpf_ktime_get_ns();
	user = find_user(disk, number, owner, now);
	if (now < user->seen_ns + LATELY_NS && weight < SAMPLED_WEIGHT) {
		if (bpf_get_prandom_u32() % SAMPLED_WEIGHT >= weight)
			return 0;
		weight = SAMPLED_WEIGHT;
	}
	user->weight = weight_at(user, now) + weight;
	user->seen_ns = now;
	bit = 1ULL << (user - disk->users);
	if (!(disk->busy & bit))
		disk->busy |= bit;
	return 0;
}

static __always_inline __u64 number_of_disk(struct blkcg_gq *device)
{
	return 1 + (__u32)BPF_CORE_READ(device, q, id);
}

/* The root has the requests that the kernel makes for cgroups that it cannot tell. */
static __always_inline __u64 cgroup_of_controller(struct cgroup_subsys_state *controller)
{
	struct cgroup *cgroup = BPF_CORE_READ(controller, cgroup);

	if (!BPF_CORE_READ(controller, parent) ||
	    BPF_CORE_READ(cgroup, root, hierarchy_id) != hierarchy)
		return 0;
	return BPF_CORE_READ(cgroup, kn, id);
}

/*
 * A bio is its cgroup's, whoever submits it. But a task's own cgroup may lie below its io
 * controller, or in another hierarchy.
 */
static __always_inline __u64 owner_of_bio(struct blkcg_gq *device, struct task_struct *task,
					  __u64 running)
{
	struct cgroup_subsys_state *controller = (void *)BPF_CORE_READ(device, blkcg);

	if (controller == controller_of(task, io_cgrp_id) && is_cgroup_id(running) &&
	    !(BPF_CORE_READ(task, flags) & PF_KTHREAD))
		return running;
	return cgroup_of_controller(controller);
}

/* Linux 5.11 dropped this tracepoint's first argument, and brought that helper. */
static __always_inline struct bio *queued_bio(const volatile __u64 *args)
{
	__u64 bio = args[0];

	if (!bpf_core_enum_value_exists(enum bpf_func_id___5_11,
					BPF_FUNC_get_current_task_btf___5_11))
		bio = args[1];
	return (struct bio *)bio;
}

/* It comes after any I/O limit, and once for each layer, so the last disk noted is the lowest. */
HOOK("raw_tp", cgperf_bio)
{
	struct cpu_state *state = active_state(bpf_get_smp_processor_id());
	__u64 task = bpf_get_current_task(), owner, number;
	struct bio *bio = queued_bio(args);
	struct blkcg_gq *device;

	if (!state || !bios_have_cgroups() || !(device = BPF_CORE_READ(bio, bi_blkg)))
		return 0;
	owner = owner_of_bio(device, (struct task_struct *)task, running_owner(state));
	number = number_of_disk(device);
	remember(BIO_OWNER, (__u64)bio, owner);
	remember(TASK_DISK, task,
		 number | (BPF_CORE_READ(bio, bi_opf) & 1 ? TASK_HAS_WRITTEN : TASK_HAS_READ));
	if (owner)
		remember(CGROUP_DISK, owner, number);
	add_request(number, owner, BPF_CORE_READ(bio, bi_iter.bi_size));
	return 0;
}

/* A bio that was split off another points to it. */
HOOK("raw_tp", cgperf_request_done)
{
	struct request *request = (struct request *)args[0];
	__u32 cpu = bpf_get_smp_processor_id();
	struct interruption *irq = interruption_of(cpu);
	struct bio *bio = BPF_CORE_READ(request, bio), *whole;
	struct blkcg_gq *device;
	__u64 owner;

	if (!bio || !bios_have_cgroups() || !(device = BPF_CORE_READ(bio, bi_blkg)))
		return 0;
	whole = BPF_CORE_READ(bio, bi_private);
	owner = recall(BIO_OWNER, (__u64)(BPF_CORE_READ(whole, bi_blkg) == device ? whole : bio))
			?: cgroup_of_controller((void *)BPF_CORE_READ(device, blkcg));
	if (irq)
		note_traffic(irq, cpu, owner);
	add_request(number_of_disk(device), owner, (__u32)args[2]);
	return 0;
}

/* The task is about to sleep, unless it finds the pause too short. */
HOOK("raw_tp", cgperf_dirty_pause)
{
	__u64 task = bpf_get_current_task();

	remember(TASK_DISK, task, recall(TASK_DISK, task) | TASK_PAUSES);
	return 0;
}

static __always_inline bool has_entries(struct list_head *list)
{
	return BPF_CORE_READ(list, next) != list;
}

/* Whether this cgroup's limits are holding bios, of a direction that the task may be waiting for.
 */
__noinline int holds_bios(__u64 device, __u64 note)
{
	struct throtl_grp *limits = (struct throtl_grp *)limits_on_device(device);

	if (!limits || !has_io_limits())
		return false;
	return (!(note & TASK_HAS_WRITTEN) &&
		has_entries(&limits->service_queue.queued[IO_READ])) ||
	       (!(note & TASK_HAS_READ) && has_entries(&limits->service_queue.queued[IO_WRITE]));
}

/* The controller whose limit holds the cgroup's bios on this device, or 0. Only v2 inherits. */
__noinline __u64 holder_on_device(__u64 address, __u64 note)
{
	struct blkcg_gq *device = (struct blkcg_gq *)address;
	struct throtl_data *throttler;

	if (!has_io_limits())
		return 0;
	throttler = BPF_CORE_READ(device, q, td);
	if (!throttler || !(BPF_CORE_READ(throttler, nr_queued[IO_READ]) |
			    BPF_CORE_READ(throttler, nr_queued[IO_WRITE])))
		return 0;
#pragma nounroll
	for (int depth = 0; device && depth < MAX_CGROUP_DEPTH; depth++) {
		struct cgroup_subsys_state *controller = (void *)BPF_CORE_READ(device, blkcg);

		if (holds_bios((__u64)device, note))
			return (__u64)controller;
		if (BPF_CORE_READ(controller, cgroup, root, hierarchy_id))
			break;
		device = BPF_CORE_READ(device, parent);
	}
	return 0;
}

static __always_inline __u64 holder_of_io(struct task_struct *task, __u64 note)
{
	struct cgroup_subsys_state *controller = controller_of(task, io_cgrp_id);
	struct blkcg_gq *device;
	__u64 holder = 0;

	if (!has_io_limits() || !BPF_CORE_READ(controller, parent))
		return 0;
	device = first_device((struct blkcg *)controller);
#pragma nounroll
	for (int i = 0; device && !holder && i < MAX_DEVICES_OF_CGROUP; i++) {
		holder = holder_on_device((__u64)device, note);
		device = next_device(device);
	}
	return holder;
}

static __always_inline bool is_killable(struct task_struct *task)
{
	enum { WAKE_ON_KILL = 0x100 };

	return WAKE_ON_KILL & (bpf_core_field_exists(task->__state) ? BPF_CORE_READ(task, __state)
								    : BPF_CORE_READ(task, state));
}

/* As a task begins to wait for I/O. A key of REASON_DISK_DEVICE is only for blame_disk_users(). */
__noinline __u64 disk_key(__u64 address)
{
	struct task_struct *task = (struct task_struct *)address;
	__u64 note = recall(TASK_DISK, address), holder;

	remember(TASK_DISK, address, (__u32)note);
	if (note & TASK_PAUSES && is_killable(task))
		return KEY_OF(REASON_DISK_DIRTY, 0);
	holder = holder_of_io(task, note);
	if (holder)
		return KEY_OF(REASON_DISK_LIMIT, id_of_holder(holder, address));
	return KEY_OF(REASON_DISK_DEVICE,
		      (__u32)note ?: (__u32)recall(CGROUP_DISK, probe_cgroup_of(task)));
}

/* 0 unless the user was at work on that disk after `since`. */
__noinline __u64 weight_since(__u64 number, __u64 index, __u64 since)
{
	struct disk *disk = disk_of(number);
	const struct disk_user *user;
	__u64 weight;

	if (!disk)
		return 0;
	opaque(index);
	user = &disk->users[index % DISK_USERS];
	weight = weight_at(user, bpf_ktime_get_ns());
	if (!weight)
		disk->busy &= ~(1ULL << index % DISK_USERS);
	return user->disk == number && user->seen_ns >= since ? weight : 0;
}

/* Adds up those weights. */
__noinline __u64 total_weight_since(__u64 number, __u64 since)
{
	struct disk *disk = disk_of(number);
	__u64 total = 0;

#pragma nounroll
	for (int i = 0; disk && i < DISK_USERS && disk->busy >> i; i++)
		if (disk->busy >> i & 1)
			total += weight_since(number, i, since);
	return total;
}

/* Shares out `ns` of a wait among those who made or completed a request after `since`. */
static __always_inline void blame_disk_users(__u32 cpu, __u64 victim, __u64 number, __u64 ns,
					     __u64 length, __u64 since)
{
	struct disk *disk = disk_of(number);
	__u64 total = total_weight_since(number, since);

#pragma nounroll
	for (int i = 0; disk && i < DISK_USERS && total; i++) {
		__u64 weight, part;

		if (!(disk->busy >> i & 1) ||
		    !(weight = smaller(weight_since(number, i, since), total)))
			continue;
		part = ns * ((weight << SHARE_BITS) / total) >> SHARE_BITS;
		add_share(cpu, victim, KEY_OF(REASON_DISK_DEVICE, disk->users[i].owner), part,
			  length);
		total -= weight;
		ns -= part;
	}
	add_share(cpu, victim, KEY_OF(REASON_DISK_DEVICE, 0), ns, length);
}
