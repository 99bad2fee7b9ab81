#include "profile/sample_cpus.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/log.h"
#include "counting/libbpf_setup.h"
#include "counting/perf.h"

enum { RING_BYTES = 512 << 10, STACK_RING_BYTES = 16 << 20, STACK_RINGS_BYTES = 256 << 20 };

/* Returns a descriptor or a negative errno. */
static int open_event(const struct sample_cpus *cpus, struct perf_event_attr attr, int cpu,
		      struct error *err)
{
	const struct sampler_request *request = cpus->request;
	const char *name = request->plan->columns.at[0].name;
	const struct bpf_program *program = attr.type == PERF_TYPE_TRACEPOINT
						    ? cpus->bpf->progs.on_tracepoint
						    : cpus->bpf->progs.on_overflow;
	int fd, ret;

	/* Enabled, a tracepoint's event would write samples of its own, so that never is. */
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
	/* All that the event itself writes to the ring is that it was throttled. */
	if (!ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpus->cpus[cpu].ring) &&
	    !ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program)) &&
	    !(cpus->enabled && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)))
		return fd;
	ret = error_errno(err, "cannot attach the sampling program to '%s'", name);
	close(fd);
	return ret;
}

/* The plan knows only the CPUs that were online. A later one has whichever counter opens on it. */
static int open_any_event(const struct sample_cpus *cpus, int cpu, struct error *err)
{
	int fd = -ENOENT;

	vec_each(group, &cpus->request->plan->groups)
		vec_each(counter, &group->counters)
			if (counter->column == 0 && fd < 0)
				fd = open_event(cpus, counter->attr, cpu, err);
	return fd;
}

static int open_cpu_event(struct sample_cpus *cpus, int cpu, struct error *err)
{
	const struct plan *plan = cpus->request->plan;
	const struct plan_counter *counter = plan ? sampler_counter_on(plan, cpu) : NULL;
	int fd;

	if (!plan || cpus->tracepoint.len || (!counter && !cpus->enabled))
		return 0;
	fd = counter ? open_event(cpus, counter->attr, cpu, err) : open_any_event(cpus, cpu, err);
	if (fd < 0)
		return fd;
	if (sampler_is_tracepoint(plan))
		vec_push(&cpus->tracepoint, fd);
	else
		cpus->cpus[cpu].event = fd;
	return 0;
}

/* Returns the ring's descriptor or a negative errno. */
static int add_ring(struct sample_cpus *cpus, int cpu, struct ring_options options,
		    struct error *err)
{
	const struct bpf_map *map =
		options.stack_size ? cpus->bpf->maps.stack_rings : cpus->bpf->maps.rings;
	int ring = sample_rings_add(&cpus->rings, cpu, &options, err), ret;

	if (ring < 0)
		return ring;
	ret = bpf_map__update_elem(map, &cpu, sizeof(cpu), &ring, sizeof(ring), BPF_ANY);
	return ret ? libbpf_explain(err, ret, "hand a ring to the sampling program") : ring;
}

/* Every CPU has one: a process may map code on a CPU that is not sampled, and run it on another. */
static int open_main_ring(struct sample_cpus *cpus, int cpu, struct error *err)
{
	int ring = add_ring(cpus, cpu, (struct ring_options){ .size = RING_BYTES }, err);

	cpus->cpus[cpu].ring = ring < 0 ? -1 : ring;
	return ring < 0 ? ring : 0;
}

/*
 * A record takes the whole of stack_size, however little stack there is. Half a second's worth is
 * enough where BPF can fall back on frame pointers.
 */
static int open_stack_ring(struct sample_cpus *cpus, int cpu, struct error *err)
{
	const struct sampler_request *request = cpus->request;
	bool always = request->unwinder == PROFILE_BY_COPY;
	size_t size = STACK_RING_BYTES;
	size_t needed =
		request->frequency && !always ? request->frequency * request->stack_size / 2 : size;
	size_t count = cpuset_count(request->cpus ?: &request->topology->online);
	int ring;

	if (request->unwinder == PROFILE_BY_POINTERS)
		return 0;
	while (size > RING_BYTES && (size * count > STACK_RINGS_BYTES || size / 2 >= needed))
		size /= 2;
	ring = add_ring(cpus, cpu, (struct ring_options){ size, request->stack_size }, err);
	if (ring < 0 && !always)
		log_debug("%s", err->text);
	return ring < 0 && always ? ring : 0;
}

