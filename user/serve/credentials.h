/* From the options that protect /metrics to the users, the token and the certificate. */
#pragma once

#include "serve/http.h"
#include "serve/options.h"

/* Reads the files, and checks all. Free the result whether or not this succeeds. */
int credentials_load(struct http_credentials *credentials, const struct serve_options *options,
		     struct error *err);
