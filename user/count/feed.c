#include "count/feed.h"

int feed_survey(struct feed *feed, struct window window, struct held_times *held, struct error *err)
{
	struct tally *sum;
	int ret;

	if (feed->survey)
		return feed->survey(feed, window, held, err);
	sum = tally_new(feed->columns, PLACE_ALL, feed->topology);
	ret = feed->recall(feed, window.from_ns, window.to_ns, sum, err);
	if (!ret && sum->elapsed_ns)
		vec_push(held, (struct held_time){ sum->start_ns, sum->end_ns, sum->elapsed_ns });
	tally_free(sum);
	return ret;
}

uint64_t feed_recalled_to(const struct feed *feed, const struct tally *tally, uint64_t to_ns)
{
	return tally->end_ns > to_ns + feed->interval_ns / 2 ? tally->end_ns : to_ns;
}
