#include "counting/count_program.h"

#include <bpf/bpf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "counting/libbpf_setup.h"
#include "counting/perf.h"
#include "counting/requests.h"
#include "task_maps.h"
#include "wait_maps.h"

#include "count.skel.h"
#include "count_no_cast.skel.h"
#include "probe.skel.h"

enum {
	MIN_TABLE_BITS = 9,
	USUAL_TABLE_BITS = 13,
	MAX_TABLE_BITS = 16,
	MIN_WAIT_TABLE_BITS = 11,
	USUAL_WAIT_TABLE_BITS = 14,
	TABLES_BYTES = 16 << 20, /* for all CPUs together, unless there are very many cgroups */
	CACHE_LINE_PAIR = 128,
	SW_CGROUP_SWITCHES = 11, /* missing from the headers of Linux 5.10 */
};

#define NAME_PACKETS_FOR_NS (10 * NS_PER_SEC)

enum word_kind { WORD_NONE, WORD_DIRECT, WORD_PLAIN, WORD_TIMED };

static enum word_kind word_kind(const struct counter_set *set, size_t index, struct read_path path)
{
	const struct counter *counter = &set->counters.at[index];
	uint32_t type = counter->planned->attr.type;

	if (counter->stand_in || !counter->tried || counter->refusal ||
	    counter->group->kind == GROUP_UNCORE)
		return WORD_NONE;
	if (counter->planned->topdown_member && path.software != SOFTWARE_HELPER)
		return WORD_DIRECT;
	if (counter->leader >= 0)
		return counter->leader == (int)index ? WORD_TIMED : WORD_PLAIN;
	/* A clock's count moves only when it is read. The others add to theirs as things happen. */
	if (path.software == SOFTWARE_HELPER || counter_is_time(counter) ||
	    (type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT))
		return WORD_PLAIN;
	return WORD_DIRECT;
}

static uint16_t ticks_of(const struct counter *counter)
{
	if (counter_counts_switches(counter))
		return TICKS_AT_SWITCH;
	if (counter_is_software(counter, SW_CGROUP_SWITCHES) &&
	    !counter->planned->attr.exclude_kernel)
		return TICKS_AT_CGROUP_SWITCH;
	return 0;
}

