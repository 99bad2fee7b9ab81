/* A token file, and the Authorization and Host headers. The input serves as each of them. */
#include "fuzz/fuzz.h"
#include "serve/access.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct access *access = xcalloc(1, sizeof(*access));
	char *text = xstrndup((const char *)data, size), *header;
	struct error err = { 0 };

	access_names_this_host(text);
	if (!access_set_token(access, text, &err)) {
		header = xasprintf("Bearer %s", access->token);
		if (access_check(access, &(struct access_request){ .authorization = header }, &err))
			abort();
		free(header);
		free(access->token);
	}
	access->token = xstrdup("s3cret");
	if (!access_check(access, &(struct access_request){ .authorization = text }, &err) &&
	    !strstr(text, "s3cret"))
		abort();
	access_free(access);
	free(text);
	return 0;
}
