#include "kernel/sampler.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "kernel/libbpf_setup.h"
#include "kernel/perf.h"
#include "kernel/sample_reader.h"
#include "kernel/sample_rings.h"
#include "profile.skel.h"

#define POLL_NS (20 * NS_PER_MS)
#define TIDY_NS (500 * NS_PER_MS)
#define REMOVED_GRACE_NS (2 * NS_PER_SEC)

enum { RING_BYTES = 512 << 10, STACK_RING_BYTES = 16 << 20, STACK_RINGS_BYTES = 256 << 20 };

struct sampler {
	struct sampler_request request;
	struct profile_bpf *bpf;
	struct sample_rings rings;
	struct sample_reader reader;
	VEC(int) events;
	VEC(struct pollfd) polled; /* the caller's, the watch, then the rings */
	bool tracepoint;
	uint64_t started_ns, tidied_ns;
};

static size_t cpus_size(const struct sampler *sampler)
{
	return sampler->reader.cpu_limit * sizeof(struct profile_cpu);
}

static int load(struct sampler *sampler, struct error *err)
{
	const struct sampler_request *request = &sampler->request;
	struct sample_reader *reader = &sampler->reader;
	struct profile_bpf *bpf = profile_bpf__open();
	void *cpus;
	int ret;

	if (!bpf)
		return libbpf_explain(err, -errno, "open the sampling program");
	sampler->bpf = bpf;
	bpf->rodata->hierarchy = request->mount->hierarchy;
	bpf->rodata->copies_stack = reader->copies_stack;
	bpf->rodata->tracepoint_period = request->period;
	bpf_program__set_autoload(bpf->progs.on_overflow, !sampler->tracepoint);
	bpf_program__set_autoload(bpf->progs.on_tracepoint, sampler->tracepoint);
	bpf_map__set_max_entries(bpf->maps.cpus, reader->cpu_limit);
	bpf_map__set_max_entries(bpf->maps.rings, reader->cpu_limit);
	ret = profile_bpf__load(bpf) ?: bpf->bss ? 0 : -ENOTSUP;
	if (ret)
		return libbpf_explain(err, ret, "load the sampling program");
	cpus = mmap(NULL, cpus_size(sampler), PROT_READ | PROT_WRITE, MAP_SHARED,
		    bpf_map__fd(bpf->maps.cpus), 0);
	if (cpus == MAP_FAILED)
		return error_errno(err, "cannot map the tables of stacks");
	reader->cpus = cpus;
	reader->salt = &bpf->bss->salt;
	reader->ignored = bpf->bss->ignored;
	return 0;
}

/* On a hybrid CPU, each kind of core has a counter of its own. NULL if this one has none. */
static const struct plan_counter *counter_on(const struct plan *plan, int cpu)
{
	vec_each(group, &plan->groups)
		vec_each(counter, &group->counters)
			if (counter->column == 0 && (cpu < 0 || cpuset_has(&group->cpus, cpu)))
				return counter;
	return NULL;
}

bool sampler_is_tracepoint(const struct plan *plan)
{
	const struct plan_counter *counter = counter_on(plan, -1);

	return counter && counter->attr.type == PERF_TYPE_TRACEPOINT;
}

static int open_event(struct sampler *sampler, struct perf_event_attr attr, int cpu, int ring,
		      struct error *err)
{
	const struct sampler_request *request = &sampler->request;
	const char *name = request->plan->columns.at[0].name;
	const struct bpf_program *program = sampler->tracepoint ? sampler->bpf->progs.on_tracepoint
								: sampler->bpf->progs.on_overflow;
	int fd;

	attr.disabled = 1;
	attr.freq = request->frequency != 0;
	attr.sample_period = request->frequency ?: request->period;
	/* BPF can walk the stack of a precise event only if the kernel does so too. */
	attr.sample_type = attr.precise_ip ? PERF_SAMPLE_CALLCHAIN : 0;
	sample_rings_prepare(&attr);
	fd = perf_open(&attr, cpu, -1);
	if (fd == -EOPNOTSUPP || fd == -EINVAL)
		return error_set(err, -EOPNOTSUPP,
				 "'%s' can be counted here, but not sampled; try -e cpu-clock",
				 name);
	if (fd < 0)
		return error_set(err, fd, "cannot sample '%s' on CPU %d: %s", name, cpu,
				 strerror(-fd));
	vec_push(&sampler->events, fd);
	/* All that the event itself writes to the ring is that it was throttled. */
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring) ||
	    ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program)))
		return error_errno(err, "cannot attach the sampling program to '%s'", name);
	return 0;
}

/* A record takes the whole of stack_size, however little stack there is. */
static size_t stack_ring_size(const struct sampler *sampler)
{
	size_t size = STACK_RING_BYTES, cpus = cpuset_count(sampler->request.cpus);

	while (size > RING_BYTES && size * cpus > STACK_RINGS_BYTES)
		size /= 2;
	return size;
}

static int open_cpu(struct sampler *sampler, int cpu, bool sampled, struct error *err)
{
	const struct plan_counter *counter = counter_on(sampler->request.plan, cpu);
	struct ring_options options = { .size = RING_BYTES };
	int ring, ret;

	if (sampled && sampler->request.stack_size)
		options = (struct ring_options){ stack_ring_size(sampler),
						 sampler->request.stack_size };
	ring = sample_rings_add(&sampler->rings, cpu, &options, err);
	if (ring < 0)
		return ring;
	vec_push(&sampler->polled, (struct pollfd){ .fd = ring, .events = POLLIN });
	ret = bpf_map__update_elem(sampler->bpf->maps.rings, &cpu, sizeof(cpu), &ring, sizeof(ring),
				   BPF_ANY);
	if (ret)
		return libbpf_explain(err, ret, "hand a ring to the sampling program");
	/* A tracepoint's program is attached once, for all CPUs. */
	if (!sampled || !counter || (sampler->tracepoint && sampler->events.len))
		return 0;
	return open_event(sampler, counter->attr, cpu, ring, err);
}

