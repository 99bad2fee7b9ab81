/*
 * week DIR CONTAINERS CPUS: records a scripted week that ends now, and prints what it took as JSON.
 * To save time, the six oldest days are counted by the hour and the last by the minute, and only
 * its last ten minutes by the second.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "unit/recording.h"

enum { MINUTES_BY_THE_SECOND = 10 };

static uint64_t nonzero_values(const struct tally *tally)
{
	uint64_t count = 0;

	cell_each(cell, tally) {
		for (size_t i = 0; i < tally->columns->len; i++)
			count += cell->counts[i].value != 0;
		vec_each(cause, &cell->waits.causes)
			for (int i = 0; i < WAIT_CLASSES; i++)
				count += cause->by_length[i] != 0;
		count += cell->waits.buckets.len + (cell->waits.longest != 0);
	}
	return count;
}

/* Each block is packed alone, so counts that come ten times over take no less room. */
static void record(struct recording *recording, int count, uint64_t ns)
{
	for (int i = 0; i < count; i++) {
		if (i % 10) {
			recording->tally->start_ns += ns;
			recording->tally->end_ns = recording->script.now_ns += ns;
		} else {
			recording_count(recording, ns);
		}
		recording_commit(recording);
	}
	disk_recorder_settle(recording->recorder);
}

static void record_seconds(struct recording *recording)
{
	uint64_t values = 0, scripting_ns = 0, start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

	for (int second = 0; second < MINUTES_BY_THE_SECOND * 60; second++) {
		uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		recording_count(recording, NS_PER_SEC);
		values += nonzero_values(recording->tally);
		scripting_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
		recording_commit(recording);
	}
	disk_recorder_settle(recording->recorder);
	printf("{\"values\": %" PRIu64 ", \"cpu_ns\": %" PRIu64 ", \"end\": %" PRIu64 "}\n", values,
	       clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns - scripting_ns,
	       (recording->script.now_ns + recording->wall_offset_ns) / NS_PER_SEC);
}

int main(int argc, char **argv)
{
	uint64_t end_ns = clock_ns(CLOCK_REALTIME) / NS_PER_HOUR * NS_PER_HOUR;
	struct recording recording;

	if (argc != 4)
		errx(2, "usage: week DIR CONTAINERS CPUS");
	recording_open(&recording, &(struct recording_setup){
					   argv[1], .machine.cores = (int)strtol(argv[3], NULL, 10),
					   .wall_ns = end_ns - 7 * NS_PER_DAY });
	for (long i = 0; i < strtol(argv[2], NULL, 10); i++) {
		char *name = xasprintf("app%ld", i);

		recording_add_pod(&recording, name, name);
		free(name);
	}
	record(&recording, 6 * 24, NS_PER_HOUR);
	record(&recording, 24 * 60 - MINUTES_BY_THE_SECOND, NS_PER_MINUTE);
	record_seconds(&recording);
	if (disk_recorder_health(recording.recorder).lost_ns)
		errx(1, "some intervals were not recorded");
	recording_close(&recording);
	return 0;
}
