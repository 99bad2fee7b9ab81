#include "history/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "history/scan.h"

/* With the program itself, a query stays within 256 MiB. */
enum { ROOM_MAX = 224 << 20, ROOM_BASE = 64 << 20, ROOM_PER_BYTE = 1000 };
enum { READ_BYTES_MAX = 64 << 20, WARNINGS_MAX = 10 };

static const char *const tier_names[TIERS] = { "intervals", "minutes", "hours" };

uint64_t segment_period_ns(enum tier tier)
{
	return (uint64_t[]){ NS_PER_MINUTE, NS_PER_HOUR, 6 * NS_PER_HOUR }[tier];
}

char *segment_file_name(enum tier tier, uint32_t stretch, uint32_t number, uint64_t first_ns)
{
	time_t seconds = (time_t)(first_ns / NS_PER_SEC);
	struct tm fields;
	char time[32];

	strftime(time, sizeof(time), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &fields));
	return xasprintf("%s-%" PRIu32 "-%" PRIu32 ".%s", time, stretch, number, tier_names[tier]);
}

static bool parse_file_name(const char *name, uint32_t *stretch, struct segment *segment)
{
	struct tm at = { 0 };
	int len = 0;

	/* NOLINTNEXTLINE(cert-err34-c): the widths keep every number in range */
	if (sscanf(name, "%4d%2d%2dT%2d%2d%2dZ-%9" SCNu32 "-%9" SCNu32 ".%n", &at.tm_year,
		   &at.tm_mon, &at.tm_mday, &at.tm_hour, &at.tm_min, &at.tm_sec, stretch,
		   &segment->number, &len) != 8 ||
	    !len)
		return false;
	at.tm_year -= 1900;
	at.tm_mon--;
	segment->first_ns = (uint64_t)timegm(&at) * NS_PER_SEC;
	for (segment->tier = 0; segment->tier < TIERS; segment->tier++) {
		uint64_t period = segment_period_ns(segment->tier);

		segment->last_ns = (segment->first_ns / period + 1) * period;
		if (strcmp(name + len, tier_names[segment->tier]) == 0)
			return segment->first_ns < WALL_TIME_LIMIT;
	}
	return false;
}

bool is_segment_file(const char *name)
{
	uint32_t stretch;

	return parse_file_name(name, &stretch, &(struct segment){ 0 });
}

int store_refuse_size(const struct store *store, struct error *err)
{
	return error_set(err, -E2BIG,
			 "%s needs more memory than a query may take; ask for less time, select "
			 "fewer cgroups, or sum over more CPUs",
			 store->path);
}

int store_take_room(struct store *store, size_t bytes, struct error *err)
{
	store->room -= MIN(store->room, bytes);
	return store->room ? 0 : store_refuse_size(store, err);
}

static bool may_warn(struct store *store)
{
	if (!store->quiet && ++store->warnings == WARNINGS_MAX + 1)
		log_warn("%s has more damage than that", store->path);
	return !store->quiet && store->warnings <= WARNINGS_MAX;
}

bool record_lose(struct store *store, struct segment *segment, struct record *record)
{
	if (!record->lost && may_warn(store))
		log_warn("%s%s%s is damaged at byte %jd; %s %s", store->path,
			 segment->file ? "/" : "", segment->file ?: "", (intmax_t)record->offset,
			 record->type == RECORD_BLOCK ? "that costs the block from"
						      : "that costs one copy of names for",
			 time_local_range(record->span.start_ns, record->span.end_ns).text);
	segment->damaged |= record->type != RECORD_BLOCK;
	record->lost = true;
	return false;
}

static int refuse_version(const struct store *store, struct error *err)
{
	return error_set(err, -ENOTSUP,
			 "%s was written by a newer cgperf; this one reads history up to format "
			 "%d, so upgrade it",
			 store->path, STORE_VERSION);
}

static void warn_of_scan(struct store *store, const char *file)
{
	if (may_warn(store))
		log_warn("%s%s%s is damaged; a record that cannot be read is left out", store->path,
			 file ? "/" : "", file ?: "");
}

static struct stretch *find_stretch(struct store *store, uint32_t number)
{
	struct stretch *stretch;

	HASH_FIND(hh, store->stretches, &number, sizeof(number), stretch);
	if (!stretch) {
		stretch = xcalloc(1, sizeof(*stretch));
		stretch->number = number;
		HASH_ADD(hh, store->stretches, number, sizeof(number), stretch);
	}
	return stretch;
}

static struct segment *add_segment(struct stretch *stretch, const struct segment *like)
{
	struct segment *segment = xcalloc(1, sizeof(*segment));

