#include "counting/controllers.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "counting/libbpf_setup.h"
#include "counting/ring.h"

#include "controllers.skel.h"
#include "controllers_no_cast.skel.h"

struct controllers {
	struct controller_reader reader;
	const struct topology *topology;
	struct controllers_bpf *bpf;
	struct ring ring;
	removal_handler *handler;
	void *context;
};

/* With a cpu of -1, wherever we are. Returns whether it ran. */
static bool run(const struct bpf_program *program, uint64_t argument, int cpu)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &argument,
		    .ctx_size_in = sizeof(argument), .cpu = MAX(cpu, 0),
		    .flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU);

	return !bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

static int on_removal(void *context, void *data, size_t size)
{
	const struct controllers *self = context;
	const struct removal_notice *notice = data;

	if (size > sizeof(notice->reading))
		self->handler(self->context, &notice->reading, notice->path);
	return 0;
}

/* Asking for our CPU time makes the kernel update the clock of the run queue that we are on. */
static void prepare_reading(const struct controllers *self)
{
	const struct controllers_bpf *bpf = self->bpf;

	if (bpf->bss->queues_are_per_cpu)
		cpuset_each(cpu, &self->topology->online)
			if (!bpf->bss->cpu_offsets[cpu])
				run(bpf->progs.cgperf_find_queues, 0, cpu);
	clock_ns(CLOCK_THREAD_CPUTIME_ID);
	run(bpf->progs.cgperf_set_clock, 0, -1);
}

static uint64_t take(__u64 *word)
{
	return __atomic_exchange_n(word, 0, __ATOMIC_SEQ_CST);
}

static struct controller_news take_news(struct controller_reader *reader, removal_handler *handler,
					void *context)
{
	struct controllers *self = (struct controllers *)reader;

	prepare_reading(self);
	self->handler = handler;
	self->context = context;
	ring_consume(&self->ring);
	return (struct controller_news){ take(&self->bpf->bss->first_new_serial),
					 take(&self->bpf->bss->first_new_io_id),
					 take(&self->bpf->bss->io_removals),
					 take(&self->bpf->bss->lost_removals),
					 take(&self->bpf->bss->froze) };
}

static void bind_directory(struct controller_reader *reader, const char *directory,
			   struct controller_reading *reading)
{
	struct controllers *self = (struct controllers *)reader;
	int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	bool bound = fd >= 0 && run(self->bpf->progs.cgperf_bind, fd, -1);

	reading->address = bound ? self->bpf->bss->readings[0].address : 0;
	reading->css = 0;
	reading->id = bound ? self->bpf->bss->readings[0].id : 0;
	if (fd >= 0)
		close(fd);
}

static void read_all(struct controller_reader *reader, const struct reading_list *readings)
{
	struct controllers *self = (struct controllers *)reader;
	struct controller_reading *slots = self->bpf->bss->readings;

	for (size_t done = 0, count; done < readings->len; done += count) {
		bool ran;

		count = MIN(readings->len - done, READING_BATCH);
		for (size_t i = 0; i < count; i++)
			slots[i] = *readings->at[done + i];
		ran = run(self->bpf->progs.cgperf_read_controllers, count, -1);
		for (size_t i = 0; i < count; i++) {
			if (!ran)
				slots[i].css = slots[i].flags = 0;
			*readings->at[done + i] = slots[i];
		}
	}
}

static void close_reader(struct controller_reader *reader)
{
	struct controllers *self = (struct controllers *)reader;

	ring_unmap(&self->ring);
	controllers_bpf__destroy(self->bpf);
	free(self);
}

static bool load(struct controllers *self, object_bytes *object)
{
	controllers_bpf__destroy(self->bpf);
	self->bpf = xcalloc(1, sizeof(*self->bpf));
	if (controllers_bpf__create_skeleton(self->bpf) ||
	    libbpf_open_twin(self->bpf->skeleton, object))
		return false;
	self->bpf->rodata->page_bytes = sysconf(_SC_PAGESIZE);
	self->bpf->rodata->cpu_limit = self->topology->cpu_limit;
	return !controllers_bpf__load(self->bpf) && self->bpf->bss;
}

static bool start(struct controllers *self)
{
	if (!load(self, controllers_bpf__elf_bytes) &&
	    !load(self, controllers_no_cast_bpf__elf_bytes))
		return false;
	self->ring = (struct ring){ bpf_map__fd(self->bpf->maps.removals), on_removal, self, NULL };
	if (!run(self->bpf->progs.cgperf_find_queues, 0, -1))
		return false;
	self->reader.fd = self->ring.fd;
	prepare_reading(self);
	return !controllers_bpf__attach(self->bpf);
}

static void give_up(struct columns *columns, unsigned int stats, const char *reason)
{
	vec_each(column, columns)
		if (column->kind == COLUMN_CGROUP_FILE && !column->unsupported &&
		    stats & STAT_BIT(column->stat))
			column->unsupported = xstrdup(reason);
}

struct controller_reader *controllers_open(struct columns *columns,
					   const struct cgroup_mount *mount,
					   const struct topology *topology)
{
	struct controllers *self;

	stat_each(stat, columns_stats(columns)) {
		const char *reason = cgroup_stat_unsupported(mount, stat);

		if (reason)
			give_up(columns, STAT_BIT(stat), reason);
	}
	if (!(columns_stats(columns) & CONTROLLER_STATS))
		return NULL;
	self = xcalloc(1, sizeof(*self));
	self->reader =
		(struct controller_reader){ -1, take_news, bind_directory, read_all, close_reader };
	self->topology = topology;
	if (start(self))
		return &self->reader;
	close_reader(&self->reader);
	give_up(columns, CONTROLLER_STATS,
		"this kernel refuses the program that reads controllers; -v shows why");
	return NULL;
}
