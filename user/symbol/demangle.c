/*
 * A crafted name can keep libiberty busy for years, or overflow its stack. So it runs in a child
 * with a limit on CPU time, and a name that kills the child is passed over.
 */
#include "symbol/demangle.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "symbol/resource_limits.h"

/* Keeps out libiberty.h, which has an xcalloc() of its own. */
#define LIBIBERTY_H
#include <libiberty/demangle.h>

enum { CHILDREN = 4, BASE_MS = 200, NS_PER_NAME = 100000, MEMORY_BYTES = 256 << 20 };

struct batch {
	struct frame *const *frames;
	size_t count;
};

static bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Writes one string for each frame, which is empty if there is no better name. */
static void write_names(const void *context, int out)
{
	const struct batch *batch = context;
	struct frame *const *frames = batch->frames;

	for (size_t i = 0; i < batch->count; i++) {
		/* Rust first, since its older names are valid C++ too. */
		char *name = rust_demangle(frames[i]->symbol, DMGL_NO_OPTS)
				     ?: cplus_demangle_v3(frames[i]->symbol, DMGL_NO_OPTS);
		const char *answer = name && strlen(name) < SYMBOL_NAME_MAX ? name : "";

		if (write(out, answer, strlen(answer) + 1) < 0)
			break;
		free(name);
	}
}

/* Returns how many frames were dealt with. */
static size_t ask_child(struct frame_table *table, struct frame *const *frames, size_t count)
{
	const struct child_limits limits = { .cpu_ns = BASE_MS * NS_PER_MS + NS_PER_NAME * count,
					     .memory_bytes = MEMORY_BYTES,
					     .output_bytes = count * SYMBOL_NAME_MAX };
	size_t len, done = 0;
	char *answers = run_in_child(write_names, &(struct batch){ frames, count }, &limits, &len);

	for (size_t at = 0; answers && at < len && done < count;
	     at += strlen(answers + at) + 1, done++)
		if (answers[at])
			frame_table_set_name(table, frames[done], answers + at, NULL);
	free(answers);
	return done;
}

static int by_symbol(const void *left, const void *right)
{
	const struct frame *a = *(void *const *)left, *b = *(void *const *)right;

	return strcmp(a->symbol, b->symbol);
}

void demangle_frames(struct frame_table *table)
{
	VEC(struct frame *) frames = { 0 };
	size_t done = 0;

	for (struct frame *frame = table->frames; frame; frame = frame->hh.next)
		if (is_mangled(frame->symbol))
			vec_push(&frames, frame);
	vec_sort(&frames, by_symbol);
	for (int tries = 0; tries < CHILDREN && done < frames.len; tries++) {
		done += ask_child(table, frames.at + done, frames.len - done);
		for (size_t fatal = done; done < frames.len; done++)
			if (frames.at[done]->symbol != frames.at[fatal]->symbol)
				break;
	}
	if (done < frames.len)
		log_warn("the demangler failed %d times, so some names stay mangled", CHILDREN);
	vec_free(&frames);
}
