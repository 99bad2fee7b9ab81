// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The reader of controllers, for kernels without bpf_rdonly_cast(); see count_no_cast.bpf.c. */
#define NO_CAST
#include "controllers.bpf.c" /* NOLINT(bugprone-suspicious-include) */
