#include "findings/scan.h"

#include <math.h>

#include "findings/episodes.h"

/* So few subjects are read by the minute throughout, and by the interval if the window is short. */
enum { FEW_SUBJECTS = 128 };
#define SHORT_WINDOW_NS (20.0 * NS_PER_MINUTE)

/* Less lost time than this makes no finding. */
#define LEAST_NS (0.4 * NS_PER_SEC)

/* On a crowded host, some container loses this much in every hour by chance. */
#define LEAST_AMONG_MANY_NS (2.0 * NS_PER_SEC)

/* For each trouble, the time beyond the usual in all waits and in long ones. */
struct signs {
	double beyond[TROUBLE_COUNT][2], usual[TROUBLE_COUNT][2];
};

enum look { LOOKS_QUIET, LOOKS_THE_SAME, LOOKS_CHANGED };

struct watch {
	struct subject *subject;
	struct dependencies dependencies;
	size_t judged, troubled; /* among the intervals of the last minute that was taken apart */
};

struct watches {
	struct watch **at;
	size_t len, cap;
};

struct scan {
	const struct inquiry *inquiry;
	bool has_few, is_short;
	struct leads leads;
};

static void note_sign(struct signs *signs, enum trouble trouble, const struct burden *burden,
		      const struct burden *usual)
{
	for (int i = 0; i < 2; i++) {
		int class = i ? FIRST_LONG_WAIT_CLASS : 0;
		double expected = isinf(usual->from[class]) ? 0 : usual->from[class];

		if (burden->from[class] <= expected)
			continue;
		signs->beyond[trouble][i] += burden->from[class] - expected;
		signs->usual[trouble][i] += expected;
	}
}

static struct signs signs_of(const struct scene *scene)
{
	struct burden burdens[TROUBLE_COUNT], usual;
	struct signs signs = { 0 };

	burdens_of(scene->account, scene->service, burdens);
	burdens[TROUBLE_OOM_KILL].from[0] *= NS_PER_SEC;
	for (int trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
		if (!burdens[trouble].from[0] || trouble == TROUBLE_REPLY)
			continue;
		usual = scene->norm.usual ? norm_of_trouble(&scene->norm, trouble)
					  : (struct burden){ 0 };
		note_sign(&signs, trouble, &burdens[trouble], &usual);
	}
	vec_each(loss, &scene->account->losses) {
		struct burden waited = { 0 };

		if (loss_trouble(loss, scene->service) != TROUBLE_REPLY)
			continue;
		burden_add(&waited, loss);
		usual = norm_of_replies(&scene->norm, loss->other);
		note_sign(&signs, TROUBLE_REPLY, &waited, &usual);
	}
	if (scene->norm.usual)
		note_sign(
			&signs, TROUBLE_MORE_CPU,
			&(struct burden){ .from[0] = account_work(scene->account, scene->service) },
			&(struct burden){ .from[0] = norm_of_work(&scene->norm, scene->account) });
	return signs;
}

/* An hour's sum varies by itself, so only what doubles it stands out. */
static bool stands_out(const struct scan *scan, const struct scene *scene)
{
	double least = scan->has_few ? 2 * LEAST_NS : LEAST_AMONG_MANY_NS;
	struct signs signs = signs_of(scene);

	if (signs.beyond[TROUBLE_OOM_KILL][0])
		return true;
	for (int trouble = 0; trouble < TROUBLE_COUNT; trouble++)
		for (int i = 0; i < 2; i++)
			if (signs.beyond[trouble][i] >= least + 1.5 * signs.usual[trouble][i])
				return true;
	return false;
}

static bool differ(const struct signs *signs, const struct signs *other, double scale)
{
	for (int trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
		for (int i = 0; i < 2; i++) {
			double a = signs->beyond[trouble][i], b = other->beyond[trouble][i] * scale;
			double least = LEAST_NS + signs->usual[trouble][i] / 2;

			if (a >= least && fmax(a, b) >= 2 * fmin(a, b) + least)
				return true;
		}
	}
	return false;
}

static enum look look_at_minute(const struct scan *scan, const struct step_list *minutes, size_t at,
				struct service *service)
{
	struct scene scene = scene_of(scan->inquiry, minutes->at[at], service);
	struct signs signs = signs_of(&scene), other = { 0 };

	if (!differ(&signs, &other, 1))
		return LOOKS_QUIET;
	for (size_t i = at ? at - 1 : 1; i <= at + 1 && i < minutes->len; i += 2) {
		scene = scene_of(scan->inquiry, minutes->at[i], service);
		other = signs_of(&scene);
		if (differ(&signs, &other,
			   minutes->at[at]->elapsed_ns / minutes->at[i]->elapsed_ns))
			return LOOKS_CHANGED;
	}
	return minutes->len > 1 ? LOOKS_THE_SAME : LOOKS_CHANGED;
}

