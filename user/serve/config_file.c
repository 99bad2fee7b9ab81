#include "serve/config_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *read_all(const char *path, size_t *len)
{
	/* A reload must not wait for somebody to open a pipe. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), saved;
	char *bytes;

	if (fd < 0)
		return NULL;
	fcntl(fd, F_SETFL, 0);
	bytes = file_read_fd(fd, CONFIG_MAX_BYTES, len);
	saved = errno;
	close(fd);
	errno = saved;
	return bytes;
}

int config_read(const char *path, char **text, struct error *err)
{
	size_t len = 0;
	char *bytes = read_all(path, &len);
	const char *after_mark;

	if (!bytes && errno == EFBIG)
		return error_usage(err, "%s is larger than the limit of %d KiB", path,
				   CONFIG_MAX_BYTES >> 10);
	if (!bytes)
		return error_errno(err, "cannot read %s", path);
	if (strlen(bytes) != len) {
		free(bytes);
		return error_usage(err, "%s has NUL bytes in it; save it as UTF-8", path);
	}
	after_mark = text_after(bytes, BYTE_ORDER_MARK);
	*text = xstrdup(after_mark ? after_mark : bytes);
	free(bytes);
	return 0;
}

/* One letter is a short option, whose case matters. Long ones may be written Max_Series. */
static char *spell_option(const char *name, size_t len)
{
	char *option = xasprintf("%s%.*s", len == 1 ? "-" : "--", (int)len, name);

	for (char *at = option; len > 1 && *at; at++)
		*at = *at == '_' ? '-' : tolower((unsigned char)*at);
	return option;
}

/* A formula may hold #num_cpus, so a comment after a value has a space on both sides of its #. */
static void cut_comment(char *value)
{
	for (char *at = value; (at = strchr(at, '#')); at++)
		if ((at == value || isblank((unsigned char)at[-1])) &&
		    (!at[1] || isblank((unsigned char)at[1]))) {
			*at = '\0';
			return;
		}
}

static int parse_quoted(struct setting *setting, char *text, struct error *err)
{
	char *end = strchr(text + 1, text[0]), *rest;

	if (!end)
		return error_usage(err, "the value lacks its closing %c", text[0]);
	rest = text_trim(end + 1);
	if (*rest && *rest != '#')
		return error_usage(err, "'%s' follows a quoted value; give each value a line",
				   rest);
	setting->value = xstrndup(text + 1, end - text - 1);
	return 0;
}

static int parse_value(struct setting *setting, char *text, struct error *err)
{
	if (*text == '"' || *text == '\'')
		return parse_quoted(setting, text, err);
	cut_comment(text);
	text = text_trim(text);
	if (*text)
		setting->value = xstrdup(text);
	return 0;
}

static int parse_line(struct setting *setting, char *line, struct error *err)
{
	char *name = line + strspn(line, "-"), *end = name;

	while (isalnum((unsigned char)*end) || *end == '-' || *end == '_')
		end++;
	if (end == name || !strchr(" \t=:", *end))
		return error_usage(err, "expected OPTION = VALUE, not '%.80s'", line);
	setting->option = spell_option(name, end - name);
	end = text_trim(end);
	/* The colon of "listen :9579" belongs to the value. */
	if (*end == '=' || (*end == ':' && !isdigit((unsigned char)end[1])))
		end++;
	return parse_value(setting, text_trim(end), err);
}

int config_parse(struct settings *settings, const char *text, struct error *err)
{
	char *copy = text_plain_spaces(xstrdup(text)), *rest = copy;
	int ret = 0;

	for (int number = 1; rest && !ret; number++) {
		char *line = text_trim(text_next_line(&rest));

		if (*line && *line != '#' && *line != ';') {
			struct setting *setting = vec_add(settings);

			setting->line = number;
			ret = parse_line(setting, line, err);
		}
		if (ret)
			error_prefix(err, ret, "line %d", number);
	}
	free(copy);
	return ret;
}

void config_free(struct settings *settings)
{
	vec_each(setting, settings) {
		free(setting->option);
		free(setting->value);
	}
	vec_free(settings);
}
