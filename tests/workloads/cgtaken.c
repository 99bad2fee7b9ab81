/*
 * cgtaken: loses time in known ways, or takes it from others, in the cgroups that it is started in.
 *
 *   spin CPU MS             reads the clock; a gap in it while on the CPU is work that was lost
 *   flood CPU TO MS BATCH   sends small packets over a loopback of its own, to be received on
 *                           CPU TO. With -1 the sender receives them, and reads each
 *   bursts CPU TO MS BATCH  the same with pauses, to a reader on CPU TO that preempts others
 *   import CPU TO MS        small packets into a tun device, whose packets arrive as a NIC's do
 *   direct FILE KIB MS      reads past the page cache, so much at a time
 *   cached FILE MIB MS      reads its first MIB again and again, a page at a time
 *   random FILE MIB MS      the same in random order
 *   dirty FILE MIB MS       writes its first MIB again and again, to the page cache
 *   hold MIB MS             touches more and more memory, up to MIB
 *
 * It prints "started", and at the end one line of JSON: its own clocks, and the kernel's delay
 * accounting, which has only zeros unless that is on.
 */
#include <arpa/inet.h>
#include <linux/genetlink.h>
#include <linux/if_tun.h>
#include <linux/perf_event.h>
#include <linux/taskstats.h>
#include <net/if.h>
#include <netinet/udp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <time.h>

#include "spawn.h"

enum { KIB = 1 << 10, MIB = 1 << 20, PAGE = 4096, PACKET = 64, NS_PER_MS = 1000000 };

struct work {
	int64_t start, end, start_cpu, start_waited;
	int64_t steps, gaps, lost;
};

static char block[4 * MIB] __attribute__((aligned(PAGE)));

static int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static int open_file(const char *path, int flags)
{
	int fd = open(path, flags, 0600);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static int64_t waited_for_cpu(void)
{
	int fd = open_file("/proc/self/schedstat", O_RDONLY);
	char text[128] = "";

	if (read(fd, text, sizeof(text) - 1) <= 0 || !strchr(text, ' '))
		errx(1, "no schedstat");
	close(fd);
	return atoll(strchr(text, ' '));
}

static void begin(struct work *work, const char *ms)
{
	dprintf(STDOUT_FILENO, "started\n");
	work->start_waited = waited_for_cpu();
	work->start_cpu = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	work->start = clock_ns(CLOCK_MONOTONIC);
	work->end = work->start + atoll(ms) * NS_PER_MS;
}

static int goes_on(struct work *work)
{
	return clock_ns(CLOCK_MONOTONIC) < work->end && ++work->steps;
}

/* The scheduler's own clock can be a whole softirq behind as a task leaves. perf's is not. */
static void spin(struct work *work, char **args)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_TASK_CLOCK };
	int64_t usual = INT64_MAX, last, on_cpu;
	int clock;

	pin_to(atoi(args[0]));
	clock = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	begin(work, args[1]);
	if (ioctl(clock, PERF_EVENT_IOC_RESET, 0))
		err(1, "cannot count task-clock");
	for (last = work->start; last < work->end; work->steps++) {
		int64_t step = clock_ns(CLOCK_MONOTONIC) - last;

		usual = step && step < usual ? step : usual;
		work->gaps += step / 8 > usual ? step - usual : 0;
		last += step;
	}
	if (read(clock, &on_cpu, sizeof(on_cpu)) < 0)
		err(1, "cannot read task-clock");
	work->lost = work->gaps - (clock_ns(CLOCK_MONOTONIC) - work->start - on_cpu);
}

static void make_network(void)
{
	if (unshare(CLONE_NEWNET | CLONE_NEWNS) ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("sysfs", "/sys", "sysfs", 0, NULL))
		err(1, "cannot make a network namespace");
}

static void bring_up(const char *name, int receiver)
{
	struct ifreq device = { .ifr_flags = IFF_UP };
	char path[64];

	snprintf(device.ifr_name, sizeof(device.ifr_name), "%s", name);
	snprintf(path, sizeof(path), "/sys/class/net/%s/queues/rx-0/rps_cpus", name);
	if (ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCSIFFLAGS, &device))
		err(1, "%s", name);
	if (receiver > 31 ||
	    (receiver >= 0 && dprintf(open_file(path, O_WRONLY), "%x", 1U << receiver) < 0))
		errx(1, "cannot steer packets to CPU %d", receiver);
}

