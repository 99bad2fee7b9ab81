/* --format pprof. */
#include <inttypes.h>
#include <zlib.h>

#include "base/arena.h"
#include "base/escape.h"
#include "pprof.pb-c.h"
#include "profile/formats.h"

enum { GZIP_WINDOW_BITS = 15 + 16, GZIP_MEMORY_LEVEL = 8 };

struct text {
	const char *raw; /* the key, by its address */
	int64_t index;
	uint64_t function_id; /* 0 until a function has this name */
	UT_hash_handle hh;
};

/* Mappings, locations and functions are made at their first use. */
struct encoder {
	struct arena owned;
	struct text *texts;
	struct strings strings;
	VEC(Pprof__Sample *) samples;
	VEC(Pprof__Mapping *) mappings;
	VEC(Pprof__Location *) locations;
	VEC(Pprof__Function *) functions;
	uint64_t *mapping_ids, *location_ids; /* by the index of the module, and of the frame */
};

static void *take(struct encoder *encoder, size_t count, size_t size)
{
	return arena_alloc(&encoder->owned, count, size);
}

static void *new_message(struct encoder *encoder, const ProtobufCMessageDescriptor *type)
{
	void *message = take(encoder, 1, type->sizeof_message);

	protobuf_c_message_init(type, message);
	return message;
}

static struct text *text_of(struct encoder *encoder, const char *raw)
{
	struct text *text;

	HASH_FIND_PTR(encoder->texts, &raw, text);
	if (!text) {
		text = take(encoder, 1, sizeof(*text));
		*text = (struct text){ .raw = raw, .index = (int64_t)encoder->strings.len };
		HASH_ADD_PTR(encoder->texts, raw, text);
		/* pprof prints these to terminals as they are. */
		vec_push(&encoder->strings, escape_controls(raw));
	}
	return text;
}

static uint64_t mapping_id(struct encoder *encoder, const struct module *module)
{
	uint64_t *id = &encoder->mapping_ids[module->index];
	Pprof__Mapping *mapping;

	if (*id)
		return *id;
	mapping = vec_push(&encoder->mappings, new_message(encoder, &pprof__mapping__descriptor));
	mapping->id = *id = encoder->mappings.len;
	mapping->path = text_of(encoder, module->path)->index;
	mapping->build_id = module->build_id ? text_of(encoder, module->build_id)->index : 0;
	mapping->is_named = true;
	return *id;
}

static uint64_t function_id(struct encoder *encoder, const char *name)
{
	struct text *text = text_of(encoder, name);
	Pprof__Function *function;

	if (text->function_id)
		return text->function_id;
	function =
		vec_push(&encoder->functions, new_message(encoder, &pprof__function__descriptor));
	function->id = text->function_id = encoder->functions.len;
	function->name = text->index;
	return function->id;
}

static uint64_t location_id(struct encoder *encoder, const struct frame *frame)
{
	uint64_t *id = &encoder->location_ids[frame->index];
	Pprof__Location *location;

	if (*id)
		return *id;
	location =
		vec_push(&encoder->locations, new_message(encoder, &pprof__location__descriptor));
	location->id = *id = encoder->locations.len;
	location->mapping_id = mapping_id(encoder, frame->module);
	/* Profiles get passed around, and other addresses would give away a memory layout. */
	location->address = frame->module->kind == MODULE_FILE ? frame->address : 0;
	location->n_lines = 1;
	location->lines = take(encoder, 1, sizeof(*location->lines));
	location->lines[0] = new_message(encoder, &pprof__line__descriptor);
	location->lines[0]->function_id = function_id(encoder, frame->label);
	return *id;
}

static void add_label(struct encoder *encoder, Pprof__Sample *sample, const char *key,
		      const char *value)
{
	Pprof__Label *label;

	if (!value)
		return;
	label = sample->labels[sample->n_labels++] =
		new_message(encoder, &pprof__label__descriptor);
	label->key = text_of(encoder, key)->index;
	label->text = text_of(encoder, value)->index;
}

