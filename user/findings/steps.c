#include "findings/steps.h"

#include <math.h>

#include "event/reason_table.h"
#include "history/store_feed.h"

/* With this many wanted, nearly every part of a block is read anyway. */
enum { LISTED_MAX = 256 };

/* A culprit with less than this share of a step goes without its name. */
#define TRIVIAL_SHARE 0.002

static const struct account empty;

/* The tally's columns, or -1. */
struct bound_columns {
	int amounts[AMOUNT_COUNT], levels[LEVEL_COUNT];
};

static struct bound_columns bind_columns(const struct columns *columns)
{
	const struct columns counted = { columns->at, .len = columns_width(columns) };
	struct bound_columns bound;

	for (int i = 0; i < AMOUNT_COUNT; i++)
		bound.amounts[i] = columns_find(&counted, amount_event(i)->name);
	for (int i = 0; i < LEVEL_COUNT; i++)
		bound.levels[i] = columns_find(&counted, level_event(i)->name);
	return bound;
}

/* Some runtimes set a container's limits on a cgroup inside it. */
static bool met_a_limit(const struct cell *cell)
{
	vec_each(cause, &cell->waits.causes)
		if (reason_info(cause->reason)->party == PARTY_HOLDER)
			return true;
	return false;
}

/* Of several limits, the lowest binds. */
static void take_levels(struct account *account, const struct cell *cell, bool is_top,
			const struct columns *columns, const struct bound_columns *bound)
{
	for (int i = 0; i < LEVEL_COUNT; i++) {
		int at = bound->levels[i];
		float *level = &account->levels[i], value;

		if (at < 0 || !cell->counts[at].enabled)
			continue;
		value = (float)((double)cell->counts[at].value * columns->at[at].scale);
		if (*level && (value > *level || (value == *level && !is_top)))
			continue;
		*level = value;
		account->inner_levels = (account->inner_levels & ~(1U << i)) | !is_top << i;
	}
}

static void take_counts(struct account *account, const struct cell *cell, bool is_top,
			const struct columns *columns, const struct bound_columns *bound)
{
	for (int i = 0; i < AMOUNT_COUNT; i++) {
		int at = bound->amounts[i];

		if (at >= 0 && (is_top || !column_includes_descendants(&columns->at[at])))
			account->amounts[i] += (float)cell->counts[at].value;
	}
	account->is_left_out |= cell->left_out;
	if (is_top)
		account->cgroup_id = MAX(account->cgroup_id, cell->key.cgroup->id);
	if (is_top || met_a_limit(cell))
		take_levels(account, cell, is_top, columns, bound);
}

static struct service *other_of(struct step_reader *reader, const struct step *step,
				const struct service *service, const struct loss *loss,
				struct cgroup *cgroup)
{
	struct service *other;

	if (loss->reason == REASON_REPLY_REMOTE)
		return services_remote(reader->map.services);
	if (!cgroup || !cgroup_is_real(cgroup))
		return NULL;
	other = service_map_find(&reader->map, cgroup)->service;
	if (other != service && loss->reason == REASON_CPU_RAN &&
	    loss_total(loss) < TRIVIAL_SHARE * step->elapsed_ns)
		return NULL;
	return other;
}

static void take_shares(struct step_reader *reader, const struct step *step,
			struct service *service, const struct cell *cell, struct account *account)
{
	vec_each(cause, &cell->waits.causes) {
		struct loss loss = { .reason = cause->reason };

		if (cause->reason == REASON_SIBLING_PAIRS)
			continue;
		for (int i = 0; i < WAIT_CLASSES; i++)
			loss.by_length[i] = (float)cause->by_length[i];
		loss.other = other_of(reader, step, service, &loss, cause->cgroup);
		/* Several small culprits are named by the ancestor that has them all. */
		if (cause->several && loss.other != service)
			loss.other = NULL;
		account_add_loss(account, &loss);
	}
}