	*segment = *like;
	segment->stretch = stretch;
	return vec_push(&stretch->tiers[segment->tier], segment);
}

static int by_time(const void *left, const void *right)
{
	const struct segment *a = *(struct segment *const *)left;
	const struct segment *b = *(struct segment *const *)right;

	if (a->first_ns / NS_PER_SEC != b->first_ns / NS_PER_SEC)
		return a->first_ns < b->first_ns ? -1 : 1;
	if (a->number != b->number)
		return a->number < b->number ? -1 : 1;
	return segment_in_memory(a) - segment_in_memory(b);
}

static int by_number(const struct stretch *a, const struct stretch *b)
{
	return (a->number > b->number) - (a->number < b->number);
}

static void sort_segments(struct store *store)
{
	HASH_SORT(store->stretches, by_number);
	stretch_each(stretch, store)
		for (int tier = 0; tier < TIERS; tier++)
			vec_sort(&stretch->tiers[tier], by_time);
}

/* The newest file of each tier may have grown, to the end of its period. */
static void reopen_newest(struct stretch *stretch)
{
	for (int tier = 0; tier < TIERS; tier++) {
		struct segment *newest = NULL;

		vec_each(segment, &stretch->tiers[tier])
			newest = (*segment)->file ? *segment : newest;
		if (!newest)
			continue;
		newest->scanned = false;
		newest->last_ns = newest->first_ns + segment_period_ns(tier);
	}
}

/* The segments that were known before are in order. */
static bool is_listed(const struct stretch *stretch, const struct segment *segment, size_t known)
{
	return known &&
	       bsearch(&segment, stretch->tiers[segment->tier].at, known, sizeof(segment), by_time);
}

int store_refresh(struct store *store, struct error *err)
{
	VEC(struct segment) fresh = { 0 };
	const struct dirent *entry;
	DIR *directory;

	if (store->is_file || store->fd < 0)
		return 0;
	directory = opendir(store->path);
	if (!directory)
		return error_errno(err, "cannot read %s", store->path);
	stretch_each(stretch, store)
		reopen_newest(stretch);
	while ((entry = readdir(directory))) {
		struct segment segment = { 0 };
		uint32_t number;

		if (!parse_file_name(entry->d_name, &number, &segment))
			continue;
		segment.stretch = find_stretch(store, number);
		if (is_listed(segment.stretch, &segment, segment.stretch->tiers[segment.tier].len))
			continue;
		segment.file = xstrdup(entry->d_name);
		vec_push(&fresh, segment);
	}
	closedir(directory);
	vec_each(segment, &fresh)
		add_segment(segment->stretch, segment);
	vec_free(&fresh);
	sort_segments(store);
	return 0;
}

/* Blocks that are out of order, or of another segment, can only be damage. */
static int add_record(struct store *store, struct segment *segment, const struct record *record,
		      struct error *err)
{
	if (record->tier != segment->tier || record->stretch != segment->stretch->number ||
	    record->segment != segment->number || record->type > RECORD_BLOCK)
		return 0;
	vec_push(&segment->records, *record);
	return store_take_room(store, 2 * sizeof(*record), err);
}

static void narrow_bounds(struct segment *segment)
{
	struct block_span span = { 0 };

	vec_each(record, &segment->records)
		if (record->type == RECORD_BLOCK)
			block_span_add(&span, &record->span);
	if (span.end_ns && !segment->file)
		segment->first_ns = span.first_ns;
	segment->last_ns = span.end_ns ? span.last_ns : segment->first_ns;
	segment->scanned = true;
}

/* A segment's records follow each other, and an end record comes last. */
static int scan_saved_file(struct store *store, off_t size, struct error *err)
{
	struct scan scan = { .fd = store->fd, .size = size };
	struct segment *segment = NULL;
	struct record record;
	bool ended = false;
	int ret;

	while ((ret = scan_next(&scan, &record)) > 0) {
		ended = record.type == RECORD_END;
		if (record.type >= RECORD_END || record.tier >= TIERS)
			continue;
		if (!segment || record.stretch != segment->stretch->number ||
		    record.tier != segment->tier || record.segment != segment->number) {
			segment =
				add_segment(find_stretch(store, record.stretch),
					    &(struct segment){ .tier = record.tier,
							       .number = record.segment,
							       .first_ns = record.span.first_ns });
		}
		ret = add_record(store, segment, &record, err);
		if (ret)
			return ret;
	}
	if (ret)
		return refuse_version(store, err);
	if (!segment)
		return error_usage(err, "%s is not a file that 'cgperf save' wrote", store->path);
	if (scan.damaged)
		warn_of_scan(store, NULL);
	else if (!ended && may_warn(store))
		log_warn("%s is cut short; its end is missing", store->path);
	stretch_each(stretch, store) {
		for (int tier = 0; tier < TIERS; tier++) {
			vec_each(each, &stretch->tiers[tier]) {
				(*each)->damaged = scan.damaged;
				narrow_bounds(*each);
			}
		}
	}
	sort_segments(store);
	return 0;
}

