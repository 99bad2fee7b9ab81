#include "findings/answer.h"

#include <math.h>

#include "event/reason_table.h"
#include "findings/command_line.h"
#include "findings/episodes.h"
#include "findings/scan.h"
#include "findings/words.h"

/* The others are parts or sums of these. */
static bool is_drawn_on(const struct derived_event *event)
{
	return !event->part_of && strcmp(event->name, LOST_TIME) != 0;
}

void answer_events(struct strings *events)
{
	for (int i = AMOUNT_CPU + 1; i < AMOUNT_COUNT; i++)
		strings_add(events, amount_event(i)->name);
	for (int i = 0; i < LEVEL_COUNT; i++)
		strings_add(events, level_event(i)->name);
	for (const struct derived_event *event = derived_events(); event->name; event++)
		if (is_drawn_on(event))
			strings_add(events, event->name);
}

static void read_hours(struct answer *answer, const struct question *question,
		       struct step_list *hours)
{
	struct step_reader *reader = &answer->reader;
	struct held_times held = { 0 };
	struct window window = question->window;

	if (question->tally) {
		vec_push(hours, step_of_tally(reader, question->tally));
		return;
	}
	reader->status = question->feed->survey(question->feed, window, &held, &reader->err);
	if (held.len)
		steps_cut(reader,
			  (struct window){ MAX(window.from_ns, held.at[0].start_ns),
					   MIN(window.to_ns, held.at[held.len - 1].end_ns) },
			  NS_PER_HOUR, NULL, hours);
	vec_free(&held);
}

static bool has_counts(const struct step_list *hours, const struct service *service)
{
	vec_each(hour, hours) {
		const struct account *account = step_account_if_read(*hour, service);

		if (account && (account->amounts[AMOUNT_CPU] || account->losses.len))
			return true;
	}
	return false;
}

/* One that was chosen has an answer even if it slept, unless it only has the others below it. */
static void meet_sleepers(struct answer *answer, struct selection *selection)
{
	const struct chosen *chosen;
	size_t count;

	selection_update(selection, 0);
	chosen = selection_chosen(selection, &count);
	for (size_t i = 0; i < count; i++)
		if (cgroup_is_real(chosen[i].cgroup))
			service_map_find(&answer->reader.map, chosen[i].cgroup);
}

static bool has_asked_below(const struct answer *answer, const struct service *service)
{
	size_t len = strlen(service->path);

	vec_each(other, &answer->services.all)
		if ((*other)->asked && *other != service &&
		    !strncmp((*other)->path, service->path, len) &&
		    ((*other)->path[len] == '/' || len == 1))
			return true;
	return false;
}

static void choose_subjects(struct answer *answer, const struct step_list *hours,
			    struct service_list *services)
{
	vec_each(service, &answer->services.all) {
		if (!(*service)->asked ||
		    !(has_counts(hours, *service) ||
		      (answer->is_chosen && !has_asked_below(answer, *service))))
			continue;
		vec_add(&answer->subjects)->service = *service;
		vec_push(services, *service);
	}
}

/* A limit inside a service is known only in the steps in which it binds, so it is kept apart. */
struct last_seen {
	uint64_t cgroup_id;
	float levels[LEVEL_LIMITS][2]; /* its own, and an inner one; NAN until one is seen */
};

static void mark_changes(struct subject *subject, const struct moment *moment,
			 struct last_seen *last)
{
	const struct account *now = moment->account;
	const struct step *step = moment->step;
	double kills = account_lost(now, REASONS_KILLS);

	if (kills)
		vec_push(&subject->marks, (struct mark){ step, MARK_KILL, .after = kills });
	if (!now->cgroup_id)
		return;
	if (last->cgroup_id && now->cgroup_id != last->cgroup_id)
		vec_push(&subject->marks, (struct mark){ step, .kind = MARK_RESTART });
	last->cgroup_id = now->cgroup_id;
	for (int level = 0; level < LEVEL_LIMITS; level++) {
		float *before = &last->levels[level][now->inner_levels >> level & 1];

		if (!isnan(*before) && now->levels[level] != *before)
			vec_push(&subject->marks, (struct mark){ step, MARK_LIMIT, level, *before,
								 now->levels[level] });
		*before = now->levels[level];
	}
}

static void sum_moments(struct subject *subject)
{
	struct last_seen last = { 0 };

	for (int level = 0; level < LEVEL_LIMITS; level++)
		last.levels[level][0] = last.levels[level][1] = NAN;
	vec_each(moment, &subject->moments) {
		mark_changes(subject, moment, &last);
		account_add(&subject->total, moment->account);
	}
}

