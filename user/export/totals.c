/* Setting a ledger up, and reading it. posting.c changes its accounts. */
#include "export/totals.h"

#include <math.h>

#include "base/clock.h"
#include "export/update.h"
#include "render/prometheus.h"

static void close_accounts(struct ledger *ledger)
{
	hash_release(ledger->accounts, account_free);
	for (int i = 0; i < LEDGER_FIXED; i++) {
		account_free(ledger->fixed[i]);
		ledger->fixed[i] = NULL;
	}
	vec_each(place, &ledger->places)
		free(place->counted);
	vec_free(&ledger->places);
	ledger->open_places = 0;
}

static void open_fixed_accounts(struct ledger *ledger)
{
	static const char *const names[LEDGER_FIXED] = { "[idle]", "[lost]", "[uncore]",
							 "[folded]" };
	const struct shape *shape = &ledger->setup.shape;

	for (int i = 0; i < LEDGER_FIXED; i++)
		ledger->fixed[i] = account_new(names[i]);
	prometheus_add_label(&ledger->fixed[LEDGER_FOLDED]->labels,
			     shape->grouped ? label_name(shape->group_by) : "cgroup",
			     names[LEDGER_FOLDED]);
	prometheus_add_label(&ledger->fixed[LEDGER_FOLDED]->cadvisor_labels, "id",
			     names[LEDGER_FOLDED]);
}

static void describe_columns(struct ledger *ledger)
{
	const struct columns *columns = &ledger->setup.plan->columns;
	bool has_clock = false;

	free(ledger->columns);
	ledger->columns = xcalloc(columns->len, sizeof(*ledger->columns));
	for (size_t i = 0; i < columns->len; i++) {
		const struct column *column = &columns->at[i];
		struct ledger_column *state = &ledger->columns[i];

		state->exported = !column->unsupported && column->kind != COLUMN_DURATION &&
				  columns_find(columns, column->name) == (int)i;
		state->clock = state->exported && column->role == ROLE_CLOCK && !has_clock;
		has_clock |= state->clock;
	}
}

/* Moves the totals from the columns of the old plan to those of the same names. */
static void rebind(struct ledger *ledger, const struct columns *old)
{
	const struct columns *columns = &ledger->setup.plan->columns;
	int *from = xcalloc(columns->len, sizeof(*from));

	for (size_t i = 0; i < columns->len; i++)
		from[i] = columns_find(old, columns->at[i].name);
	account_each(account, ledger)
	{
		account_rebind(account, from, columns->len);
		account->named_version = 0; /* a new plan comes with a new namer */
	}
	for (int i = 0; i < LEDGER_FIXED; i++)
		account_rebind(ledger->fixed[i], from, columns->len);
	vec_each(place, &ledger->places) {
		free(place->counted);
		place->counted = xcalloc(columns->len, sizeof(*place->counted));
	}
	free(from);
}

static bool same_series(const struct ledger_setup *a, const struct ledger_setup *b)
{
	return a->places == b->places && a->shape.grouped == b->shape.grouped &&
	       (!a->shape.grouped || a->shape.group_by == b->shape.group_by);
}

void ledger_configure(struct ledger *ledger, const struct ledger_setup *setup, uint64_t now)
{
	const struct plan *old = ledger->setup.plan;
	bool keep = old && same_series(&ledger->setup, setup);

	if (old)
		ledger_post(ledger, now);
	tally_free(ledger->pending);
	ledger->setup = *setup;
	ledger->pending = tally_new(setup->feed->columns, setup->places, setup->feed->topology);
	if (!keep) {
		close_accounts(ledger);
		open_fixed_accounts(ledger);
	} else if (old != setup->plan) {
		rebind(ledger, &old->columns);
	}
	if (!keep || old != setup->plan) {
		describe_columns(ledger);
		ledger->older_ns = ledger->newer_ns = ledger->elapsed_ns;
	}
	posting_drop_unwanted(ledger);
}

void ledger_free(struct ledger *ledger)
{
	close_accounts(ledger);
	tally_free(ledger->pending);
	free(ledger->columns);
	*ledger = (struct ledger){ 0 };
}

void ledger_add(struct ledger *ledger, const struct tally *tally)
{
	tally_merge(ledger->pending, tally);
}

static void advance_window(struct ledger *ledger)
{
	size_t columns = ledger->setup.plan->columns.len;

	ledger->elapsed_ns += ledger->pending->elapsed_ns;
	if (ledger->elapsed_ns - ledger->newer_ns < ledger->setup.window_ns)
		return;
	ledger->older_ns = ledger->newer_ns;
	ledger->newer_ns = ledger->elapsed_ns;
	account_each(account, ledger) account_mark(account, columns);
	for (int i = 0; i < LEDGER_FIXED; i++)
		account_mark(ledger->fixed[i], columns);
}

