#include "render/twins.h"

#include <stdio.h>

static uint64_t hash_of(const struct cgroup *cgroup)
{
	unsigned int hash;

	HASH_VALUE(cgroup->path, strlen(cgroup->path), hash);
	return hash;
}

void twins_find(struct twins *twins, const struct report *report)
{
	vec_each(row, &report->rows) {
		uint64_t hash = row->cgroup ? hash_of(row->cgroup) : 0;
		const void *known = pointer_map_find(&twins->paths, hash);

		if (row->cgroup && !row->task)
			pointer_map_put(&twins->paths, hash,
					known && known != row->cgroup ? (void *)twins
								      : row->cgroup);
	}
}

void twins_free(struct twins *twins)
{
	pointer_map_free(&twins->paths);
}

struct time_text twin_mark(const struct twins *twins, const struct report *report,
			   const struct row *row)
{
	struct time_text mark = { "" }, time;

	if (row->task || !row->cgroup || !row->cgroup->removed_ns ||
	    pointer_map_find(&twins->paths, hash_of(row->cgroup)) != twins)
		return mark;
	time = time_local(row->cgroup->removed_ns + report->end_wall_ns - report->tally->end_ns);
	snprintf(mark.text, sizeof(mark.text), " (gone %.20s)",
		 report->end_wall_ns - report->start_wall_ns < NS_PER_DAY
			 ? strchr(time.text, ' ') + 1
			 : time.text);
	return mark;
}
