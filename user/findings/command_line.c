#include "findings/command_line.h"

#include <stdio.h>

#include "base/escape.h"

static void put_word(FILE *line, const char *option, const char *word)
{
	char *quoted = escape_shell(word);

	fprintf(line, " %s%s", option, quoted);
	free(quoted);
}

/* A name that could be taken for an option, a path, a list or a glob would select something else.
 */
static bool selects_itself(const char *name)
{
	size_t len = name ? strlen(name) : 0;

	return len && !strchr("-/ \t\r\n", *name) && !strchr(" \t\r\n", name[len - 1]) &&
	       !strpbrk(name, ",*?[");
}

static void put_service(FILE *line, const struct service *service, bool with_option)
{
	char *const *value = service->labels.value;
	const char *container = value[LABEL_CONTAINER], *pod = value[LABEL_POD];

	if (selects_itself(container) && selects_itself(pod)) {
		if (selects_itself(value[LABEL_NAMESPACE]))
			put_word(line, "--namespace ", value[LABEL_NAMESPACE]);
		put_word(line, "--pod ", pod);
		put_word(line, "--container ", container);
	} else if (!pod && selects_itself(container)) {
		put_word(line, with_option ? "--container " : "", container);
	} else if (!container && selects_itself(value[LABEL_UNIT]) &&
		   !strcmp(strrchr(service->path, '/') + 1, value[LABEL_UNIT])) {
		put_word(line, with_option ? "--unit " : "", value[LABEL_UNIT]);
	} else {
		put_word(line, with_option ? "-G " : "", service->path);
	}
}

static bool reads_back(const char *text, uint64_t second_ns)
{
	uint64_t now = clock_ns(CLOCK_REALTIME), parsed;

	return !parse_wall_time(text, now, now + NS_PER_MINUTE, &parsed) && parsed == second_ns;
}

/* The shortest spelling that means this moment today. Some local times come twice. */
static void put_time(FILE *line, const char *option, uint64_t wall_ns, bool needs_date)
{
	uint64_t second_ns = (wall_ns + NS_PER_SEC / 2) / NS_PER_SEC * NS_PER_SEC;
	struct time_text local = time_local(second_ns);
	const char *clock = strchr(local.text, ' ') + 1;

	if (!needs_date && reads_back(clock, second_ns))
		put_word(line, option, clock);
	else if (reads_back(local.text, second_ns))
		put_word(line, option, local.text);
	else
		put_word(line, option, time_rfc3339(second_ns).text);
}

static void put_window(FILE *line, const struct finding *finding, const struct question *question)
{
	bool needs_date = question->feed->is_closed ||
			  finding->since_ns + 12 * NS_PER_HOUR < clock_ns(CLOCK_REALTIME);

	if (!question->tally) {
		put_time(line, "--since ", finding->since_ns, needs_date);
		put_time(line, "--until ", MAX(finding->until_ns, finding->since_ns + NS_PER_SEC),
			 needs_date);
	}
	if (question->from)
		put_word(line, "--from ", question->from);
}

/* Only a profile can say what a service does with its time, and history has none. */
static void put_profile(FILE *line, const struct finding *finding)
{
	bool on_cpu = finding->trouble == TROUBLE_SATURATED || finding->trouble == TROUBLE_MORE_CPU;

	fputs(on_cpu ? "cgperf profile" : "cgperf profile --off-cpu", line);
	put_service(line, finding->where, true);
	fputs(" --duration 10s", line);
}

/* The minute before a kill shows whether memory leaked or jumped. */
static void put_memory_use(FILE *line, const struct finding *finding,
			   const struct question *question)
{
	struct finding longer = { .since_ns = finding->since_ns - NS_PER_MINUTE,
				  .until_ns = finding->until_ns };

	fputs("cgperf stat", line);
	put_service(line, finding->where, true);
	fputs(" -e memory-working-set,memory-limit,oom-kills -I 5s", line);
	put_window(line, &longer, question);
}

char *command_line_for(const struct finding *finding, const struct question *question)
{
	const char *topic = trouble_info(finding->trouble)->blame_for;
	char *text = NULL;
	size_t len;
	FILE *line = open_memstream(&text, &len);

	if (!line)
		out_of_memory();
	if (finding->trouble == TROUBLE_OOM_KILL) {
		put_memory_use(line, finding, question);
	} else if (!topic ||
		   (finding->trouble == TROUBLE_REPLY && finding->server == finding->where)) {
		put_profile(line, finding);
	} else {
		fputs("cgperf blame", line);
		put_service(line, finding->where, false);
		if (strcmp(topic, "cpu") != 0)
			put_word(line, "--for ", topic);
		put_window(line, finding, question);
	}
	if (fclose(line))
		out_of_memory();
	return text;
}