static uint8_t what_it_counts(const struct counter *counter)
{
	if (counter_is_time(counter))
		return COUNTS_TIME;
	if (ticks_of(counter))
		return COUNTS_SWITCHES;
	if (counter_is_software(counter, PERF_COUNT_SW_CPU_MIGRATIONS))
		return COUNTS_MIGRATIONS;
	if (counter_is_software(counter, PERF_COUNT_SW_PAGE_FAULTS) ||
	    counter_is_software(counter, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
	    counter_is_software(counter, PERF_COUNT_SW_PAGE_FAULTS_MAJ))
		return COUNTS_FAULTS;
	return COUNTS_OTHER;
}

static uint32_t assign_words(struct count_program *program, const struct counter_set *set,
			     enum word_kind kind, bool is_hardware)
{
	uint32_t count = 0;

	for (size_t i = 0; i < set->counters.len; i++) {
		if (word_kind(set, i, program->path) != kind ||
		    (set->counters.at[i].leader >= 0) != is_hardware)
			continue;
		program->word_of[i] = (int)program->layout.words;
		program->layout.words += kind == WORD_TIMED ? 3 : 1;
		if (ticks_of(&set->counters.at[i]) == TICKS_AT_CGROUP_SWITCH)
			program->layout.any_cgroup_switches = 1;
		if (counter_is_time(&set->counters.at[i]) && !set->counters.at[i].group->narrowed)
			program->clock_word = program->word_of[i];
		count++;
	}
	return count;
}

/*
 * A table is drained when a quarter full, so its size only sets how long user space may take to
 * get there. If a CPU's share of the cgroups can all wake at once, they must fit regardless.
 */
static uint32_t choose_table_bits(size_t row_bytes, size_t cpus, size_t cgroups)
{
	uint32_t bits = USUAL_TABLE_BITS;

	while (bits > MIN_TABLE_BITS && (row_bytes * 2 * cpus << bits) > TABLES_BYTES)
		bits--;
	while (bits < MAX_TABLE_BITS && (cpus << bits) < 2 * cgroups)
		bits++;
	return bits;
}

static void size_mappings(struct count_program *program, size_t cpu_limit, size_t cgroups)
{
	struct count_layout *layout = &program->layout;

	program->states.stride =
		roundup(sizeof(struct cpu_state) + layout->words * sizeof(struct word_state),
			CACHE_LINE_PAIR);
	program->states.size = program->states.stride * cpu_limit;
	program->rows.stride = sizeof(struct row_head) + layout->words * sizeof(uint64_t) +
			       (layout->tasks ? sizeof(struct task_note) : 0);
	layout->table_bits = choose_table_bits(program->rows.stride, program->cpus, cgroups);
	program->rows.rows = (1UL << layout->table_bits) + EXTRA_ROWS;
	program->rows.count = 2UL * program->cpus;
}

size_t count_program_map_bytes(size_t words, size_t cpus, size_t cgroups)
{
	struct count_program program = { .layout.words = words, .cpus = (int)cpus };

	size_mappings(&program, cpus, cgroups);
	return program.states.size + tables_bytes(&program.rows);
}

static void choose_slowdown(struct count_program *program, const struct count_program_setup *setup)
{
	struct count_layout *layout = &program->layout;
	int counter = setup->instructions;

	if (!(setup->reasons & REASON_BIT(REASON_SIBLING)) || counter < 0 ||
	    program->word_of[counter] < 0)
		return;
	layout->estimates_slowdown = 1;
	layout->instructions = program->word_of[counter];
	layout->instructions_leader = program->word_of[setup->set->counters.at[counter].leader];
	layout->words += PAST_SAMPLE_WORDS;
}

static void set_budget(struct count_layout *layout, double max_overhead)
{
	if (layout->timed && max_overhead > 0) {
		layout->ns_per_cost = (uint32_t)((1 << BUDGET_FRACTION_BITS) / max_overhead);
		layout->words += ROW_SAMPLE_WORDS;
	} else {
		layout->exact_direct = layout->direct;
		layout->exact_plain = layout->plain;
	}
}

static void lay_out(struct count_program *program, const struct count_program_setup *setup)
{
	const struct counter_set *set = setup->set;
	struct count_layout *layout = &program->layout;

	program->word_of = xcalloc(set->counters.len, sizeof(int));
	memset(program->word_of, -1, set->counters.len * sizeof(int));
	program->clock_word = -1;
	layout->exact_direct = assign_words(program, set, WORD_DIRECT, false);
	layout->direct = layout->exact_direct + assign_words(program, set, WORD_DIRECT, true);
	layout->exact_plain = assign_words(program, set, WORD_PLAIN, false);
	layout->plain = layout->exact_plain + assign_words(program, set, WORD_PLAIN, true);
	layout->timed = assign_words(program, set, WORD_TIMED, true);
	choose_slowdown(program, setup);
	set_budget(layout,
		   setup->max_overhead > 0 ? setup->max_overhead : layout->estimates_slowdown);
	layout->needs_clock = program->clock_word < 0 || layout->ns_per_cost || setup->reasons;
	layout->tasks = setup->tasks;
	layout->helper_has_times = program->path.helper_has_times;
	size_mappings(program, set->cpu_limit, setup->cgroups);
}

static void size_map(struct bpf_map *map, size_t stride, size_t bytes)
{
	bpf_map__set_value_size(map, stride);
	bpf_map__set_max_entries(map, bytes / stride ?: 1);
}

static void prepare_reasons(struct count_program *program, const struct count_program_setup *setup)
{
	struct count_bpf *bpf = program->bpf;
	uint32_t bits = USUAL_WAIT_TABLE_BITS;
	size_t cpus = program->cpus;

	while (bits > MIN_WAIT_TABLE_BITS &&
	       (sizeof(struct wait_row) * 2 * cpus << bits) > TABLES_BYTES)
		bits--;
	bpf->rodata->wait_table_bits = bits;
	bpf->rodata->wanted_reasons = program->reasons = setup->reasons;
	program->waits = (struct tables){ .stride = sizeof(struct wait_row),
					  .rows = (1UL << bits) + EXTRA_WAIT_ROWS,
					  .count = setup->reasons ? 2 * cpus : 0 };
	size_map(bpf->maps.wait_rows, program->waits.stride, tables_bytes(&program->waits));
	hooks_choose(bpf->obj, setup->reasons);
	setup->prepare(program, setup);
}

static int map_into_memory(struct mapping *mapping, const struct bpf_map *map, struct error *err)
{
	void *memory =
		mmap(NULL, mapping->size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	if (memory == MAP_FAILED)
		return error_errno(err, "cannot map %zu bytes of counts", mapping->size);
	mapping->memory = memory;
	return 0;
}

static struct count_bpf *open_object(bool cast)
{
	struct count_bpf *bpf = xcalloc(1, sizeof(*bpf));
	object_bytes *object = cast ? count_bpf__elf_bytes : count_no_cast_bpf__elf_bytes;
	int ret = count_bpf__create_skeleton(bpf) ?: libbpf_open_twin(bpf->skeleton, object);

	if (!ret)
		return bpf;
	count_bpf__destroy(bpf);
	errno = -ret;
	return NULL;
}

int count_program_load(struct count_program *program, const struct count_program_setup *setup,
		       struct error *err)
{
	struct count_bpf *bpf = open_object(setup->path.software == SOFTWARE_LOAD);
	int ret;

	*program = (struct count_program){ .bpf = bpf, .path = setup->path, .cpus = setup->cpus };
	if (!bpf)
		return libbpf_explain(err, -errno, "open the counting programs");
	lay_out(program, setup);
	bpf->rodata->hierarchy = setup->hierarchy;
	bpf->rodata->times_hooks = setup->times_hooks;
	bpf->rodata->layout = program->layout;
	size_map(bpf->maps.states, program->states.stride, program->states.size);
	size_map(bpf->maps.rows, program->rows.stride, tables_bytes(&program->rows));
	bpf_map__set_max_entries(bpf->maps.events, program->layout.words * program->cpus + 1);
	bpf_program__set_autoload(bpf->progs.cgperf_timer, program->layout.ns_per_cost);
	bpf_program__set_autoload(bpf->progs.cgperf_locate, program->layout.direct);
	prepare_reasons(program, setup);
	ret = count_bpf__load(bpf);
	if (!ret && !bpf->bss)
		ret = -ENOTSUP;
	if (ret)
		return libbpf_explain(err, ret, "load the counting programs");
	program->rows.fd = bpf_map__fd(bpf->maps.rows);
	program->waits.fd = bpf_map__fd(bpf->maps.wait_rows);
	return hooks_attach(bpf->obj, LASTING_HOOKS, setup->reasons, &program->hooks[LASTING_HOOKS],
			    err)
		       ?: map_into_memory(&program->states, bpf->maps.states, err);
}

int count_program_attach(struct count_program *program, struct error *err)
{
	int ret = count_bpf__attach(program->bpf);

	if (!ret)
		ret = requests_start(program->bpf->skeleton, &program->bpf->bss->seeks_servers);
	if (!ret && program->bpf->links.cgperf_enlist)
		ret = libbpf_iterate(program->bpf->links.cgperf_enlist);
	return ret ? libbpf_explain(err, ret, "attach the counting programs") : 0;
}

void count_program_free(struct count_program *program)
{
	if (program->states.memory)
		munmap(program->states.memory, program->states.size);
	for (int set = 0; set < HOOK_SETS; set++)
		hooks_detach(&program->hooks[set]);
	count_bpf__destroy(program->bpf);
	free(program->word_of);
	*program = (struct count_program){ 0 };
}

int count_program_helper_has_times(struct error *err)
{
	struct probe_bpf *probe = probe_bpf__open();
	int ret = probe ? probe_bpf__load(probe) : -errno;

	probe_bpf__destroy(probe);
	/* These two are how the verifier says no. */
	if (ret && ret != -EINVAL && ret != -EACCES)
		return libbpf_explain(err, ret, "load a BPF program");
	return !ret;
}

int count_program_follow_packets(struct count_program *program, uint64_t now, struct error *err)
{
	struct count_bpf *bpf = program->bpf;
	uint64_t last = __atomic_load_n(&bpf->bss->notable_packets_ns, __ATOMIC_SEQ_CST);
	bool wanted = last && now < last + NAME_PACKETS_FOR_NS;

	if (wanted == bpf->bss->names_packets)
		return 0;
	bpf->bss->names_packets = wanted;
	hooks_detach(&program->hooks[PACKET_HOOKS]);
	return wanted ? hooks_attach(bpf->obj, PACKET_HOOKS, program->reasons,
				     &program->hooks[PACKET_HOOKS], err)
		      : 0;
}

int count_program_wakeup_map(const struct count_program *program)
{
	return bpf_map__fd(program->bpf->maps.wakeups);
}

uint64_t count_program_wakeups_missed(const struct count_program *program)
{
	return __atomic_load_n(&program->bpf->bss->wakeups_missed, __ATOMIC_SEQ_CST);
}

int count_program_run(const struct bpf_program *code, int cpu, uint64_t argument)
{
	struct bpf_test_run_opts opts = {
		.sz = sizeof(opts),
		.ctx_in = &argument,
		.ctx_size_in = sizeof(argument),
		.flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU,
		.cpu = cpu < 0 ? 0 : cpu,
	};
	int ret = bpf_prog_test_run_opts(bpf_program__fd(code), &opts);

	return ret ? ret : (int)opts.retval;
}

int count_program_flush(const struct count_program *program, int cpu, uint64_t how)
{
	int ret;

	do
		ret = count_program_run(program->bpf->progs.cgperf_flush, cpu, how);
	while (ret == FLUSH_AGAIN);
	return ret;
}

bool count_program_sees_waits(const struct count_program *program)
{
	return count_program_run(program->bpf->progs.cgperf_stamped, -1, 0) > 0;
}

/* The event's address, if the struct there has its id and a count between two of the kernel's. */
static uint64_t locate(const struct count_program *program, int fd)
{
	const struct located_event *found = &program->bpf->bss->located;
	struct reading before, after;
	uint64_t id;

	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) || perf_read(fd, &before) ||
	    count_program_run(program->bpf->progs.cgperf_locate, -1, fd) || perf_read(fd, &after))
		return 0;
	if (found->id != id || found->count < before.value || found->count > after.value)
		return 0;
	return found->address;
}

