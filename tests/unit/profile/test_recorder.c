/* Scripted records of processes, with this very program as the file that they map. */
#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "profile/sample_reader.h"
#include "unit/scratch.h"
#include "unit/unit.h"

/* No real process has these pids. */
enum { PARENT = 5000000, CHILD };

struct bench {
	struct cgroup_tree *tree;
	struct profile profile;
	struct recorder recorder;
	struct strings debug_dirs;
	struct processes *processes;
	struct sample sample;
};

static void start(struct bench *bench, const char *procfs)
{
	struct stat ns;

	assert_int_equal(stat("/proc/self/ns/mnt", &ns), 0);
	*bench = (struct bench){ .tree = cgroup_tree_new(1) };
	profile_init(&bench->profile, 1 << 30);
	recorder_init(&bench->recorder, &bench->profile,
		      &(struct symbolizer_options){ .procfs = procfs,
						    .debug_dirs = &bench->debug_dirs,
						    .no_inlines = true });
	bench->processes = &bench->recorder.symbolizer.processes;
	bench->sample = (struct sample){ .mount_ns = ns.st_ino,
					 .stack_start = getauxval(AT_RANDOM),
					 .taken_ns = clock_ns(CLOCK_REALTIME),
					 .comm = "test",
					 .user_depth = 1 };
}

static void end(struct bench *bench)
{
	recorder_free(&bench->recorder);
	profile_free(&bench->profile);
	cgroup_tree_free(bench->tree);
}

static const struct frame *sample_at(struct bench *bench, pid_t pid, uint64_t address)
{
	struct sample sample = bench->sample;
	struct stack *stack;

	sample.pid = sample.tid = pid;
	sample.user = &address;
	stack = recorder_add(&bench->recorder, bench->tree->root, &sample);
	profile_count(&bench->profile, stack, (struct weight){ .samples = 1, .period = 1 });
	return stack->frames[0];
}

static bool map(struct bench *bench, pid_t pid, uint64_t from, uint64_t to, const char *path)
{
	return processes_map(
		bench->processes, pid,
		&(struct mapped){ .start = from, .end = to, .inode = 1, .path = path });
}

static void expect_at(struct bench *bench, pid_t pid, uint64_t address, const char *path,
		      uint64_t offset)
{
	const struct frame *frame = sample_at(bench, pid, address);

	assert_string_equal(frame->module->path, path);
	assert_int_equal(frame->address, offset);
}

TEST(mappings_follow_mmap_fork_exec_and_reuse_of_a_pid)
{
	struct bench bench;

	start(&bench, "/proc");
	processes_exec(bench.processes, PARENT);
	assert_false(map(&bench, PARENT, 0x1000, 0x5000, "/old"));
	expect_at(&bench, PARENT, 0x2010, "/old", 0x1010);
	processes_fork(bench.processes, CHILD, PARENT);
	assert_true(map(&bench, PARENT, 0x2000, 0x3000, "/new"));
	expect_at(&bench, PARENT, 0x1fff, "/old", 0xfff);
	expect_at(&bench, PARENT, 0x2010, "/new", 0x10);
	expect_at(&bench, PARENT, 0x3000, "/old", 0x2000);
	expect_at(&bench, PARENT, 0x5000, "[unknown]", 0);
	expect_at(&bench, CHILD, 0x2010, "/old", 0x1010);

	processes_exec(bench.processes, CHILD);
	expect_at(&bench, CHILD, 0x2010, "[unknown]", 0);
	map(&bench, CHILD, 0x9000, 0xa000, "/tool");
	processes_exit(bench.processes, CHILD, 1);
	expect_at(&bench, CHILD, 0x9001, "/tool", 1);
	processes_fork(bench.processes, CHILD, PARENT);
	expect_at(&bench, CHILD, 0x9001, "[unknown]", 0);
	expect_at(&bench, CHILD, 0x2010, "/new", 0x10);

	processes_sweep(bench.processes, 5 * NS_PER_SEC);
	assert_int_equal(HASH_COUNT(bench.processes->index), 2);
	processes_exit(bench.processes, CHILD, 5 * NS_PER_SEC);
	processes_sweep(bench.processes, 7 * NS_PER_SEC);
	assert_int_equal(HASH_COUNT(bench.processes->index), 1);
	processes_invalidate(bench.processes);
	expect_at(&bench, PARENT, 0x2010, "[unknown]", 0);
	end(&bench);
}

TEST(a_child_that_is_gone_is_named_through_its_parent)
{
	const struct frame *own, *child;
	struct bench bench;

	start(&bench, "/proc");
	processes_fork(bench.processes, CHILD, getpid());
	child = sample_at(&bench, CHILD, (uintptr_t)profile_seal + 1);
	own = sample_at(&bench, getpid(), (uintptr_t)recorder_add + 1);
	recorder_finish(&bench.recorder);
	assert_string_equal(child->symbol, "profile_seal");
	assert_string_equal(own->symbol, "recorder_add");
	assert_string_equal(own->dso, program_invocation_short_name);
	end(&bench);
}

TEST(the_maps_of_a_later_program_are_not_believed)
{
	const struct frame *frame;
	struct bench bench;

	start(&bench, "/proc");
	bench.sample.stack_start = 0x1000;
	frame = sample_at(&bench, getpid(), (uintptr_t)recorder_add);
	recorder_finish(&bench.recorder);
	assert_string_equal(frame->symbol, "[unknown]");
	assert_non_null(strstr(frame->module->problem, "memory maps"));
	end(&bench);
}

