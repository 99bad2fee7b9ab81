#include "history/recent.h"

#include <pthread.h>

/* A live client asks at least every two seconds. */
#define SPAN_MIN_NS (10 * NS_PER_SEC)

/* Names go a segment at a time, so each is a small part of the limit. */
enum { SEGMENTS_IN_MEMORY = 4 };

/* What malloc and our array spend on each chunk. */
enum { OVERHEAD = 48 };

struct history {
	struct encoder encoder;
	struct history_limits limits;

	pthread_mutex_t lock;	    /* of all that follows, and of the chunks' holds */
	VEC(struct chunk *) chunks; /* the oldest first */
	struct history_state state;
	bool has_disk;
	uint64_t written;
	uint32_t taken_stretch;
};

static size_t cost(const struct chunk *chunk)
{
	return sizeof(*chunk) + chunk->bytes.cap + OVERHEAD;
}

static void release(struct history *history, struct chunk *chunk)
{
	if (--chunk->holds)
		return;
	history->state.bytes -= cost(chunk);
	vec_free(&chunk->bytes);
	free(chunk);
}

static void drop(struct history *history, struct chunk *chunk)
{
	if (history->has_disk && chunk->is_block && chunk->number >= history->written)
		history->state.lost_ns += chunk->span.elapsed_ns;
	release(history, chunk);
}

static bool is_due(const struct history *history, const struct chunk *block)
{
	uint64_t span_ns = block->number < history->written ? 0 : history->limits.span_ns;

	return block->number + 1 < history->state.next &&
	       (history->state.bytes > history->limits.bytes ||
		block->segment.stretch <= history->taken_stretch ||
		history->state.added_ns - block->added_ns >= MAX(span_ns, SPAN_MIN_NS));
}

/* Up to the oldest block that stays, all goes but the names of that block's segment. */
static void trim(struct history *history)
{
	struct chunk **at = history->chunks.at;
	size_t kept = 0, next = 0;

	for (; next < history->chunks.len; next++) {
		struct chunk *chunk = at[next];

		while (kept && at[kept - 1]->segment_start != chunk->segment_start)
			drop(history, at[--kept]);
		if (!chunk->is_block) {
			at[kept++] = chunk;
		} else if (is_due(history, chunk)) {
			drop(history, chunk);
		} else {
			history->state.oldest_ns = chunk->span.start_ns;
			memmove(at + kept, at + next, (history->chunks.len - next) * sizeof(*at));
			break;
		}
	}
	history->chunks.len -= next - kept;
}

void history_configure(struct history *history, const struct history_setup *setup)
{
	struct encoder *encoder = &history->encoder;

	if (setup->feed != encoder->feed || setup->interval_ns != encoder->interval_ns)
		encoder_restart(encoder);
	encoder->feed = setup->feed;
	encoder->interval_ns = setup->interval_ns;
	encoder->boot = setup->boot;
	encoder->limits = setup->disk;
	encoder->limits.bytes =
		MIN(setup->disk.bytes, setup->memory.bytes / SEGMENTS_IN_MEMORY * SEGMENTS_IN_DISK);
	history->limits = setup->memory;
}

struct history *history_new(const struct history_setup *setup)
{
	struct history *history = xcalloc(1, sizeof(*history));

	pthread_mutex_init(&history->lock, NULL);
	history_configure(history, setup);
	return history;
}

void history_free(struct history *history)
{
	if (!history)
		return;
	vec_each(chunk, &history->chunks)
		release(history, *chunk);
	vec_free(&history->chunks);
	encoder_free(&history->encoder);
	free(history);
}

/* Takes the batch's bytes from `from` up to `to`. */
static void add_chunk(struct history *history, const struct batch *batch, size_t from, size_t to)
{
	struct history_state *state = &history->state;
	struct chunk *chunk = xcalloc(1, sizeof(*chunk));

	if (!from && batch->records.at[0].type == RECORD_STRETCH)
		state->segment_start = state->next;
	*chunk = (struct chunk){
		.number = state->next++,
		.segment_start = state->segment_start,
		.segment = history->encoder.id,
		.span = batch->records.at[0].span,
		.added_ns = state->added_ns,
		.is_block = to == batch->bytes.len,
		.bytes = { xreallocarray(NULL, 1, to - from), to - from, to - from },
		.holds = 1,
	};
	memcpy(chunk->bytes.at, batch->bytes.at + from, to - from);
	vec_push(&history->chunks, chunk);
	state->bytes += cost(chunk);
}

static void avoid_taken_numbers(struct history *history)
{
	struct encoder *encoder = &history->encoder;

	pthread_mutex_lock(&history->lock);
	if (encoder->id.stretch <= history->taken_stretch) {
		encoder->id.stretch = history->taken_stretch;
		encoder_restart(encoder);
	}
	pthread_mutex_unlock(&history->lock);
}

void history_add(struct history *history, const struct tally *tally)
{
	struct batch batch = { 0 };
	size_t block_at;

	if (!tally->elapsed_ns)
		return;
	avoid_taken_numbers(history);
	encoder_add(&history->encoder, tally, &batch);
	block_at = batch.records.at[batch.records.len - 1].offset;

	pthread_mutex_lock(&history->lock);
	history->state.added_ns = tally->end_ns;
	if (block_at)
		add_chunk(history, &batch, 0, block_at);
	add_chunk(history, &batch, block_at, batch.bytes.len);
	trim(history);
	pthread_mutex_unlock(&history->lock);
	batch_free(&batch);
}

void history_describe(const struct history *history, struct batch *batch)
{
	encoder_describe(&history->encoder, &(struct block_span){ 0 }, batch);
}

struct history_state history_state(struct history *history)
{
	struct history_state state;

	pthread_mutex_lock(&history->lock);
	state = history->state;
	pthread_mutex_unlock(&history->lock);
	return state;
}

struct chunk *history_hold(struct history *history, uint64_t number)
{
	struct chunk *chunk = NULL;

	pthread_mutex_lock(&history->lock);
	for (size_t low = 0, high = history->chunks.len; low < high;) {
		size_t middle = (low + high) / 2;

		if (history->chunks.at[middle]->number < number)
			low = middle + 1;
		else
			chunk = history->chunks.at[high = middle];
	}
	if (chunk)
		chunk->holds++;
	pthread_mutex_unlock(&history->lock);
	return chunk;
}

void history_release(struct history *history, struct chunk *chunk)
{
	if (!chunk)
		return;
	pthread_mutex_lock(&history->lock);
	release(history, chunk);
	pthread_mutex_unlock(&history->lock);
}

void history_find(struct history *history, struct window window, uint64_t *first, uint64_t *end)
{
	*first = *end = 0;
	pthread_mutex_lock(&history->lock);
	vec_each(chunk, &history->chunks) {
		if (!(*chunk)->is_block || !span_overlaps(&(*chunk)->span, window))
			continue;
		*first = *end ? *first : (*chunk)->segment_start;
		*end = (*chunk)->number + 1;
	}
	pthread_mutex_unlock(&history->lock);
}

void history_note_written(struct history *history, uint64_t number)
{
	pthread_mutex_lock(&history->lock);
	history->has_disk = true;
	history->written = number;
	pthread_mutex_unlock(&history->lock);
}

void history_number_after(struct history *history, uint32_t stretch)
{
	pthread_mutex_lock(&history->lock);
	history->taken_stretch = stretch;
	pthread_mutex_unlock(&history->lock);
}
