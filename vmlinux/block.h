/* The block layer's fields. Include it after vmlinux.h or controllers.h, whose rules apply. */
#pragma once

enum bpf_func_id___5_11 { BPF_FUNC_get_current_task_btf___5_11 };

#ifdef __bpf__
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
#endif

struct hlist_node {
	struct hlist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct throtl_data {
	unsigned int nr_queued[2];
};

struct request_queue {
	int id;
	struct throtl_data *td;
};

/* It begins with its cgroup_subsys_state. */
struct blkcg {
	struct hlist_head blkg_list;
};

/* One cgroup on one device. */
struct blkcg_gq {
	struct request_queue *q;
	struct hlist_node blkcg_node;
	struct blkcg *blkcg;
	struct blkcg_gq *parent;
	struct blkg_policy_data *pd[1];
};

struct throtl_service_queue {
	struct list_head queued[2];
};

/* Its arrays have reads first, and then writes. It begins with its blkg_policy_data. */
struct throtl_grp {
	struct throtl_data *td;
	struct throtl_service_queue service_queue;
	__u64 bps[2];
	unsigned int iops[2];
};

struct bvec_iter {
	unsigned int bi_size;
};

struct bio {
	unsigned int bi_opf;
	struct bvec_iter bi_iter;
	void *bi_private;
	struct blkcg_gq *bi_blkg;
};

struct request {
	struct bio *bio;
};

#ifdef __bpf__
#pragma clang attribute pop
#endif
