// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The counting programs, for kernels without bpf_rdonly_cast(). They are an object of their own
 * because libbpf seeks an unknown function among the modules even if nothing that is loaded calls
 * it, and that search fails without CAP_SYS_ADMIN.
 */
#define NO_CAST
#include "count.bpf.c" /* NOLINT(bugprone-suspicious-include) */
