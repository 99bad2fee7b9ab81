/* What the kernel tells us, decoded. Pointers are borrowed for the length of one call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A range of executable memory. */
struct mapped {
	uint64_t start, end, offset;
	dev_t device;
	ino_t inode; /* 0 if no file backs it */
	const char *path;
};

/* How the addresses of a user stack were found. */
enum walked_by {
	WALKED_BY_POINTERS,
	WALKED_BY_RULES,
	WALKED_BY_GUESS, /* by rules, and by frame pointers where BPF had none yet */
};

struct sample {
	pid_t pid, tid;	      /* 0 if it is outside our pid namespace */
	ino_t mount_ns;	      /* 0 late in an exit */
	uint64_t stack_start; /* of the main thread: random, and new with each exec; 0 if none */
	uint64_t started_ns, taken_ns; /* of the process and of the sample, since the Unix epoch */
	const char *comm;

	/* Addresses, the leaf first. */
	const uint64_t *kernel, *user;
	size_t kernel_depth, user_depth;
	enum walked_by walked_by;
	bool kernel_truncated, truncated; /* the second is about `user` */

	/* Better than `user`, for unwind_start(). regs is NULL if there is nothing to unwind. */
	const uint64_t *regs;
	const void *stack;
	size_t stack_size;
};
