#include "symbol/frame_table.h"

#include <stddef.h>

struct interned {
	UT_hash_handle hh;
	char text[];
};

static void module_free(struct module *module)
{
	vec_free(&module->frames);
	free(module);
}

void frame_table_free(struct frame_table *table)
{
	vec_each(module, &table->modules)
		module_free(*module);
	vec_free(&table->modules);
	hash_release(table->frames, free);
	hash_release(table->names, free);
}

const char *frame_table_intern(struct frame_table *table, const char *text)
{
	size_t len = strnlen(text, SYMBOL_NAME_MAX);
	struct interned *name;

	HASH_FIND(hh, table->names, text, len, name);
	if (!name) {
		name = xcalloc(1, sizeof(*name) + len + 1);
		memcpy(name->text, text, len);
		HASH_ADD_KEYPTR(hh, table->names, name->text, len, name);
	}
	return name->text;
}

struct module *frame_table_add_module(struct frame_table *table, enum module_kind kind,
				      const char *path)
{
	struct module *module = xcalloc(1, sizeof(*module));

	module->kind = kind;
	module->path = frame_table_intern(table, path);
	module->index = table->modules.len;
	vec_push(&table->modules, module);
	return module;
}

static void name_unknown(struct frame_table *table, struct frame *frame)
{
	const char *path = frame->module->path, *slash = strrchr(path, '/');
	char *label;

	frame->dso = frame_table_intern(table, slash ? slash + 1 : path);
	frame->symbol = frame_table_intern(table, "[unknown]");
	label = xasprintf(path[0] == '[' ? "%s" : "[%s]", frame->dso);
	frame->label = frame_table_intern(table, label);
	free(label);
}

struct frame *frame_table_get(struct frame_table *table, struct module *module, uint64_t address)
{
	const size_t key_size = offsetof(struct frame, dso);
	struct frame key = { .module = module, .address = address }, *frame;

	/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): it cannot follow a key byte by byte */
	HASH_FIND(hh, table->frames, &key, key_size, frame);
	if (frame)
		return frame;
	frame = xcalloc(1, sizeof(*frame));
	*frame = key;
	frame->index = HASH_COUNT(table->frames);
	name_unknown(table, frame);
	HASH_ADD_KEYPTR(hh, table->frames, frame, key_size, frame);
	vec_push(&module->frames, frame);
	return frame;
}

void frame_table_set_name(struct frame_table *table, struct frame *frame, const char *symbol,
			  const char *dso)
{
	frame->label = frame->symbol = frame_table_intern(table, symbol);
	if (dso)
		frame->dso = frame_table_intern(table, dso);
}
