#include "history/protocol.h"

#include <endian.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

/* How every release begins to refuse another version. */
#define OTHER_VERSION "it speaks protocol "

/* A refusal is a 32-bit length, this mark where a record has a letter of its magic, and a string.
 */
enum { REFUSAL_MARK = 1, REFUSAL_HEADER = 5, REFUSAL_MAX = 512 };
enum { TAG_DATA_DIR = 1, TAG_STUCK, TAG_OVERTAKEN, TAG_OLDEST };
enum { RECORD_BYTES_MAX = 256 << 20 };

_Static_assert(sizeof(struct request) == 24, "a request has no padding");

struct request request_make(enum request_type type, uint64_t from_ns, uint64_t to_ns)
{
	return (struct request){ PROTOCOL_MAGIC, PROTOCOL_VERSION, type, htole64(from_ns),
				 htole64(to_ns) };
}

void put_refusal(struct bytes *out, const char *format, ...)
{
	struct bytes string = { 0 };
	char text[REFUSAL_MAX / 2];
	uint32_t len;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	put_string(&string, text);
	len = htole32(string.len);
	put_bytes(out, &len, sizeof(len));
	vec_push(out, REFUSAL_MARK);
	put_bytes(out, string.at, string.len);
	vec_free(&string);
}

void put_other_release(struct bytes *out, int version)
{
	put_refusal(out,
		    OTHER_VERSION "%d, not %d, so it is of another release; use the same cgperf as "
				  "it runs, %s",
		    PROTOCOL_VERSION, version, CGPERF_VERSION);
}

void put_status(struct batch *batch, const struct collector_status *status)
{
	struct bytes head = { 0 };

	put_field_string(&head, TAG_DATA_DIR, status->data_dir);
	put_field_number(&head, TAG_STUCK, status->stuck);
	put_field_number(&head, TAG_OVERTAKEN, status->overtaken);
	put_field_number(&head, TAG_OLDEST, status->oldest_ns);
	batch_add(batch, RECORD_END, &(struct block_span){ 0 }, &head, NULL);
	vec_free(&head);
}

static int not_ours(struct error *err)
{
	return error_set(err, -EPROTO, "its answer is not in cgperf's query protocol");
}

static int take_status(struct collector_status *status, struct reader in, struct error *err)
{
	free(status->data_dir);
	*status = (struct collector_status){ 0 };
	while (in.at < in.end) {
		struct reader value;
		uint64_t tag = get_field(&in, &value);

		if (tag == TAG_DATA_DIR && reader_require(&in, !status->data_dir))
			status->data_dir = get_string(&value, TEXT_MAX);
		else if (tag == TAG_STUCK)
			status->stuck = get_number(&value);
		else if (tag == TAG_OVERTAKEN)
			status->overtaken = get_number(&value);
		else if (tag == TAG_OLDEST)
			status->oldest_ns = get_number(&value);
		reader_require(&in, !value.failed);
	}
	return in.failed ? not_ours(err) : 1;
}

static int take_refusal(struct reader in, struct error *err)
{
	uint32_t len;
	char *text;

	memcpy(&len, in.at, sizeof(len));
	in.at += REFUSAL_HEADER;
	if (le32toh(len) > REFUSAL_MAX)
		return not_ours(err);
	if (le32toh(len) > in.end - in.at)
		return 0;
	text = get_string(&in, REFUSAL_MAX);
	if (text && strncmp(text, OTHER_VERSION, strlen(OTHER_VERSION)) == 0)
		error_set(err, 0,
			  "it is of another release than this cgperf, %s; if you have upgraded, "
			  "restart it (%s)",
			  CGPERF_VERSION, text);
	else
		error_set(err, 0, "%s", text ?: "it refuses, and gives no reason");
	free(text);
	return -EREMOTEIO;
}

static int take_record(struct replies *replies, const struct record *record, struct reader bytes,
		       struct error *err)
{
	struct segment_id id = { record->stretch, record->segment };

	if (record->type == RECORD_END) {
		bytes.at += RECORD_HEADER;
		return take_status(&replies->status, get_bytes(&bytes, record->head_len), err);
	}
	if (id.stretch != PRESENT_STRETCH && segment_order(id) > segment_order(replies->newest))
		replies->newest = id;
	return store_take_record(replies->store, *record, bytes.at, err);
}

int replies_take(struct replies *replies, struct reader *stream, struct error *err)
{
	int ret = 0;

	while (!ret && stream->end - stream->at >= REFUSAL_HEADER) {
		struct record record;

		if (stream->at[REFUSAL_HEADER - 1] == REFUSAL_MARK)
			return take_refusal(*stream, err);
		if (stream->end - stream->at < RECORD_HEADER)
			break;
		if (record_parse(stream->at, &record) || record_size(&record) > RECORD_BYTES_MAX)
			return not_ours(err);
		if (stream->end - stream->at < record_size(&record))
			break;
		ret = take_record(replies, &record, get_bytes(stream, record_size(&record)), err);
	}
	return ret;
}
