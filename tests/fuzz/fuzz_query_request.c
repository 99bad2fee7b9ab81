/*
 * What a client sends, answered by a collector whose cgroups come and go between the pieces of each
 * reply. A client must be able to take every answer, and to find every count's cgroup in it.
 */
#include <assert.h>
#include <errno.h>

#include "fuzz/fuzz.h"
#include "history/store_feed.h"
#include "serve/responder.h"

enum { STEPS_MAX = 200, PIECES_MAX = 100 };

struct world {
	struct feed feed;
	struct tally *tally;
	struct responder responder;
	struct archive *archive; /* it has no socket, and is given the replies */
	struct feed *client;	 /* has the archive, once there has been a hello */
	struct tally *answer;
	struct cgroup *deepest; /* the live cgroups are a chain */
	uint64_t now;
};

static void end_interval(struct world *world)
{
	tally_add_span(world->tally, world->now, world->now + 7 * NS_PER_SEC);
	world->now += 7 * NS_PER_SEC;
	history_add(world->responder.history, world->tally);
	tally_clear(world->tally);
	cgroup_tree_prune(world->feed.tree, UINT64_MAX);
}

static void change(struct world *world, uint8_t how)
{
	static const char *const names[] = { "lxc.payload.a", "kubepods",
					     "pod0123456789abcdef0123456789abcdef", "a.service" };
	struct cgroup_tree *tree = world->feed.tree;
	struct cgroup *deepest = world->deepest;

	if (how & 1)
		tally_counts(world->tally, deepest, 0)->value++;
	if (how & 2 && deepest->parent) {
		cgroup_tree_remove(tree, deepest->id, ++world->now);
		world->deepest = deepest->parent;
	} else if (how & 4) {
		world->deepest =
			cgroup_tree_add(tree, tree->serial + 1, deepest->id, names[how >> 6]);
	}
	if (how & 8)
		end_interval(world);
}

static void deliver(struct world *world)
{
	struct replies *replies = &world->archive->client.replies;
	struct error err;
	int ret = replies_take(replies, &world->responder.output, &err);

	assert(ret >= 0 || ret == -EREMOTEIO);
	assert(ret < 0 || world->responder.output.at == world->responder.output.end);
	if (ret != 1)
		return;
	if (!world->client) {
		ret = store_feed_open(world->archive, &(struct store_feed_setup){ 0 },
				      &world->client, &err);
		assert(!ret);
		world->answer =
			tally_new(world->client->columns, PLACE_ALL, world->client->topology);
	}
	ret = world->client->read(world->client, FEED_NO_WAIT, world->answer, &err)
		      ?: world->client->recall(world->client, 0, UINT64_MAX, world->answer, &err);
	assert(!ret);
	store_forget_memory(&world->archive->store, replies->newest);
	cell_each(cell, world->answer)
		assert(cell->key.cgroup != world->client->tree->lost);
	tally_clear(world->answer);
}

static void converse(struct world *world, const uint8_t *at, const uint8_t *end)
{
	struct responder *responder = &world->responder;

	for (int step = 0; step < STEPS_MAX && at < end; step++) {
		struct request request;

		if (responder->state == RESPONDER_LISTENING && end - at >= (long)sizeof(request)) {
			memcpy(&request, at, sizeof(request));
			at += sizeof(request);
			responder_take(responder, &request);
			deliver(world);
			continue;
		}
		change(world, *at);
		for (int left = *at & 16 ? PIECES_MAX : !!(*at & 32);
		     left && responder_advance(responder); left--)
			deliver(world);
		at++;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct columns columns = { &(struct column){ "faults", "", .scale = 1 }, 1, 1 };
	struct topology topology = { 1, { { 1 } }, { { 1 } }, &(struct cpu_location){ 0 } };
	struct world world = { .now = NS_PER_DAY, .archive = xcalloc(1, sizeof(struct archive)) };

	world.feed =
		(struct feed){ &columns, &topology, cgroup_tree_new(1),
			       .namer = namer_new(&(struct host_paths){ .root = "/nonexistent" }) };
	world.tally = tally_new(&columns, PLACE_CPU, &topology);
	world.deepest = world.feed.tree->root;
	world.responder.disk = &(struct collector_status){ 0 };
	world.responder.history = history_new(&(struct history_setup){
		&world.feed, NS_PER_SEC, { NS_PER_HOUR, 6000 }, { NS_PER_DAY, 1 << 20 }, "boot" });
	store_init(&world.archive->store, "socket");
	world.archive->store.only_memory = true;
	world.archive->client = (struct client){ .fd = -1, .replies.store = &world.archive->store };
	converse(&world, data, data + size);
	tally_free(world.answer);
	if (world.client)
		world.client->close(world.client);
	else
		archive_close(world.archive);
	responder_free(&world.responder);
	history_free(world.responder.history);
	tally_free(world.tally);
	cgroup_tree_free(world.feed.tree);
	namer_free(world.feed.namer);
	return 0;
}
