#include "history/names.h"

/* Stored data has these numbers, and those of enum label. */
enum { TAG_CGROUP = 1 };
enum { TAG_NAME = 1, TAG_TITLE, TAG_UNSETTLED, TAG_FIRST_LABEL = 16 };

/* A record ends with the entry that passes the first. */
enum { NAMES_BYTES = 64 << 10, NAMES_BYTES_MAX = 1 << 20 };

static void flush(struct names_writer *writer)
{
	struct bytes head = { 0 };

	if (!writer->entries.len)
		return;
	compress_bytes(writer->compressor, &head, &writer->entries);
	batch_add(writer->batch, RECORD_NAMES, writer->span, &head, NULL);
	writer->entries.len = 0;
	vec_free(&head);
}

static void add_entry(struct names_writer *writer, const uint8_t *bytes, size_t len)
{
	put_field_bytes(&writer->entries, TAG_CGROUP, bytes, len);
	if (writer->entries.len >= NAMES_BYTES)
		flush(writer);
}

static void put_text(struct bytes *out, int tag, const char *text)
{
	if (text)
		put_field_bytes(out, tag, text, strnlen(text, TEXT_MAX));
}

static struct bytes *begin_entry(struct names_writer *writer, const struct cgroup *cgroup,
				 uint64_t wall_offset_ns)
{
	struct bytes *out = &writer->entry;

	out->len = 0;
	put_number(out, cgroup->id);
	put_number(out, cgroup->parent ? cgroup->parent->id : 0);
	put_number(out, cgroup->removed_ns ? cgroup->removed_ns + wall_offset_ns : 0);
	return out;
}

void names_put(struct names_writer *writer, const struct cgroup *cgroup, uint64_t wall_offset_ns)
{
	struct bytes *out = begin_entry(writer, cgroup, wall_offset_ns);

	put_text(out, TAG_NAME, cgroup->name);
	put_text(out, TAG_TITLE, cgroup->labels->title);
	put_text(out, TAG_UNSETTLED, cgroup->labels->settled ? NULL : "");
	for (int label = 0; label < LABEL_COUNT; label++)
		put_text(out, TAG_FIRST_LABEL + label, cgroup->labels->value[label]);
	add_entry(writer, out->at, out->len);
}

void names_put_removal(struct names_writer *writer, const struct cgroup *cgroup,
		       uint64_t wall_offset_ns)
{
	const struct bytes *out = begin_entry(writer, cgroup, wall_offset_ns);

	add_entry(writer, out->at, out->len);
}

void names_copy(struct names_writer *writer, const struct name_entry *entry)
{
	add_entry(writer, entry->whole.at, entry->whole.end - entry->whole.at);
}

void names_finish(struct names_writer *writer)
{
	flush(writer);
	vec_free(&writer->entries);
	vec_free(&writer->entry);
}

struct reader names_read(struct store *store, struct segment *segment, struct record *record,
			 struct compressor *compressor, struct bytes *plain)
{
	struct bytes head = { 0 };
	bool good = record_read_head(store, segment, record, &head) &&
		    decompress_bytes(compressor, plain, reader_of(&head), NAMES_BYTES_MAX);

	vec_free(&head);
	if (good)
		return reader_of(plain);
	record_lose(store, segment, record);
	return (struct reader){ .failed = true };
}

bool names_next(struct reader *plain, struct name_entry *entry)
{
	while (plain->at < plain->end) {
		if (get_field(plain, &entry->whole) != TAG_CGROUP)
			continue;
		entry->fields = entry->whole;
		entry->id = get_number(&entry->fields);
		entry->parent_id = get_below(&entry->fields, CGROUP_ID_UNCORE);
		entry->removed_ns = get_number(&entry->fields);
		return reader_require(plain, !entry->fields.failed && entry->id);
	}
	return false;
}

bool name_entry_is_removal(const struct name_entry *entry)
{
	return entry->removed_ns && entry->fields.at == entry->fields.end;
}

const char *name_entry_peek(const struct name_entry *entry, struct bytes *scratch,
			    struct labels *labels)
{
	struct reader in = entry->fields, value;
	char *copy =
		memcpy(vec_reserve(scratch, (size_t)(in.end - in.at) + 1), in.at, in.end - in.at);
	const char *name = "";

	while (in.at < in.end) {
		uint64_t tag = get_field(&in, &value);

		if (in.failed)
			break;
		copy[value.end - entry->fields.at] = '\0';
		if (tag == TAG_NAME)
			name = copy + (value.at - entry->fields.at);
		else if (tag - TAG_FIRST_LABEL < LABEL_COUNT)
			labels->value[tag - TAG_FIRST_LABEL] = copy + (value.at - entry->fields.at);
	}
	return name;
}

static char *text_of(struct reader value)
{
	size_t len = value.end - value.at;

	return len <= TEXT_MAX ? xstrndup((const char *)value.at, len) : NULL;
}

char *name_entry_name(const struct name_entry *entry)
{
	struct reader in = entry->fields, value;
	char *name = NULL;

	while (!name && in.at < in.end)
		if (get_field(&in, &value) == TAG_NAME)
			name = text_of(value);
	if (name && *name && !strchr(name, '/'))
		return name;
	free(name);
	return NULL;
}

void name_entry_labels(const struct name_entry *entry, struct labels *labels)
{
	struct reader in = entry->fields, value;

	labels->settled |= !name_entry_is_removal(entry);
	while (in.at < in.end) {
		uint64_t tag = get_field(&in, &value), label = tag - TAG_FIRST_LABEL;
		char **field = label < LABEL_COUNT ? &labels->value[label] : &labels->title, *text;

		labels->settled &= tag != TAG_UNSETTLED;
		if (tag != TAG_TITLE && label >= LABEL_COUNT)
			continue;
		text = text_of(value);
		if (*field) {
			labels_set(labels, field, text);
			free(text);
		} else {
			*field = text;
			labels->version++;
		}
	}
}