static void conclude(const struct inquiry *inquiry, const struct question *question,
		     struct subject *subject, double elapsed_ns)
{
	sum_moments(subject);
	subject->was_compared = norm_of(usual_of(inquiry->usuals, subject->service),
					&subject->total, subject->service, elapsed_ns)
					.usual;
	episodes_settle(subject, elapsed_ns);
	vec_each(finding, &subject->findings) {
		words_describe(inquiry, subject->service, finding);
		finding->next = command_line_for(finding, question);
	}
}

static double worst_of(const struct subject *subject)
{
	return subject->findings.len ? subject->findings.at[0].lost_ns : 0;
}

static int by_worst(const void *left, const void *right)
{
	const struct subject *a = left, *b = right;

	return (worst_of(a) < worst_of(b)) - (worst_of(a) > worst_of(b))
		       ?: strcmp(a->service->key, b->service->key);
}

static struct step_reader *reader_of_history(struct answer *answer, const struct question *question)
{
	if (question->history == question->feed)
		return &answer->reader;
	answer->past.map = (struct service_map){ &answer->services, question->history,
						 .selection = question->history_selection };
	return question->history ? &answer->past : NULL;
}

static void take_span(struct answer *answer, const struct step_list *hours)
{
	vec_each(hour, hours) {
		answer->start_ns = answer->start_ns ?: (*hour)->start_ns;
		answer->end_ns = MAX(answer->end_ns, (*hour)->end_ns);
		answer->elapsed_ns += (*hour)->elapsed_ns;
	}
}

static bool has_siblings(const struct topology *topology)
{
	cpuset_each(one, &topology->known) {
		cpuset_each(other, &topology->known) {
			const struct cpu_location *a = &topology->cpus[one],
						  *b = &topology->cpus[other];

			if (one < other && a->core == b->core && a->die == b->die &&
			    a->socket == b->socket && a->cluster == b->cluster)
				return true;
		}
	}
	return false;
}

static void list_unmeasured(struct answer *answer, const struct feed *feed,
			    const struct step_list *hours)
{
	const struct columns *columns = feed->columns;
	reason_set possible =
		has_siblings(feed->topology) ? REASONS_ALL : ~REASON_BIT(REASON_SIBLING);
	reason_set uncounted = 0;

	vec_each(hour, hours)
		uncounted |= (*hour)->uncounted;
	for (const struct derived_event *event = derived_events(); event->name; event++) {
		int at = columns_find(columns, event->name);

		if (is_drawn_on(event) && derived_event_reasons(event) & possible &&
		    (at < 0 || columns->at[at].unsupported ||
		     uncounted & derived_event_reasons(event)))
			strings_add(&answer->unmeasured, event->name);
	}
}

int answer_find(struct answer *answer, const struct question *question, struct error *err)
{
	struct service_list services = { 0 };
	struct step_list hours = { 0 };
	struct usuals usuals = { 0 };
	const struct inquiry inquiry = { &answer->reader, &usuals, question->selection };

	*answer = (struct answer){ .host = question->feed->host, .is_chosen = question->selection };
	answer->reader.map = (struct service_map){ &answer->services, question->feed,
						   .selection = question->selection };
	answer->has_history = question->history;
	read_hours(answer, question, &hours);
	take_span(answer, &hours);
	list_unmeasured(answer, question->feed, &hours);
	if (question->selection)
		meet_sleepers(answer, question->selection);
	choose_subjects(answer, &hours, &services);
	usuals.reader = reader_of_history(answer, question);
	usuals.window = (struct window){ answer->start_ns, answer->end_ns };
	usuals_prepare(&usuals, &services);
	scan_hours(&inquiry, &hours, answer);
	vec_each(subject, &answer->subjects)
		conclude(&inquiry, question, subject, answer->elapsed_ns);
	if (!answer->is_chosen)
		episodes_drop_offenders(answer);
	vec_sort(&answer->subjects, by_worst);
	usuals_free(&usuals);
	vec_free(&services);
	vec_free(&hours);
	if (answer->reader.status)
		*err = answer->reader.err;
	return answer->reader.status;
}

void answer_free(struct answer *answer)
{
	vec_each(subject, &answer->subjects) {
		vec_each(finding, &subject->findings)
			finding_free(finding);
		vec_free(&subject->findings);
		vec_free(&subject->moments);
		vec_free(&subject->marks);
		account_free(&subject->total);
	}
	vec_free(&answer->subjects);
	strings_free(&answer->unmeasured);
	step_reader_free(&answer->reader);
	step_reader_free(&answer->past);
	services_free(&answer->services);
}
