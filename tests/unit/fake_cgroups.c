#include "unit/fake_cgroups.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "unit/scratch.h"
#include "unit/unit.h"

#define PERIOD_NS (100 * NS_PER_MS)

static const char *const disk_names[FAKE_DISKS] = { "253:0", "8:0" };

static const char *controller_mount(const struct fake_cgroups *fake)
{
	return fake->mount.v1_paths[CONTROLLER_CPU] ?: fake->mount.path;
}

static void fill(const struct fake_cgroups *fake, const struct fake_cgroup *cgroup,
		 struct controller_reading *reading)
{
	reading->id = cgroup->cgroup->id;
	reading->serial = cgroup->serial;
	reading->flags = cgroup->bare ? 0
				      : READING_FOUND | (cgroup->parent ? 0 : READING_IS_ROOT) |
						(fake->has_local ? READING_HAS_LOCAL : 0);
	if (reading->controller >= READ_IO) {
		memcpy(reading->settings, cgroup->settings[reading->controller - READ_IO],
		       sizeof(reading->settings));
		return;
	}
	if (reading->controller == READ_MEMORY) {
		reading->memory = cgroup->memory;
		return;
	}
	if (cgroup->unsettled) {
		reading->flags |= READING_UNSETTLED;
		return;
	}
	reading->cpu = cgroup->cpu;
	reading->cpu.local_ns = fake->has_local ? cgroup->cpu.local_ns : 0;
}

static struct controller_news take_news(struct controller_reader *reader, removal_handler *handler,
					void *context)
{
	struct fake_cgroups *fake = (struct fake_cgroups *)reader;
	struct controller_news news = fake->news;

	vec_each(cgroup, &fake->removed)
		for (int controller = 0; controller < READ_CONTROLLERS; controller++) {
			struct controller_reading last = { .controller = controller };

			fill(fake, cgroup, &last);
			handler(context, &last, fake->v1 ? cgroup->cgroup->path : "");
		}
	fake->removed.len = 0;
	fake->news = (struct controller_news){ 0 };
	return news;
}

static void bind(struct controller_reader *reader, const char *directory,
		 struct controller_reading *reading)
{
	const struct fake_cgroups *fake = (struct fake_cgroups *)reader;
	const char *path = directory + strlen(controller_mount(fake)); /* v2's is as long */

	reading->address = reading->id = 0;
	for (size_t i = 0; i < fake->len; i++) {
		const struct cgroup *cgroup = fake->at[i].cgroup;

		if (cgroup->removed_ns || strcmp(cgroup->path, path) != 0 ||
		    (fake->v1 && fake->at[i].bare && reading->controller != READ_V2_FREEZE))
			continue;
		reading->address = i + 1;
		reading->id = cgroup->id;
	}
}

static void read_all(struct controller_reader *reader, const struct reading_list *readings)
{
	const struct fake_cgroups *fake = (struct fake_cgroups *)reader;

	vec_each(reading, readings) {
		const struct fake_cgroup *cgroup = &fake->at[(*reading)->address - 1];

		fill(fake, cgroup, *reading);
		if (cgroup->cgroup->removed_ns)
			(*reading)->address = (*reading)->flags = 0;
	}
}

static void put(const char *mount, const struct fake_cgroup *cgroup, const char *name, char *text)
{
	scratch_write(mount, text, "%s/%s", cgroup->cgroup->path, name);
	free(text);
}

static char *io_text(const struct fake_cgroups *fake, const uint64_t written[FAKE_DISKS])
{
	const char *key = fake->v1 ? " Write " : " rbytes=0 wbytes=";

	return xasprintf("%s%s%" PRIu64 "\n%s%s%" PRIu64 "\n", disk_names[0], key, written[0],
			 disk_names[1], key, written[1]);
}

static const char *io_name(const struct fake_cgroups *fake)
{
	return fake->v1 ? "blkio.throttle.io_service_bytes_recursive" : "io.stat";
}