static int start_sampling_on(struct sample_cpus *cpus, int cpu, struct error *err)
{
	if (cpus->request->cpus && !cpuset_has(cpus->request->cpus, cpu))
		return 0;
	return open_stack_ring(cpus, cpu, err) ?: open_cpu_event(cpus, cpu, err);
}

int sample_cpus_open(struct sample_cpus *cpus, struct error *err)
{
	const struct sampler_request *request = cpus->request;
	const struct cpuset *online = &request->topology->online;
	int ret = perf_reserve_descriptors(3 * (size_t)cpuset_count(online), err);
	bool any = false;

	cpus->cpus = xcalloc(request->topology->cpu_limit, sizeof(*cpus->cpus));
	for (int cpu = 0; cpu < request->topology->cpu_limit; cpu++)
		cpus->cpus[cpu] = (struct sampled_cpu){ .ring = -1, .event = -1 };
	/* These first, as they are the ones that locked memory must suffice for. */
	cpuset_each(cpu, online)
		ret = ret ?: open_main_ring(cpus, cpu, err);
	cpuset_each(cpu, online) {
		ret = ret ?: start_sampling_on(cpus, cpu, err);
		any |= cpus->cpus[cpu].event >= 0;
	}
	if (!ret && request->plan && !any && !cpus->tracepoint.len)
		return error_usage(err, "none of the chosen CPUs has the event '%s'",
				   request->plan->columns.at[0].name);
	return ret;
}

static void close_cpu(struct sample_cpus *cpus, int cpu)
{
	if (cpus->cpus[cpu].event >= 0)
		close(cpus->cpus[cpu].event);
	cpus->cpus[cpu] = (struct sampled_cpu){ .ring = -1, .event = -1 };
	sample_rings_remove(&cpus->rings, cpu);
}

/* Closing waits for a program that is still running on another CPU. */
static void close_tracepoint(struct sample_cpus *cpus)
{
	vec_each(fd, &cpus->tracepoint)
		close(*fd);
	vec_free(&cpus->tracepoint);
}

void sample_cpus_close(struct sample_cpus *cpus)
{
	close_tracepoint(cpus);
	for (int cpu = 0; cpus->cpus && cpu < cpus->request->topology->cpu_limit; cpu++)
		close_cpu(cpus, cpu);
	sample_rings_free(&cpus->rings);
	free(cpus->cpus);
	cpus->cpus = NULL;
}

int sample_cpus_enable(struct sample_cpus *cpus, bool on, struct error *err)
{
	cpus->enabled = on;
	if (!on)
		close_tracepoint(cpus);
	for (int cpu = 0; cpu < cpus->request->topology->cpu_limit; cpu++) {
		int fd = cpus->cpus[cpu].event;

		if (fd >= 0 && ioctl(fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
			return error_errno(err, "cannot %s sampling", on ? "start" : "stop");
	}
	return 0;
}

struct cpuset sample_cpus_find_stopped(struct sample_cpus *cpus)
{
	struct cpuset stopped = { 0 };

	for (int cpu = 0; cpu < cpus->request->topology->cpu_limit; cpu++) {
		struct sampled_cpu *each = &cpus->cpus[cpu];
		uint64_t before = each->enabled_ns;

		if (each->ring < 0)
			continue;
		each->enabled_ns = sample_ring_enabled_ns(each->ring);
		if (each->enabled_ns == before)
			cpuset_add(&stopped, cpu);
	}
	return stopped;
}

bool sample_cpus_reopen(struct sample_cpus *cpus, const struct cpuset *stopped)
{
	const struct sampler_request *request = cpus->request;
	bool opened = false;
	struct error err;

	cpuset_each(cpu, stopped)
		close_cpu(cpus, cpu);
	if (topology_refresh(request->topology, request->sysfs, &err))
		return false;
	cpuset_each(cpu, &request->topology->online) {
		int ret;

		if (cpus->cpus[cpu].ring >= 0)
			continue;
		/* A CPU that is still on its way up fails here, and is tried at the next look. */
		ret = open_main_ring(cpus, cpu, &err) ?: start_sampling_on(cpus, cpu, &err);
		if (ret == -ENODEV) {
			close_cpu(cpus, cpu);
			continue;
		}
		if (ret)
			log_warn("CPU %d came online, but is not sampled: %s", cpu, err.text);
		else if (!request->cpus || cpuset_has(request->cpus, cpu))
			log_info("CPU %d is online, and is being sampled", cpu);
		opened |= cpus->cpus[cpu].ring >= 0;
	}
	return opened;
}
