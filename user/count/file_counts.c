#include "count/file_counts.h"

struct standing {
	uint64_t id;
	uint64_t round; /* of the last reading */
	UT_hash_handle hh;
	uint64_t totals[CGROUP_STAT_COUNT];
};

struct file_counts {
	const struct columns *columns;
	const struct cgroup_mount *mount;
	const struct cgroup_tree *tree;
	struct standing *standings;
	uint64_t round;
};

/* A cgroup that is new to us was made after the start, so it starts from 0. */
static struct standing *standing_of(struct file_counts *files, uint64_t id)
{
	struct standing *standing;

	HASH_FIND(hh, files->standings, &id, sizeof(id), standing);
	if (!standing) {
		standing = xcalloc(1, sizeof(*standing));
		standing->id = id;
		HASH_ADD(hh, files->standings, id, sizeof(id), standing);
	}
	return standing;
}

/* In place of times, `enabled` counts the attempts to read and `running` the successes. */
static struct count read_growth(const struct file_counts *files, const struct cgroup *cgroup,
				enum cgroup_stat stat, uint64_t *total)
{
	uint64_t before = *total;

	if (cgroup->removed_ns || cgroup_stat_read(files->mount, cgroup->path, stat, total)) {
		*total = before;
		return (struct count){ .enabled = 1, .blind = 1 };
	}
	return (struct count){ *total > before ? *total - before : 0, 1, 1, 0, 0 };
}

/* Returns false if the cgroup was read in this round already. tally may be NULL. */
static bool read_cgroup(struct file_counts *files, struct cgroup *cgroup, struct tally *tally,
			int cpu)
{
	struct standing *standing = standing_of(files, cgroup->id);
	struct count growth[CGROUP_STAT_COUNT] = { 0 };
	struct count *counts;

	if (standing->round == files->round)
		return false;
	standing->round = files->round;
	counts = tally ? tally_cell(tally, cgroup, cpu)->counts : NULL;
	for (size_t i = 0; i < files->columns->len; i++) {
		const struct column *column = &files->columns->at[i];
		enum cgroup_stat stat = column->stat;

		if (column->kind != COLUMN_CGROUP_FILE || column->unsupported)
			continue;
		if (!growth[stat].enabled)
			growth[stat] = read_growth(files, cgroup, stat, &standing->totals[stat]);
		if (counts)
			count_add(&counts[i], &growth[stat]);
	}
	return true;
}

struct file_counts *file_counts_new(const struct columns *columns, const struct cgroup_mount *mount,
				    const struct cgroup_tree *tree)
{
	struct file_counts *files;
	bool needed = false;

	vec_each(column, columns)
		needed |= column->kind == COLUMN_CGROUP_FILE && !column->unsupported;
	if (!needed)
		return NULL;
	files = xcalloc(1, sizeof(*files));
	*files = (struct file_counts){ columns, mount, tree, .round = 1 };
	cgroup_each(cgroup, tree)
		if (cgroup_is_real(cgroup))
			read_cgroup(files, cgroup, NULL, 0);
	return files;
}

void file_counts_free(struct file_counts *files)
{
	if (files)
		hash_release(files->standings, free);
	free(files);
}

static void forget_removed(struct file_counts *files)
{
	vec_each(cgroup, &files->tree->removed) {
		struct standing *standing;

		HASH_FIND(hh, files->standings, &(*cgroup)->id, sizeof(uint64_t), standing);
		if (standing)
			HASH_DEL(files->standings, standing);
		free(standing);
	}
}

void file_counts_add(struct file_counts *files, struct tally *tally)
{
	files->round++;
	cell_each(cell, tally) {
		int cpu = tally->places.list.at[cell->key.place].first_cpu;
		struct cgroup *cgroup = cell->key.cgroup;

		while (cgroup && cgroup_is_real(cgroup) && read_cgroup(files, cgroup, tally, cpu))
			cgroup = cgroup->parent;
	}
	forget_removed(files);
}
