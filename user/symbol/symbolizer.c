#include "symbol/symbolizer.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "symbol/binary_names.h"
#include "symbol/demangle.h"
#include "symbol/symbol_lists.h"

enum { KALLSYMS_MAX_BYTES = 256 << 20 };

static void read_kallsyms(struct symbolizer *symbolizer)
{
	char *path = xasprintf("%s/kallsyms", symbolizer->binaries.procfs);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	free(symbolizer->kallsyms);
	symbolizer->kallsyms = NULL;
	if (fd >= 0) {
		symbolizer->kallsyms =
			file_read_fd(fd, KALLSYMS_MAX_BYTES, &symbolizer->kallsyms_len);
		close(fd);
	}
	free(path);
}

void symbolizer_init(struct symbolizer *symbolizer, struct frame_table *table,
		     const struct symbolizer_options *options)
{
	*symbolizer = (struct symbolizer){
		.options = *options,
		.table = table,
		.binaries = { .table = table,
			      .procfs = options->procfs,
			      .debug_dirs = options->debug_dirs },
		.processes = { .binaries = &symbolizer->binaries },
		.kernel = frame_table_add_module(table, MODULE_KERNEL, "[kernel]"),
		.unreadable = frame_table_add_module(table, MODULE_UNKNOWN, "[unknown]"),
		.foreign = frame_table_add_module(table, MODULE_UNKNOWN, "[unknown]"),
	};
	symbolizer->foreign->problem =
		"its processes are outside our pid namespace; run in the host's";
	symbolizer->unreadable->problem =
		"its processes were gone before their memory maps could be "
		"read, or reading those takes CAP_SYS_PTRACE";
	/* The kernel takes longer to print this than we take for all the rest of a report. */
	read_kallsyms(symbolizer);
}

static void push(struct symbolizer *symbolizer, struct module *module, uint64_t address)
{
	vec_push(&symbolizer->walked.frames, frame_table_get(symbolizer->table, module, address));
}

static void add_user_frames(struct symbolizer *symbolizer, struct sample sample)
{
	struct walked_stack *walked = &symbolizer->walked;
	struct process *process;

	if (!sample.pid) {
		push(symbolizer, symbolizer->foreign, 0);
		return;
	}
	process = processes_sampled(&symbolizer->processes, &sample);
	sample.mount_ns = process->mount_ns;
	user_stack_walk(walked, &symbolizer->binaries, process, &sample,
			symbolizer->options.frame_pointers_only);
	if (walked->frames.len > sample.kernel_depth)
		return;
	/* Otherwise it is within execve(), and its registers are those of the old program. */
	if (process->unreadable)
		push(symbolizer, symbolizer->unreadable, 0);
	walked->end = STACK_WHOLE;
}

void symbolizer_walk(struct symbolizer *symbolizer, const struct sample *sample)
{
	struct walked_stack *walked = &symbolizer->walked;

	walked->frames.len = walked->rules.len = 0;
	walked->end = STACK_WHOLE;
	for (size_t i = 0; i < sample->kernel_depth; i++)
		push(symbolizer, symbolizer->kernel, sample->kernel[i] - (i > 0));
	/* Kernel threads have no user stack, and neither has a process once its memory is gone. */
	if (sample->stack_start && (sample->regs || sample->user_depth))
		add_user_frames(symbolizer, *sample);
	if (sample->kernel_truncated)
		walked->end = STACK_TRUNCATED;
}

/* Returns whether every frame lay in the kernel proper, as opposed to a module or a BPF program. */
static bool name_kernel_frames(struct symbolizer *symbolizer)
{
	struct module *kernel = symbolizer->kernel;
	struct lookup lookup = { 0 };
	bool built_in = true;

	vec_each(frame, &kernel->frames)
		lookup_add_address(&lookup, (*frame)->address);
	if (!symbolizer->kallsyms ||
	    !kallsyms_read(symbolizer->kallsyms, symbolizer->kallsyms_len, &lookup))
		kernel->problem = "reading addresses in /proc/kallsyms takes CAP_SYSLOG, and "
				  "kernel.kptr_restrict below 2";
	vec_each(frame, &kernel->frames) {
		const struct symbol *symbol = lookup_find(&lookup, (*frame)->address);
		bool known = symbol && symbol->name;

		if (known)
			frame_table_set_name(symbolizer->table, *frame, symbol->name, symbol->dso);
		built_in &= known && !symbol->dso;
	}
	lookup_free(&lookup);
	return built_in;
}

static void name_binaries(struct symbolizer *symbolizer)
{
	bool with_inlines = !symbolizer->options.no_inlines;
	struct debuginfod servers = { 0 };

	vec_each(each, &symbolizer->binaries.all) {
		struct binary *binary = *each;

		if (binary->file && binary->module->samples) {
			if (symbolizer->options.debuginfod &&
			    (with_inlines || elf_file_is_stripped(binary->file)))
				debug_files_download(&binary->debug_files, binary->file,
						     binary->key.path, &servers);
			binary_name_frames(symbolizer->table, binary, with_inlines);
		}
		binary_close(binary);
	}
	debuginfod_close(&servers);
}

void symbolizer_finish(struct symbolizer *symbolizer)
{
	processes_free(&symbolizer->processes);
	name_binaries(symbolizer);
	/* Modules and BPF programs may have been loaded since the start. */
	if (symbolizer->kernel->samples && !name_kernel_frames(symbolizer) &&
	    !symbolizer->kernel->problem) {
		read_kallsyms(symbolizer);
		name_kernel_frames(symbolizer);
	}
	demangle_frames(symbolizer->table);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	processes_free(&symbolizer->processes);
	binaries_free(&symbolizer->binaries);
	vec_free(&symbolizer->walked.frames);
	vec_free(&symbolizer->walked.rules);
	free(symbolizer->kallsyms);
	symbolizer->kallsyms = NULL;
}