static int set_up(struct sampler *sampler, struct error *err)
{
	const struct sampler_request *request = &sampler->request;
	const struct cpuset *online = &request->topology->online;
	int ret = perf_reserve_descriptors(2 * (size_t)cpuset_count(online), err);

	vec_push(&sampler->polled, (struct pollfd){ .fd = -1, .events = POLLIN });
	vec_push(&sampler->polled,
		 (struct pollfd){ .fd = cgroup_watch_fd(request->watch), .events = POLLIN });
	ret = ret ?: load(sampler, err);
	/* A process may map code on a CPU that is not sampled, and run it on one that is. */
	cpuset_each(cpu, online)
		ret = ret ?: open_cpu(sampler, cpu, cpuset_has(request->cpus, cpu), err);
	if (!ret && !sampler->events.len)
		return error_usage(err, "none of the chosen CPUs has the event '%s'",
				   request->plan->columns.at[0].name);
	return ret;
}

int sampler_open(const struct sampler_request *request, struct sampler **out, struct error *err)
{
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	int cpu_limit = request->topology->cpu_limit, ret;

	sampler->request = *request;
	sampler->tracepoint = sampler_is_tracepoint(request->plan);
	sampler->reader = (struct sample_reader){
		.recorder = request->recorder,
		.scope = request->scope,
		.copies_stack = request->stack_size != 0,
		.max_stack = PERF_MAX_STACK_DEPTH,
		.cpu_limit = cpu_limit,
		.tenants = xcalloc((size_t)cpu_limit * PROFILE_SLOTS, sizeof(struct stack *)),
	};
	file_read_int(&sampler->reader.max_stack, "%s/sys/kernel/perf_event_max_stack",
		      request->recorder->binaries.procfs);
	ret = set_up(sampler, err);
	if (ret)
		sampler_close(sampler);
	*out = ret ? NULL : sampler;
	return ret;
}

static void close_events(struct sampler *sampler)
{
	vec_each(fd, &sampler->events)
		close(*fd);
	vec_free(&sampler->events);
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	close_events(sampler);
	sample_rings_free(&sampler->rings);
	if (sampler->reader.cpus)
		munmap(sampler->reader.cpus, cpus_size(sampler));
	profile_bpf__destroy(sampler->bpf);
	vec_free(&sampler->polled);
	free(sampler->reader.tenants);
	free(sampler);
}

static int switch_events(struct sampler *sampler, bool on, struct error *err)
{
	cpuset_each(cpu, sampler->request.cpus)
		sampler->reader.cpus[cpu].enabled = on;
	/* Enabled, a tracepoint's event would write samples of its own. */
	if (sampler->tracepoint)
		return 0;
	vec_each(fd, &sampler->events)
		if (ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
			return error_errno(err, "cannot %s sampling", on ? "start" : "stop");
	return 0;
}

int sampler_start(struct sampler *sampler, struct error *err)
{
	sampler->request.recorder->profile->start_ns = clock_ns(CLOCK_REALTIME);
	sampler->started_ns = now_ns();
	return switch_events(sampler, true, err);
}

static int take_in(struct sampler *sampler, bool tidy, struct error *err)
{
	const struct scope *scope = sampler->request.scope;
	uint64_t serial = scope->tree->serial, now = now_ns();
	int ret;

	/* In this order, the tree knows the cgroup of every sample. */
	sample_rings_gather(&sampler->rings);
	ret = cgroup_watch_update(sampler->request.watch, err);
	if (scope->selection && (tidy || scope->tree->serial != serial))
		selection_update(scope->selection, 0);
	sampler->reader.now = now;
	sampler->reader.epoch_ns = clock_ns(CLOCK_REALTIME) - now_ns();
	sample_rings_deliver(&sampler->rings, sample_reader_handle, &sampler->reader);
	if (tidy) {
		sampler->tidied_ns = now;
		processes_sweep(&sampler->request.recorder->processes, now);
		cgroup_tree_prune(scope->tree, now > REMOVED_GRACE_NS ? now - REMOVED_GRACE_NS : 0);
	}
	return ret;
}

int sampler_poll(struct sampler *sampler, int fd, uint64_t deadline_ns, struct error *err)
{
	uint64_t now = now_ns(), left = deadline_ns > now ? deadline_ns - now : 0;
	struct timespec wait = timespec_of(left < POLL_NS ? left : POLL_NS);

	sampler->polled.at[0].fd = fd;
	if (ppoll(sampler->polled.at, sampler->polled.len, &wait, NULL) < 0 && errno != EINTR)
		return error_errno(err, "cannot wait for samples");
	return take_in(sampler, now - sampler->tidied_ns > TIDY_NS, err);
}

uint64_t sampler_count(const struct sampler *sampler)
{
	return sample_reader_count(&sampler->reader);
}

int sampler_stop(struct sampler *sampler, struct error *err)
{
	int ret = switch_events(sampler, false, err);

	sampler->request.recorder->profile->duration_ns = now_ns() - sampler->started_ns;
	/* Closing waits for a program that is still running on another CPU. */
	if (sampler->tracepoint)
		close_events(sampler);
	ret = ret ?: take_in(sampler, true, err);
	sample_reader_finish(&sampler->reader);
	return ret;
}