/* A batch travels as one packet, which the receiving CPU cuts up. */
static void connect_pair(char **args, int *receiving, int *sending)
{
	struct sockaddr_in address = { AF_INET, htons(9), { htonl(INADDR_LOOPBACK) }, { 0 } };
	int receiver = atoi(args[1]), batch = atoi(args[3]), segment = PACKET, in, out;

	pin_to(atoi(args[0]));
	make_network();
	bring_up("lo", receiver);
	in = socket(AF_INET, SOCK_DGRAM, 0);
	out = socket(AF_INET, SOCK_DGRAM, 0);
	if (bind(in, (void *)&address, sizeof(address)) ||
	    connect(out, (void *)&address, sizeof(address)) ||
	    (batch > 1 && setsockopt(out, SOL_UDP, UDP_SEGMENT, &segment, sizeof(segment))))
		err(1, "cannot set up UDP");
	*receiving = in;
	*sending = out;
}

static void flood(struct work *work, char **args)
{
	int receiver = atoi(args[1]), batch = atoi(args[3]), in, out;

	connect_pair(args, &in, &out);
	for (begin(work, args[2]); goes_on(work);)
		if (send(out, block, (size_t)PACKET * batch, 0) < 0 ||
		    (receiver < 0 && recv(in, block, PACKET, 0) < 0))
			err(1, "cannot pass a packet");
}

/* From Linux 6.12 a task that wakes preempts only if it has asked for a shorter slice. */
static void read_eagerly(int fd, int cpu)
{
	const struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice, priority;
		uint64_t runtime, deadline, period;
	} attr = { sizeof(attr), .runtime = 100000 };

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	pin_to(cpu);
	syscall(SYS_sched_setattr, 0, &attr, 0);
	while (recv(fd, block, PACKET, 0) > 0)
		continue;
	_exit(1);
}

static void bursts(struct work *work, char **args)
{
	int in, out;

	connect_pair(args, &in, &out);
	if (!fork())
		read_eagerly(in, atoi(args[1]));
	for (begin(work, args[2]); goes_on(work); usleep(500))
		if (send(out, block, (size_t)PACKET * atoi(args[3]), 0) < 0)
			err(1, "cannot pass a packet");
}

/* They come from 10.0.0.1 to the broadcast address, which any socket on the port receives. */
static void import(struct work *work, char **args)
{
	struct ifreq device = { .ifr_name = "tun0", .ifr_flags = IFF_TUN | IFF_NO_PI | IFF_NAPI };
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(9) };
	static const unsigned char packet[] = { 0x45, 0,    0,	28, 0, 0, 0,   0,   64,	 17,
						0x70, 0xd1, 10, 0,  0, 1, 255, 255, 255, 255,
						0,    9,    0,	9,  0, 8, 0,   0 };
	int tun;

	pin_to(atoi(args[0]));
	make_network();
	tun = open_file("/dev/net/tun", O_RDWR);
	if (ioctl(tun, TUNSETIFF, &device) ||
	    bind(socket(AF_INET, SOCK_DGRAM, 0), (void *)&address, sizeof(address)))
		err(1, "cannot set up a tun device");
	bring_up("tun0", atoi(args[1]));
	for (begin(work, args[2]); goes_on(work);)
		if (write(tun, packet, sizeof(packet)) < 0)
			err(1, "cannot pass a packet");
}

static void read_directly(struct work *work, char **args)
{
	int fd = open_file(args[0], O_RDONLY | O_DIRECT);
	off_t size = atol(args[1]) * KIB, places = lseek(fd, 0, SEEK_END) / size;

	for (begin(work, args[2]); goes_on(work);)
		if (!places || pread(fd, block, size, random() % places * size) != size)
			err(1, "%s", args[0]);
}

static void read_pages(struct work *work, char **args, int at_random)
{
	int fd = open_file(args[0], O_RDONLY);
	off_t pages = atol(args[1]) * (MIB / PAGE);

	/* The kernel averages pressure over the CPUs that a cgroup uses. */
	pin_to(sched_getcpu());
	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	for (begin(work, args[2]); goes_on(work);)
		if (pread(fd, block, PAGE, (at_random ? random() : work->steps) % pages * PAGE) !=
		    PAGE)
			err(1, "%s", args[0]);
}

static void read_cached(struct work *work, char **args)
{
	read_pages(work, args, 0);
}

