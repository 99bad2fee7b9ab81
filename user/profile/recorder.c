#include "profile/recorder.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "symbol/demangle.h"
#include "symbol/symbol_lists.h"
#include "symbol/unwind.h"

enum { KALLSYMS_MAX_BYTES = 256 << 20 };

static void read_kallsyms(struct recorder *recorder)
{
	char *path = xasprintf("%s/kallsyms", recorder->binaries.procfs);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	free(recorder->kallsyms);
	recorder->kallsyms = NULL;
	if (fd >= 0) {
		recorder->kallsyms = file_read_fd(fd, KALLSYMS_MAX_BYTES, &recorder->kallsyms_len);
		close(fd);
	}
	free(path);
}

void recorder_init(struct recorder *recorder, struct profile *profile, const char *procfs,
		   const struct strings *debug_dirs)
{
	*recorder = (struct recorder){
		.profile = profile,
		.binaries = { .table = &profile->table,
			      .procfs = procfs,
			      .debug_dirs = debug_dirs },
		.processes = { .binaries = &recorder->binaries },
		.kernel = frame_table_add_module(&profile->table, MODULE_KERNEL, "[kernel]"),
		.unknown = frame_table_add_module(&profile->table, MODULE_UNKNOWN, "[unknown]"),
		.unreadable = frame_table_add_module(&profile->table, MODULE_UNKNOWN, "[unknown]"),
		.foreign = frame_table_add_module(&profile->table, MODULE_UNKNOWN, "[unknown]"),
	};
	recorder->foreign->problem =
		"its processes are outside our pid namespace; run in the host's";
	recorder->unreadable->problem = "its processes were gone before their memory maps could be "
					"read, or reading those takes CAP_SYS_PTRACE";
	/* The kernel takes longer to print this than we take for all the rest of a report. */
	read_kallsyms(recorder);
}

static void push(struct recorder *recorder, struct module *module, uint64_t address)
{
	vec_push(&recorder->frames, frame_table_get(&recorder->profile->table, module, address));
}

/* Runtimes that keep code writable through a second mapping put it in shared memory. */
static bool is_generated(const struct binary *binary)
{
	static const char *const shared[] = { "/memfd:", "/dev/zero", "/anon_hugepage", "/SYSV" };

	for (size_t i = 0; !binary->file && i < ARRAY_SIZE(shared); i++)
		if (text_after(binary->key.path, shared[i]))
			return true;
	return false;
}

static struct module *generated_code(struct recorder *recorder, struct process *process,
				     const struct sample *sample)
{
	if (!process->jit) {
		int root = binaries_root(&recorder->binaries, sample);

		process->jit = jit_open(&recorder->profile->table, recorder->binaries.procfs,
					sample, root);
		if (root >= 0)
			close(root);
	}
	return jit_module(process->jit);
}

/* Returns NULL, and adds no frame, if there is no code at this address. */
static const struct mapping *push_user(struct recorder *recorder, struct process *process,
				       const struct sample *sample, uint64_t address)
{
	struct mapping *mapping = process_mapping(process, address);

	if (!mapping)
		return NULL;
	if (mapping->binary && !mapping->tried)
		binaries_open(&recorder->binaries, mapping->binary, sample, mapping->start,
			      mapping->end);
	mapping->tried = true;
	if (!mapping->binary || is_generated(mapping->binary))
		push(recorder, generated_code(recorder, process, sample), address);
	else
		push(recorder, mapping->binary->module, address - mapping->start + mapping->offset);
	return mapping;
}

/* Code that uses the frame pointer for data leads the kernel's walk astray, out of all code. */
static enum stack_end follow_pointers(struct recorder *recorder, struct process *process,
				      const struct sample *sample)
{
	size_t depth = 0;

	/* A return address can be the first of the next function, so look just before it. */
	while (depth < sample->user_depth &&
	       push_user(recorder, process, sample, sample->user[depth] - (depth > 0)))
		depth++;
	if (depth == sample->user_depth && sample->truncated)
		return STACK_TRUNCATED;
	return depth == 1 ? STACK_SHALLOW : STACK_WHOLE;
}

