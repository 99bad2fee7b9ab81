#include "symbol/jit.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "symbol/confined.h"
#include "symbol/proc_maps.h"
#include "symbol/symbol_lists.h"

/* Files take their times from a coarse clock. */
#define CLOCK_SLACK_NS (20 * NS_PER_MS)

enum { KNOWN_RULES_MAX = 4096 };

struct known_rule {
	uint64_t return_address;
	union unwind_rule rule;
	UT_hash_handle hh;
};

struct jit {
	struct frame_table *table;
	struct module *module;
	const char *name; /* of the map */
	pid_t pid;
	uid_t owner;
	struct known_rule *rules;
	uint64_t started_ns; /* since the Unix epoch */
	int tmp;	     /* stays usable after the container is gone */
	int map;	     /* as last seen, in case it is deleted */
};

/* The last number on a line of /proc/PID/status. */
static long last_number(const char *status, const char *label, long otherwise)
{
	const char *line = status ? strstr(status, label) : NULL;
	const char *tab = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;

	return tab ? strtol(tab, NULL, 10) : otherwise;
}

void jit_reopen_map(struct jit *jit)
{
	int fd = jit && jit->tmp >= 0 ? confined_open(jit->tmp, jit->name) : -ENOENT;

	if (fd == -ENOENT || (fd < 0 && jit->map >= 0))
		return;
	if (jit->map >= 0)
		close(jit->map);
	jit->map = fd;
}

struct jit *jit_open(struct frame_table *table, const char *procfs, const struct sample *sample,
		     int root)
{
	char *status = file_read("%s/%d/status", procfs, sample->pid);
	char *path = xasprintf("/tmp/perf-%ld.map", last_number(status, "\nNSpid:", sample->pid));
	struct jit *jit = xcalloc(1, sizeof(*jit));

	jit->table = table;
	jit->module = frame_table_add_module(table, MODULE_JIT, path);
	jit->name = strrchr(jit->module->path, '/') + 1;
	jit->owner = last_number(status, "\nUid:", 0);
	jit->pid = sample->pid;
	jit->started_ns = sample->started_ns;
	jit->tmp = !status ? -ESRCH : root < 0 ? root : confined_directory(root, "/tmp");
	jit->map = jit->tmp < 0 ? jit->tmp : -ENOENT;
	jit_reopen_map(jit);
	free(status);
	free(path);
	return jit;
}

struct module *jit_module(const struct jit *jit)
{
	return jit->module;
}

const char *jit_recipe(const char *path)
{
	static const char java[] =
		"start java with -XX:+PreserveFramePointer, and run \"jcmd PID "
		"Compiler.perfmap\" in its container just before the profile ends";
	static const char node[] =
		"start node with --perf-basic-prof --interpreted-frames-native-stack";
	static const char *const recipes[][2] = {
		{ "libjvm.so", java },		 { "node", node },
		{ "libnode.so", node },		 { "python3", PYTHON_RECIPE },
		{ "libpython3", PYTHON_RECIPE },
	};
	const char *slash = strrchr(path, '/');

	for (size_t i = 0; slash && i < ARRAY_SIZE(recipes); i++)
		if (text_after(slash + 1, recipes[i][0]))
			return recipes[i][1];
	return NULL;
}

/* Python's trampolines keep no frame pointer: after the call come "add $8, %rsp" and "ret". */
static union unwind_rule rule_by_code(pid_t pid, uint64_t return_address)
{
#ifdef __x86_64__
	static const unsigned char trampoline[] = { 0x48, 0x83, 0xc4, 0x08, 0xc3 };
	unsigned char code[sizeof(trampoline)];

	if (process_read_memory(pid, return_address, code, sizeof(code)) == sizeof(code) &&
	    memcmp(code, trampoline, sizeof(code)) == 0)
		return (union unwind_rule){ .base = UNWIND_FROM_SP, .cfa = 2, .return_address = 1 };
#else
	(void)pid, (void)return_address;
#endif
	return UNWIND_BY_FRAME_POINTER;
}

union unwind_rule jit_unwind_rule(struct jit *jit, uint64_t return_address)
{
	struct known_rule *known;

	HASH_FIND(hh, jit->rules, &return_address, sizeof(return_address), known);
	if (known)
		return known->rule;
	if (HASH_COUNT(jit->rules) >= KNOWN_RULES_MAX)
		return rule_by_code(jit->pid, return_address);
	known = xcalloc(1, sizeof(*known));
	known->return_address = return_address;
	known->rule = rule_by_code(jit->pid, return_address);
	HASH_ADD(hh, jit->rules, return_address, sizeof(return_address), known);
	return known->rule;
}

/* Anyone can write to /tmp, and the first process of every container has pid 1. */
static const char *reason_to_refuse(const struct jit *jit, int fd)
{
	struct stat st;

	if (fd == -ENOENT)
		return "there is no such file";
	if (fd == -ESRCH)
		return "its process was gone before it could be opened";
	if (fd == -EINVAL)
		return "it is not a regular file";
	if (fd < 0 || fstat(fd, &st))
		return frame_table_intern(jit->table, strerror(fd < 0 ? -fd : errno));
	if (st.st_uid != jit->owner && st.st_uid != 0)
		return "it belongs to another user than the process";
	if (confined_written_ns(&st) + CLOCK_SLACK_NS < jit->started_ns)
		return "it is older than the process";
	return st.st_size > JIT_MAP_MAX_BYTES ? "it is larger than 256 MiB" : NULL;
}

static void name_frames(const struct jit *jit, int fd)
{
	struct lookup lookup = { 0 };
	size_t len;
	char *text = file_read_fd(fd, JIT_MAP_MAX_BYTES, &len);

	if (!text) {
		jit->module->problem = frame_table_intern(jit->table, strerror(errno));
		return;
	}
	vec_each(frame, &jit->module->frames)
		lookup_add_address(&lookup, (*frame)->address);
	perf_map_read(text, len, &lookup);
	vec_each(frame, &jit->module->frames) {
		const struct symbol *symbol = lookup_find(&lookup, (*frame)->address);

		if (symbol)
			frame_table_set_name(jit->table, *frame, symbol->name, NULL);
	}
	lookup_free(&lookup);
	free(text);
}

void jit_finish(struct jit *jit)
{
	if (!jit)
		return;
	jit_reopen_map(jit);
	jit->module->problem = reason_to_refuse(jit, jit->map);
	if (!jit->module->problem)
		name_frames(jit, jit->map);
	if (jit->map >= 0)
		close(jit->map);
	if (jit->tmp >= 0)
		close(jit->tmp);
	hash_release(jit->rules, free);
	free(jit);
}