/*
 * The same for a top-down member, if reading only its leader also brought the count up to date: the
 * member's own read, which follows, may then add no more than the slots that have passed since.
 */
static uint64_t locate_member(const struct count_program *program, int fd, int leader)
{
	const struct located_event *found = &program->bpf->bss->located;
	struct reading slots_before, member, slots_after;

	if (perf_read(leader, &slots_before) ||
	    count_program_run(program->bpf->progs.cgperf_locate, -1, fd) ||
	    perf_read(fd, &member) || perf_read(leader, &slots_after))
		return 0;
	/* Twice as many, as the driver rounds upwards when the group is multiplexed. */
	if (member.value - found->count > 2 * (slots_after.value - slots_before.value))
		return 0;
	return locate(program, fd);
}

/* A clock that joins a group ticks only while the group is on the PMU: it is the running time. */
static int add_group_clock(struct count_program *program, int leader, int cpu, uint32_t slot)
{
	const struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_CPU_CLOCK };
	int fd = perf_open_counter(&clock, cpu, leader), ret;

	if (fd < 0)
		return fd;
	perf_restart_group(leader);
	ret = bpf_map_update_elem(bpf_map__fd(program->bpf->maps.events), &slot, &fd, BPF_ANY);
	close(fd); /* the slot keeps it alive */
	return ret;
}

