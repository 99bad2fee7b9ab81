#include "metric/user_metrics.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <math.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "metric/scan.h"

enum metric_constraint metric_constraint_of(const char *text)
{
	if (!text)
		return METRIC_GROUPED;
	if (strcasecmp(text, "NO_GROUP_EVENTS") == 0)
		return METRIC_NEVER_GROUPED;
	if (strcasecmp(text, "NO_GROUP_EVENTS_NMI") == 0 ||
	    strcasecmp(text, "NO_NMI_WATCHDOG") == 0)
		return METRIC_UNGROUPED_WITH_WATCHDOG;
	return strcasecmp(text, "NO_GROUP_EVENTS_SMT") == 0 ? METRIC_UNGROUPED_WITH_SMT
							    : METRIC_GROUPED;
}

static char *keep(struct user_metrics *metrics, char *text)
{
	return vec_push(&metrics->owned, text);
}

static bool is_valid_name(const char *name, const char *punctuation)
{
	if (!*name || *name == '-' || isdigit((unsigned char)*name) ||
	    strlen(name) > METRIC_MAX_NAME)
		return false;
	for (; *name; name++)
		if (!isascii(*name) || !(isalnum(*name) || strchr(punctuation, *name)))
			return false;
	return true;
}

static bool same_text(const char *a, const char *b)
{
	return strcasecmp(a ?: "", b ?: "") == 0;
}

/* A factor, a unit, or a factor and then a unit. */
static int check_scale_unit(const char *name, const char *text, struct error *err)
{
	double factor;
	const char *unit = scan_factor(text, &factor);

	if (*unit == ',')
		return error_usage(err,
				   "metric '%s': the factor in '%.80s' has a comma; write 0.5 "
				   "for a half, and 1000 for a thousand",
				   name, text);
	if (!isnormal(factor))
		return error_usage(err,
				   "metric '%s': the factor in '%.80s' must be a finite "
				   "number other than 0",
				   name, text);
	if (strchr(unit, ';') || isdigit((unsigned char)*unit) ||
	    (*unit && strchr(".'_/*^+-", *unit) &&
	     isdigit((unsigned char)unit[1 + (unit[1] == ' ')])))
		return error_usage(err,
				   "metric '%s': '%.80s' is not one number and then a unit, "
				   "as in '100%%' or '1e-3 ms'; put arithmetic in the formula",
				   name, text);
	return 0;
}

static int add(struct user_metrics *metrics, const struct metric_definition *definition,
	       struct error *err)
{
	if (!is_valid_name(definition->name, definition->from_json ? "_.-%;" : "_.-"))
		return error_usage(err,
				   "'%.80s' cannot name a metric: use up to %d letters, digits, "
				   "'_', '.' and '-', starting with a letter",
				   definition->name, METRIC_MAX_NAME);
	if (definition->scale_unit &&
	    check_scale_unit(definition->name, definition->scale_unit, err))
		return -EINVAL;
	vec_each(other, &metrics->definitions)
		if (same_text(other->name, definition->name) &&
		    same_text(other->pmu, definition->pmu))
			return error_usage(err, "metric '%s' is defined twice; rename one",
					   definition->name);
	if (metrics->definitions.len == METRIC_MAX_DEFINED)
		return error_usage(err, "more than %d metrics are defined", METRIC_MAX_DEFINED);
	vec_push(&metrics->definitions, *definition);
	return 0;
}

/* serve.conf takes quotes around a value, so people write them here too. */
static char *unquote(char *text)
{
	size_t len = strlen(text = text_trim(text));

	if (len < 2 || !strchr("\"'", *text) || strchr(text + 1, *text) != text + len - 1)
		return text;
	text[len - 1] = '\0';
	return text + 1;
}

static int define(struct user_metrics *metrics, const char *text, const char *source,
		  struct error *err)
{
	char *rest = text_plain_spaces(keep(metrics, xstrdup(text)));
	char *name = strsep(&rest, "=");
	struct metric_definition definition = { .name = text_trim(name), .source = source };

	if (!rest)
		return error_usage(err,
				   "'%.80s' is not NAME=FORMULA, as in 'ipc=instructions/cycles'",
				   definition.name);
	rest = unquote(rest);
	definition.formula = definition.description = text_trim(strsep(&rest, ";"));
	definition.scale_unit = rest;
	return add(metrics, &definition, err);
}

int user_metrics_define(struct user_metrics *metrics, const char *text, struct error *err)
{
	return define(metrics, text, NULL, err);
}

/*
 * "#smt_on" is a literal, but a '#' that starts a line or stands before a space starts a comment.
 */
