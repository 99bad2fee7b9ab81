/* The kernel fields that tell what a sleeping task waits for. See vmlinux.h. */
#pragma once

#include "vmlinux.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

/* libbpf ignores what follows three underscores. */
struct pt_regs___sleep {
	unsigned long orig_ax, dx; /* x86 */
	int syscallno;		   /* arm64 */
	__u64 regs[3];
};

struct xa_node___sleep {
	unsigned char shift;
	void *slots[1];
};

struct pid_namespace___sleep {
	struct {
		struct {
			void *xa_head;
		} idr_rt;
	} idr;
};

struct upid___sleep {
	struct pid_namespace___sleep *ns;
};

struct pid___sleep {
	unsigned int level;
	struct {
		void *first;
	} tasks[1];
	struct upid___sleep numbers[1];
};

/* Before Linux 5.15 it was a struct rt_mutex. */
struct rt_mutex_base___sleep {
	struct task_struct *owner;
};

struct rt_mutex___sleep {
	struct task_struct *owner;
};

struct rt_mutex_waiter___sleep {
	void *lock;
};

struct task_struct___sleep {
	void *stack;
	unsigned int flags;
	unsigned int in_iowait : 1, in_memstall : 1, in_thrashing : 1, frozen : 1;
	struct rt_mutex_waiter___sleep *pi_blocked_on;
	struct pid___sleep *thread_pid;
	struct {
		void *next;
	} pid_links[1];
};

struct cgroup___sleep {
	struct {
		bool freeze;
	} freezer;
};

struct file_lock_core___sleep {
	struct list_head flc_list, flc_blocked_requests, flc_blocked_member;
	int flc_pid;
};

/* Before Linux 6.9. */
struct file_lock___sleep {
	struct list_head fl_list, fl_blocked_requests, fl_blocked_member;
	unsigned int fl_pid;
};

struct file_lock_context___sleep {
	struct list_head flc_flock, flc_posix;
};

struct inode___sleep {
	unsigned short i_mode;
	unsigned long i_ino;
	struct file_lock_context___sleep *i_flctx;
};

struct file___sleep {
	struct inode___sleep *f_inode;
	void *private_data;
};

struct fdtable___sleep {
	unsigned int max_fds;
	struct file___sleep **fd;
};

struct bpf_iter__task_file___sleep {
	struct task_struct *task;
	struct file___sleep *file;
};

#pragma clang attribute pop