static void read_at_random(struct work *work, char **args)
{
	read_pages(work, args, 1);
}

static void write_cached(struct work *work, char **args)
{
	int fd = open_file(args[0], O_WRONLY);
	off_t pages = atol(args[1]) * (MIB / PAGE);

	for (begin(work, args[2]); goes_on(work);)
		if (pwrite(fd, block, PAGE, work->steps % pages * PAGE) != PAGE)
			err(1, "%s", args[0]);
}

static void hold(struct work *work, char **args)
{
	int64_t bytes = atoll(args[0]) * MIB;
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	for (begin(work, args[1]); goes_on(work);)
		memory[work->steps * PAGE % bytes] = 1;
}

struct message {
	struct nlmsghdr head;
	struct genlmsghdr generic;
	struct nlattr first;
	char rest[2048];
};

/* Asks with one attribute, and returns the data of the reply's attribute of type `wanted`. */
static void *ask(struct message *message, int family, int command, int type, const void *data,
		 size_t size, int wanted)
{
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	char *at = (char *)&message->first;

	*message = (struct message){ { offsetof(struct message, rest) + NLA_ALIGN(size), family,
				       NLM_F_REQUEST, 0, 0 },
				     { command, 1, 0 },
				     { NLA_HDRLEN + size, type },
				     "" };
	memcpy(message->rest, data, size);
	if (send(fd, message, message->head.nlmsg_len, 0) < 0 ||
	    recv(fd, message, sizeof(*message), 0) < 0 || message->head.nlmsg_type == NLMSG_ERROR)
		return NULL;
	while (at < (char *)message + message->head.nlmsg_len) {
		const struct nlattr *attribute = (void *)at;

		if (attribute->nla_type == wanted)
			return at + NLA_HDRLEN;
		at += family != GENL_ID_CTRL && attribute->nla_type == TASKSTATS_TYPE_AGGR_PID
			      ? NLA_HDRLEN
			      : NLA_ALIGN(attribute->nla_len);
	}
	return NULL;
}

static struct taskstats delays(void)
{
	struct taskstats stats = { 0 };
	struct message message;
	uint32_t pid = getpid();
	const void *found =
		ask(&message, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME,
		    TASKSTATS_GENL_NAME, sizeof(TASKSTATS_GENL_NAME), CTRL_ATTR_FAMILY_ID);

	if (found)
		found = ask(&message, *(const uint16_t *)found, TASKSTATS_CMD_GET,
			    TASKSTATS_CMD_ATTR_PID, &pid, sizeof(pid), TASKSTATS_TYPE_STATS);
	if (found)
		memcpy(&stats, found, sizeof(stats));
	return stats;
}

static void report(const struct work *work)
{
	int64_t wall = clock_ns(CLOCK_MONOTONIC) - work->start;
	int64_t ran = clock_ns(CLOCK_THREAD_CPUTIME_ID) - work->start_cpu;
	int64_t waited = waited_for_cpu() - work->start_waited;
	struct taskstats stats = delays();

	dprintf(STDOUT_FILENO,
		"{\"steps\": %ld, \"wall\": %ld, \"ran\": %ld, \"waited\": %ld, \"gaps\": %ld, "
		"\"lost\": %ld, "
		"\"io_delay\": %llu, \"reclaim_delay\": %llu, \"thrashing_delay\": %llu}\n",
		work->steps, wall, ran, waited, work->gaps, work->lost, stats.blkio_delay_total,
		stats.freepages_delay_total, stats.thrashing_delay_total);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int arguments;
		void (*run)(struct work *work, char **args);
	} jobs[] = { { "spin", 2, spin },	   { "flood", 4, flood },
		     { "import", 3, import },	   { "direct", 3, read_directly },
		     { "cached", 3, read_cached }, { "dirty", 3, write_cached },
		     { "hold", 2, hold },	   { "random", 3, read_at_random },
		     { "bursts", 4, bursts } };
	struct work work = { 0 };

	for (size_t i = 0; i < sizeof(jobs) / sizeof(*jobs); i++) {
		if (argc != 2 + jobs[i].arguments || strcmp(argv[1], jobs[i].name) != 0)
			continue;
		jobs[i].run(&work, argv + 2);
		report(&work);
		return 0;
	}
	errx(2, "see the top of cgtaken.c for the arguments");
}