static char *strip_comment(char *line)
{
	line = text_trim(line);
	for (char *mark = strchr(line, '#'); mark; mark = strchr(mark + 1, '#'))
		if (mark == line || !isalpha((unsigned char)mark[1]))
			*mark = '\0';
	return line;
}

static int parse_lines(struct user_metrics *metrics, const char *text, const char *path,
		       struct error *err)
{
	char *copy = xstrdup(text), *rest = copy;
	int ret = 0;

	for (int number = 1; rest && !ret; number++) {
		char *line = strip_comment(text_next_line(&rest));
		const char *source;

		if (!*line)
			continue;
		source = keep(metrics, xasprintf("%s:%d", path, number));
		ret = define(metrics, line, source, err);
		if (ret)
			error_prefix(err, ret, "%s", source);
	}
	free(copy);
	return ret;
}

static int parse_entry(struct user_metrics *metrics, json_t *entry, const char *source,
		       struct error *err)
{
	struct metric_definition definition = { .source = source, .from_json = true };
	const char *constraint = NULL, *key;
	const struct {
		const char *key, **text;
	} fields[] = {
		{ "MetricName", &definition.name },
		{ "MetricExpr", &definition.formula },
		{ "ScaleUnit", &definition.scale_unit },
		{ "MetricThreshold", &definition.threshold },
		{ "MetricGroup", &definition.groups },
		{ "BriefDescription", &definition.description },
		{ "MetricConstraint", &constraint },
		{ "Unit", &definition.pmu },
	};
	json_t *value;

	json_object_foreach(entry, key, value) {
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
			char *text;

			if (strcasecmp(key, fields[i].key) != 0)
				continue;
			if (!json_is_string(value))
				return error_usage(err, "%s must be a string", fields[i].key);
			text = text_trim(keep(metrics, xstrdup(json_string_value(value))));
			*fields[i].text = *text ? text : NULL;
		}
	}
	/* Vendors' files have events among their metrics, and Arm's refer to other files. */
	if (!definition.formula &&
	    (json_object_get(entry, "EventName") || json_object_get(entry, "ArchStdEvent")))
		return 0;
	if (!definition.name && json_object_get(entry, "ArchStdEvent"))
		definition.name = keep(
			metrics,
			xstrdup(json_string_value(json_object_get(entry, "ArchStdEvent")) ?: ""));
	if (!definition.name || !definition.formula)
		return error_usage(err, "expected an object with MetricName and MetricExpr");
	definition.constraint = metric_constraint_of(constraint);
	return add(metrics, &definition, err);
}

static int parse_json(struct user_metrics *metrics, const char *text, const char *path,
		      struct error *err)
{
	const char *source = keep(metrics, xstrdup(path));
	json_error_t fault;
	json_t *root = json_loads(text, 0, &fault), *entry;
	size_t index;
	int ret = 0;

	if (!root)
		return error_usage(err, "%s:%d:%d: %s", path, fault.line, fault.column, fault.text);
	if (!json_is_array(root))
		ret = error_usage(err, "%s: expected an array of metrics; put [ ] around it", path);
	json_array_foreach(root, index, entry) {
		ret = parse_entry(metrics, entry, source, err);
		if (ret) {
			error_prefix(err, ret, "%s: entry %zu", path, index + 1);
			break;
		}
	}
	json_decref(root);
	return ret;
}

int user_metrics_parse(struct user_metrics *metrics, const char *text, const char *path,
		       struct error *err)
{
	char first;

	text = text_after(text, "\xef\xbb\xbf") ?: text;
	first = text[strspn(text, " \t\r\n")];
	return (first == '[' || first == '{' ? parse_json : parse_lines)(metrics, text, path, err);
}

int user_metrics_load(struct user_metrics *metrics, const char *path, struct error *err)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), ret;
	size_t len = 0, before = metrics->definitions.len;
	char *text = fd < 0 ? NULL : file_read_fd(fd, METRIC_FILE_MAX_BYTES, &len);

	if (!text && errno == EFBIG)
		ret = error_usage(err, "%s is larger than 1 MiB; split it", path);
	else if (!text)
		ret = error_usage(err, "cannot read the metric file %s: %s", path, strerror(errno));
	else if (strlen(text) != len)
		ret = error_usage(err, "%s has NUL bytes, as UTF-16 does; save it as UTF-8", path);
	else
		ret = user_metrics_parse(metrics, text, path, err);
	if (!ret && metrics->definitions.len == before)
		ret = error_usage(err, "%s defines no metric; write a NAME=FORMULA on each line",
				  path);
	if (fd >= 0)
		close(fd);
	free(text);
	return ret;
}

void user_metrics_free(struct user_metrics *metrics)
{
	vec_free(&metrics->definitions);
	strings_free(&metrics->owned);
}
