/* The certificate with which /metrics is served. */
#pragma once

#include <microhttpd.h>

#include "base/error.h"

/* The text of two PEM files, which it owns. Both are NULL for plain HTTP. */
struct tls {
	char *certificate, *key;
};

void tls_free(struct tls *tls);
bool tls_equal(const struct tls *a, const struct tls *b);

/* What MHD_start_daemon() needs. The options borrow from the struct tls. */
struct tls_options {
	unsigned int flags;
	struct MHD_OptionItem items[4];
};

struct tls_options tls_options(const struct tls *tls);

/* Whether a server would start with it. */
int tls_check(const struct tls *tls, struct error *err);
