#include "select/path_glob.h"

#include <string.h>

/* Where to try again, with a star taking more of the path. */
struct retry {
	const char *glob, *path;
};

bool path_glob_is_pattern(const char *text)
{
	return strpbrk(text, "*?[");
}

/* The "]" that closes the set at glob, or NULL if it is only a bracket. */
static const char *set_end(const char *glob)
{
	const char *first = glob + 1 + (glob[1] == '!' || glob[1] == '^');

	return *first ? strchr(first + 1, ']') : NULL;
}

static bool set_has(const char *set, const char *end, unsigned char byte)
{
	bool negated = *set == '!' || *set == '^';

	for (set += negated; set < end; set++) {
		unsigned char low = *set, high = low;

		if (set[1] == '-' && set + 2 < end) {
			set += 2;
			high = *set;
		}
		if (byte >= low && byte <= high)
			return !negated;
	}
	return negated;
}

/* Moves both past one character if it matches. */
static bool step(const char **glob, const char **path)
{
	const char *end = **glob == '[' ? set_end(*glob) : NULL;
	bool wild = end || **glob == '?';

	if (!**path || (wild ? **path == '/' : **glob != **path))
		return false;
	if (end && !set_has(*glob + 1, end, **path))
		return false;
	*glob = (end ? end : *glob) + 1;
	do
		(*path)++;
	while (wild && (**path & 0xc0) == 0x80);
	return true;
}

/* Only the latest star of each kind is ever retried, so no glob takes exponential time. */
bool path_glob_match(const char *glob, const char *path)
{
	struct retry star = { 0 }, deep = { 0 };
	const char *start = glob;
	bool whole_components = false;

	while (*glob || *path) {
		size_t stars = strspn(glob, "*");

		if (stars > 1) {
			whole_components = glob > start && glob[-1] == '/' && glob[stars] == '/';
			glob += stars + whole_components;
			deep = (struct retry){ glob, path };
			star.glob = NULL;
		} else if (stars) {
			star = (struct retry){ ++glob, path };
		} else if (step(&glob, &path)) {
			continue;
		} else if (star.glob && *star.path && *star.path != '/') {
			glob = star.glob;
			path = ++star.path;
		} else {
			if (deep.glob && whole_components)
				deep.path = strchrnul(deep.path, '/');
			if (!deep.glob || !*deep.path)
				return false;
			glob = deep.glob;
			path = ++deep.path;
			star.glob = NULL;
		}
	}
	return true;
}