static void take_span(struct step *step, const struct tally *tally, int clock)
{
	step->start_ns = tally_wall_start(tally);
	step->end_ns = tally_wall_end(tally);
	step->elapsed_ns = (double)tally->elapsed_ns;
	step->cpus = clock < 0 ? 0 : cpuset_count(&tally->cpus[clock].counted);
	vec_each(column, tally->columns) {
		const struct column_cpus *cpus = &tally->cpus[column - tally->columns->at];

		if (!column->reasons || column->unsupported || !strcmp(column->name, LOST_TIME))
			continue;
		step->uncounted |= column->missing;
		step->lacks_events |= !cpuset_count(&cpus->counted);
		if (!cpuset_count(&cpus->counted) || cpuset_count(&cpus->failed))
			step->uncounted |= column->reasons;
	}
}

static struct account *find_account(const struct step *step, const struct service *service)
{
	return pointer_map_find(&step->accounts, (uintptr_t)service);
}

/* Accounts that the step has already stay as they are, since they may be in use. */
static void take_tally(struct step_reader *reader, struct step *step, const struct tally *tally)
{
	const struct bound_columns bound = bind_columns(tally->columns);
	struct pointer_map fresh = { 0 };

	take_span(step, tally, bound.amounts[AMOUNT_CPU]);
	cell_each_with(cell, tally, CELL_COUNTS) {
		const struct membership *member = service_map_find(&reader->map, cell->key.cgroup);
		struct account *account = pointer_map_find(&fresh, (uintptr_t)member->service);

		if (!account && find_account(step, member->service))
			continue;
		if (!account) {
			account = arena_alloc(&reader->owned, 1, sizeof(*account));
			pointer_map_put(&fresh, (uintptr_t)member->service, account);
			pointer_map_put(&step->accounts, (uintptr_t)member->service, account);
		}
		take_counts(account, cell, member->is_top, tally->columns, &bound);
		take_shares(reader, step, member->service, cell, account);
	}
	pointer_map_free(&fresh);
}

struct step *step_new(struct step_reader *reader, struct window window)
{
	struct step *step = arena_alloc(&reader->owned, 1, sizeof(*step));

	step->window = window;
	return vec_push(&reader->steps, step);
}

struct step *step_of_tally(struct step_reader *reader, const struct tally *tally)
{
	struct step *step =
		step_new(reader, (struct window){ tally_wall_start(tally), tally_wall_end(tally) });

	take_tally(reader, step, tally);
	step->has_all = step->is_split = true;
	return step;
}

static bool is_wanted(void *context, struct cgroup *cgroup)
{
	struct step_reader *reader = context;
	const struct service *service = service_map_find(&reader->map, cgroup)->service;

	return reader->wants == WANT_ASKED ? service->asked
					   : service->family->wanted_stamp == reader->stamp;
}

static bool lists_the_same(const struct service_list *a, const struct service_list *b)
{
	return a->len == b->len && (!a->len || !memcmp(a->at, b->at, a->len * sizeof(*a->at)));
}

/* The feed looks at every cgroup after a change, so there is none unless it is needed. */
static void want(struct step_reader *reader, const struct service_list *services)
{
	bool all = services ? services->len > LISTED_MAX : !reader->map.selection;
	typeof(reader->wants) wants = all ? WANT_ALL : services ? WANT_LISTED : WANT_ASKED;

	if (wants == reader->wants &&
	    (wants != WANT_LISTED || lists_the_same(services, &reader->listed)))
		return;
	reader->wants = wants;
	reader->stamp++;
	reader->listed.len = 0;
	for (size_t i = 0; wants == WANT_LISTED && i < services->len; i++)
		vec_push(&reader->listed, services->at[i])->family->wanted_stamp = reader->stamp;
	store_feed_narrow(
		reader->map.feed,
		&(struct store_feed_needs){ .wants = all ? NULL : is_wanted, .context = reader });
}

static void note_read(struct step *step, const struct service *service)
{
	if (!find_account(step, service))
		pointer_map_put(&step->accounts, (uintptr_t)service, (void *)&empty);
}