void fake_write(const struct fake_cgroups *fake, const struct fake_cgroup *cgroup)
{
	static const char *const pressures[] = { "cpu.pressure", "memory.pressure", "io.pressure" };
	const char *mount = controller_mount(fake);

	if (cgroup->parent)
		fake_write(fake, cgroup->parent);
	for (size_t i = 0; i < ARRAY_SIZE(pressures); i++)
		put(fake->mount.path, cgroup, pressures[i],
		    xasprintf("some avg10=0.00 total=%" PRIu64 "\n",
			      cgroup->pressure_ns[i] / 1000));
	if (cgroup->bare)
		return;
	put(mount, cgroup, "memory.stat",
	    xasprintf("%sinactive_file %llu\n", fake->v1 ? "total_" : "",
		      cgroup->memory.inactive_hint));
	put(mount, cgroup, io_name(fake), io_text(fake, cgroup->written));
	if (fake->v1)
		put(mount, cgroup, "blkio.throttle.io_service_bytes",
		    io_text(fake, cgroup->own_written));
}

void fake_set_quota(struct fake_cgroups *fake, struct fake_cgroup *cgroup, double cpus,
		    bool noticed)
{
	cgroup->cpu.period_ns = PERIOD_NS;
	cgroup->cpu.quota_ns = cpus ? (uint64_t)(cpus * PERIOD_NS) : READING_UNKNOWN;
	put(controller_mount(fake), cgroup, fake->v1 ? "cpu.cfs_quota_us" : "cpu.max",
	    xstrdup("changed"));
	if (noticed && fake->files)
		file_counts_service(fake->files, fake->now);
}

static struct fake_cgroup *add(struct fake_cgroups *fake, struct cgroup *made,
			       struct fake_cgroup *parent, bool bare)
{
	struct fake_cgroup *cgroup = &fake->at[fake->len++];

	assert_true(fake->len <= MOST_FAKE_CGROUPS);
	*cgroup = (struct fake_cgroup){ cgroup_hold(made), parent, bare, .serial = ++fake->serial };
	cgroup->memory.limit = READING_UNKNOWN;
	made->made_ns = fake->files ? fake->now : 0;
	if (fake->v1 && !bare && !fake->news.first_new_serial)
		fake->news.first_new_serial = cgroup->serial;
	fake->news.first_new_io_id |= fake->v1 && !bare;
	fake_set_quota(fake, cgroup, 0, false);
	fake_write(fake, cgroup);
	return cgroup;
}

struct fake_cgroup *fake_mkdir(struct fake_cgroups *fake, struct fake_cgroup *parent, bool bare)
{
	char name[24];

	snprintf(name, sizeof(name), "c%zu", fake->len);
	return add(fake, cgroup_tree_add(fake->tree, fake->len + 1, parent->cgroup->id, name),
		   parent, bare);
}

/* Under v1 its bytes leave its ancestors' totals. */
void fake_rmdir(struct fake_cgroups *fake, struct fake_cgroup *cgroup)
{
	cgroup_tree_remove(fake->tree, cgroup->cgroup->id, fake->now);
	if (!cgroup->bare)
		vec_push(&fake->removed, *cgroup);
	fake->news.io_removals |= fake->v1 && !cgroup->bare;
	for (struct fake_cgroup *above = cgroup->parent; fake->v1 && above; above = above->parent)
		for (int disk = 0; disk < FAKE_DISKS; disk++)
			above->written[disk] -= cgroup->written[disk];
	if (cgroup->parent)
		fake_write(fake, cgroup->parent);
}

/* The old file is kept under another name, or the new one could get its inode. */
void fake_reset(struct fake_cgroups *fake, struct fake_cgroup *cgroup)
{
	char *path =
		xasprintf("%s%s/%s", controller_mount(fake), cgroup->cgroup->path, io_name(fake));
	char *old = xasprintf("%s.%" PRIu64, path, cgroup->serial);

	assert_int_equal(rename(path, old), 0);
	cgroup->serial = ++fake->serial;
	cgroup->cpu.own_ns = cgroup->cpu.local_ns = cgroup->cpu.periods = 0;
	cgroup->memory.watermark = cgroup->memory.usage;
	memset(cgroup->written, 0, sizeof(cgroup->written));
	fake_write(fake, cgroup);
	free(path);
	free(old);
}

