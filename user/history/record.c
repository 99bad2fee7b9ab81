#include "history/record.h"

#include <endian.h>
#include <errno.h>
#include <isa-l/crc.h>
#include <stddef.h>
#include <unistd.h>

#define MAGIC "\211cgperf\n"

/* Little-endian. Every version keeps the magic, the version and the checksum where they are. */
struct header {
	char magic[sizeof(MAGIC) - 1];
	uint16_t version;
	uint8_t type, tier;
	uint32_t stretch, segment;
	uint32_t head_len, body_len, head_crc;
	uint64_t start_ns, end_ns, first_ns, last_ns, elapsed_ns;
	uint32_t reserved;
	uint32_t crc;
};

_Static_assert(sizeof(struct header) == RECORD_HEADER, "a header has no padding");

uint32_t checksum(const void *data, size_t len)
{
	return crc32_gzip_refl(0, data, len);
}

static bool span_is_valid(const struct block_span *span)
{
	return span->start_ns <= span->first_ns && span->first_ns &&
	       span->first_ns <= span->last_ns && span->last_ns <= span->end_ns &&
	       span->end_ns < WALL_TIME_LIMIT && span->elapsed_ns <= span->end_ns - span->start_ns;
}

int record_parse(const uint8_t *bytes, struct record *record)
{
	struct header header;

	memcpy(&header, bytes, sizeof(header));
	if (memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0 ||
	    le32toh(header.crc) != checksum(bytes, offsetof(struct header, crc)))
		return -EBADMSG;
	if (le16toh(header.version) > STORE_VERSION)
		return -ENOTSUP;
	*record = (struct record){
		.type = header.type,
		.tier = header.tier,
		.stretch = le32toh(header.stretch),
		.segment = le32toh(header.segment),
		.head_len = le32toh(header.head_len),
		.body_len = le32toh(header.body_len),
		.head_crc = le32toh(header.head_crc),
		.span = { le64toh(header.start_ns), le64toh(header.end_ns),
			  le64toh(header.first_ns), le64toh(header.last_ns),
			  le64toh(header.elapsed_ns) },
	};
	if (record->type != RECORD_BLOCK && record->type != RECORD_NAMES)
		return 0;
	return span_is_valid(&record->span) ? 0 : -EBADMSG;
}

const uint8_t *record_search(const uint8_t *bytes, size_t len)
{
	return memmem(bytes, len, MAGIC, sizeof(MAGIC) - 1);
}

void batch_add(struct batch *batch, enum record_type type, const struct block_span *span,
	       const struct bytes *head, const struct bytes *body)
{
	struct record record = { .type = type,
				 .head_len = head->len,
				 .body_len = body ? body->len : 0,
				 .head_crc = checksum(head->at, head->len),
				 .span = *span };

	for (int copies = type == RECORD_STRETCH || type == RECORD_NAMES ? 2 : 1; copies--;) {
		record.offset = (off_t)batch->bytes.len;
		vec_push(&batch->records, record);
		vec_reserve(&batch->bytes, batch->bytes.len + record_size(&record));
		batch->bytes.len += RECORD_HEADER;
		put_bytes(&batch->bytes, head->at, head->len);
		if (body)
			put_bytes(&batch->bytes, body->at, body->len);
	}
}

void batch_seal(struct batch *batch, enum tier tier, uint32_t stretch, uint32_t segment)
{
	vec_each(record, &batch->records) {
		struct header header = {
			.magic = MAGIC,
			.version = htole16(STORE_VERSION),
			.type = record->type,
			.tier = tier,
			.stretch = htole32(stretch),
			.segment = htole32(segment),
			.head_len = htole32(record->head_len),
			.body_len = htole32(record->body_len),
			.head_crc = htole32(record->head_crc),
			.start_ns = htole64(record->span.start_ns),
			.end_ns = htole64(record->span.end_ns),
			.first_ns = htole64(record->span.first_ns),
			.last_ns = htole64(record->span.last_ns),
			.elapsed_ns = htole64(record->span.elapsed_ns),
		};

		header.crc = htole32(checksum(&header, offsetof(struct header, crc)));
		memcpy(batch->bytes.at + record->offset, &header, sizeof(header));
	}
}

void batch_free(struct batch *batch)
{
	vec_free(&batch->bytes);
	vec_free(&batch->records);
}

int write_all(int fd, const struct bytes *bytes)
{
	for (size_t done = 0; done < bytes->len;) {
		ssize_t len = TEMP_FAILURE_RETRY(write(fd, bytes->at + done, bytes->len - done));

		if (len < 0)
			return -errno;
		done += len;
	}
	return 0;
}
