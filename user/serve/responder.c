#include "serve/responder.h"

#include <endian.h>

void responder_free(struct responder *responder)
{
	history_release(responder->history, responder->held);
	responder->held = NULL;
	responder->output = (struct reader){ 0 };
	batch_free(&responder->own);
}

static enum responder_state send_news(struct responder *responder, struct history_state state)
{
	responder->at = responder->next;
	responder->end = responder->next = state.next;
	responder->segment_start = state.segment_start;
	return RESPONDER_SENDING;
}

static enum responder_state begin(struct responder *responder, const struct request *request)
{
	struct history_state state = history_state(responder->history);
	struct bytes *out = &responder->own.bytes;

	if (memcmp(request->magic, PROTOCOL_MAGIC, sizeof(request->magic)) != 0) {
		put_refusal(out, "this is cgperf's query socket, and that was not a request");
	} else if (request->version != PROTOCOL_VERSION) {
		put_other_release(out, request->version);
	} else if (!responder->greeted && request->type == REQUEST_HELLO) {
		responder->greeted = true;
		responder->next = state.segment_start;
		return send_news(responder, state);
	} else if (responder->greeted && request->type == REQUEST_NEXT) {
		responder->end =
			request->from_ns == FEED_THROUGH_NOW ? state.next : responder->next;
		return request->from_ns == FEED_NO_WAIT ? send_news(responder, state)
							: RESPONDER_WAITING;
	} else if (responder->greeted && request->type == REQUEST_RECALL) {
		history_find(responder->history,
			     (struct window){ request->from_ns, request->to_ns }, &responder->at,
			     &responder->end);
		responder->end = MIN(responder->end, responder->segment_start);
		return RESPONDER_SENDING;
	} else {
		put_refusal(out, "a request of type %d is not expected now", request->type);
	}
	return RESPONDER_FINISHED;
}

void responder_take(struct responder *responder, const struct request *request)
{
	responder_free(responder);
	responder->request = *request;
	responder->request.from_ns = le64toh(request->from_ns);
	responder->request.to_ns = le64toh(request->to_ns);
	responder->overtaken = false;
	responder->state = begin(responder, &responder->request);
	responder->output = reader_of(&responder->own.bytes);
}

static void send_end(struct responder *responder)
{
	struct collector_status status = *responder->disk;

	status.overtaken = responder->overtaken;
	status.oldest_ns = history_state(responder->history).oldest_ns;
	if (responder->request.type == REQUEST_HELLO)
		history_describe(responder->history, &responder->own);
	put_status(&responder->own, &status);
	batch_seal(&responder->own, TIER_INTERVALS, PRESENT_STRETCH, 0);
	responder->output = reader_of(&responder->own.bytes);
	responder->state = RESPONDER_LISTENING;
}

static void send_chunk(struct responder *responder)
{
	const struct request *request = &responder->request;
	struct chunk *chunk = responder->held = history_hold(responder->history, responder->at);

	responder->overtaken |= !chunk || chunk->number != responder->at;
	responder->at = chunk ? chunk->number + 1 : responder->end;
	if (chunk && chunk->number < responder->end &&
	    (request->type != REQUEST_RECALL || !chunk->is_block ||
	     span_overlaps(&chunk->span, (struct window){ request->from_ns, request->to_ns })))
		responder->output = reader_of(&chunk->bytes);
}

bool responder_advance(struct responder *responder)
{
	responder_free(responder);
	if (responder->state == RESPONDER_WAITING) {
		struct history_state state = history_state(responder->history);

		if (state.next > responder->end)
			responder->state = send_news(responder, state);
	}
	if (responder->state != RESPONDER_SENDING)
		return false;
	if (responder->at < responder->end)
		send_chunk(responder);
	else
		send_end(responder);
	return true;
}
