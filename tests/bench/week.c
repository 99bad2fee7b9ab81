/*
 * week DIR CONTAINERS CPUS PODS: records a scripted week that ends now, and prints what it took as
 * JSON. To save time, the six oldest days are counted by the hour and the last by the minute, and
 * only its last ten minutes by the second. PODS more come each second, and go after half a minute.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "unit/recording.h"

enum { MINUTES_BY_THE_SECOND = 10, POD_SECONDS = 30 };

struct week {
	struct recording recording;
	size_t containers, pods_a_second, jobs;
};

static uint64_t nonzero_values(const struct tally *tally)
{
	uint64_t count = 0;

	cell_each(cell, tally) {
		for (size_t i = 0; i < tally->width; i++)
			count += cell->counts[i].value != 0;
		vec_each(cause, &cell->waits.causes)
			for (int i = 0; i < WAIT_CLASSES; i++)
				count += cause->by_length[i] != 0;
		count += cell->waits.buckets.len + (cell->waits.longest != 0);
	}
	return count;
}

static void start_jobs(struct week *week, uint64_t ns)
{
	for (size_t left = week->pods_a_second * ns / NS_PER_SEC; left; left--) {
		char *name = xasprintf("job-%zu", week->jobs++);

		recording_add_pod(&week->recording, name, "worker");
		free(name);
	}
}

/* Those that have had their time go, at the end of the interval that was just counted. */
static void end_jobs(struct week *week)
{
	struct recording *recording = &week->recording;

	while (recording->containers.len > week->containers + week->pods_a_second * POD_SECONDS)
		recording_remove_pod(recording, recording->containers.at[week->containers]);
}

/* Each block is packed alone, so counts that come ten times over take no less room. */
static void record(struct week *week, int count, uint64_t ns)
{
	struct recording *recording = &week->recording;

	for (int i = 0; i < count; i++) {
		if (i % 10 && !week->pods_a_second) {
			recording->tally->start_ns += ns;
			recording->tally->end_ns = recording->script.now_ns += ns;
		} else {
			start_jobs(week, ns);
			recording_count(recording, ns);
		}
		recording_commit(recording);
		end_jobs(week);
	}
	disk_recorder_settle(recording->recorder);
}

static void record_seconds(struct week *week)
{
	struct recording *recording = &week->recording;
	uint64_t values = 0, scripting_ns = 0, start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

	for (int second = 0; second < MINUTES_BY_THE_SECOND * 60; second++) {
		uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		end_jobs(week);
		start_jobs(week, NS_PER_SEC);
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
	struct week week = { 0 };

	if (argc != 5)
		errx(2, "usage: week DIR CONTAINERS CPUS PODS");
	week.containers = strtoul(argv[2], NULL, 10);
	week.pods_a_second = strtoul(argv[4], NULL, 10);
	recording_open(&week.recording,
		       &(struct recording_setup){ argv[1],
						  .machine.cores = (int)strtol(argv[3], NULL, 10),
						  .wall_ns = end_ns - 7 * NS_PER_DAY });
	for (size_t i = 0; i < week.containers; i++) {
		char *name = xasprintf("app%zu", i);

		recording_add_pod(&week.recording, name, name);
		free(name);
	}
	record(&week, 6 * 24, NS_PER_HOUR);
	record(&week, 24 * 60 - MINUTES_BY_THE_SECOND, NS_PER_MINUTE);
	record_seconds(&week);
	if (disk_recorder_health(week.recording.recorder).lost_ns)
		errx(1, "some intervals were not recorded");
	recording_close(&week.recording);
	return 0;
}
