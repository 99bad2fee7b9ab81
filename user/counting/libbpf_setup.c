#include "counting/libbpf_setup.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "counting/privilege.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

static int forward_message(enum libbpf_print_level level, const char *format, va_list args)
{
	char *text;

	/* libbpf's own debug level is a line for each relocation. Verifier logs are warnings. */
	if (level == LIBBPF_DEBUG || !log_is_verbose())
		return 0;
	if (vasprintf(&text, format, args) < 0)
		out_of_memory();
	log_debug("%s", text);
	free(text);
	return 0;
}

enum lockdown lockdown_read(void)
{
	char *modes = file_read("/sys/kernel/security/lockdown");
	enum lockdown mode = LOCKDOWN_NONE;

	if (!modes)
		return LOCKDOWN_UNKNOWN;
	if (strstr(modes, "[integrity]"))
		mode = LOCKDOWN_INTEGRITY;
	else if (strstr(modes, "[confidentiality]"))
		mode = LOCKDOWN_CONFIDENTIALITY;
	free(modes);
	return mode;
}

int btf_check(struct error *err)
{
	if (access(KERNEL_BTF, R_OK) == 0)
		return 0;
	return error_set(
		err, -ENOENT,
		"this kernel has no BTF at " KERNEL_BTF "\n"
		"boot Linux 5.10 or later built with CONFIG_DEBUG_INFO_BTF=y, and mount /sys");
}

/*
 * Linux 5.10 charges maps to this limit. libbpf asks for no limit at all, which takes
 * CAP_SYS_RESOURCE; without that we can still have the hard limit.
 */
static void raise_memlock_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_MEMLOCK, &limit);
}

int libbpf_prepare(struct error *err)
{
	int ret = privilege_check(err) ?: btf_check(err);

	libbpf_set_print(forward_message);
	if (ret == 0)
		raise_memlock_limit();
	return ret;
}

/* Charging maps to the memory cgroup instead came in the same release as this helper. */
static bool memlock_limits_maps(struct rlimit *limit)
{
	return getrlimit(RLIMIT_MEMLOCK, limit) == 0 && limit->rlim_cur != RLIM_INFINITY &&
	       libbpf_probe_bpf_helper(BPF_PROG_TYPE_SOCKET_FILTER, BPF_FUNC_ktime_get_coarse_ns,
				       NULL) == 0;
}

/*
 * libbpf looks among the modules for a type that the kernel lacks. That takes CAP_SYS_ADMIN, and it
 * gives up without, unless it is told where the types are.
 */
const struct bpf_object_open_opts *libbpf_open_options(void)
{
	static const struct bpf_object_open_opts kernel_only = { .sz = sizeof(kernel_only),
								 .btf_custom_path = KERNEL_BTF };
	__u32 id;

	return bpf_btf_get_next_id(0, &id) == -EPERM ? &kernel_only : NULL;
}

int libbpf_open_twin(struct bpf_object_skeleton *skeleton, object_bytes *object)
{
	skeleton->data = (void *)object(&skeleton->data_sz);
	return bpf_object__open_skeleton(skeleton, libbpf_open_options());
}

int libbpf_explain(struct error *err, int code, const char *step)
{
	struct rlimit limit;

	if (code == -EPERM && memlock_limits_maps(&limit))
		return error_set(err, code,
				 "cannot %s: this kernel charges BPF maps to locked memory, and "
				 "the limit is %llu KiB\n"
				 "raise it with 'ulimit -l unlimited' or LimitMEMLOCK=infinity, or "
				 "grant CAP_SYS_RESOURCE",
				 step, (unsigned long long)limit.rlim_cur / 1024);
	if (code != -ENOMEM && lockdown_read() == LOCKDOWN_CONFIDENTIALITY)
		return error_set(err, code,
				 "cannot %s: the kernel is locked down for confidentiality, so BPF "
				 "may not read it\n"
				 "boot with lockdown=integrity instead",
				 step);
	if (code == -ESRCH)
		return error_set(err, code,
				 "cannot %s: the kernel's BTF cannot be read, or lacks a type or a "
				 "tracepoint\n-v shows which; the kernel needs CONFIG_BPF_EVENTS=y",
				 step);
	if (code == -EPERM)
		return error_set(err, code,
				 "cannot %s despite the capabilities: %s\n"
				 "allow the bpf call in the seccomp profile or security policy "
				 "that confines cgperf",
				 step, strerror(-code));
	return error_set(err, code, "cannot %s: %s%s", step,
			 code == -E2BIG ? "too large for the kernel, or for its verifier"
					: strerror(-code),
			 log_is_verbose() ? ""
					  : "\n-v shows the kernel's reasons, and 'cgperf doctor' "
					    "checks this host");
}

/* The iterator writes nothing, so a read ends when it has seen every object, or a million. */
int libbpf_iterate(const struct bpf_link *link)
{
	int fd = bpf_iter_create(bpf_link__fd(link)), ret;
	char nothing;

	if (fd < 0)
		return fd;
	do
		ret = read(fd, &nothing, 1) < 0 ? -errno : 0;
	while (ret == -EAGAIN);
	close(fd);
	return ret;
}