struct fake_cgroups *fake_cgroups_new(bool v1, bool has_local)
{
	struct fake_cgroups *fake = xcalloc(1, sizeof(*fake));

	fake->reader = (struct controller_reader){ -1, take_news, bind, read_all, NULL };
	fake->v1 = v1;
	fake->has_local = has_local;
	fake->now = fake->sampled_ns = 100 * NS_PER_SEC;
	fake->root = scratch_make();
	fake->mount = (struct cgroup_mount){ xasprintf("%s/v2", fake->root), .root_id = 1 };
	for (int i = 0; v1 && i <= CONTROLLER_FREEZER; i++)
		fake->mount.v1_paths[i] = xasprintf("%s/v1", fake->root);
	scratch_write(fake->root, disk_names[FAKE_DISK], "dev/block/%s/slaves/sda/dev",
		      disk_names[FAKE_VOLUME]);
	for (int stat = 0; stat < CGROUP_STAT_COUNT; stat++)
		fake->column[stat] = (struct column){ .scale = 1,
						      .kind = COLUMN_CGROUP_FILE,
						      .merge = column_merge_of_stat(stat),
						      .stat = stat };
	fake->plan.columns = (struct columns){ fake->column, FAKE_COLUMNS, FAKE_COLUMNS };
	fake->topology = (struct topology){ 1, { { 1 } }, { { 1 } }, &fake->cpu };
	fake->tree = cgroup_tree_new(1);
	fake->tally = tally_new(&fake->plan.columns, PLACE_ALL, &fake->topology);
	add(fake, fake->tree->root, NULL, false);
	return fake;
}

void fake_start(struct fake_cgroups *fake, bool continuous)
{
	fake->files = file_counts_new(
		&(struct file_counts_setup){ &fake->plan.columns, &fake->mount, fake->tree,
					     &fake->reader, fake->root, fake->now, continuous,
					     &fake->topology },
		fake->now);
	for (size_t i = 0; !continuous && i < fake->len; i++)
		file_counts_read(fake->files, NULL, fake->at[i].cgroup, fake->now);
}

void fake_cgroups_free(struct fake_cgroups *fake)
{
	tally_free(fake->tally);
	file_counts_free(fake->files);
	for (size_t i = fake->len; i-- > 0;) {
		assert_int_equal(fake->at[i].cgroup->holds, 1);
		if (fake->at[i].parent)
			cgroup_release(fake->at[i].parent->cgroup);
	}
	cgroup_tree_free(fake->tree);
	cgroup_mount_free(&fake->mount);
	scratch_remove(fake->root);
	vec_free(&fake->removed);
	free(fake);
}

void fake_mark_run(struct fake_cgroups *fake, const struct fake_cgroup *cgroup)
{
	tally_counts(fake->tally, cgroup->cgroup, 0)[FAKE_CLOCK] = (struct count){ 1, 1, 1, 0, 0 };
}

void fake_sample(struct fake_cgroups *fake)
{
	tally_add_span(fake->tally, fake->sampled_ns, fake->now);
	fake->sampled_ns = fake->now;
	file_counts_sample(fake->files, fake->tally);
}

struct tally *fake_finish(struct fake_cgroups *fake)
{
	struct tally *done = fake->tally;

	fake_sample(fake);
	file_counts_finish(fake->files, done, fake->now);
	fake->tally = tally_new(&fake->plan.columns, PLACE_ALL, &fake->topology);
	return done;
}

struct figure fake_figure(const struct fake_cgroups *fake, const struct tally *tally,
			  const struct fake_cgroup *cgroup, enum cgroup_stat stat)
{
	static const struct count none[FAKE_COLUMNS];
	const struct cell *cell = tally_find(tally, cgroup->cgroup, 0);
	struct aggregate cpus[FAKE_COLUMNS] = { 0 };

	cpus[stat].cpus = 1;
	return figure_of_column(&(struct figure_source){ .plan = &fake->plan,
							 .counts = cell ? cell->counts : none,
							 .cpus = cpus,
							 .elapsed_ns = tally->elapsed_ns,
							 .runs = 1 },
				stat);
}
