#include "stat/baseline.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "stat/recall.h"

/* In the order of --format's choices. */
static changes_renderer *const renderers[] = { render_changes_table, render_changes_json,
					       render_changes_csv };

struct comparison {
	const struct options *options;
	struct report *now;
	bool with_causes;
	const struct output *output;
	const struct stat_style *style;
	struct session session; /* of the baseline */
};

/* 0 if the baseline is a file. A bare number is a file's name. */
static uint64_t shift_of(const struct options *options)
{
	uint64_t shift_ns = 0;

	return parse_duration(options->baseline, 0, &shift_ns) ? 0 : shift_ns;
}

int baseline_check(const struct options *options, struct error *err)
{
	if (!shift_of(options) && access(options->baseline, R_OK))
		return error_usage(err,
				   "--baseline takes a time such as 1h, or a saved file; %s: %s",
				   options->baseline, strerror(errno));
	return 0;
}

static int compare(void *context, struct tally *tally, struct error *err)
{
	struct comparison *self = context;
	struct report_request request = self->session.request;
	struct changes changes;
	struct report before;

	(void)err;
	changes_prepare_shape(&request.shape);
	report_build(&before, &request, tally);
	changes_build(&changes, self->now, &before, self->options->shape.limit, self->with_causes);
	renderers[self->options->format](self->output, &changes, self->style);
	changes_free(&changes);
	report_free(&before);
	return 0;
}

int baseline_print(const struct options *options, struct report *now, bool with_causes,
		   const struct output *output, const struct stat_style *style, struct error *err)
{
	struct comparison self = { options, now, with_causes, output, .style = style };
	uint64_t shift_ns = MIN(shift_of(options), now->start_wall_ns - 1);
	struct options earlier = *options;
	int ret;

	earlier.max_overhead = 0;
	earlier.no_scale = earlier.force_helper = false;
	earlier.window =
		(struct window){ now->start_wall_ns - shift_ns, now->end_wall_ns - shift_ns };
	if (!shift_ns) {
		earlier.from = options->baseline;
		earlier.window = (struct window){ 0, WALL_TIME_LIMIT };
	}
	ret = session_open(&self.session, &earlier, true, err)
		      ?: recall_past(&self.session, &earlier, compare, &self, err);
	session_close(&self.session);
	return ret ? error_prefix(err, ret, "--baseline %s", options->baseline) : 0;
}
