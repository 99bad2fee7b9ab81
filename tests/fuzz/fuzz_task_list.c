/* The ids of -p and -t: they give tasks, each once, or a reason why not. */
#include "cgroup/task_list.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct task_list list = { 0 };
	struct error err = { 0 };

	if (task_list_parse(&list, text, size % 2, &err) ? !err.text[0] : !list.len)
		abort();
	vec_each(task, &list)
		if (!task->pid == !task->tid || (task->pid | task->tid) >> TASK_ID_BITS)
			abort();
	vec_free(&list);
	free(text);
	return 0;
}