TEST(another_file_at_the_same_path_is_not_believed)
{
	char *path = realpath("/proc/self/exe", NULL);
	const struct frame *other_inode, *newer;
	struct bench bench;

	start(&bench, "/proc");
	processes_exec(bench.processes, CHILD);
	map(&bench, CHILD, 0, 0x1000000, path);
	other_inode = sample_at(&bench, CHILD, 0x8000);
	bench.sample.taken_ns = 1;
	newer = sample_at(&bench, getpid(), (uintptr_t)recorder_add);
	recorder_finish(&bench.recorder);
	assert_string_equal(other_inode->symbol, "[unknown]");
	assert_non_null(strstr(other_inode->module->problem, "replaced"));
	assert_string_equal(newer->symbol, "[unknown]");
	assert_non_null(strstr(newer->module->problem, "replaced"));
	end(&bench);
	free(path);
}

TEST(a_module_loaded_after_the_start_is_named)
{
	const uint64_t frames[] = { 0xffffffffc0000000, 0xffffffff81000100 };
	char *procfs = scratch_make();
	struct stack *stack;
	struct bench bench;

#define BUILT_IN "ffffffff81000000 T caller\nffffffff81000100 T next\n"
	scratch_write(procfs, BUILT_IN, "kallsyms");
	start(&bench, procfs);
	scratch_write(procfs, BUILT_IN "ffffffffc0000000 t probe\t[late]\n", "kallsyms");
	stack = recorder_add(&bench.recorder, bench.tree->root,
			     &(struct sample){ .comm = "k", .kernel = frames, .kernel_depth = 2 });
	profile_count(&bench.profile, stack, (struct weight){ .samples = 1, .period = 1 });
	recorder_finish(&bench.recorder);
	assert_string_equal(stack->frames[0]->symbol, "probe");
	assert_string_equal(stack->frames[0]->dso, "[late]");
	assert_string_equal(stack->frames[1]->symbol, "caller");
	assert_string_equal(stack->frames[1]->dso, "[kernel]");
	end(&bench);
	scratch_remove(procfs);
}

static void send_sample(struct sample_reader *reader, struct profile_record raw)
{
	struct __attribute__((packed, aligned(8))) {
		struct perf_event_header header;
		uint64_t pids, time;
		uint32_t size;
		struct profile_record raw;
	} record = { .header.type = PERF_RECORD_SAMPLE, .size = sizeof(raw), .raw = raw };

	sample_reader_handle(reader, &(struct sample_ring){ 0 }, &record.header);
}

TEST(counts_in_slots_reach_the_stack_that_held_the_slot)
{
	struct profile_cpu *cpu = xcalloc(1, sizeof(*cpu));
	__u64 salt = 0, *ignored = xcalloc(PROFILE_IGNORED, sizeof(*ignored));
	struct selection_request request = { 0 };
	struct stack *slot_stacks[PROFILE_SLOTS] = { 0 };
	struct sample_reader reader;
	struct scope scope = { 0 };
	struct bench bench;
	struct error err;

	start(&bench, "/proc");
	scope.tree = bench.tree;
	cgroup_tree_add(bench.tree, 2, 1, "web");
	cgroup_tree_add(bench.tree, 3, 2, "worker");
	cgroup_tree_add(bench.tree, 4, 1, "db");
	strings_add(&request.paths, "/web");
	assert_int_equal(selection_new(&request, NULL, bench.tree, NULL, &scope.selection, &err),
			 0);
	selection_update(scope.selection, 0);
	reader = (struct sample_reader){ .recorder = &bench.recorder,
					 .scope = &scope,
					 .salt = &salt,
					 .ignored = ignored,
					 .cpus = cpu,
					 .cpu_limit = 1,
					 .slot_stacks = slot_stacks };

	send_sample(&reader, (struct profile_record){ .cgroup_id = 3, .period = 10, .comm = "a" });
	send_sample(&reader, (struct profile_record){ .cgroup_id = 4,
						      .evicted = { .samples = 4, .period = 40 } });
	send_sample(&reader, (struct profile_record){ .cgroup_id = 2,
						      .period = 7,
						      .comm = "b",
						      .evicted = { .samples = 99, .period = 99 } });
	cpu->slots[0] = (struct profile_slot){ .samples = 2, .period = 14 };
	cpu->lost = 6;
	assert_int_equal(sample_reader_count(&reader), 8);
	sample_reader_finish(&reader);

	assert_int_equal(bench.profile.stacks.len, 2);
	assert_string_equal(bench.profile.stacks.at[0]->cgroup->path, "/web");
	assert_int_equal(bench.profile.stacks.at[0]->weight.period, 50);
	assert_int_equal(bench.profile.stacks.at[1]->weight.period, 21);
	assert_int_equal(bench.profile.lost, 6);
	assert_int_equal(ignored[4], 4);
	selection_free(scope.selection);
	selection_request_free(&request);
	end(&bench);
	free(ignored);
	free(cpu);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mappings_follow_mmap_fork_exec_and_reuse_of_a_pid),
		cmocka_unit_test(a_child_that_is_gone_is_named_through_its_parent),
		cmocka_unit_test(the_maps_of_a_later_program_are_not_believed),
		cmocka_unit_test(another_file_at_the_same_path_is_not_believed),
		cmocka_unit_test(a_module_loaded_after_the_start_is_named),
		cmocka_unit_test(counts_in_slots_reach_the_stack_that_held_the_slot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