static void add_sample(struct encoder *encoder, const struct stack *stack)
{
	Pprof__Sample *sample = new_message(encoder, &pprof__sample__descriptor);
	const struct labels *labels = stack->cgroup->labels;

	sample->n_location_ids = stack->depth;
	sample->location_ids = take(encoder, stack->depth, sizeof(*sample->location_ids));
	for (size_t i = 0; i < stack->depth; i++)
		sample->location_ids[i] = location_id(encoder, stack->frames[i]);
	sample->n_values = 2;
	sample->values = take(encoder, sample->n_values, sizeof(*sample->values));
	sample->values[0] = (int64_t)stack->weight.samples;
	sample->values[1] = (int64_t)stack->weight.period;
	sample->labels = take(encoder, 2 + LABEL_COUNT, sizeof(*sample->labels));
	add_label(encoder, sample, "cgroup", stack->cgroup->path);
	add_label(encoder, sample, "comm", stack->comm);
	for (int label = 0; labels && label < LABEL_COUNT; label++)
		add_label(encoder, sample, label_name(label), labels->value[label]);
	vec_push(&encoder->samples, sample);
}

static Pprof__Unit *new_unit(struct encoder *encoder, const char *what, const char *unit)
{
	Pprof__Unit *message = new_message(encoder, &pprof__unit__descriptor);

	message->what = text_of(encoder, what)->index;
	message->unit = text_of(encoder, unit)->index;
	return message;
}

static void write_packed(FILE *file, struct encoder *encoder, const Pprof__Profile *message)
{
	z_stream stream = { .avail_in = pprof__profile__get_packed_size(message) };
	unsigned char *packed;

	stream.next_in = take(encoder, stream.avail_in, 1);
	pprof__profile__pack(message, stream.next_in);
	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	stream.avail_out = deflateBound(&stream, stream.avail_in);
	stream.next_out = packed = take(encoder, stream.avail_out, 1);
	deflate(&stream, Z_FINISH);
	fwrite(packed, 1, stream.total_out, file);
	deflateEnd(&stream);
}

static void encoder_free(struct encoder *encoder)
{
	HASH_CLEAR(hh, encoder->texts);
	arena_free(&encoder->owned);
	strings_free(&encoder->strings);
	vec_free(&encoder->samples);
	vec_free(&encoder->mappings);
	vec_free(&encoder->locations);
	vec_free(&encoder->functions);
}

void render_profile_pprof(FILE *file, const struct profile *profile)
{
	char *comment = xasprintf("%" PRIu64 " samples lost, %" PRIu64 " stacks truncated",
				  profile->lost, profile->truncated.samples);
	Pprof__Profile message = PPROF__PROFILE__INIT;
	struct encoder encoder = { 0 };
	Pprof__Unit *units[2];
	int64_t comment_index;

	encoder.mapping_ids = take(&encoder, profile->table.modules.len, sizeof(uint64_t));
	encoder.location_ids = take(&encoder, HASH_COUNT(profile->table.frames), sizeof(uint64_t));
	text_of(&encoder, "");
	comment_index = text_of(&encoder, comment)->index;
	units[0] = new_unit(&encoder, "samples", "count");
	units[1] = new_unit(&encoder, profile->event,
			    strcmp(profile->unit, "ns") == 0 ? "nanoseconds" : "count");
	vec_each(stack, &profile->stacks)
		add_sample(&encoder, *stack);

#define SET_LIST(field, items, count) (message.field = (items), message.n_##field = (count))
	SET_LIST(value_units, units, ARRAY_SIZE(units));
	SET_LIST(samples, encoder.samples.at, encoder.samples.len);
	SET_LIST(mappings, encoder.mappings.at, encoder.mappings.len);
	SET_LIST(locations, encoder.locations.at, encoder.locations.len);
	SET_LIST(functions, encoder.functions.at, encoder.functions.len);
	SET_LIST(strings, encoder.strings.at, encoder.strings.len);
	SET_LIST(comments, &comment_index, 1);
#undef SET_LIST
	message.start_ns = (int64_t)profile->start_ns;
	message.duration_ns = (int64_t)profile->duration_ns;
	message.period_unit = units[1];
	message.period = (int64_t)(profile->total.period / (profile->total.samples ?: 1));
	write_packed(file, &encoder, &message);
	encoder_free(&encoder);
	free(comment);
}
