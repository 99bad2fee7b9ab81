#include "history/scan.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

enum { SEARCH_BYTES = 64 << 10 };

/* Two copies of a stretch's description are within this of the start of a file. */
enum { FIRST_RECORD_WITHIN = 1 << 20 };

static int read_header(const struct scan *scan, off_t offset, struct record *record)
{
	uint8_t header[RECORD_HEADER];
	int ret = pread(scan->fd, header, sizeof(header), offset) == sizeof(header)
			  ? record_parse(header, record)
			  : -EBADMSG;

	record->offset = offset;
	return ret;
}

/*
 * Moves to the next header of our own version; a name could imitate another, but cannot have the
 * NUL that ours has. A power cut can leave zeros at the end, which are no damage.
 */
static bool skip_damage(struct scan *scan, struct record *record)
{
	off_t limit = scan->offset ? scan->size : MIN(scan->size, FIRST_RECORD_WITHIN);
	uint8_t *bytes = xcalloc(1, SEARCH_BYTES);
	bool found = false;

	for (off_t at = scan->offset; !found && at < limit; at += SEARCH_BYTES - RECORD_HEADER) {
		ssize_t len = pread(scan->fd, bytes, SEARCH_BYTES, at);

		scan->damaged |= len <= 0 || bytes[0] || memcmp(bytes, bytes + 1, len - 1) != 0;
		for (const uint8_t *next = bytes;
		     !found && len > 0 && (next = record_search(next, bytes + len - next)); next++)
			found = !read_header(scan, at + (next - bytes), record);
	}
	free(bytes);
	return found;
}

int scan_next(struct scan *scan, struct record *record)
{
	int ret;

	if (scan->size - scan->offset < RECORD_HEADER)
		return 0;
	ret = read_header(scan, scan->offset, record);
	if (ret == -ENOTSUP)
		return ret;
	if ((ret && !skip_damage(scan, record)) ||
	    record_size(record) > scan->size - record->offset)
		return 0;
	scan->offset = record->offset + record_size(record);
	return 1;
}
