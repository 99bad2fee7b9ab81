#include "select/pattern.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#include "select/path_glob.h"

/* Shorter prefixes of an id would match names such as "db" by chance. */
enum { ID_PREFIX_MIN = 4 };

static char *normalize_slashes(const char *typed)
{
	char *path = xcalloc(strlen(typed) + 2, 1), *end = path;

	while (*(typed += strspn(typed, "/"))) {
		size_t len = strcspn(typed, "/");

		if (len != 1 || *typed != '.') {
			*end++ = '/';
			end = mempcpy(end, typed, len);
		}
		typed += len;
	}
	*path = '/';
	return path;
}

char *pattern_clean_path(const char *typed, const char *mount)
{
	static const char *const owners[] = { "[idle]", "[lost]", "[uncore]" };
	const char *rest;
	char *path;

	for (size_t i = 0; i < ARRAY_SIZE(owners); i++)
		if (strcasecmp(typed, owners[i]) == 0)
			return xstrdup(owners[i]);
	path = normalize_slashes(typed);
	rest = mount ? text_after(path, mount) : NULL;
	if (rest && *rest == '/')
		memmove(path, rest, strlen(rest) + 1);
	else if (rest && !*rest)
		path[1] = '\0';
	return path;
}

/* Keeps the backslash of systemd's "\x2d" a backslash. The mount stands for the path's start. */
static char *regex_source(const char *typed, const char *mount)
{
	const char *below = mount ? text_after(typed, mount) : NULL;
	const char *text = below && *below == '/' ? below : typed;
	char *source = xcalloc(2 * strlen(text) + 2, 1), *end = source;

	if (text != typed)
		*end++ = '^';
	for (; *text; text++) {
		if (*text == '\\' && text[1] == 'x' && isxdigit((unsigned char)text[2]))
			*end++ = '\\';
		else if (*text == '\\' && text[1])
			*end++ = *text++;
		*end++ = *text;
	}
	return source;
}

static int compile(struct pattern *pattern, const char *mount, struct error *err)
{
	char *source = regex_source(pattern->typed, mount);
	struct error why;
	int ret = regex_new(&pattern->regex, source, false, &why);

	pattern->with_slash = source[*source == '^'] == '/';
	free(source);
	if (ret)
		return error_usage(err,
				   "--for-each-cgroup: '%.200s' %s; use -G for a path or a glob",
				   pattern->typed, why.text);
	return 0;
}

int pattern_init(struct pattern *pattern, enum pattern_kind kind, enum label label,
		 const char *typed, const char *mount, struct error *err)
{
	char *copy = xstrdup(typed);

	*pattern = (struct pattern){ kind, label, .typed = xstrdup(text_trim(copy)) };
	free(copy);
	if (!*pattern->typed && kind == PATTERN_LABEL)
		return error_usage(err, "--%s needs a name or a glob", label_name(label));
	if (!*pattern->typed)
		return error_usage(err, "-G needs a path or a glob; the root is /");
	if (kind == PATTERN_LABEL)
		return 0;
	pattern->path = pattern_clean_path(pattern->typed, mount);
	if (*pattern->path != '/')
		return 0;
	pattern->wild = kind == PATTERN_PATH ? path_glob_is_pattern(pattern->path)
					     : strpbrk(pattern->path, "{}[]()|*+?^$") != NULL;
	return kind == PATTERN_PERF && pattern->wild ? compile(pattern, mount, err) : 0;
}

void pattern_free(struct pattern *pattern)
{
	regex_free(pattern->regex);
	free(pattern->path);
	free(pattern->typed);
}

bool pattern_may_match_name(const struct pattern *pattern, const char *name)
{
	const char *last = strrchr(pattern->path, '/');

	if (pattern->wild)
		return true;
	if (!last || !last[1])
		return !name;
	/* What was typed may also stand for a name with spaces at its ends. */
	return name && strstr(name, last + 1);
}

bool pattern_matches_path(const struct pattern *pattern, const struct cgroup *cgroup)
{
	const char *subject = cgroup->path + (cgroup->parent && !pattern->with_slash);

	if (!cgroup_is_real(cgroup))
		return false;
	if (pattern->regex)
		return regex_search(pattern->regex, subject);
	return cgroup->parent && path_glob_match(pattern->path, cgroup->path);
}

/* fnmatch() is slow. It is also what folds the case of letters outside ASCII. */
static bool may_be_glob(const char *typed)
{
	for (; *typed; typed++)
		if (*typed == '*' || *typed == '?' || *typed == '[' || !isascii(*typed))
			return true;
	return false;
}

static bool matches(const char *typed, const char *value)
{
	return strcasecmp(typed, value) == 0 ||
	       (may_be_glob(typed) && fnmatch(typed, value, FNM_NOESCAPE | FNM_CASEFOLD) == 0);
}

static bool matches_start(const char *typed, const char *value, size_t len)
{
	char *start = xstrndup(value, len);
	bool result = matches(typed, start);

	free(start);
	return result;
}

static bool matches_id(const char *typed, const char *id)
{
	size_t len = strlen(typed);

	return id && len >= ID_PREFIX_MIN && strncasecmp(typed, id, len) == 0;
}

/* "docker.io/library/redis:7@sha256:..." may lose its digest, its tag, and any leading parts. */
static bool matches_image(const char *typed, const char *image)
{
	for (;;) {
		size_t tagged = strcspn(image, "@");
		const char *slash = memrchr(image, '/', tagged), *name = slash ? slash : image;

		if (matches(typed, image) || matches_start(typed, image, tagged) ||
		    matches_start(typed, image, name - image + strcspn(name, ":@")))
			return true;
		if (!slash)
			return false;
		image += strcspn(image, "/") + 1;
	}
}

static bool matches_unit(const char *typed, const char *unit)
{
	char *decoded = unit_decode(unit);
	const char *spellings[] = { unit, decoded };
	bool result = false;

	for (size_t i = 0; i < ARRAY_SIZE(spellings) && !result; i++)
		result = matches(typed, spellings[i]) ||
			 (text_ends_with(unit, ".service") &&
			  matches_start(typed, spellings[i],
					strlen(spellings[i]) - strlen(".service")));
	free(decoded);
	return result;
}

bool pattern_matches_labels(const struct pattern *pattern, const struct labels *labels)
{
	const char *typed = pattern->typed, *value = labels->value[pattern->label];

	if (pattern->or_unit && !value && labels->value[LABEL_UNIT])
		return matches_unit(typed, labels->value[LABEL_UNIT]);
	if (!value)
		return false;
	switch (pattern->label) {
	case LABEL_CONTAINER:
		return matches(typed, value) ||
		       matches_id(typed, labels->value[LABEL_CONTAINER_ID]);
	case LABEL_POD:
		return matches(typed, value) || matches_id(typed, labels->value[LABEL_POD_UID]);
	case LABEL_IMAGE:
		return matches_image(typed, value);
	case LABEL_UNIT:
		return matches_unit(typed, value);
	default:
		return matches(typed, value);
	}
}
