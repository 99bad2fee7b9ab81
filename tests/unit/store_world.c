#include "unit/store_world.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "history/save.h"
#include "unit/scratch.h"

int world_set_up(void **state)
{
	struct world *world = *state = xcalloc(1, sizeof(*world));

	world->root = scratch_make();
	world->dir = xasprintf("%s/history", world->root);
	world->file = xasprintf("%s/saved", world->root);
	warnings_catch(&world->warnings);
	return 0;
}

static void forget_answer(struct world *world)
{
	tally_free(world->answer);
	if (world->feed)
		world->feed->close(world->feed);
	world->answer = NULL;
	world->feed = NULL;
}

void world_stop(struct world *world)
{
	if (world->is_recording)
		recording_close(&world->recording);
	world->is_recording = false;
}

int world_tear_down(void **state)
{
	struct world *world = *state;

	forget_answer(world);
	world_stop(world);
	warnings_end(&world->warnings);
	scratch_remove(world->root);
	free(world->dir);
	free(world->file);
	free(world);
	return 0;
}

void world_start(struct world *world, struct recording_setup setup, int pods)
{
	world_stop(world);
	setup.path = world->dir;
	setup.machine = (struct script_machine){ .sockets = 2, .cores = 2 };
	setup.wall_ns = setup.wall_ns ?: RECORDING_DAY;
	recording_open(&world->recording, &setup);
	world->is_recording = true;
	for (int i = 0; i < pods; i++)
		recording_add_pod(&world->recording, "web", "app");
}

void world_record(struct world *world, int count, uint64_t ns, struct tally *sum)
{
	for (int i = 0; i < count; i++) {
		recording_count(&world->recording, ns);
		if (sum)
			tally_merge(sum, world->recording.tally);
		recording_commit(&world->recording);
	}
	disk_recorder_settle(world->recording.recorder);
}

struct tally *world_new_sum(struct world *world, enum place_kind places)
{
	return tally_new(&world->recording.columns, places, &world->recording.script.topology);
}

int world_open(struct world *world, const char *path, struct window window,
	       const struct cpuset *cpus)
{
	struct archive *archive;

	forget_answer(world);
	return archive_open(path, true, &archive, &world->err)
		       ?: store_feed_open(archive, &(struct store_feed_setup){ window, cpus },
					  &world->feed, &world->err);
}

int world_recall(struct world *world, struct window window, enum place_kind places)
{
	world->answer = tally_new(world->feed->columns, places, world->feed->topology);
	return world->feed->recall(world->feed, window.from_ns, window.to_ns, world->answer,
				   &world->err);
}

void world_ask(struct world *world, const char *path, struct window window, enum place_kind places)
{
	if (world_open(world, path, window, NULL) || world_recall(world, window, places))
		fail_msg("%s", world->err.text);
}

void world_save(struct world *world, struct window window)
{
	struct save save = { open(world->file, O_WRONLY | O_CREAT | O_TRUNC, 0600),
			     .name = "saved" };

	assert_int_equal(world_open(world, world->dir, window, NULL), 0);
	assert_int_equal(save_store(&save, store_feed_store(world->feed), window, &world->err), 0);
	close(save.fd);
}

static const struct cell *same_cell(const struct tally *in, const struct tally *of,
				    const struct cell *cell)
{
	cell_each(each, in)
		if (strcmp(each->key.cgroup->path, cell->key.cgroup->path) == 0 &&
		    strcmp(in->places.list.at[each->key.place].name,
			   of->places.list.at[cell->key.place].name) == 0)
			return each;
	fail_msg("%s is missing", cell->key.cgroup->path);
	abort();
}

static uint64_t blamed_on(const struct cell *cell, enum reason reason, const char *path)
{
	uint64_t ns = 0;

	vec_each(cause, &cell->waits.causes)
		if (cause->reason == reason &&
		    (!path || (cause->cgroup && strcmp(cause->cgroup->path, path) == 0)))
			ns += cause->by_length[0] + 3 * cause->by_length[1] +
			      7 * cause->by_length[2];
	return ns;
}

static void assert_same_waits(const struct cell *got, const struct cell *cell)
{
	assert_int_equal(got->waits.longest, cell->waits.longest);
	assert_int_equal(got->waits.buckets.len, cell->waits.buckets.len);
	for (size_t i = 0; i < cell->waits.buckets.len; i++)
		assert_memory_equal(&got->waits.buckets.at[i], &cell->waits.buckets.at[i],
				    sizeof(struct wait_bucket));
	vec_each(cause, &cell->waits.causes) {
		const char *path = cause->cgroup ? cause->cgroup->path : NULL;

		assert_int_equal(blamed_on(got, cause->reason, path),
				 blamed_on(cell, cause->reason, path));
	}
}

void assert_same(const struct tally *got, const struct tally *sum)
{
	assert_int_equal(got->elapsed_ns, sum->elapsed_ns);
	assert_int_equal(got->cells.len, sum->cells.len);
	cell_each(cell, sum) {
		const struct cell *other = same_cell(got, sum, cell);

		assert_string_equal(other->key.cgroup->labels->value[LABEL_CONTAINER_ID],
				    cell->key.cgroup->labels->value[LABEL_CONTAINER_ID]);
		for (size_t i = 0; i < sum->width; i++)
			assert_memory_equal(&other->counts[i], &cell->counts[i],
					    sum->columns->at[i].merge == MERGE_LEVEL
						    ? sizeof(uint64_t)
						    : sizeof(struct count));
		assert_same_waits(other, cell);
	}
}

uint64_t total_of(const struct tally *tally, const char *event)
{
	int column = columns_find(tally->columns, event);
	uint64_t sum = 0;

	cell_each(cell, tally)
		sum += cell->counts[column].value;
	return sum;
}

glob_t world_files(const struct world *world, const char *pattern)
{
	char *whole = xasprintf("%s/%s", world->dir, pattern);
	glob_t found = { 0 };

	glob(whole, 0, NULL, &found);
	free(whole);
	return found;
}

off_t size_of(const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return status.st_size;
}
