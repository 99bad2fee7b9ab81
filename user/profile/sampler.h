/* Samples one event on this machine, or times its threads' waits, into a recorder. */
#pragma once

#include "profile/sampler_request.h"

struct sampler;

/* Call libbpf_prepare() first. Returns -EOPNOTSUPP if the event can be counted but not sampled. */
int sampler_open(const struct sampler_request *request, struct sampler **out, struct error *err);
void sampler_close(struct sampler *sampler);

int sampler_start(struct sampler *sampler, struct error *err);

/*
 * Waits for some milliseconds, or until fd is readable, and takes in what has arrived. Call it
 * without pause: the files of a container can be opened only while it lives.
 */
int sampler_poll(struct sampler *sampler, int fd, uint64_t deadline_ns, struct error *err);

uint64_t sampler_count(const struct sampler *sampler);

/* Stops, and takes in all the rest. */
int sampler_stop(struct sampler *sampler, struct error *err);
