/* What every user of a skeleton does before it and when it fails. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum lockdown { LOCKDOWN_NONE, LOCKDOWN_INTEGRITY, LOCKDOWN_CONFIDENTIALITY, LOCKDOWN_UNKNOWN };

/* Unknown where securityfs is not mounted, or the kernel has no lockdown. */
enum lockdown lockdown_read(void);

/* Returns 0 if the kernel describes its own types, or else -ENOENT and the cure. */
int btf_check(struct error *err);

/* Checks privilege and BTF, and sends libbpf's messages, verifier logs included, to -v. */
int libbpf_prepare(struct error *err);

struct bpf_object_open_opts;

/* For opening a skeleton that names types which some kernels lack. May be NULL. */
const struct bpf_object_open_opts *libbpf_open_options(void);

struct bpf_object_skeleton;

typedef const void *object_bytes(size_t *size);

/* Opens a skeleton with its own object, or another with the same maps and programs. 0 or -errno. */
int libbpf_open_twin(struct bpf_object_skeleton *skeleton, object_bytes *object);

/* Explains why `step`, such as "load the counting programs", failed with code. Returns code. */
int libbpf_explain(struct error *err, int code, const char *step);

struct bpf_link;

/* Runs an iterator that has no output to its end. Returns 0 or a -errno. */
int libbpf_iterate(const struct bpf_link *link);
