#include "serve/responder.h"

#include <endian.h>

#include "history/version1.h"

enum { PIECE_BYTES = 32 << 10 };

void responder_free(struct responder *responder)
{
	history_release(responder->history, responder->held);
	vec_free(&responder->buffer);
	vec_free(&responder->unsettled);
}

static void send_buffer(struct responder *responder)
{
	const struct bytes *buffer = &responder->buffer;

	if (buffer->len)
		responder->output = (struct reader){ buffer->at, buffer->at + buffer->len, false };
}

static void tell_of_data_dir(struct responder *responder)
{
	struct history *history = responder->history;
	struct data_dir_notice notice;
	struct interval *oldest;

	if (responder->version == 1 || !responder->data_dir || !responder->data_dir->path)
		return;
	notice = *responder->data_dir;
	oldest = history_hold(history, history_range(history).first);
	notice.memory_from_ns = oldest ? oldest->start_ns : now_ns();
	history_release(history, oldest);
	put_data_dir(&responder->buffer, &notice);
}

static enum responder_state begin(struct responder *responder, const struct request *request)
{
	struct history *history = responder->history;
	struct bytes *out = &responder->buffer;

	if (memcmp(request->magic, PROTOCOL_MAGIC, sizeof(request->magic)) != 0) {
		put_error(out, "this is cgperf's query socket, and that was not a request");
	} else if (!request->version || request->version > PROTOCOL_VERSION) {
		put_error(out, "it speaks protocol %d, not %d; use the same cgperf as it runs, %s",
			  PROTOCOL_VERSION, request->version, CGPERF_VERSION);
	} else if (!responder->greeted && request->type == REQUEST_HELLO) {
		responder->greeted = true;
		responder->version = request->version;
		history_await_removals(history);
		responder->next_interval = history_range(history).next;
		responder->revisions = namer_revisions(history_feed(history)->namer);
		put_hello(out, responder->version, history_feed(history), responder->interval_ns,
			  history_end_ns(history));
		tell_of_data_dir(responder);
		return RESPONDER_CGROUPS;
	} else if (responder->greeted && request->type == REQUEST_NEXT) {
		return RESPONDER_WAITING;
	} else if (responder->greeted && request->type == REQUEST_RECALL) {
		return RESPONDER_CGROUPS;
	} else {
		put_error(out, "a request of type %d is not expected now", request->type);
	}
	return RESPONDER_FINISHED;
}

void responder_take(struct responder *responder, const struct request *request)
{
	responder->request = *request;
	responder->request.from_ns = le64toh(request->from_ns);
	responder->request.to_ns = le64toh(request->to_ns);
	responder->rechecked = responder->still_unsettled = 0;
	responder->restarted = false;
	responder->buffer.len = 0;
	responder->state = begin(responder, request);
	send_buffer(responder);
}

/* A removal is kept back until the history has it, or the client could forget the name too soon. */
static void describe(struct responder *responder, const struct cgroup *cgroup)
{
	put_cgroup(&responder->buffer, cgroup, cgroup->labels,
		   history_has_removal(responder->history, cgroup) ? cgroup->removed_ns : 0);
}

/* The list of unsettled cgroups is rewritten in place: those that stay move to its front. */
static void recheck(struct responder *responder, const struct feed *feed, uint64_t now)
{
	uint64_t id = responder->unsettled.at[responder->rechecked++];
	struct cgroup *cgroup = cgroup_tree_find(feed->tree, id);

	if (!cgroup)
		return;
	if (!namer_labels(feed->namer, cgroup, now)->settled)
		responder->unsettled.at[responder->still_unsettled++] = id;
	describe(responder, cgroup);
}

static bool introduce_next(struct responder *responder, const struct feed *feed, uint64_t now)
{
	const struct cgroup *last = cgroup_tree_find(feed->tree, responder->last_id);
	struct cgroup *cgroup = last && last->serial == responder->serial
					? last->next
					: cgroup_tree_since(feed->tree, responder->serial);

	responder->unsettled.len = responder->still_unsettled;
	if (cgroup) {
		if (!namer_labels(feed->namer, cgroup, now)->settled)
			vec_push(&responder->unsettled, cgroup->id);
		describe(responder, cgroup);
		responder->serial = cgroup->serial;
		responder->last_id = cgroup->id;
	}
	responder->rechecked = responder->still_unsettled = responder->unsettled.len;
	return cgroup;
}

