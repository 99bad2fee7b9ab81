#include "serve/tls.h"

#include <stdio.h>

#include "base/text.h"

void tls_free(struct tls *tls)
{
	free(tls->certificate);
	free(tls->key);
	*tls = (struct tls){ 0 };
}

bool tls_equal(const struct tls *a, const struct tls *b)
{
	if (!a->key || !b->key)
		return a->key == b->key;
	return strcmp(a->key, b->key) == 0 && strcmp(a->certificate, b->certificate) == 0;
}

struct tls_options tls_options(const struct tls *tls)
{
	if (!tls->key)
		return (struct tls_options){ 0, { { MHD_OPTION_END, 0, NULL } } };
	return (struct tls_options){
		MHD_USE_TLS,
		{ { MHD_OPTION_HTTPS_MEM_CERT, 0, tls->certificate },
		  { MHD_OPTION_HTTPS_MEM_KEY, 0, tls->key },
		  { MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
		  { MHD_OPTION_END, 0, NULL } },
	};
}

/* The first complaint has the cause. */
static void note_complaint(void *context, const char *format, va_list arguments)
{
	struct error *complaint = context;

	if (!complaint->text[0])
		vsnprintf(complaint->text, sizeof(complaint->text), format, arguments);
}

/* NOLINTBEGIN(readability-non-const-parameter): the library sets the signature */
static enum MHD_Result answer_nothing(void *context __attribute__((unused)),
				      struct MHD_Connection *connection __attribute__((unused)),
				      const char *url __attribute__((unused)),
				      const char *method __attribute__((unused)),
				      const char *version __attribute__((unused)),
				      const char *upload __attribute__((unused)),
				      size_t *upload_len __attribute__((unused)),
				      void **request __attribute__((unused)))
{
	return MHD_NO;
}
/* NOLINTEND(readability-non-const-parameter) */

int tls_check(const struct tls *tls, struct error *err)
{
	struct tls_options options = tls_options(tls);
	struct error complaint = { 0 };
	struct MHD_Daemon *trial;

	trial = MHD_start_daemon(options.flags | MHD_USE_NO_LISTEN_SOCKET | MHD_USE_ERROR_LOG, 0,
				 NULL, NULL, answer_nothing, NULL, MHD_OPTION_EXTERNAL_LOGGER,
				 note_complaint, &complaint, MHD_OPTION_ARRAY, options.items,
				 MHD_OPTION_END);
	if (!trial)
		return error_usage(err,
				   "give a certificate and its key, as PEM with no passphrase (%s)",
				   text_trim(complaint.text));
	MHD_stop_daemon(trial);
	return 0;
}
