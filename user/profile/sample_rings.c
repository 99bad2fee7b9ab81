#include "profile/sample_rings.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "counting/perf.h"
#include "symbol/unwind.h"

enum { RECORD_MAX = 1 << 16, RING_MIN = 2 * RECORD_MAX };

struct gathered {
	uint64_t time, position;
	struct sample_ring *ring;
};

void sample_rings_prepare(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

static int open_output(int cpu, size_t size, uint32_t stack_size)
{
	/* Not build_id: on many kernels that corrupts the records of every other user of perf. */
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_RAW,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.watermark = 1,
		.wakeup_watermark = size / 4,
	};

	if (stack_size) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = UNWIND_PERF_REGS;
		attr.sample_stack_user = stack_size;
	} else {
		attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	}
	sample_rings_prepare(&attr);
	return perf_open(&attr, cpu, -1);
}

int sample_rings_add(struct sample_rings *rings, int cpu, const struct ring_options *options,
		     struct error *err)
{
	for (size_t size = options->size;; size /= 2) {
		int fd = open_output(cpu, size, options->stack_size), code;
		void *page;

		if (fd < 0)
			return error_set(err, fd, "cannot open a ring for samples on CPU %d: %s",
					 cpu, strerror(-fd));
		page = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		code = errno;
		if (page != MAP_FAILED) {
			vec_push(&rings->all,
				 (struct sample_ring){ cpu, fd, options->stack_size != 0, page,
						       size, 0 });
			return fd;
		}
		close(fd);
		if (code != EPERM || size <= RING_MIN)
			return error_set(err, -code,
					 "cannot map a ring for samples on CPU %d: %s; raise "
					 "kernel.perf_event_mlock_kb, or grant CAP_IPC_LOCK",
					 cpu, strerror(code));
	}
}

static void ring_close(const struct sample_ring *ring)
{
	munmap(ring->page, getpagesize() + ring->size);
	close(ring->fd);
}

void sample_rings_remove(struct sample_rings *rings, int cpu)
{
	size_t kept = 0;

	vec_each(ring, &rings->all) {
		if (ring->cpu == cpu)
			ring_close(ring);
		else
			rings->all.at[kept++] = *ring;
	}
	rings->all.len = kept;
}

uint64_t sample_ring_enabled_ns(int fd)
{
	uint64_t count_and_time[2];

	return read(fd, count_and_time, sizeof(count_and_time)) > 0 ? count_and_time[1] : 0;
}

/* Records are multiples of 8 bytes long, so no word wraps around. */
static void *word_at(const struct sample_ring *ring, uint64_t position)
{
	return (char *)ring->page + ring->page->data_offset + position % ring->size;
}

static void gather_until(struct sample_rings *rings, struct sample_ring *ring, uint64_t limit)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);

	while (ring->next < head) {
		const struct perf_event_header *header = word_at(ring, ring->next);
		size_t word = header->type == PERF_RECORD_SAMPLE ? 2 : header->size / 8 - 1;
		uint64_t time = *(uint64_t *)word_at(ring, ring->next + 8 * word);

		if (time > limit)
			break;
		vec_push(&rings->gathered, (struct gathered){ time, ring->next, ring });
		ring->next += header->size;
	}
}

static int by_time(const void *left, const void *right)
{
	const struct gathered *a = left, *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return (a->position > b->position) - (a->position < b->position);
}

void sample_rings_gather(struct sample_rings *rings)
{
	uint64_t latest = 0;

	vec_each(ring, &rings->all)
		gather_until(rings, ring, UINT64_MAX);
	vec_each(each, &rings->gathered)
		latest = each->time > latest ? each->time : latest;
	/*
	 * What led to a record of the last ring may have reached the first after we looked there.
	 */
	vec_each(ring, &rings->all)
		gather_until(rings, ring, latest);
	vec_sort(&rings->gathered, by_time);
}

void sample_rings_deliver(struct sample_rings *rings,
			  void (*handle)(void *context, const struct sample_ring *ring,
					 struct perf_event_header *record),
			  void *context)
{
	if (!rings->whole)
		rings->whole = xcalloc(1, RECORD_MAX);
	vec_each(each, &rings->gathered) {
		const struct sample_ring *ring = each->ring;
		struct perf_event_header *record = word_at(ring, each->position);
		size_t room = ring->size - each->position % ring->size;

		if (record->size > room) {
			memcpy(mempcpy(rings->whole, record, room), word_at(ring, 0),
			       record->size - room);
			record = rings->whole;
		}
		handle(context, ring, record);
	}
	rings->gathered.len = 0;
	vec_each(ring, &rings->all)
		__atomic_store_n(&ring->page->data_tail, ring->next, __ATOMIC_RELEASE);
}

void sample_rings_free(struct sample_rings *rings)
{
	vec_each(ring, &rings->all)
		ring_close(ring);
	vec_free(&rings->all);
	vec_free(&rings->gathered);
	free(rings->whole);
	rings->whole = NULL;
}