static void recall(struct step_reader *reader, struct step *step,
		   const struct service_list *services)
{
	struct feed *feed = reader->map.feed;
	struct tally *tally = tally_new(feed->columns, PLACE_ALL, feed->topology);

	tally->without_lengths = true;
	want(reader, services);
	reader->status = reader->status
				 ?: feed->recall(feed, step->window.from_ns, step->window.to_ns,
						 tally, &reader->err);
	if (!reader->status)
		take_tally(reader, step, tally);
	tally_free(tally);
	step->has_all = reader->wants == WANT_ALL || !step->elapsed_ns;
	for (size_t i = 0; services && !step->has_all && i < services->len; i++)
		for (struct service *each = services->at[i]->family; each;
		     each = each->next_in_family)
			note_read(step, each);
	if (!services && !step->has_all)
		vec_each(service, &reader->map.services->all)
			if ((*service)->asked)
				note_read(step, *service);
}

void step_read(struct step_reader *reader, struct step *step, const struct service_list *services)
{
	bool lacks = !services;

	for (size_t i = 0; !step->has_all && !lacks && i < services->len; i++)
		lacks = !find_account(step, services->at[i]);
	if (lacks && !step->has_all)
		recall(reader, step, services);
}

const struct account *step_account_if_read(const struct step *step, const struct service *service)
{
	return find_account(step, service);
}

const struct account *step_account(struct step_reader *reader, struct step *step,
				   struct service *service)
{
	if (service->path)
		step_read(reader, step, &(struct service_list){ &service, 1, 1 });
	return find_account(step, service) ?: &empty;
}

double step_idle_ns(struct step_reader *reader, struct step *step)
{
	struct service *idle =
		service_map_find(&reader->map, reader->map.feed->tree->idle)->service;

	return step_account(reader, step, idle)->amounts[AMOUNT_CPU];
}

void steps_cut(struct step_reader *reader, struct window window, uint64_t length_ns,
	       const struct service_list *services, struct step_list *parts)
{
	uint64_t slack_ns = reader->map.feed->interval_ns;

	for (uint64_t from_ns = window.from_ns; from_ns < window.to_ns && !reader->status;) {
		uint64_t to_ns = MIN(from_ns - from_ns % length_ns + length_ns, window.to_ns);
		struct step *step = step_new(reader, (struct window){ from_ns, to_ns });

		recall(reader, step, services);
		step->is_split = step->end_ns > to_ns + slack_ns;
		from_ns = step->is_split ? step->end_ns - slack_ns / 4 : to_ns;
		if (step->elapsed_ns)
			vec_push(parts, step);
	}
}

static uint64_t finest_ns(const struct step_reader *reader)
{
	return MAX(reader->map.feed->interval_ns, NS_PER_SEC);
}

bool step_can_split(const struct step_reader *reader, const struct step *step)
{
	return step->is_split ? step->parts.len
			      : step->window.to_ns - step->window.from_ns > finest_ns(reader);
}

const struct step_list *step_parts(struct step_reader *reader, struct step *step,
				   const struct service_list *services)
{
	if (!step->is_split)
		steps_cut(reader, step->window,
			  step_is_over_a_minute(step) ? NS_PER_MINUTE : finest_ns(reader), services,
			  &step->parts);
	step->is_split = true;
	vec_each(part, &step->parts)
		step_read(reader, *part, services);
	return &step->parts;
}

void step_reader_free(struct step_reader *reader)
{
	vec_each(step, &reader->steps) {
		struct pointer_map *accounts = &(*step)->accounts;

		for (size_t i = 0; i < accounts->cap; i++)
			if (accounts->slots[i].item && accounts->slots[i].item != &empty)
				account_free(accounts->slots[i].item);
		pointer_map_free(accounts);
		vec_free(&(*step)->parts);
	}
	vec_free(&reader->steps);
	vec_free(&reader->listed);
	arena_free(&reader->owned);
	service_map_free(&reader->map);
}
