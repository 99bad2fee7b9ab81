/*
 * Who is behind a wait for a disk or for memory, and the limits themselves. The guest has one CPU,
 * and two disks that serve one request after another at a fixed rate.
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "live/blocked.h"
#include "live/losses.h"
#include "vm/guest.h"

enum { SCENE_MS = 1500, FOR_EVER_MS = 600000 };

LIVE_TEST(the_guest_gets_its_disks)
{
	/* Which needs which differs between kernels. */
	run_ok(t, "sh -c 'for round in 1 2 3 4; do for file in /lib/virtio*.ko; do insmod $file; "
		  "done; done; true'");
	run_ok(t, "insmod /lib/brd.ko rd_nr=1 rd_size=%d", 256 * 1024);
	if (!access("/proc/sys/kernel/task_delayacct", F_OK))
		write_file(t, "1", "/proc/sys/kernel/task_delayacct");
	/* The newer LRU seldom marks an evicted page as one of the working set. */
	if (!access("/sys/kernel/mm/lru_gen", F_OK))
		write_file(t, "n", "/sys/kernel/mm/lru_gen/enabled");
	assert_int_equal(access("/dev/vdb", W_OK), 0);
}

static void limit_io(struct live *t, const char *name, const char *disk, const char *limits)
{
	struct stat info;

	make_controlled(t, name);
	assert_int_equal(stat(disk, &info), 0);
	write_file(t, text(t, "%u:%u %s", major(info.st_rdev), minor(info.st_rdev), limits),
		   "%s/%s/io.max", t->dir, name);
}

static struct run *read_small_blocks(struct live *t, const char *name, int ms)
{
	struct run *job = start_job(t, name, "direct /dev/vda 4 %d", ms);

	reported(job, "steps");
	return job;
}

static double reads_a_second(struct run *job)
{
	return reported(job, "steps") * NS_PER_SEC / reported(job, "wall");
}

static void assert_waited_for_io(double ns, struct run *job)
{
	assert_agrees(ns, time_blocked(job), OWN_CLOCK_MARGIN);
	assert_agrees(ns, reported(job, "io_delay"), DELAY_ACCOUNTING_MARGIN);
}

LIVE_TEST(only_the_neighbour_that_is_named_slows_a_reader)
{
	struct run *blame = watch_losses(t), *victim;
	struct run *hog = start_job(t, "hog", "direct /dev/vda 2048 %d", FOR_EVER_MS);
	struct run *bystander = start_job(t, "bystander", "direct /dev/vda 4 %d", FOR_EVER_MS);
	struct run *elsewhere = start_job(t, "elsewhere", "direct /dev/vdb 2048 %d", FOR_EVER_MS);
	double waited;
	json_t *rows;

	usleep(300000);
	victim = read_small_blocks(t, "victim", SCENE_MS);
	rows = stat_stop(blame);
	waited = lost_to(t, rows, "victim", "device", NULL);
	assert_waited_for_io(waited, victim);
	assert_agrees(lost_to(t, rows, "victim", "device", "hog"), waited, OWN_CLOCK_MARGIN);
	assert_true(lost_to(t, rows, "victim", "device", "bystander") < BYSTANDER_SHARE * waited);
	assert_true(lost_to(t, rows, "victim", "device", "elsewhere") == 0);

	end_job(bystander);
	end_job(elsewhere);
	assert_true(reads_a_second(read_small_blocks(t, "victim", 500)) <
		    2 * reads_a_second(victim));
	end_job(hog);
	assert_true(reads_a_second(read_small_blocks(t, "victim", 500)) >
		    5 * reads_a_second(victim));
}

