#include "profile/sample_sleepers.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "counting/libbpf_setup.h"
#include "symbol/proc_maps.h"

enum { OUTPUT_MAX_BYTES = 1 << 30, RECORD_HEAD = offsetof(struct profile_record, frames) };

struct item {
	struct profile_sleeper sleeper;
	struct profile_record record;
};

static int iterate(struct bpf_program *program, struct sleepers *sleepers, struct error *err)
{
	struct bpf_link *link = bpf_program__attach_iter(program, NULL);
	int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1, code;

	sleepers->bytes = fd < 0 ? NULL : file_read_fd(fd, OUTPUT_MAX_BYTES, &sleepers->len);
	code = errno;
	if (fd >= 0)
		close(fd);
	bpf_link__destroy(link);
	return sleepers->bytes ? 0 : libbpf_explain(err, -code, "list the threads that are asleep");
}

static bool next_item(const struct sleepers *sleepers, size_t *at, struct item *item)
{
	size_t size = sizeof(item->sleeper) + RECORD_HEAD;

	if (*at + size > sleepers->len)
		return false;
	memcpy(item, sleepers->bytes + *at, size);
	memcpy(item->record.frames, sleepers->bytes + *at + size,
	       item->record.kernel_depth * sizeof(uint64_t));
	*at += size + item->record.kernel_depth * sizeof(uint64_t);
	return true;
}

/* 0 if BPF has a wait open for the item, -EAGAIN if the thread has run since, or -ENOENT. */
static int check_wait(struct profile_bpf *bpf, const struct item *item)
{
	struct profile_thread thread;

	if (bpf_map__lookup_elem(bpf->maps.threads, &item->sleeper.task, sizeof(item->sleeper.task),
				 &thread, sizeof(thread), 0))
		return -ENOENT;
	return thread.left_ns && thread.stack_id == item->record.stack_id ? 0 : -EAGAIN;
}

static void add_user_stack(struct profile_bpf *bpf, struct sample_reader *reader, struct item *item,
			   void *stack, size_t stack_size)
{
	uint64_t regs[UNWIND_REGS];
	struct sample sample = { .pid = (pid_t)item->sleeper.pid,
				 .tid = (pid_t)item->sleeper.tid,
				 .taken_ns = clock_ns(CLOCK_REALTIME),
				 .regs = regs,
				 .stack = stack };
	int state;

	unwind_regs_of_task(regs, (const uint64_t *)item->sleeper.regs);
	/* The unwinder knows only 64-bit frames. */
	if (item->record.stack_start > UINT32_MAX)
		sample.stack_size =
			process_read_memory(sample.tid, regs[UNWIND_SP], stack, stack_size);
	/* If it has run, the copy may be of another stack, but then nothing will refer to it. */
	state = check_wait(bpf, item);
	if (!state)
		sample_reader_add(reader, &item->record, sample);
	else if (state == -ENOENT && !kill(sample.tid, 0))
		reader->recorder->profile->lost++;
}

int sleepers_begin(struct profile_bpf *bpf, struct sample_reader *reader, size_t stack_size,
		   struct error *err)
{
	struct sleepers sleepers = { 0 };
	int ret = iterate(bpf->progs.find_sleepers, &sleepers, err);
	void *stack = xcalloc(stack_size, 1);
	struct item item;

	for (size_t at = 0; !ret && next_item(&sleepers, &at, &item);)
		add_user_stack(bpf, reader, &item, stack, stack_size);
	free(stack);
	free(sleepers.bytes);
	return ret;
}

int sleepers_list_at_end(struct profile_bpf *bpf, struct sleepers *sleepers, struct error *err)
{
	return iterate(bpf->progs.report_sleepers, sleepers, err);
}

void sleepers_count(struct profile_bpf *bpf, struct sample_reader *reader,
		    struct sleepers *sleepers)
{
	struct item item;

	/* A wait that ended after it was listed has been counted by the hook. */
	for (size_t at = 0; sleepers->bytes && next_item(sleepers, &at, &item);)
		if (!check_wait(bpf, &item))
			sample_reader_add(reader, &item.record, (struct sample){ 0 });
	free(sleepers->bytes);
	*sleepers = (struct sleepers){ 0 };
}
