/*
 * What a client sends, answered by a collector whose cgroups come and go between the pieces of each
 * reply. A client must be able to take every answer, and to find every count's cgroup in it.
 */
#include <assert.h>
#include <errno.h>

#include "fuzz/fuzz.h"
#include "history/decoder.h"
#include "serve/responder.h"

enum { STEPS_MAX = 200, PIECES_MAX = 100 };

struct world {
	struct feed feed;
	struct tally *tally;
	struct responder responder;
	struct decoder decoder;
	struct tally *answer;
	struct cgroup *deepest; /* the live cgroups are a chain */
	uint64_t now;
};

static void end_interval(struct world *world)
{
	tally_add_span(world->tally, world->now, world->now + 1000);
	world->now += 1000;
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
	struct decoder *decoder = &world->decoder;
	struct error err;
	int ret = decoder_take(decoder, &world->responder.output, world->answer, &err);

	assert(ret >= 0 || ret == -EREMOTEIO);
	assert(world->responder.output.at == world->responder.output.end);
	if (ret != 1)
		return;
	if (!world->answer)
		world->answer = tally_new(&decoder->columns, PLACE_ALL, &decoder->topology);
	cell_each(cell, world->answer)
		assert(cell->key.cgroup != decoder->tree->lost);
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
			if (request.type == REQUEST_NEXT && world->decoder.tree)
				cgroup_tree_prune(world->decoder.tree, UINT64_MAX);
			responder_take(responder, &request);
			deliver(world);
			continue;
		}
		change(world, *at);
		/* With a deadline that has passed, a piece is as small as can be. */
		for (int left = *at & 16 ? PIECES_MAX : !!(*at & 32);
		     left && responder_advance(responder, 0); left--)
			deliver(world);
		at++;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct columns columns = { &(struct column){ "faults", "", .scale = 1 }, 1, 1 };
	struct topology topology = { 1, { { 1 } }, { { 1 } }, &(struct cpu_location){ 0 } };
	struct world world = { .now = 1 };

	world.feed =
		(struct feed){ &columns, &topology, cgroup_tree_new(1),
			       .namer = namer_new(&(struct host_paths){ .root = "/nonexistent" }) };
	world.tally = tally_new(&columns, PLACE_CPU, &topology);
	world.deepest = world.feed.tree->root;
	world.responder.history =
		history_new(&world.feed, &(struct history_limits){ .bytes = 1000 });
	converse(&world, data, data + size);
	tally_free(world.answer);
	decoder_free(&world.decoder);
	responder_free(&world.responder);
	history_free(world.responder.history);
	tally_free(world.tally);
	cgroup_tree_free(world.feed.tree);
	namer_free(world.feed.namer);
	return 0;
}
