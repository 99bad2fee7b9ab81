#include "serve/access.h"

#include <arpa/inet.h>
#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <netdb.h>
#include <pwd.h>
#include <strings.h>
#include <unistd.h>

#include "base/text.h"
#include "base/unix_socket.h"

enum { MAX_TOKEN_BYTES = 4096, USER_TEXT_BYTES = 16 << 10 };

struct user {
	struct passwd entry;
	char text[USER_TEXT_BYTES];
};

void access_free(struct access *access)
{
	if (!access)
		return;
	free(access->token);
	strings_free(&access->users);
	free(access);
}

bool access_find_user(const char *name, uid_t *user)
{
	struct passwd *found = NULL;
	struct user room;
	uint64_t number;

	getpwnam_r(name, &room.entry, room.text, sizeof(room.text), &found);
	if (found)
		number = found->pw_uid;
	else if (parse_u64(name, &number) || number >= (uid_t)-1)
		return false;
	*user = (uid_t)number;
	return true;
}

int access_set_token(struct access *access, const char *text, struct error *err)
{
	char *copy = text_plain_spaces(xstrdup(text));
	const char *token = text_trim(copy), *end = token;
	int ret = 0;

	while (*end > ' ' && *end <= '~')
		end++;
	if (!*token || *end || end - token > MAX_TOKEN_BYTES)
		ret = error_usage(err,
				  "a token file holds one word of 1 to %d ASCII characters, and "
				  "nothing else; "
				  "'openssl rand -hex 32' makes one",
				  MAX_TOKEN_BYTES);
	else
		access->token = xstrdup(token);
	free(copy);
	return ret;
}

/* The time taken depends on the length of what was given, and not on where the two differ. */
static bool is_token(const char *given, const char *token)
{
	size_t given_len = strlen(given), len = strlen(token);
	volatile size_t difference = given_len ^ len;

	for (size_t i = 0; i < given_len; i++)
		difference |= (unsigned char)(given[i] ^ token[i % len]);
	return !difference;
}

static int check_token(const char *token, const char *authorization, struct error *err)
{
	char *copy = xstrdup(authorization ?: ""), *rest = text_trim(copy);
	const char *scheme = strsep(&rest, " \t");
	bool valid = rest && strcasecmp(scheme, "Bearer") == 0 && is_token(text_trim(rest), token);

	free(copy);
	if (valid)
		return 0;
	return error_set(err, -ENOKEY,
			 "%s; send 'Authorization: Bearer TOKEN', with the token in the "
			 "collector's --token-file",
			 authorization ? "wrong token" : "no token");
}

static bool is_member(const struct passwd *user, gid_t group)
{
	gid_t *groups = xcalloc(NGROUPS_MAX + 1, sizeof(*groups));
	int count = NGROUPS_MAX + 1;
	bool member = false;

	count = getgrouplist(user->pw_name, user->pw_gid, groups, &count);
	for (int i = 0; i < count; i++)
		member |= groups[i] == group;
	free(groups);
	return member;
}

static bool is_listed(const struct strings *users, uid_t user)
{
	uid_t listed;

	vec_each(name, users)
		if (access_find_user(*name, &listed) && listed == user)
			return true;
	return false;
}

static int check_user(const struct access *access, const struct peer *peer, struct error *err)
{
	struct passwd *found = NULL;
	struct user room;
	uid_t user = -1;
	int ret = peer_user(peer, &user);
	char *name;

	if (ret)
		return error_set(err, -EACCES,
				 "no local user has the other end of this connection; if it is "
				 "forwarded to loopback, give the collector a --token-file");
	if (user == 0 || user == geteuid() || is_listed(&access->users, user))
		return 0;
	getpwuid_r(user, &room.entry, room.text, sizeof(room.text), &found);
	if (found && access->group != NO_GROUP && is_member(found, access->group))
		return 0;
	name = found ? xstrdup(found->pw_name) : xasprintf("%u", user);
	ret = error_set(err, -EACCES,
			"user %s may not read /metrics; give the collector --scrape-user %s "
			"('scrape-user = %s' in serve.conf)%s",
			name, name, name,
			found && access->group != NO_GROUP
				? ", or add the user to the group of its socket"
				: "");
	free(name);
	return ret;
}

/* This reads /etc/hosts, and asks no DNS server. */
static bool is_in_hosts_file(const char *name)
{
	const struct hostent *entry;
	bool found = false;

	sethostent(0);
	while (!found && (entry = gethostent())) {
		found = strcasecmp(entry->h_name, name) == 0;
		for (char **alias = entry->h_aliases; *alias; alias++)
			found |= strcasecmp(*alias, name) == 0;
	}
	endhostent();
	return found;
}

bool access_names_this_host(const char *host)
{
	char *copy = xstrdup(host), *name = text_trim(copy), ours[HOST_NAME_MAX + 1] = "";
	bool v6 = *name == '[', own;
	struct in6_addr address;

	name += v6;
	name[strcspn(name, v6 ? "]" : ":")] = '\0';
	if (text_ends_with(name, "."))
		name[strlen(name) - 1] = '\0';
	gethostname(ours, sizeof(ours) - 1);
	own = inet_pton(v6 ? AF_INET6 : AF_INET, name, &address) == 1 || !*name ||
	      strcasecmp(name, "localhost") == 0 || strcasecmp(name, ours) == 0 ||
	      is_in_hosts_file(name);
	free(copy);
	return own;
}

int access_check(const struct access *access, const struct access_request *request,
		 struct error *err)
{
	int ret;

	if (access->token)
		return check_token(access->token, request->authorization, err);
	if (!peer_called_loopback(&request->peer))
		return 0;
	ret = check_user(access, &request->peer, err);
	if (ret || !request->host || access_names_this_host(request->host))
		return ret;
	return error_set(err, -EACCES,
			 "the Host header does not name this host; ask for localhost, an address "
			 "or a name in /etc/hosts, or give the collector a --token-file");
}
