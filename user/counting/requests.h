/* Loads bpf/requests.bpf.h, as a part of the counting programs or of the profiler's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bpf_object;
struct bpf_object_skeleton;

/* Before loading: chooses this kernel's hooks, and makes room for so many connections. 0 is off. */
void requests_prepare(struct bpf_object *object, size_t connections);

/* Whether it found a way to see what tasks send. */
bool requests_are_seen(const struct bpf_object *object);

/* Attaches the hooks, and finds the connections that were there. Returns 0 or a -errno. */
int requests_start(const struct bpf_object_skeleton *skeleton, uint32_t *seeks_servers);
