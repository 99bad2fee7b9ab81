#include "store/stretch.h"

#include "history/decoder.h"

/* Stored data has these numbers. */
enum {
	TAG_BOOT = 1,
	TAG_HOST,
	TAG_MOUNT,
	TAG_ROOT_ID,
	TAG_INTERVAL,
	TAG_WALL_OFFSET,
	TAG_CPU_LIMIT,
	TAG_TOPOLOGY,
	TAG_COLUMN,
	TAG_WRITER,
};

/* Moves a frame's payload to a field. Columns and the topology are stored as they are sent. */
static void put_payload(struct bytes *out, int tag, struct bytes *frame)
{
	put_field_bytes(out, tag, frame->at + FRAME_HEADER, frame->len - FRAME_HEADER);
	vec_free(frame);
}

void stretch_info_put(struct bytes *out, const struct stretch_info *info)
{
	struct bytes frame = { 0 };

	put_field_string(out, TAG_WRITER, "cgperf " CGPERF_VERSION);
	put_field_string(out, TAG_BOOT, info->boot);
	put_field_string(out, TAG_HOST, info->host);
	put_field_string(out, TAG_MOUNT, info->mount);
	put_field_number(out, TAG_ROOT_ID, info->root_id);
	put_field_number(out, TAG_INTERVAL, info->interval_ns);
	put_field_number(out, TAG_WALL_OFFSET, info->wall_offset_ns);
	put_field_number(out, TAG_CPU_LIMIT, info->topology.cpu_limit);
	put_topology(&frame, &info->topology);
	put_payload(out, TAG_TOPOLOGY, &frame);
	vec_each(column, &info->columns) {
		put_column(&frame, column);
		put_payload(out, TAG_COLUMN, &frame);
	}
}

static void get_info_field(struct reader *in, uint64_t tag, struct stretch_info *info)
{
	char **text = tag == TAG_BOOT ? &info->boot : tag == TAG_HOST ? &info->host : &info->mount;
	struct topology *topology = &info->topology;

	if (tag >= TAG_BOOT && tag <= TAG_MOUNT && reader_require(in, !*text)) {
		*text = get_string(in, TEXT_MAX);
	} else if (tag == TAG_ROOT_ID) {
		info->root_id = get_below(in, CGROUP_ID_UNCORE);
	} else if (tag == TAG_INTERVAL) {
		info->interval_ns = get_below(in, NS_PER_DAY);
	} else if (tag == TAG_WALL_OFFSET) {
		info->wall_offset_ns = get_number(in);
	} else if (tag == TAG_CPU_LIMIT && reader_require(in, !topology->cpus)) {
		topology->cpu_limit = (int)get_below(in, CPUSET_MAX + 1);
		topology->cpus = xcalloc(topology->cpu_limit, sizeof(*topology->cpus));
	} else if (tag == TAG_TOPOLOGY) {
		get_topology(topology, in);
	} else if (tag == TAG_COLUMN &&
		   reader_require(in, info->columns.len < STORED_COLUMNS_MAX)) {
		get_column(in, vec_add(&info->columns));
	}
}

bool stretch_info_get(struct reader in, struct stretch_info *info)
{
	while (in.at < in.end) {
		struct reader value;
		uint64_t tag = get_field(&in, &value);

		get_info_field(&value, tag, info);
		reader_require(&in, !value.failed);
	}
	if (!in.failed && info->root_id && info->interval_ns && info->columns.len &&
	    cpuset_count(&info->topology.known))
		return true;
	stretch_info_free(info);
	return false;
}

void stretch_info_free(struct stretch_info *info)
{
	free(info->boot);
	free(info->host);
	free(info->mount);
	topology_free(&info->topology);
	columns_free(&info->columns);
	*info = (struct stretch_info){ 0 };
}