LIVE_TEST(writeback_is_its_writers_and_holds_the_writer_back)
{
	struct run *blame, *writer, *victim;
	double waited, paused;
	json_t *rows;

	write_file(t, "2000000", "/proc/sys/vm/dirty_bytes");
	blame = watch_losses(t);
	writer = start_job(t, "writer", "dirty /dev/vdb 512 %d", 2 * SCENE_MS);
	usleep(SCENE_MS * 500);
	victim = start_job(t, "victim", "direct /dev/vdb 4 %d", SCENE_MS);
	reported(victim, "steps");
	reported(writer, "steps");
	rows = stat_stop(blame);
	write_file(t, "20", "/proc/sys/vm/dirty_ratio");
	waited = lost_to(t, rows, "victim", "device", NULL);
	assert_waited_for_io(waited, victim);
	assert_true(lost_to(t, rows, "victim", "device", "writer") > 0.8 * waited);
	assert_true(lost_to(t, rows, "victim", "device", "writer") +
			    lost_to(t, rows, "victim", "device", "victim") >
		    (1 - BYSTANDER_SHARE) * waited);
	paused = lost_to(t, rows, "writer", "dirty-pages", NULL);
	assert_waited_for_io(paused, writer);
}

LIVE_TEST(time_under_an_io_limit_is_its_holders)
{
	struct run *blame, *victim;
	double held;
	json_t *rows;

	limit_io(t, "pod", "/dev/vda", "riops=20");
	limit_io(t, "pod/app", "/dev/vda", "riops=5000");
	blame = watch_losses(t);
	start_job(t, "bystander", "direct /dev/vda 4 %d", FOR_EVER_MS);
	victim = read_small_blocks(t, "pod/app", SCENE_MS);
	rows = stat_stop(blame);
	held = lost_to(t, rows, "pod/app", "io-limit", "pod");
	/* The reads that the limit lets through still wait for the disk. */
	assert_waited_for_io(held + lost_to(t, rows, "pod/app", "device", NULL), victim);
	assert_true(held > 0.9 * time_blocked(victim));
	assert_true(lost_to(t, rows, "bystander", "io-limit", NULL) == 0);

	limit_io(t, "pod/app", "/dev/vda", "riops=max");
	assert_true(reads_a_second(read_small_blocks(t, "pod/app", 500)) <
		    2 * reads_a_second(victim));
	limit_io(t, "pod", "/dev/vda", "riops=max");
	assert_true(reads_a_second(read_small_blocks(t, "pod/app", 500)) >
		    5 * reads_a_second(victim));
}

LIVE_TEST(a_disks_interrupts_are_its_readers_on_a_spinner_and_on_an_idle_cpu)
{
	struct run *stat = stat_start(t, "-e irq-time,cpu-clock --depth 0"), *blame;
	json_t *rows, *idle;

	start_job(t, "reader", "direct /dev/vda 16 %d", FOR_EVER_MS);
	usleep(300000);
	idle = row_at(stat_stop(stat), "[idle]", NULL);
	assert_in_range(value_of(idle, "irq-time"), 1, value_of(idle, "cpu-clock"));
	blame = watch_losses(t);
	reported(start_job(t, "victim", "spin 0 %d", SCENE_MS / 2), "steps");
	rows = stat_stop(blame);
	assert_true(lost_to(t, rows, "victim", "interrupts", "reader") > 0);
	assert_true(lost_to(t, rows, "victim", "interrupts", "victim") == 0);
}

/* The kernel's figure runs on while the task is interrupted. */
static void assert_reclaimed(struct live *t, const json_t *rows, const char *name, double ns,
			     struct run *job)
{
	double share = 1 - lost_to(t, rows, name, "interrupts", NULL) / reported(job, "ran");

	assert_agrees(ns, share * reported(job, "reclaim_delay"), DELAY_ACCOUNTING_MARGIN);
}

/* In real time, so that neither kswapd nor anything else takes the CPU in between. */
static struct run *read_through_cache(struct live *t, const char *name)
{
	struct run *job;

	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
	job = start_job(t, name, "cached /dev/ram0 256 %d", 2 * SCENE_MS);
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	reported(job, "steps");
	return job;
}

/* Takes all but 60 MiB of the guest's memory, until the descriptor is closed. Less risks a kill. */
static int make_host_short(struct live *t)
{
	const char *key = "MemAvailable:", *line = strstr(keep(t, file_read("/proc/meminfo")), key);
	int fd = memfd_create("ballast", MFD_CLOEXEC);

	assert_int_equal(fallocate(fd, 0, 0, atol(line + strlen(key)) * 1024 - 60 * MIB), 0);
	return fd;
}

