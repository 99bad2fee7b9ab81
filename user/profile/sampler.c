#include "profile/sampler.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "counting/libbpf_setup.h"
#include "counting/requests.h"
#include "profile/sample_cpus.h"
#include "profile/sample_sleepers.h"

#define POLL_NS (20 * NS_PER_MS)
#define TIDY_NS (250 * NS_PER_MS)
#define REMOVED_GRACE_NS (2 * NS_PER_SEC)

#define RULES_SIZE (PROFILE_RULES * sizeof(struct profile_rule))

struct sampler {
	struct sampler_request request;
	struct profile_bpf *bpf;
	struct sample_cpus cpus;
	struct sample_reader reader;
	VEC(struct pollfd) polled;
	uint64_t started_ns, tidied_ns;
};

static size_t cpus_size(const struct sampler *sampler)
{
	return sampler->reader.cpu_limit * sizeof(struct profile_cpu);
}

static void configure(struct profile_bpf *bpf, const struct sampler_request *request)
{
	const struct plan *plan = request->plan;
	const struct plan_counter *counter = plan ? sampler_counter_on(plan, -1) : NULL;
	bool tracepoint = plan && sampler_is_tracepoint(plan);
	int cpu_limit = request->topology->cpu_limit;
	struct bpf_program *program;

	bpf->rodata->hierarchy = request->mount->hierarchy;
	bpf->rodata->unwinder = request->unwinder;
	bpf->rodata->tracepoint_period = request->period;
	bpf->rodata->precise = counter && counter->attr.precise_ip;
	bpf->rodata->measures_period = request->measures_period;
	bpf->rodata->stacks_of_cpu_waits = request->recorder->cpu_wait != NULL;
	bpf->rodata->only_listed = request->listed->len;
	bpf_map__set_max_entries(bpf->maps.listed, request->listed->len ?: 1);
	bpf_object__for_each_program(program, bpf->obj) bpf_program__set_autoload(program, !plan);
	bpf_program__set_autoload(bpf->progs.on_overflow, plan && !tracepoint);
	bpf_program__set_autoload(bpf->progs.on_tracepoint, tracepoint);
	requests_prepare(bpf->obj, plan ? 0 : PROFILE_CONNECTIONS);
	bpf->rodata->sees_requests = requests_are_seen(bpf->obj);
	bpf_map__set_max_entries(bpf->maps.cpus, cpu_limit);
	bpf_map__set_max_entries(bpf->maps.rings, cpu_limit);
	bpf_map__set_max_entries(bpf->maps.stack_rings, cpu_limit);
	bpf_map__set_max_entries(bpf->maps.threads, plan ? 1 : PROFILE_THREADS);
}

