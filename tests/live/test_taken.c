/* Time that is taken from a cgroup while it has a CPU, and OOM kills. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "live/losses.h"
#include "live/scene.h"

enum { SCENE_MS = 1500 };

/* /proc/stat is made of samples at the scheduler's ticks, which are some hundreds in a scene. */
#define SAMPLING_MARGIN (0.15 * SCENE_MS * NS_PER_MS)

/* The cost of entering interrupts varies with the host. tests/lost_time holds this to 3%. */
LIVE_TEST(a_neighbours_packets_are_most_of_the_work_that_a_spinner_lost)
{
	check_flooded_spinner(t, 0.2);
}

LIVE_TEST(packets_from_outside_are_their_receivers)
{
	struct run *blame = watch_losses(t), *spinner;
	double interrupts;
	json_t *rows;

	/* As above, cgperf has to begin naming packets before it is starved. */
	reported(start_job(t, "receiver", "import %d %d 200", first_cpu(), last_cpu()), "steps");
	outweigh_the_rest_of_the_machine(t);
	spinner = start_job(t, "victim", "spin %d %d", last_cpu(), SCENE_MS / 2);
	start_job(t, "receiver", "import %d %d %d", first_cpu(), last_cpu(), SCENE_MS / 2);
	reported(spinner, "lost");
	rows = stat_stop(blame);
	interrupts = lost_to(t, rows, "victim", "interrupts", NULL);
	/* The hard interrupt that announces each few packets is nobody's. */
	assert_near(lost_to(t, rows, "victim", "interrupts", "receiver") / interrupts, 0.75, 0.25);
	assert_true(lost_to(t, rows, "victim", "interrupts", "victim") <
		    BYSTANDER_SHARE * interrupts);
}

LIVE_TEST(packets_that_a_sender_delivers_itself_are_its_own)
{
	struct run *blame = watch_losses(t);
	double softirq = -kernels_time_ns(t, last_cpu(), KERNEL_SOFTIRQ), interrupts;
	json_t *rows;

	outweigh_the_rest_of_the_machine(t);
	reported(start_job(t, "sender", "flood %d -1 %d 1", last_cpu(), SCENE_MS), "steps");
	softirq += kernels_time_ns(t, last_cpu(), KERNEL_SOFTIRQ);
	rows = stat_stop(blame);
	interrupts = lost_to(t, rows, "sender", "interrupts", NULL);
	assert_near(interrupts, softirq, SAMPLING_MARGIN);
	assert_true(lost_to(t, rows, "sender", "interrupts", "sender") > 0.8 * interrupts);
}

LIVE_TEST(steal_adds_up_to_the_kernels)
{
	double before = kernels_time_ns(t, -1, KERNEL_STEAL), least, most, stolen;
	struct run *stat = stat_start(t, "-e steal-time --depth 0");
	json_t *rows;

	least = -kernels_time_ns(t, -1, KERNEL_STEAL);
	reported(start_job(t, "victim", "spin %d 300", last_cpu()), "steps");
	least += kernels_time_ns(t, -1, KERNEL_STEAL);
	rows = stat_stop(stat);
	most = kernels_time_ns(t, -1, KERNEL_STEAL) - before;
	stolen = (double)value_of(row_at(rows, "/", NULL), "steal-time");
	if (count_rows(rows, "[idle]"))
		stolen += (double)value_of(row_at(rows, "[idle]", NULL), "steal-time");
	/* The file is in hundredths of a second, and is as old as each CPU's last tick. */
	assert_near(stolen, (least + most) / 2, (most - least) / 2 + 20.0 * NS_PER_MS);
}

/* Its holes take page cache, and no disk. */
static const char *sparse_file(struct live *t, int mib)
{
	const char *path = text(t, "/var/tmp%s.sparse", t->tree);
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);

	assert_true(fd >= 0 && !unlink(path) && !ftruncate(fd, mib * MIB));
	return text(t, "/proc/%d/fd/%d", getpid(), fd);
}

LIVE_TEST(reclaim_is_blamed_on_the_holder_of_the_limit)
{
	struct run *blame, *reader;
	double reclaim, stalled, least, most;
	json_t *rows;

	outweigh_the_rest_of_the_machine(t);
	make_controlled(t, "pod/app");
	set_memory_limit(t, "pod", 16);
	set_memory_limit(t, "pod/app", 64);
	blame = watch_losses(t);
	start_job(t, "bystander", "spin %d 60000", first_cpu());
	reader = start_job(t, "pod/app", "cached %s 256 %d", sparse_file(t, 256), SCENE_MS / 2);
	reported(reader, "steps");
	rows = stat_stop(blame);
	reclaim = lost_to(t, rows, "pod/app", "reclaim-limit", NULL);
	stalled = 1000 * strtod(strstr(keep(t, file_read("%s/pod/app/memory.pressure", t->dir)),
				       "total=") +
					6,
				NULL);
	/* Pressure runs on while the task waits for a CPU or is interrupted. */
	most = stalled * (1 + OWN_CLOCK_MARGIN);
	least = stalled * (1 - DELAY_ACCOUNTING_MARGIN) - reported(reader, "waited") -
		lost_to(t, rows, "pod/app", "interrupts", NULL) -
		lost_to(t, rows, "pod/app", "steal", NULL) -
		lost_to(t, rows, "pod/app", "memory-limit", NULL);
	assert_true(reclaim > 0);
	assert_near(reclaim, (least + most) / 2, (most - least) / 2);
	assert_true(lost_to(t, rows, "pod/app", "reclaim-limit", "pod") == reclaim);
	assert_true(lost_to(t, rows, "bystander", "reclaim-limit", NULL) == 0);
}

LIVE_TEST(a_kill_is_counted_once_though_its_container_is_gone)
{
	struct run *stat, *why;
	json_t *rows;

	make_controlled(t, "pod/app");
	make_controlled(t, "pod/sidecar");
	set_memory_limit(t, "pod", 32);
	stat = stat_start(t, "-e oom-kills,cs -G $TREE --depth 2");
	why = watch_for_kills(t, "pod/app");
	end_job(start_job(t, "pod/sidecar", "hold 1 60000"));
	finish(start_in(t, "pod/app", "cgtaken hold 4096 60000"), 128 + SIGKILL);
	remove_controlled(t, "pod/app");
	rows = stat_stop(stat);
	assert_int_equal(value_of(row_in(t, rows, "pod/app"), "oom-kills"), 1);
	assert_int_equal(value_of(row_in(t, rows, "pod/sidecar"), "oom-kills"), 0);
	assert_int_equal(value_of(row_in(t, rows, "pod"), "oom-kills"), 1);
	assert_string_equal(holder_of_kill(t, stat_stop(why), "pod/app"),
			    text(t, "%s/pod", t->tree));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		controlled_test(a_neighbours_packets_are_most_of_the_work_that_a_spinner_lost),
		controlled_test(packets_from_outside_are_their_receivers),
		controlled_test(packets_that_a_sender_delivers_itself_are_its_own),
		controlled_test(steal_adds_up_to_the_kernels),
		controlled_test(reclaim_is_blamed_on_the_holder_of_the_limit),
		controlled_test(a_kill_is_counted_once_though_its_container_is_gone),
	};

	return live_main(tests);
}
