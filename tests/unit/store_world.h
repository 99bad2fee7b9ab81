/* A data directory that a test records to, and then asks about. */
#pragma once

#include <glob.h>

#include "history/store_feed.h"
#include "unit/recording.h"
#include "unit/unit.h"
#include "unit/warnings.h"

#define AT(seconds) (RECORDING_DAY + (seconds)*NS_PER_SEC)
#define ALL_TIME ((struct window){ 0, WALL_TIME_LIMIT })

struct world {
	char *root, *dir, *file;
	struct recording recording;
	bool is_recording;
	struct feed *feed;
	struct tally *answer;
	struct strings warnings;
	struct error err;
};

#define world_test(name) cmocka_unit_test_setup_teardown(name, world_set_up, world_tear_down)
int world_set_up(void **state);
int world_tear_down(void **state);

void world_stop(struct world *world);
void world_start(struct world *world, struct recording_setup setup, int pods);

/* Each interval is added to sum too, unless that is NULL. */
void world_record(struct world *world, int count, uint64_t ns, struct tally *sum);
struct tally *world_new_sum(struct world *world, enum place_kind places);

int world_open(struct world *world, const char *path, struct window window,
	       const struct cpuset *cpus);
int world_recall(struct world *world, struct window window, enum place_kind places);
void world_ask(struct world *world, const char *path, struct window window, enum place_kind places);
void world_save(struct world *world, struct window window);
glob_t world_files(const struct world *world, const char *pattern);

uint64_t total_of(const struct tally *tally, const char *event);
void assert_same(const struct tally *got, const struct tally *sum);
off_t size_of(const char *path);