static enum stack_end follow_tables(struct recorder *recorder, struct process *process,
				    const struct sample *sample)
{
	enum unwind_result result = UNWIND_CALLER;
	struct unwinder unwinder;

	unwind_start(&unwinder, sample->regs, sample->stack, sample->stack_size);
	for (int depth = 0; depth < RECORDER_MAX_DEPTH && result == UNWIND_CALLER; depth++) {
		uint64_t address = unwind_address(&unwinder);
		const struct mapping *mapping = push_user(recorder, process, sample, address);
		struct elf_file *file = mapping && mapping->binary ? mapping->binary->file : NULL;

		if (!mapping)
			break;
		address += mapping->offset - mapping->start;
		result = unwind_step(&unwinder, file ? elf_file_rules(file, address) : NULL);
	}
	return result == UNWIND_OUTERMOST && !sample->truncated ? STACK_WHOLE : STACK_TRUNCATED;
}

static enum stack_end add_user_frames(struct recorder *recorder, struct sample sample)
{
	struct process *process;
	enum stack_end end;

	if (!sample.pid) {
		push(recorder, recorder->foreign, 0);
		return STACK_WHOLE;
	}
	process = processes_sampled(&recorder->processes, &sample);
	sample.mount_ns = process->mount_ns;
	end = sample.regs ? follow_tables(recorder, process, &sample)
			  : follow_pointers(recorder, process, &sample);
	if (recorder->frames.len > sample.kernel_depth)
		return end;
	/* Otherwise it is within execve(), and its registers are those of the old program. */
	if (process->unreadable)
		push(recorder, recorder->unreadable, 0);
	return STACK_WHOLE;
}

struct stack *recorder_add(struct recorder *recorder, struct cgroup *cgroup,
			   const struct sample *sample)
{
	enum stack_end end = sample->truncated ? STACK_TRUNCATED : STACK_WHOLE;

	recorder->frames.len = 0;
	for (size_t i = 0; i < sample->kernel_depth; i++)
		push(recorder, recorder->kernel, sample->kernel[i] - (i > 0));
	/* Kernel threads have no user stack, and neither has a process once its memory is gone. */
	if (sample->stack_start && (sample->regs || sample->user_depth))
		end = add_user_frames(recorder, *sample);
	if (!recorder->frames.len)
		push(recorder, recorder->unknown, 0);
	return profile_stack(recorder->profile, cgroup, sample->comm, end, recorder->frames.at,
			     recorder->frames.len);
}

/* Returns whether every frame lay in the kernel proper, as opposed to a module or a BPF program. */
static bool name_kernel_frames(struct recorder *recorder)
{
	struct module *kernel = recorder->kernel;
	struct lookup lookup = { 0 };
	bool built_in = true;

	vec_each(frame, &kernel->frames)
		lookup_add_address(&lookup, (*frame)->address);
	if (!recorder->kallsyms ||
	    !kallsyms_read(recorder->kallsyms, recorder->kallsyms_len, &lookup))
		kernel->problem = "reading addresses in /proc/kallsyms takes CAP_SYSLOG, and "
				  "kernel.kptr_restrict below 2";
	vec_each(frame, &kernel->frames) {
		const struct symbol *symbol = lookup_find(&lookup, (*frame)->address);
		bool known = symbol && symbol->name;

		if (known)
			frame_table_set_name(&recorder->profile->table, *frame, symbol->name,
					     symbol->dso);
		built_in &= known && !symbol->dso;
	}
	lookup_free(&lookup);
	return built_in;
}

void recorder_finish(struct recorder *recorder)
{
	profile_seal(recorder->profile);
	processes_free(&recorder->processes);
	binaries_name_frames(&recorder->binaries);
	/* Modules and BPF programs may have been loaded since the start. */
	if (recorder->kernel->samples && !name_kernel_frames(recorder) &&
	    !recorder->kernel->problem) {
		read_kallsyms(recorder);
		name_kernel_frames(recorder);
	}
	demangle_frames(&recorder->profile->table);
}

void recorder_free(struct recorder *recorder)
{
	processes_free(&recorder->processes);
	binaries_free(&recorder->binaries);
	vec_free(&recorder->frames);
	free(recorder->kallsyms);
	recorder->kallsyms = NULL;
}