LIVE_TEST(reclaim_is_at_a_limit_or_for_the_host)
{
	const char *fair_share = "/sys/kernel/debug/sched/fair_server/cpu0/runtime";
	struct run *blame, *limited, *unlimited;
	int ballast;
	json_t *rows;

	write_file(t, "-1", "/proc/sys/kernel/sched_rt_runtime_us");
	/* From Linux 6.12 ordinary tasks have a share of their own, beside real-time ones. */
	run_ok(t, "mount -t debugfs debugfs /sys/kernel/debug");
	if (!access(fair_share, F_OK))
		write_file(t, "0", "%s", fair_share);
	make_controlled(t, "pod/app");
	set_memory_limit(t, "pod", 4);
	blame = watch_losses(t);
	limited = read_through_cache(t, "pod/app");
	ballast = make_host_short(t);
	unlimited = read_through_cache(t, "free");
	close(ballast);
	rows = stat_stop(blame);
	assert_reclaimed(t, rows, "pod/app", lost_to(t, rows, "pod/app", "reclaim-limit", "pod"),
			 limited);
	assert_reclaimed(t, rows, "free", lost_to(t, rows, "free", "reclaim-host", NULL),
			 unlimited);
	assert_true(lost_to(t, rows, "pod/app", "reclaim-host", NULL) == 0);
	assert_true(lost_to(t, rows, "free", "reclaim-limit", NULL) == 0);
}

LIVE_TEST(pauses_over_memory_high_are_its_holders)
{
	struct run *blame, *victim;
	json_t *rows;

	make_controlled(t, "pod/app");
	write_file(t, "8M", "%s/pod/memory.high", t->dir);
	set_memory_limit(t, "pod/app", 64);
	blame = watch_losses(t);
	victim = start_job(t, "pod/app", "hold 9 %d", SCENE_MS);
	reported(victim, "steps");
	rows = stat_stop(blame);
	assert_agrees(lost_to(t, rows, "pod/app", "memory-limit", "pod"), time_blocked(victim),
		      OWN_CLOCK_MARGIN);
}

/* Sets its limit so many bytes below what it uses. */
static void squeeze_pod(struct live *t, long bytes)
{
	long used = atol(keep(t, file_read("%s/pod/memory.current", t->dir)));

	write_file(t, text(t, "%ld", used - bytes), "%s/pod/memory.max", t->dir);
}

LIVE_TEST(pages_that_a_limit_evicted_are_its_holders)
{
	struct run *blame, *victim;
	double memory;
	json_t *rows;

	make_controlled(t, "pod/app");
	blame = watch_losses(t);
	victim = start_job(t, "pod/app", "random /dev/vdb 1 %d", 2 * SCENE_MS);
	usleep(600000);
	squeeze_pod(t, MIB / 4);
	reported(victim, "steps");
	rows = stat_stop(blame);
	memory = lost_to(t, rows, "pod/app", "memory-limit", "pod");
	assert_waited_for_io(memory + lost_to(t, rows, "pod/app", "device", NULL), victim);
	assert_true(memory > 0.05 * time_blocked(victim));
	/* That one also has the wait for a CPU after each page. */
	assert_true(memory < reported(victim, "thrashing_delay") * (1 + DELAY_ACCOUNTING_MARGIN));
	assert_true(memory > reported(victim, "thrashing_delay") * (1 - DELAY_ACCOUNTING_MARGIN) -
				     reported(victim, "waited"));
	assert_true(lost_to(t, rows, "pod/app", "memory-host", NULL) == 0);
}