static size_t find_place(struct ledger *ledger, const struct place *place, size_t hint)
{
	size_t count = ledger->places.len;

	for (size_t i = 0; i < count; i++)
		if (strcmp(ledger->places.at[(hint + i) % count].place.name, place->name) == 0)
			return (hint + i) % count;
	*vec_add(&ledger->places) = (struct ledger_place){
		.place = *place,
		.socket = ledger->setup.feed->topology->cpus[place->first_cpu].socket,
		.counted = xcalloc(ledger->setup.plan->columns.len, sizeof(bool)),
	};
	return count;
}

static bool is_counted(const struct rollup *rollup, size_t place, size_t column)
{
	const struct column *about = &rollup->tally->columns->at[column];

	if (about->kind == COLUMN_CGROUP_FILE)
		return !about->unsupported && rollup->tally->places.kind == PLACE_ALL;
	return rollup_aggregate(rollup, NULL, place, column, about->kind == COLUMN_UNCORE).cpus > 0;
}

/* Returns the ledger's index for each of the rollup's places. The caller frees them. */
static size_t *learn_places(struct ledger *ledger, const struct rollup *rollup)
{
	const struct tally *tally = rollup->tally;
	size_t *places = xcalloc(tally->places.list.len, sizeof(*places));

	for (size_t i = 0; i < tally->places.list.len; i++) {
		places[i] = find_place(ledger, &tally->places.list.at[i], i);
		for (size_t column = 0; column < tally->columns->len; column++)
			ledger->places.at[places[i]].counted[column] |=
				is_counted(rollup, i, column);
	}
	return places;
}

static void learn_columns(struct ledger *ledger, const struct tally *tally)
{
	for (size_t i = 0; i < tally->columns->len; i++) {
		struct ledger_column *column = &ledger->columns[i];

		column->failed_cpus = cpuset_count(&tally->cpus[i].failed);
		if (tally->columns->at[i].kind == COLUMN_CGROUP_FILE)
			continue;
		cell_each(cell, tally)
			column->multiplexed |= cell->counts[i].running < cell->counts[i].enabled;
	}
}

/* The most that one account has in one place. */
static size_t series_per_place(const struct ledger *ledger)
{
	const struct plan *plan = ledger->setup.plan;
	size_t ours = 0, cadvisor = 0;

	for (size_t i = 0; i < plan->columns.len; i++) {
		if (!ledger->columns[i].exported || plan->columns.at[i].kind == COLUMN_UNCORE)
			continue;
		ours += 1 + ledger->columns[i].multiplexed;
		cadvisor += 2;
	}
	vec_each(metric, &plan->metrics)
		ours += !metric->implied;
	return (ledger->setup.schemas & SCHEMA_CGPERF ? ours : 0) +
	       (ledger->setup.schemas & SCHEMA_CADVISOR ? cadvisor : 0);
}

void ledger_post(struct ledger *ledger, uint64_t now)
{
	struct rollup rollup = { 0 };
	size_t *places, each;

	/* Nothing was read since the last time, so nothing can have changed. */
	if (!ledger->pending->end_ns)
		return;
	rollup_build(&rollup, ledger->pending);
	places = learn_places(ledger, &rollup);
	learn_columns(ledger, ledger->pending);
	each = series_per_place(ledger);
	posting_run(ledger, &rollup, places, ledger->setup.max_series / (each ? each : 1), now);
	advance_window(ledger);
	free(places);
	rollup_free(&rollup);
	tally_clear(ledger->pending);
}

size_t ledger_series(const struct ledger *ledger)
{
	return ledger->open_places * series_per_place(ledger);
}

enum status ledger_status(const struct ledger *ledger, const struct account *account, size_t place,
			  size_t column, const struct count *count)
{
	enum column_kind kind = ledger->setup.plan->columns.at[column].kind;
	bool applies = ledger->places.at[place].counted[column] &&
		       (kind == COLUMN_UNCORE) == (account == ledger->fixed[LEDGER_UNCORE]);

	/* A cgroup's files cannot be added to another's, and one that was not read is no 0. */
	if (kind == COLUMN_CGROUP_FILE &&
	    (ledger->setup.shape.grouped || !account->id || !count->enabled))
		applies = false;
	return aggregate_status(&(struct aggregate){ .count = *count, .cpus = applies });
}

double ledger_metric(const struct ledger *ledger, const struct account *account, size_t place,
		     const struct plan_metric *metric)
{
	const struct balance *balances = account_balances(account, place);
	size_t count = metric->metric->operands.len;
	double *operands = xcalloc(count, sizeof(*operands)), value;

	for (size_t i = 0; i < count; i++) {
		int index = metric->columns[i];
		const struct column *column = &ledger->setup.plan->columns.at[index];
		struct count recent = balance_recent(&balances[index]);

		if (column->kind == COLUMN_DURATION)
			operands[i] = (double)(ledger->elapsed_ns - ledger->older_ns) / NS_PER_SEC;
		else if (status_has_value(ledger_status(ledger, account, place, index, &recent)))
			operands[i] = (double)recent.value * column->scale;
		else
			operands[i] = NAN;
	}
	value = metric_evaluate(metric->metric, operands).value;
	free(operands);
	return value;
}