/* Returns false when the client knows every cgroup as we do. */
static bool describe_next(struct responder *responder, const struct feed *feed, uint64_t now)
{
	if (responder->rechecked < responder->unsettled.len) {
		recheck(responder, feed, now);
		return true;
	}
	if (introduce_next(responder, feed, now))
		return true;
	if (responder->restarted || responder->revisions == namer_revisions(feed->namer))
		return false;
	/* Labels changed that it takes to be settled. That is rare enough to start over. */
	responder->restarted = true;
	responder->revisions = namer_revisions(feed->namer);
	responder->serial = responder->unsettled.len = 0;
	responder->rechecked = responder->still_unsettled = 0;
	return true;
}

/*
 * In the same step as the last cgroup, so that no interval can bring a CPU or cgroup that is new.
 */
static void choose_intervals(struct responder *responder, const struct topology *topology)
{
	const struct request *request = &responder->request;
	uint64_t next = history_range(responder->history).next;

	if (!cpuset_equal(&responder->online, &topology->online) ||
	    !cpuset_equal(&responder->known, &topology->known))
		put_topology(&responder->buffer, topology);
	responder->online = topology->online;
	responder->known = topology->known;
	responder->range = (struct history_range){ next, next };
	if (request->type == REQUEST_RECALL) {
		responder->range =
			history_find(responder->history, request->from_ns, request->to_ns);
	} else if (request->type == REQUEST_NEXT) {
		responder->range.first = responder->next_interval;
		responder->next_interval = next;
		responder->told = (struct history_range){ 0 };
	}
	responder->removals = responder->newest = next;
	responder->state = RESPONDER_REMOVALS;
}

static void send_cgroups(struct responder *responder, uint64_t deadline_ns)
{
	const struct feed *feed = history_feed(responder->history);
	uint64_t now = now_ns();

	while (describe_next(responder, feed, now))
		if (responder->buffer.len >= PIECE_BYTES || now_ns() >= deadline_ns)
			return;
	choose_intervals(responder, feed->topology);
}

/* The newest first, since a parent is removed after its children and must be sent before them. */
static void send_removals(struct responder *responder)
{
	struct history_range *told = &responder->told;
	struct interval *held = NULL;

	if (responder->removals == told->next)
		responder->removals = told->first;
	if (responder->removals > responder->range.first)
		held = responder->held = history_hold(responder->history, --responder->removals);
	if (held) {
		responder->output =
			(struct reader){ held->frames, held->frames + held->removed_len, false };
		return;
	}
	*told = (struct history_range){ responder->removals, responder->newest };
	responder->state = RESPONDER_COUNTS;
}

static void send_counts(struct responder *responder)
{
	struct interval *held;

	if (responder->range.first == responder->range.next) {
		put_end(&responder->buffer);
		responder->state = RESPONDER_LISTENING;
		return;
	}
	held = responder->held = history_hold(responder->history, responder->range.first++);
	if (held) {
		const struct feed *feed = history_feed(responder->history);
		struct reader frames = { held->frames + held->removed_len, held->frames + held->len,
					 false };

		if (responder->version == 1)
			version1_convert(&responder->buffer, frames, feed->columns,
					 feed->topology->cpu_limit);
		else
			responder->output = frames;
	} else if (responder->request.type == REQUEST_NEXT) {
		put_error(
			&responder->buffer,
			"we paused for longer than its history lasts, so counts would be missing");
		responder->state = RESPONDER_FINISHED;
	}
}

bool responder_advance(struct responder *responder, uint64_t deadline_ns)
{
	history_release(responder->history, responder->held);
	responder->held = NULL;
	responder->output = (struct reader){ 0 };
	responder->buffer.len = 0;
	switch (responder->state) {
	case RESPONDER_WAITING:
		if (history_end_ns(responder->history) < responder->request.to_ns)
			return false;
		responder->state = RESPONDER_CGROUPS;
		break;
	case RESPONDER_CGROUPS:
		send_cgroups(responder, deadline_ns);
		break;
	case RESPONDER_REMOVALS:
		send_removals(responder);
		break;
	case RESPONDER_COUNTS:
		send_counts(responder);
		break;
	default:
		return false;
	}
	send_buffer(responder);
	return true;
}
