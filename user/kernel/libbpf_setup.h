/* What every user of a skeleton does before it and when it fails. */
#pragma once

#include "base/error.h"

/* Checks privilege and BTF, and sends libbpf's messages, verifier logs included, to -v. */
int libbpf_prepare(struct error *err);

/* Explains why `step`, such as "load the counting programs", failed with code. Returns code. */
int libbpf_explain(struct error *err, int code, const char *step);
