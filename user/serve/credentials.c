#include "serve/credentials.h"

#include "base/text.h"
#include "serve/config_file.h"
#include "serve/query.h"

static int add_users(struct access *access, const char *list, struct error *err)
{
	char *copy = xstrdup(list), *rest = copy;
	int ret = 0;

	while (rest && !ret) {
		const char *name = text_trim(strsep(&rest, ","));
		uid_t user;

		if (access_find_user(name, &user))
			strings_add(&access->users, name);
		else
			ret = error_usage(err,
					  "--scrape-user: there is no user '%s'; make it with "
					  "useradd, or give a number",
					  name);
	}
	free(copy);
	return ret;
}

static int load_token(struct access *access, const char *path, struct error *err)
{
	char *text;
	int ret = config_read(path, &text, err);

	if (ret)
		return ret;
	ret = access_set_token(access, text, err);
	free(text);
	return ret ? error_prefix(err, ret, "%s", path) : 0;
}

static int load_tls(struct tls *tls, const struct serve_options *options, struct error *err)
{
	int ret;

	if (!options->tls_cert || !options->tls_key)
		return error_usage(err, "TLS takes both --tls-cert and --tls-key");
	ret = config_read(options->tls_cert, &tls->certificate, err)
		      ?: config_read(options->tls_key, &tls->key, err);
	if (ret)
		return ret;
	ret = tls_check(tls, err);
	return ret ? error_prefix(err, ret, "%s and %s", options->tls_cert, options->tls_key) : 0;
}

int credentials_load(struct http_credentials *credentials, const struct serve_options *options,
		     struct error *err)
{
	struct access *access = xcalloc(1, sizeof(*access));
	int ret = query_find_group(options->socket_group, &access->group, err);

	*credentials = (struct http_credentials){ .access = access };
	if (!options->scrape_users.len)
		strings_add(&access->users, ACCESS_DEFAULT_USER);
	vec_each(list, &options->scrape_users)
		ret = ret ?: add_users(access, *list, err);
	if (!ret && options->token_file)
		ret = load_token(access, options->token_file, err);
	if (!ret && (options->tls_cert || options->tls_key))
		ret = load_tls(&credentials->tls, options, err);
	return ret;
}