void store_init(struct store *store, const char *name)
{
	*store = (struct store){ xstrdup(name), .room = ROOM_MAX, .fd = -1, .segment_fd = -1 };
}

int store_add_directory(struct store *store, const char *path, struct error *err)
{
	store->fd = open(path, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
	if (store->fd < 0)
		return error_errno(err, "cannot read %s", path);
	free(store->path);
	store->path = xstrdup(path);
	return store_refresh(store, err);
}

int store_open(struct store *store, const char *path, struct error *err)
{
	struct stat status;

	store_init(store, path);
	store->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (store->fd < 0 || fstat(store->fd, &status))
		return error_errno(err, "cannot read %s", path);
	if (S_ISDIR(status.st_mode))
		return store_refresh(store, err);
	if (!S_ISREG(status.st_mode))
		return error_usage(err, "%s is not a socket, a directory or a plain file", path);
	store->is_file = true;
	store->room =
		MIN(ROOM_MAX, ROOM_BASE + MIN((size_t)status.st_size, ROOM_MAX) * ROOM_PER_BYTE);
	return scan_saved_file(store, status.st_size, err);
}

/* Records come in order, so their segment is nearly always the last. */
static struct segment *memory_segment(struct store *store, const struct record *record)
{
	struct stretch *stretch = find_stretch(store, record->stretch);
	struct segments *segments = &stretch->tiers[TIER_INTERVALS];
	struct segment *segment;

	for (size_t i = segments->len; i--;)
		if (segment_in_memory(segments->at[i]) &&
		    segments->at[i]->number == record->segment)
			return segments->at[i];
	segment = add_segment(stretch, &(struct segment){ .number = record->segment,
							  .first_ns = record->span.first_ns,
							  .scanned = true });
	vec_reserve(&segment->memory, 1);
	HASH_SORT(store->stretches, by_number);
	vec_sort(segments, by_time);
	return segment;
}

int store_take_record(struct store *store, struct record record, const uint8_t *bytes,
		      struct error *err)
{
	struct segment *segment = memory_segment(store, &record);

	record.offset = (off_t)segment->memory.len;
	put_bytes(&segment->memory, bytes, record_size(&record));
	segment->last_ns = MAX(segment->last_ns, record.span.last_ns);
	return store_take_room(store, record_size(&record), err)
		       ?: add_record(store, segment, &record, err);
}

static void segment_free(struct segment *segment)
{
	vec_free(&segment->records);
	vec_free(&segment->memory);
	free(segment->file);
	free(segment);
}

void store_forget_memory(struct store *store, struct segment_id keep)
{
	stretch_each(stretch, store) {
		struct segments *segments = &stretch->tiers[TIER_INTERVALS];
		size_t kept = 0;

		vec_each(segment, segments) {
			if (!segment_in_memory(*segment) || !segment_is_before(*segment, keep)) {
				segments->at[kept++] = *segment;
				continue;
			}
			store->room += 2 * sizeof(struct record) * (*segment)->records.len +
				       (*segment)->memory.len;
			segment_free(*segment);
		}
		segments->len = kept;
	}
}

static void stretch_free(struct stretch *stretch)
{
	for (int tier = 0; tier < TIERS; tier++) {
		vec_each(segment, &stretch->tiers[tier])
			segment_free(*segment);
		vec_free(&stretch->tiers[tier]);
	}
	if (stretch->info)
		stretch_info_free(stretch->info);
	free(stretch->info);
	free(stretch);
}

void store_close(struct store *store)
{
	if (!store->path)
		return;
	hash_release(store->stretches, stretch_free);
	if (store->fd >= 0)
		close(store->fd);
	if (store->segment_fd >= 0)
		close(store->segment_fd);
	free(store->path);
	*store = (struct store){ 0 };
}

/* One file is open at a time. Returns -1 and sets errno if it cannot be opened. */
static int file_of(struct store *store, const struct segment *segment)
{
	if (store->is_file)
		return store->fd;
	if (store->open_segment == segment && store->segment_fd >= 0)
		return store->segment_fd;
	if (store->segment_fd >= 0)
		close(store->segment_fd);
	store->open_segment = segment;
	store->segment_fd = openat(store->fd, segment->file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return store->segment_fd;
}

uint64_t segment_bytes(const struct store *store, const struct segment *segment)
{
	struct stat status;

	return fstatat(store->fd, segment->file, &status, AT_SYMLINK_NOFOLLOW) ? 0 : status.st_size;
}

int segment_scan(struct store *store, struct segment *segment, struct error *err)
{
	struct scan scan = { .offset = segment->scanned_bytes };
	struct record record;
	struct stat status;
	int ret = 0, more;

	if (segment->scanned || store_skips(store, segment))
		return 0;
	scan.fd = file_of(store, segment);
	if (scan.fd >= 0 && !fstat(scan.fd, &status))
		scan.size = status.st_size;
	else if (errno != ENOENT)
		return error_errno(err, "cannot read %s/%s", store->path, segment->file);
	while (!ret && (more = scan_next(&scan, &record)))
		ret = more < 0 ? refuse_version(store, err)
			       : add_record(store, segment, &record, err);
	if (scan.damaged && !segment->damaged)
		warn_of_scan(store, segment->file);
	segment->damaged |= scan.damaged;
	segment->scanned_bytes = scan.offset;
	if (!ret)
		narrow_bounds(segment);
	return ret;
}

static bool read_checked(struct store *store, struct segment *segment, struct record *record,
			 off_t offset, uint32_t len, uint32_t crc, struct bytes *out)
{
	int fd = segment_in_memory(segment) ? 0 : file_of(store, segment);
	uint8_t *at;

	/* The collector has deleted it since we listed it, which is no damage. */
	record->lost |= fd < 0 && errno == ENOENT;
	if (record->lost || len > READ_BYTES_MAX)
		return record_lose(store, segment, record);
	at = (uint8_t *)vec_reserve(out, out->len + len) + out->len;
	if (segment_in_memory(segment))
		memcpy(at, segment->memory.at + record->offset + offset, len);
	else if (pread(fd, at, len, record->offset + offset) != len)
		return record_lose(store, segment, record);
	if (checksum(at, len) != crc)
		return record_lose(store, segment, record);
	out->len += len;
	return true;
}

bool record_read_head(struct store *store, struct segment *segment, struct record *record,
		      struct bytes *out)
{
	out->len = 0;
	if (record->head_len > RECORD_HEAD_MAX)
		return record_lose(store, segment, record);
	return read_checked(store, segment, record, RECORD_HEADER, record->head_len,
			    record->head_crc, out);
}

bool record_read_body(struct store *store, struct segment *segment, struct record *record,
		      uint32_t offset, uint32_t len, uint32_t crc, struct bytes *out)
{
	return read_checked(store, segment, record,
			    (off_t)RECORD_HEADER + record->head_len + offset, len, crc, out);
}

bool record_is_spare(const struct segment *segment, const struct record *record)
{
	const struct record *before = record > segment->records.at ? record - 1 : NULL;

	return before && !before->lost && before->type == record->type &&
	       before->head_len == record->head_len && before->head_crc == record->head_crc;
}

void block_span_add(struct block_span *sum, const struct block_span *more)
{
	sum->start_ns = sum->end_ns ? MIN(sum->start_ns, more->start_ns) : more->start_ns;
	sum->first_ns = sum->end_ns ? MIN(sum->first_ns, more->first_ns) : more->first_ns;
	sum->last_ns = MAX(sum->last_ns, more->last_ns);
	sum->end_ns = MAX(sum->end_ns, more->end_ns);
	sum->elapsed_ns += more->elapsed_ns;
}

/* Adds the first segment that has a block, from one end. */
static int add_outermost(struct store *store, const struct segments *segments, bool newest,
			 struct block_span *span, struct error *err)
{
	bool found = false;
	int ret = 0;

	for (size_t i = 0; i < segments->len && !ret && !found; i++) {
		struct segment *segment = segments->at[newest ? segments->len - 1 - i : i];

		ret = segment_scan(store, segment, err);
		vec_each(record, &segment->records) {
			if (record->type == RECORD_BLOCK)
				block_span_add(span, &record->span);
			found |= record->type == RECORD_BLOCK;
		}
	}
	return ret;
}

int stretch_span(struct store *store, struct stretch *stretch, enum tier tier,
		 struct block_span *span, struct error *err)
{
	int ret = 0;

	*span = (struct block_span){ 0 };
	for (enum tier each = 0; each < TIERS && !ret; each++)
		if (each == tier || tier == TIERS)
			ret = add_outermost(store, &stretch->tiers[each], false, span, err)
				      ?: add_outermost(store, &stretch->tiers[each], true, span,
						       err);
	span->elapsed_ns = span->end_ns - span->start_ns;
	return ret;
}
