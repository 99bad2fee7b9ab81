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

static void frame_free(struct frame *frame)
{
	vec_free(&frame->inlined);
	free(frame);
}

void frame_table_free(struct frame_table *table)
{
	vec_each(module, &table->modules)
		module_free(*module);
	vec_free(&table->modules);
	hash_release(table->frames, frame_free);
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

static struct frame *find_or_add(struct frame_table *table, const struct frame *key, bool limited)
{
	const size_t key_size = offsetof(struct frame, dso);
	unsigned int hash = hash_number((uintptr_t)key->module * 31 + key->address +
					(uintptr_t)key->inlined_name);
	struct frame *frame;

	HASH_FIND_BYHASHVALUE(hh, table->frames, key, key_size, hash, frame);
	if (frame)
		return frame;
	if (limited && HASH_COUNT(table->frames) >= table->frames_max)
		return table->overflow;
	frame = xcalloc(1, sizeof(*frame));
	*frame = *key;
	frame->index = HASH_COUNT(table->frames);
	name_unknown(table, frame);
	HASH_ADD_KEYPTR_BYHASHVALUE(hh, table->frames, frame, key_size, hash, frame);
	vec_push(&key->module->frames, frame);
	return frame;
}

struct frame *frame_table_get(struct frame_table *table, struct module *module, uint64_t address)
{
	return find_or_add(table, &(struct frame){ .module = module, .address = address },
			   table->frames_max != 0);
}

struct frame *frame_table_get_inlined(struct frame_table *table, struct module *module,
				      const char *name)
{
	struct frame key = { .module = module, .inlined_name = frame_table_intern(table, name) };
	struct frame *frame = find_or_add(table, &key, false);

	frame_table_set_name(table, frame, name, NULL);
	return frame;
}

void frame_table_set_name(struct frame_table *table, struct frame *frame, const char *symbol,
			  const char *dso)
{
	frame->label = frame->symbol = frame_table_intern(table, symbol);
	frame->named = true;
	if (dso)
		frame->dso = frame_table_intern(table, dso);
}
