#include "history/describe.h"

#include <errno.h>

static int describe_from(struct store *store, struct segment *segment, struct error *err)
{
	struct stretch_info info = { 0 };
	struct bytes head = { 0 };
	int ret = segment_scan(store, segment, err);

	vec_each(record, &segment->records) {
		if (ret || record->type != RECORD_STRETCH ||
		    !record_read_head(store, segment, record, &head))
			continue;
		if (!stretch_info_get(reader_of(&head), &info)) {
			record_lose(store, segment, record);
			continue;
		}
		segment->stretch->info_crc = record->head_crc;
		segment->stretch->info = memcpy(xcalloc(1, sizeof(info)), &info, sizeof(info));
		ret = store_take_room(store,
				      sizeof(info) + 2 * head.len +
					      2 * info.columns.len * sizeof(struct column) +
					      info.topology.cpu_limit * sizeof(struct cpu_location),
				      err);
		break;
	}
	vec_free(&head);
	return ret;
}

int stretch_describe(struct store *store, struct stretch *stretch, struct error *err)
{
	int ret = 0;

	for (int tier = TIERS - 1; tier >= 0; tier--)
		for (size_t i = stretch->tiers[tier].len; i-- && !ret && !stretch->info;)
			ret = describe_from(store, stretch->tiers[tier].at[i], err);
	return ret;
}

/* A later release that sums a stretch describes it in other bytes. */
int segment_check(struct store *store, struct segment *segment, struct error *err)
{
	const struct stretch *stretch = segment->stretch;
	struct bytes head = { 0 };
	bool foreign = false;

	for (size_t i = 0;
	     stretch->info && !segment->checked && !foreign && i < segment->records.len; i++) {
		struct record *record = &segment->records.at[i];
		struct stretch_info info = { 0 };

		if (record->type != RECORD_STRETCH)
			continue;
		if (record->head_crc == stretch->info_crc) {
			segment->checked = true;
		} else if (record_read_head(store, segment, record, &head) &&
			   stretch_info_get(reader_of(&head), &info)) {
			segment->checked = stretches_are_one(&info, stretch->info);
			foreign = !segment->checked;
			stretch_info_free(&info);
		}
	}
	vec_free(&head);
	if (!foreign)
		return 0;
	return error_set(
		err, -EXDEV,
		"%s mixes the history of two collectors, as at %s; give each a directory of "
		"its own",
		store->path, segment->file ?: time_local(segment->first_ns).text);
}