static bool is_watched(const struct scan *scan, const struct watch *watch, size_t dependency)
{
	return watch->dependencies.at[dependency].stands_out || (!dependency && scan->has_few);
}

/* A minute that is like its neighbours is as even as the last one that was taken apart. */
static bool needs_parts(const struct scan *scan, struct watch *watch, const struct step_list *steps,
			size_t at)
{
	bool was_even =
		watch->judged && (!watch->troubled || 10 * watch->troubled >= 9 * watch->judged);
	bool takes_all = step_is_over_a_minute(steps->at[at]) || (scan->has_few && scan->is_short);
	enum look look = LOOKS_QUIET;

	for (size_t i = 0; look != LOOKS_CHANGED && i < watch->dependencies.len; i++) {
		enum look one = LOOKS_QUIET;

		if (is_watched(scan, watch, i))
			one = takes_all ? LOOKS_CHANGED
					: look_at_minute(scan, steps, at,
							 watch->dependencies.at[i].service);
		look = MAX(look, one);
	}
	if (look == LOOKS_THE_SAME && was_even)
		return false;
	watch->judged = watch->troubled = 0;
	return look != LOOKS_QUIET;
}

static void judge(struct scan *scan, struct watch *watch, struct step *step)
{
	struct step_reader *reader = scan->inquiry->reader;
	struct subject *subject = watch->subject;

	vec_push(&subject->moments,
		 (struct moment){ step, step_account(reader, step, subject->service) });
	trail_follow(scan->inquiry, step, &watch->dependencies, &scan->leads);
	vec_each(lead, &scan->leads)
		episodes_extend(subject, reader, step, lead);
	if (step_can_split(reader, step))
		return;
	watch->judged++;
	watch->troubled += scan->leads.len > 0;
}

static void visit(struct scan *scan, const struct step_list *steps, size_t at,
		  const struct watches *watches)
{
	struct step *step = steps->at[at];
	struct service_list services = { 0 };
	const struct step_list *parts = NULL;
	struct watches closer = { 0 };

	vec_each(each, watches) {
		if (!step_can_split(scan->inquiry->reader, step) ||
		    !needs_parts(scan, *each, steps, at)) {
			judge(scan, *each, step);
			continue;
		}
		vec_push(&closer, *each);
		for (size_t i = 0; i < (*each)->dependencies.len; i++)
			if (is_watched(scan, *each, i) || !i)
				vec_push(&services, (*each)->dependencies.at[i].service);
	}
	if (closer.len)
		parts = step_parts(scan->inquiry->reader, step, &services);
	for (size_t i = 0; parts && i < parts->len; i++)
		visit(scan, parts, i, &closer);
	for (size_t i = 0; parts && !parts->len && i < closer.len; i++)
		judge(scan, closer.at[i], step);
	vec_free(&closer);
	vec_free(&services);
}

/* An event loop that nearly always waits for some reply shows nothing of its servers' troubles. */
static bool is_blind(const struct scan *scan, const struct watch *watch, struct step *hour)
{
	const struct account *account =
		step_account(scan->inquiry->reader, hour, watch->subject->service);

	return account_lost(account, REASON_BIT(REASON_REPLY)) >= MOSTLY_WAITING * hour->elapsed_ns;
}

static void watch_hour(const struct scan *scan, struct watch *watch, struct step *hour)
{
	bool takes_all = scan->has_few && (scan->is_short || is_blind(scan, watch, hour));

	watch->dependencies.len = 0;
	trail_dependencies(scan->inquiry, hour, watch->subject->service, &watch->dependencies);
	vec_each(dependency, &watch->dependencies) {
		struct scene scene = scene_of(scan->inquiry, hour, dependency->service);

		dependency->stands_out = takes_all ||
					 !step_can_split(scan->inquiry->reader, hour) ||
					 stands_out(scan, &scene);
	}
}

void scan_hours(const struct inquiry *inquiry, const struct step_list *hours, struct answer *answer)
{
	struct scan scan = { inquiry, answer->subjects.len <= FEW_SUBJECTS,
			     .is_short = answer->elapsed_ns <= SHORT_WINDOW_NS };
	struct watch *all = xcalloc(answer->subjects.len + 1, sizeof(*all));
	struct watches watches = { 0 };

	for (size_t i = 0; i < answer->subjects.len; i++)
		vec_push(&watches, &all[i])->subject = &answer->subjects.at[i];
	for (size_t i = 0; i < hours->len; i++) {
		vec_each(watch, &watches)
			watch_hour(&scan, *watch, hours->at[i]);
		visit(&scan, hours, i, &watches);
	}
	vec_each(watch, &watches)
		vec_free(&(*watch)->dependencies);
	vec_free(&watches);
	vec_free(&scan.leads);
	free(all);
}