static void *share(const struct bpf_map *map, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static int list_tasks(struct sampler *sampler, struct error *err)
{
	vec_each(task, sampler->request.listed) {
		uint32_t key = task->tid ? task->tid | PROFILE_LISTED_THREAD : task->pid;
		int ret = bpf_map__update_elem(sampler->bpf->maps.listed, &key, sizeof(key), &key,
					       sizeof(key), BPF_ANY);

		if (ret)
			return libbpf_explain(err, ret, "list the tasks to sample");
	}
	return 0;
}

static int load(struct sampler *sampler, struct error *err)
{
	bool by_rules = sampler->request.unwinder == PROFILE_BY_RULES;
	struct sample_reader *reader = &sampler->reader;
	struct profile_bpf *bpf = profile_bpf__open_opts(libbpf_open_options());
	int ret;

	if (!bpf)
		return libbpf_explain(err, -errno, "open the sampling program");
	sampler->bpf = sampler->cpus.bpf = bpf;
	configure(bpf, &sampler->request);
	ret = profile_bpf__load(bpf) ?: bpf->bss && bpf->data ? 0 : -ENOTSUP;
	if (ret)
		return libbpf_explain(err, ret, "load the sampling program");
	reader->cpus = share(bpf->maps.cpus, cpus_size(sampler));
	reader->rules = by_rules ? share(bpf->maps.rules, RULES_SIZE) : NULL;
	if (!reader->cpus || (by_rules && !reader->rules))
		return error_errno(err, "cannot map the tables of stacks");
	reader->salt = &bpf->bss->salt;
	reader->ignored = bpf->bss->ignored;
	return 0;
}

int sampler_open(const struct sampler_request *request, struct sampler **out, struct error *err)
{
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	int cpu_limit = request->topology->cpu_limit, ret;

	sampler->request = *request;
	sampler->cpus.request = &sampler->request;
	sampler->reader = (struct sample_reader){
		.recorder = request->recorder,
		.scope = request->scope,
		.max_stack = PERF_MAX_STACK_DEPTH,
		.cpu_limit = cpu_limit,
		.slot_stacks = xcalloc((size_t)cpu_limit * PROFILE_SLOTS, sizeof(struct stack *)),
	};
	file_read_int(&sampler->reader.max_stack, "%s/sys/kernel/perf_event_max_stack",
		      request->recorder->symbolizer.options.procfs);
	ret = load(sampler, err) ?: list_tasks(sampler, err) ?: sample_cpus_open(&sampler->cpus, err);
	if (ret)
		sampler_close(sampler);
	*out = ret ? NULL : sampler;
	return ret;
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	sample_cpus_close(&sampler->cpus);
	if (sampler->reader.cpus)
		munmap(sampler->reader.cpus, cpus_size(sampler));
	if (sampler->reader.rules)
		munmap(sampler->reader.rules, RULES_SIZE);
	profile_bpf__destroy(sampler->bpf);
	vec_free(&sampler->polled);
	sample_reader_free(&sampler->reader);
	free(sampler->reader.slot_stacks);
	free(sampler);
}

static int take_in(struct sampler *sampler, bool tidy, struct error *err)
{
	const struct scope *scope = sampler->request.scope;
	uint64_t serial = scope->tree->serial, now = now_ns();
	int ret;

	/* In this order, the tree knows the cgroup of every sample. */
	sample_rings_gather(&sampler->cpus.rings);
	ret = cgroup_watch_update(sampler->request.watch, err);
	if (scope->selection && (tidy || scope->tree->serial != serial))
		selection_update(scope->selection, 0);
	sampler->reader.now = now;
	sampler->reader.epoch_ns = clock_ns(CLOCK_REALTIME) - now_ns();
	sample_rings_deliver(&sampler->cpus.rings, sample_reader_handle, &sampler->reader);
	if (tidy) {
		sampler->tidied_ns = now;
		processes_sweep(&sampler->request.recorder->symbolizer.processes, now);
		cgroup_tree_prune(scope->tree, now > REMOVED_GRACE_NS ? now - REMOVED_GRACE_NS : 0);
	}
	return ret;
}

static int enable(struct sampler *sampler, bool on, struct error *err)
{
	const struct cpuset *chosen = sampler->request.cpus;

	for (int cpu = 0; cpu < sampler->reader.cpu_limit; cpu++)
		sampler->reader.cpus[cpu].enabled = on && (!chosen || cpuset_has(chosen, cpu));
	return sample_cpus_enable(&sampler->cpus, on, err);
}

static int start_timing_waits(struct sampler *sampler, struct error *err)
{
	struct profile_bpf *bpf = sampler->bpf;
	int ret = take_in(sampler, true, err);

	if (ret)
		return ret;
	/* Tells BPF what to ignore, or unwanted sleepers would take room in its table. */
	cgroup_each(cgroup, sampler->request.scope->tree)
		sample_reader_owner(&sampler->reader, cgroup->id);
	ret = requests_start(bpf->skeleton, &bpf->bss->seeks_servers);
	if (ret)
		return libbpf_explain(err, ret, "watch for requests");
	bpf->links.on_wakeup = bpf_program__attach(bpf->progs.on_wakeup);
	if (bpf->links.on_wakeup)
		bpf->links.on_switch = bpf_program__attach(bpf->progs.on_switch);
	if (bpf->links.on_switch)
		bpf->links.on_new_thread = bpf_program__attach(bpf->progs.on_new_thread);
	if (!bpf->links.on_new_thread)
		return libbpf_explain(err, -errno, "attach to the scheduler");
	return sleepers_begin(bpf, &sampler->reader, sampler->request.stack_size, err)
		       ?: take_in(sampler, false, err);
}

int sampler_start(struct sampler *sampler, struct error *err)
{
	int ret = enable(sampler, true, err);

	if (!ret && !sampler->request.plan)
		ret = start_timing_waits(sampler, err);
	sampler->request.recorder->profile->start_ns = clock_ns(CLOCK_REALTIME);
	sampler->bpf->data->start_ns = sampler->started_ns = now_ns();
	return ret;
}

static int wait_for_records(struct sampler *sampler, int fd, uint64_t timeout_ns, struct error *err)
{
	struct timespec timeout = timespec_of(timeout_ns);

	sampler->polled.len = 0;
	vec_add(&sampler->polled)->fd = fd;
	vec_add(&sampler->polled)->fd = cgroup_watch_fd(sampler->request.watch);
	vec_each(ring, &sampler->cpus.rings.all)
		vec_add(&sampler->polled)->fd = ring->fd;
	vec_each(each, &sampler->polled)
		each->events = POLLIN;
	if (ppoll(sampler->polled.at, sampler->polled.len, &timeout, NULL) < 0 && errno != EINTR)
		return error_errno(err, "cannot wait for samples");
	return 0;
}

int sampler_poll(struct sampler *sampler, int fd, uint64_t deadline_ns, struct error *err)
{
	uint64_t now = now_ns(), left = deadline_ns > now ? deadline_ns - now : 0;
	int ret = wait_for_records(sampler, fd, left < POLL_NS ? left : POLL_NS, err);
	struct cpuset stopped;

	if (ret || now - sampler->tidied_ns <= TIDY_NS)
		return ret ?: take_in(sampler, false, err);
	stopped = sample_cpus_find_stopped(&sampler->cpus);
	ret = take_in(sampler, true, err);
	/* Processes may have mapped code on such a CPU while it had no ring. */
	if (sample_cpus_reopen(&sampler->cpus, &stopped))
		sample_reader_invalidate(&sampler->reader);
	return ret;
}

uint64_t sampler_count(const struct sampler *sampler)
{
	return sample_reader_count(&sampler->reader);
}

int sampler_stop(struct sampler *sampler, struct error *err)
{
	struct profile_bpf *bpf = sampler->bpf;
	struct sleepers sleepers = { 0 };
	int ret = 0;

	bpf->data->stop_ns = now_ns();
	sampler->request.recorder->profile->duration_ns = bpf->data->stop_ns - sampler->started_ns;
	if (!sampler->request.plan)
		ret = sleepers_list_at_end(bpf, &sleepers, err);
	profile_bpf__detach(bpf);
	ret = ret ?: enable(sampler, false, err);
	ret = ret ?: take_in(sampler, true, err);
	sleepers_count(bpf, &sampler->reader, &sleepers);
	sample_reader_finish(&sampler->reader);
	return ret;
}
