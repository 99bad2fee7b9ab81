/* Replies between network namespaces and from another host, and others' packets. */
#include <unistd.h>

#include "base/clock.h"
#include "live/blocked.h"
#include "live/losses.h"

#define SERVER_IP "192.0.2.2"

static const char *beside(struct live *t, const struct run *run)
{
	return text(t, "nsenter -t %d -n", run->pid);
}

/* Returns a task in the namespace at the near end. The far end's packets come in on last_cpu(). */
static struct run *link_to(struct live *t, const struct run *server)
{
	struct run *near = start(t, "unshare -n sh -c 'echo ready; exec sleep 600'");

	await_text(near, &near->out, "ready");
	run_ok(t, "%s ip link add near type veth peer name far netns %d", beside(t, near),
	       server->pid);
	run_ok(t, "%s sh -c 'ip address add " SERVER_IP "/24 dev far && ip link set far up'",
	       beside(t, server));
	run_ok(t,
	       "%s unshare -m sh -c 'ip address add 192.0.2.1/24 dev near && ip link set near up "
	       "&& "
	       "mount -t sysfs sysfs /sys && echo %lx >/sys/class/net/near/queues/rx-0/rps_cpus'",
	       beside(t, near), 1UL << last_cpu() % 32);
	return near;
}

static const char *far_address(struct live *t, const struct run *server)
{
	return text(t, SERVER_IP "%s", strchr(address_of(t, server), ':'));
}

/* It is always sending, on the CPU whose softirqs wake the clients. */
static void start_bystander(struct live *t)
{
	const char *pinned = text(t, "taskset -c %d", last_cpu());
	struct run *echo = serve_in(t, "bystander", pinned, "127.0.0.1:0", 0);

	release(client_in(t, "bystander", pinned, address_of(t, echo), "read 1000000000 0"));
}

static void check_client(struct live *t, const char *prefix, const char *address, const char *how,
			 const char *kind, const char *server)
{
	struct run *client = client_in(t, how, prefix, address, text(t, "%s 8 30", how));
	struct run *blame = blame_start(t, "--for all");
	int64_t slept;
	json_t *rows;

	release(client);
	slept = slept_by(client);
	rows = stat_stop(blame);
	assert_blocked(t, rows, how, kind, server, slept);
	assert_idle(t, rows, "server", slept);
}

LIVE_TEST(over_veth_the_server_is_named_and_not_the_task_that_was_interrupted)
{
	struct run *server = serve_in(t, "server", "unshare -n", "0.0.0.0:0", 60000);
	const char *near = beside(t, link_to(t, server));

	start_bystander(t);
	check_client(t, near, far_address(t, server), "read", "reply", "server");
	check_client(t, near, far_address(t, server), "epoll", "reply", "server");
	check_client(t, near, far_address(t, server), "fresh", "reply", "server");
}

LIVE_TEST(the_server_is_named_through_nat)
{
	struct run *server = serve_in(t, "server", "unshare -n", "0.0.0.0:0", 60000);
	const char *near = beside(t, link_to(t, server));

	run_ok(t,
	       "%s nft 'add table ip t; add chain t c { type nat hook output priority -100; }; "
	       "add rule t c ip daddr 192.0.2.9 tcp dport 7 dnat to %s'",
	       near, far_address(t, server));
	check_client(t, near, "192.0.2.9:7", "read", "reply", "server");
	check_client(t, near, "192.0.2.9:7", "fresh", "reply", "server");
}

LIVE_TEST(a_frozen_server_is_named_over_veth_for_a_connection_that_it_never_accepted)
{
	struct run *server = serve_in(t, "server", "unshare -n", "0.0.0.0:0", 0), *blame;
	struct run *client = client_in(t, "client", beside(t, link_to(t, server)),
				       far_address(t, server), "fresh 1 0");
	int64_t awake;
	json_t *rows;

	set_frozen(t, "server", true);
	release(client);
	await_text(client, &client->out, "asked");
	blame = blame_start(t, "--for all");
	usleep(500000);
	rows = stat_stop(blame);
	/* It wakes up often, and then waits for a CPU. */
	awake = number(row_in(t, rows, "client"), "wait") - all_blocked_time(t, rows, "client");
	assert_blocked(t, rows, "client", "reply", "server",
		       span_of(row_in(t, rows, "client")) - awake);
	set_frozen(t, "server", false);
}

/* A task in a cgroup writes these packets, and is still no server. */
LIVE_TEST(a_reply_from_another_host_names_nobody)
{
	struct run *host = start(t, "cgremote 60000");

	await_text(host, &host->out, "\n");
	start_bystander(t);
	check_client(t, beside(t, host), address_of(t, host), "read", "remote-reply", NULL);
	check_client(t, beside(t, host), address_of(t, host), "epoll", "remote-reply", NULL);
	check_client(t, beside(t, host), address_of(t, host), "fresh", "remote-reply", NULL);
}

LIVE_TEST(a_neighbours_packets_are_the_work_that_a_spinner_lost)
{
	check_flooded_spinner(t, OWN_CLOCK_MARGIN);
}

/* The first packet of a batch wakes the reader, which gets the CPU once the last has come. */
LIVE_TEST(the_rest_of_an_interrupt_that_preempts_is_no_wait)
{
	struct run *blame = watch_losses(t), *spinner;
	double off_cpu;

	start_job(t, "sender", "bursts %d %d 3500 64", first_cpu(), last_cpu());
	spinner = start_job(t, "victim", "spin %d 3000", last_cpu());
	off_cpu = reported(spinner, "gaps") - reported(spinner, "lost");
	assert_true(reported(spinner, "waited") > 1.1 * off_cpu);
	assert_agrees(lost_to(t, stat_stop(blame), "victim", "neighbour", NULL), off_cpu,
		      OWN_CLOCK_MARGIN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(over_veth_the_server_is_named_and_not_the_task_that_was_interrupted),
		live_test(the_server_is_named_through_nat),
		live_test(
			a_frozen_server_is_named_over_veth_for_a_connection_that_it_never_accepted),
		live_test(a_reply_from_another_host_names_nobody),
		controlled_test(a_neighbours_packets_are_the_work_that_a_spinner_lost),
		controlled_test(the_rest_of_an_interrupt_that_preempts_is_no_wait),
	};

	return live_main(tests);
}