int count_program_bind_cpu(struct count_program *program, const struct counter_set *set, int cpu,
			   struct error *err)
{
	struct word_state *words = count_program_state(program, cpu)->words;

	if (cpu >= program->cpus)
		return error_set(err, -ERANGE, "the tables have no room for CPU %d", cpu);
	memset(words, 0, program->layout.words * sizeof(*words));
	for (size_t i = 0; i < set->counters.len; i++) {
		int word = program->word_of[i], fd = counter_set_fd(set, cpu, i), ret;
		uint32_t slot = cpu * program->layout.words + word;

		if (word < 0 || fd < 0)
			continue;
		words[word].ticks = ticks_of(&set->counters.at[i]);
		words[word].counts = what_it_counts(&set->counters.at[i]);
		if (word < (int)program->layout.direct) {
			int leader = set->counters.at[i].leader;

			words[word].source =
				leader < 0 ? locate(program, fd)
					   : locate_member(program, fd,
							   counter_set_fd(set, cpu, leader));
			if (!words[word].source)
				return error_set(
					err, -ENOTSUP,
					"cannot load counters directly; use --read-via helper");
			continue;
		}
		ret = bpf_map_update_elem(bpf_map__fd(program->bpf->maps.events), &slot, &fd,
					  BPF_ANY);
		if (!ret && set->counters.at[i].leader == (int)i && !program->path.helper_has_times)
			ret = add_group_clock(program, fd, cpu, slot + GROUP_CLOCK_SLOT);
		if (ret)
			return libbpf_explain(err, ret, "hand a counter to BPF");
		words[word].source = 1;
	}
	return 0;
}

void count_program_unbind_cpu(struct count_program *program, int cpu)
{
	/*
	 * A slot keeps its event alive, and with it a counter. Most are empty, so errors are usual.
	 */
	for (uint32_t word = program->layout.direct; word < program->layout.words; word++) {
		uint32_t slot = cpu * program->layout.words + word;

		bpf_map_delete_elem(bpf_map__fd(program->bpf->maps.events), &slot);
	}
}
