#include "container/name_files.h"

#include <sys/param.h>

#include "base/clock.h"

#define POLL_GAP_NS (500 * NS_PER_MS)

void name_files_add(struct name_files *files, uint64_t cgroup_id, const struct info_origin *origin)
{
	vec_push(&files->all, (struct name_file){ cgroup_id, .origin = { xstrdup(origin->path),
									 origin->owner } });
}

static void forget_removed(struct name_files *files, const struct cgroup_tree *tree)
{
	size_t kept = 0, next = files->next;

	for (size_t i = 0; i < files->all.len; i++) {
		const struct name_file *file = &files->all.at[i];
		const struct cgroup *cgroup = cgroup_tree_find(tree, file->cgroup_id);

		if (cgroup && cgroup->labels && !cgroup->removed_ns) {
			files->all.at[kept++] = *file;
		} else {
			free(file->origin.path);
			files->next -= i < next;
		}
	}
	files->all.len = kept;
}

static bool has_changed(struct name_file *file, const struct metadata *metadata)
{
	uint64_t before = file->changed_ns;

	if (metadata_changed_at(metadata, &file->origin, &file->changed_ns))
		return false;
	return !before || before != file->changed_ns;
}

void name_files_poll(struct name_files *files, const struct metadata *metadata,
		     const struct cgroup_tree *tree, uint64_t now, name_reader *reread,
		     void *context)
{
	uint64_t due = (now - files->polled_ns) / (NS_PER_SEC / NAME_FILES_PER_SECOND);

	if (now < files->polled_ns + POLL_GAP_NS)
		return;
	files->polled_ns = now;
	forget_removed(files, tree);
	for (due = MIN(due, files->all.len); due; due--) {
		struct name_file *file;

		files->next %= files->all.len;
		file = &files->all.at[files->next++];
		if (file->renames < RENAMES_MAX && has_changed(file, metadata))
			file->renames +=
				reread(context, cgroup_tree_find(tree, file->cgroup_id), now);
	}
}

void name_files_free(struct name_files *files)
{
	vec_each(file, &files->all)
		free(file->origin.path);
	vec_free(&files->all);
}