/* The second squeeze evicts pages that have come back once, and so are of the working set. */
LIVE_TEST(so_they_are_once_it_has_been_lifted)
{
	struct run *blame, *victim;
	double memory;
	json_t *rows;

	make_controlled(t, "pod/app");
	blame = watch_losses(t);
	victim = start_job(t, "pod/app", "random /dev/vdb 1 %d", 4 * SCENE_MS);
	for (int i = 0; i < 2; i++) {
		usleep(SCENE_MS * 1000);
		set_frozen(t, "pod/app", true);
		squeeze_pod(t, MIB / 2);
		write_file(t, "max", "%s/pod/memory.max", t->dir);
		set_frozen(t, "pod/app", false);
	}
	assert_true(reported(victim, "thrashing_delay") > 0);
	rows = stat_stop(blame);
	memory = lost_to(t, rows, "pod/app", "memory-limit", "pod");
	assert_true(memory > reported(victim, "thrashing_delay") * (1 - DELAY_ACCOUNTING_MARGIN) -
				     reported(victim, "waited"));
	assert_true(memory > 0 && lost_to(t, rows, "pod/app", "memory-host", NULL) == 0);
}

LIVE_TEST(a_kill_for_the_host_is_no_limits)
{
	struct run *why;
	int ballast;

	make_controlled(t, "app");
	set_memory_limit(t, "app", 2000);
	why = watch_for_kills(t, "app");
	ballast = make_host_short(t);
	finish(start_in(t, "app",
			"sh -c 'echo 1000 >/proc/self/oom_score_adj; exec cgtaken hold 4096 %d'",
			FOR_EVER_MS),
	       128 + SIGKILL);
	close(ballast);
	assert_string_equal(holder_of_kill(t, stat_stop(why), "app"), "");
}

static void assert_level(const json_t *row, const char *name, double wanted)
{
	if (wanted < 0)
		assert_status(event_of(row, name), "not-counted");
	else
		assert_near(ok_value(row, name), wanted, 0);
}

static json_t *levels_now(struct live *t, const char *name)
{
	double now = wall_seconds();

	return row_in(t,
		      ask_between(t, now + 0.2, now + 0.6,
				  "-e memory-high,io-read-limit,io-write-limit,io-read-ops-limit,"
				  "io-write-ops-limit,frozen -G $TREE/%s",
				  name),
		      name);
}

LIVE_TEST(history_has_each_change_of_a_sleepers_limits)
{
	json_t *row;

	make_controlled(t, "pod/app");
	store_in(t, "pod/app", "hold 1");
	start_collector(t, "-I 200");
	limit_io(t, "pod", "/dev/vda", "rbps=3000000 wiops=70");
	limit_io(t, "pod/app", "/dev/vda", "rbps=5000000 riops=60");
	limit_io(t, "pod/app", "/dev/vdb", "wbps=2000000 riops=50");
	write_file(t, "24M", "%s/pod/memory.high", t->dir);
	write_file(t, "1", "%s/pod/cgroup.freeze", t->dir);
	row = levels_now(t, "pod/app");
	assert_level(row, "io-read-limit", 3000000);
	assert_level(row, "io-write-limit", 2000000);
	assert_level(row, "io-read-ops-limit", 50);
	assert_level(row, "io-write-ops-limit", 70);
	assert_level(row, "memory-high", 24 * MIB);
	assert_level(row, "frozen", 1);

	limit_io(t, "pod", "/dev/vda", "rbps=max wiops=max");
	write_file(t, "max", "%s/pod/memory.high", t->dir);
	write_file(t, "0", "%s/pod/cgroup.freeze", t->dir);
	row = levels_now(t, "pod/app");
	assert_level(row, "io-read-limit", 5000000);
	assert_level(row, "io-write-ops-limit", -1);
	assert_level(row, "memory-high", -1);
	assert_level(row, "frozen", 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		controlled_test(the_guest_gets_its_disks),
		controlled_test(history_has_each_change_of_a_sleepers_limits),
		controlled_test(only_the_neighbour_that_is_named_slows_a_reader),
		controlled_test(pauses_over_memory_high_are_its_holders),
		controlled_test(time_under_an_io_limit_is_its_holders),
		controlled_test(a_disks_interrupts_are_its_readers_on_a_spinner_and_on_an_idle_cpu),
		controlled_test(reclaim_is_at_a_limit_or_for_the_host),
		controlled_test(writeback_is_its_writers_and_holds_the_writer_back),
		controlled_test(pages_that_a_limit_evicted_are_its_holders),
		controlled_test(so_they_are_once_it_has_been_lifted),
		controlled_test(a_kill_for_the_host_is_no_limits),
	};

	return guest_main(tests);
}
