#include "stat/recall.h"

#include "base/log.h"

struct recall {
	struct session *session;
	const struct options *options;
	struct window window;
	recall_visitor *visit;
	void *context;
	bool told_of_places, told_of_steps;
	struct error *err;
};

/* The caller frees the tally in every case. Thinned history may make it one by socket. */
static int fetch(struct recall *recall, struct window window, struct tally **out)
{
	struct feed *feed = recall->session->feed;
	enum place_kind places = recall->options->places;
	struct tally *tally = *out = tally_new(feed->columns, places, feed->topology);
	int ret = feed->recall(feed, window.from_ns, window.to_ns, tally, recall->err);

	if (tally->places.kind != places && !recall->told_of_places) {
		log_warn("older history is held by socket, not by %s, and is shown so",
			 place_kind_name(places));
		recall->told_of_places = true;
	}
	return ret;
}

static int recall_sum(struct recall *recall)
{
	struct session *session = recall->session;
	struct feed *feed = session->feed;
	struct held_times held = { 0 };
	struct tally *tally;
	int ret = fetch(recall, recall->window, &tally);

	/* After the reading, which may have found damage. */
	ret = ret ?: feed->survey(feed, recall->window, &held, recall->err) ?: past_explain(&session->past, feed, &held, recall->err);
	session->request.origin_ns = tally->start_ns;
	ret = ret ?: recall->visit(recall->context, tally, recall->err);
	tally_free(tally);
	vec_free(&held);
	return ret;
}

/* Moves *from_ns past what it took. */
static int take_step(struct recall *recall, uint64_t *from_ns, uint64_t to_ns)
{
	const struct feed *feed = recall->session->feed;
	struct tally *tally;
	int ret = fetch(recall, (struct window){ *from_ns, to_ns }, &tally);
	uint64_t length_ns = tally->end_ns - tally->start_ns, asked_ns = to_ns - *from_ns;

	*from_ns = feed_recalled_to(feed, tally, to_ns);
	if (!recall->told_of_steps &&
	    length_ns > MAX(recall->options->interval_ns, asked_ns) + 2 * feed->interval_ns) {
		log_warn("some history is held in longer steps than -I asks for: %s at %s",
			 time_length(length_ns).text, time_local(tally->start_ns).text);
		recall->told_of_steps = true;
	}
	if (!ret && tally->elapsed_ns)
		ret = recall->visit(recall->context, tally, recall->err);
	tally_free(tally);
	return ret;
}

/* Steps of whole minutes follow the local clock, and others the start of what is held. */
static uint64_t end_of_step(const struct feed *feed, uint64_t start_ns, uint64_t from_ns,
			    uint64_t step_ns)
{
	if (step_ns % NS_PER_MINUTE)
		return from_ns + step_ns - (from_ns - start_ns) % step_ns;
	return time_next_step(MAX(from_ns, start_ns + feed->interval_ns / 2), step_ns);
}

static int replay_span(struct recall *recall, const struct held_time *span, uint64_t *from_ns)
{
	const struct feed *feed = recall->session->feed;
	uint64_t step_ns = MAX(recall->options->interval_ns, feed->interval_ns / 2);
	uint64_t end_ns = MIN(span->end_ns, recall->window.to_ns);
	/* Only a step that follows the clock goes on after a gap. */
	uint64_t limit_ns = step_ns % NS_PER_MINUTE ? end_ns : recall->window.to_ns;
	int ret = 0;

	*from_ns = MAX(*from_ns, span->start_ns);
	while (!ret && *from_ns < end_ns)
		ret = take_step(
			recall, from_ns,
			MIN(end_of_step(feed, span->start_ns, *from_ns, step_ns), limit_ns));
	return ret;
}

static int replay(struct recall *recall)
{
	struct session *session = recall->session;
	uint64_t from_ns = recall->window.from_ns;
	struct held_times held = { 0 };
	int ret = session->feed->survey(session->feed, recall->window, &held, recall->err)
			  ?: past_explain(&session->past, session->feed, &held, recall->err);

	if (held.len) {
		session->request.origin_ns = held.at[0].start_ns;
		recall->window.to_ns = MIN(recall->window.to_ns, held.at[held.len - 1].end_ns);
	}
	vec_each(span, &held)
		ret = ret ?: replay_span(recall, span, &from_ns);
	vec_free(&held);
	return ret;
}

int recall_past(struct session *session, const struct options *options, recall_visitor *visit,
		void *context, struct error *err)
{
	struct recall recall = {
		session, options, session->past.window, visit, context, .err = err
	};
	uint64_t half_ns = session->feed->interval_ns / 2;
	int ret;

	/* The interval that is under way is missing, so the one under way at the start is taken. */
	if (options->last_ns && !options->until && !options->window.to_ns &&
	    !session->feed->is_closed)
		recall.window.from_ns -= MIN(recall.window.from_ns, half_ns);
	session_narrow(session);
	ret = options->interval_ns ? replay(&recall) : recall_sum(&recall);
	return MIN(ret, 0);
}
