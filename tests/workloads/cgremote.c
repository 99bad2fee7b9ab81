/*
 * cgremote DELAY_US: plays another host, behind a tun device in a network namespace of its own.
 * It prints its address, and answers as `cgask serve` does. No socket here is the server's end.
 */
#include <arpa/inet.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "spawn.h"

#define NEAR "192.0.2.1"
#define FAR "192.0.2.2"

struct packet {
	struct iphdr ip;
	struct tcphdr tcp;
	char bytes[64];
};

static void configure(int control, struct ifreq *device, unsigned long what, const char *address)
{
	*(struct sockaddr_in *)&device->ifr_addr =
		(struct sockaddr_in){ .sin_family = AF_INET, .sin_addr = { inet_addr(address) } };
	if (ioctl(control, what, device))
		err(1, "cannot set %s", address);
}

static int open_link(void)
{
	struct ifreq device = { .ifr_name = "far", .ifr_flags = IFF_TUN | IFF_NO_PI };
	int link, control;

	if (unshare(CLONE_NEWNET))
		err(1, "unshare");
	link = open("/dev/net/tun", O_RDWR);
	control = socket(AF_INET, SOCK_DGRAM, 0);
	if (ioctl(link, TUNSETIFF, &device))
		err(1, "cannot make a tun device");
	configure(control, &device, SIOCSIFADDR, NEAR);
	configure(control, &device, SIOCSIFDSTADDR, FAR);
	device.ifr_flags = IFF_UP;
	if (ioctl(control, SIOCSIFFLAGS, &device))
		err(1, "cannot bring the device up");
	return link;
}

static uint16_t checksum(uint32_t sum, const void *data, size_t size)
{
	const uint8_t *bytes = data;

	for (size_t i = 0; i < size; i++)
		sum += i % 2 ? bytes[i] : bytes[i] << 8;
	while (sum >> 16)
		sum = (sum >> 16) + (sum & 0xffff);
	return htons(~sum);
}

/* What the client has acknowledged is where our bytes go on, so nothing need be remembered. */
static void answer(int link, const struct packet *in, char byte)
{
	size_t segment = sizeof(in->tcp) + !!byte;
	struct packet out = { .ip = in->ip, .bytes = { byte } };

	out.ip.saddr = in->ip.daddr;
	out.ip.daddr = in->ip.saddr;
	out.ip.tot_len = htons(sizeof(out.ip) + segment);
	out.ip.check = 0;
	out.ip.check = checksum(0, &out.ip, sizeof(out.ip));
	out.tcp.source = in->tcp.dest;
	out.tcp.dest = in->tcp.source;
	out.tcp.seq = in->tcp.ack_seq;
	out.tcp.ack_seq = htonl(ntohl(in->tcp.seq) + 1);
	out.tcp.doff = sizeof(out.tcp) / 4;
	out.tcp.syn = in->tcp.syn;
	out.tcp.ack = 1;
	out.tcp.window = htons(1000);
	out.tcp.check = checksum(IPPROTO_TCP + segment, (char *)&out.tcp - 2 * sizeof(out.ip.saddr),
				 2 * sizeof(out.ip.saddr) + segment);
	if (write(link, &out, sizeof(out.ip) + segment) < 0)
		err(1, "cannot answer");
}

int main(int argc, char **argv)
{
	struct packet in;
	ssize_t size;
	int link;

	if (argc != 2)
		errx(2, "usage: cgremote DELAY_US");
	link = open_link();
	puts(FAR ":7");
	fflush(stdout);
	while ((size = read(link, &in, sizeof(in))) > 0) {
		const char *byte = (char *)&in.tcp + 4L * in.tcp.doff;

		if (in.ip.version != 4 || in.ip.protocol != IPPROTO_TCP ||
		    (!in.tcp.syn && byte == (char *)&in + size))
			continue;
		answer(link, &in, 0);
		if (!in.tcp.syn && *byte == 'x')
			usleep(atoi(argv[1]));
		if (!in.tcp.syn)
			answer(link, &in, *byte);
	}
	return 1;
}
