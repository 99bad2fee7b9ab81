#include "counting/requests.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/vec.h"
#include "counting/libbpf_setup.h"

enum { SENT, TCP_SEND, UNIX_SEND, TCP_STATE, SOCKETS };

static const char *const programs[] = { "cgperf_sent", "cgperf_tcp_send", "cgperf_unix_send",
					"cgperf_tcp_state", "cgperf_sockets" };

/* A kernel can have the function and lack trampolines, which shows only on attaching. */
static bool can_trace_entry(const struct btf *kernel, const char *function)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	int id = btf__find_by_name_kind(kernel, function, BTF_KIND_FUNC), program, link;
	struct bpf_prog_load_opts options = { .sz = sizeof(options),
					      .expected_attach_type = BPF_TRACE_FENTRY,
					      .attach_btf_id = id };

	program = id < 0 ? id
			 : bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "Dual BSD/GPL", nothing, 2,
					 &options);
	if (program < 0)
		return false;
	link = bpf_raw_tracepoint_open(NULL, program);
	close(program);
	if (link >= 0)
		close(link);
	return link >= 0;
}

static bool has_type(const struct btf *kernel, const char *name, uint32_t kind)
{
	return btf__find_by_name_kind(kernel, name, kind) > 0;
}

static void choose(struct bpf_object *object, int program, bool wanted)
{
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, programs[program]),
				  wanted);
}

void requests_prepare(struct bpf_object *object, size_t connections)
{
	static const char *const maps[] = { "connections", "servers", "askers" };
	struct btf *kernel = connections ? btf__load_vmlinux_btf() : NULL;
	bool traced = kernel && has_type(kernel, "btf_trace_sock_send_length", BTF_KIND_TYPEDEF);
	bool entered = kernel && !traced && can_trace_entry(kernel, "tcp_sendmsg");

	choose(object, SENT, traced);
	choose(object, TCP_SEND, entered);
	choose(object, UNIX_SEND,
	       entered && has_type(kernel, "unix_stream_sendmsg", BTF_KIND_FUNC));
	choose(object, TCP_STATE, traced || entered);
	choose(object, SOCKETS, traced || entered);
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		bpf_map__set_max_entries(bpf_object__find_map_by_name(object, maps[i]),
					 traced || entered ? connections : 1);
	btf__free(kernel);
}

bool requests_are_seen(const struct bpf_object *object)
{
	return bpf_program__autoload(bpf_object__find_program_by_name(object, programs[SOCKETS]));
}

/* Returns the iterator's link, or NULL and errno. The skeleton owns them all. */
static struct bpf_link *attach(const struct bpf_object_skeleton *skeleton)
{
	struct bpf_link *link = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		for (int k = 0; k < skeleton->prog_cnt; k++) {
			const struct bpf_prog_skeleton *each = &skeleton->progs[k];

			if (strcmp(each->name, programs[i]) != 0 ||
			    !bpf_program__autoload(*each->prog))
				continue;
			link = *each->link = *each->link ?: bpf_program__attach(*each->prog);
			if (!link)
				return NULL;
		}
	return link;
}

/* A server's end is kept only if its client's is known. */
int requests_start(const struct bpf_object_skeleton *skeleton, uint32_t *seeks_servers)
{
	struct bpf_link *iterator;
	int ret = 0;

	if (!requests_are_seen(*skeleton->obj))
		return 0;
	iterator = attach(skeleton);
	if (!iterator)
		return -errno;
	for (*seeks_servers = 0; !ret && *seeks_servers < 2; ++*seeks_servers)
		ret = libbpf_iterate(iterator);
	return ret;
}
