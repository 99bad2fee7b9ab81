/*
 * A reload whose outcome is reported to whoever asked for it. The request is a SIGHUP that carries
 * the number of an abstract Unix socket, and the answer is one datagram to that socket.
 */
#pragma once

#include <sys/signalfd.h>
#include <sys/types.h>

#include "base/error.h"

/* Returns once the collector has reloaded, or with its reason for not doing so. */
int reload_request(pid_t collector, struct error *err);

/* failure is NULL after a reload that worked. A plain SIGHUP gets no answer. */
void reload_answer(const struct signalfd_siginfo *request, const char *failure);
