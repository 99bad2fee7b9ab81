#include "export/update.h"

#include "base/clock.h"
#include "base/log.h"

#define WARN_EVERY_NS (600 * NS_PER_SEC)

/* Counts on their way to an account. */
struct item {
	struct cgroup *cgroup;
	size_t place;		    /* the ledger's */
	const struct count *counts; /* NULL for a chosen cgroup that did not run */
};

struct posting {
	struct ledger *ledger;
	const struct ledger_setup *setup;
	uint64_t now;
	size_t columns;
	size_t room;
	char *group; /* the last name that name_of() made */
	VEC(struct item) newcomers;
	VEC(struct account *) gone; /* the first to be evicted is last */
};

static bool is_wanted(const struct ledger_setup *setup, const struct cgroup *cgroup)
{
	const struct shape *shape = &setup->shape;
	const struct chosen *chosen;

	if (!setup->selection)
		return shape->grouped || !shape->has_depth || cgroup->depth <= shape->depth;
	chosen = selection_covering(setup->selection, cgroup);
	if (!chosen || shape->grouped)
		return chosen;
	return cgroup->depth - chosen->cgroup->depth <= (shape->has_depth ? shape->depth : 0);
}

/* Valid until the next call. */
static const char *name_of(struct posting *posting, struct cgroup *cgroup)
{
	const struct ledger_setup *setup = posting->setup;

	if (!setup->shape.grouped)
		return cgroup->path;
	free(posting->group);
	posting->group = account_spell_group(namer_labels(setup->feed->namer, cgroup, posting->now),
					     setup->shape.group_by);
	return posting->group;
}

static struct account *find_account(struct posting *posting, struct cgroup *cgroup)
{
	const char *name = name_of(posting, cgroup);
	struct account *account;

	HASH_FIND_STR(posting->ledger->accounts, name, account);
	return account;
}

static void close_account(struct ledger *ledger, struct account *account)
{
	ledger->open_places -= account->open_places;
	HASH_DEL(ledger->accounts, account); /* NOLINT(clang-analyzer-*): it misreads uthash */
	account_free(account);
}

/*
 * When a name turns up late the old series ends and the new one has the whole total, which rate()
 * takes as its baseline. A path that is made again keeps its labels until the new ones are known,
 * so that a restart does not flap between two series.
 */
static void label_account(const struct posting *posting, struct account *account,
			  struct cgroup *cgroup)
{
	const struct ledger_setup *setup = posting->setup;
	const struct labels *labels;

	if (setup->shape.grouped) {
		if (!account->labels)
			account_label_group(account);
		return;
	}
	labels = namer_labels(setup->feed->namer, cgroup, posting->now);
	if (account->named_id == cgroup->id && account->named_version == labels->version + 1)
		return;
	if (labels->settled || !account->named_id)
		account_label_cgroup(account, labels);
	if (labels->settled) {
		account->named_id = cgroup->id;
		account->named_version = labels->version + 1;
	}
}

static void renew(struct account *account, const struct cgroup *cgroup)
{
	account->gone_ns = 0;
	if (!cgroup->removed_ns)
		account->id = cgroup->id;
}

static void add_counts(const struct posting *posting, struct account *account,
		       const struct item *item)
{
	struct balance *balances = account_open(account, item->place, posting->columns);

	for (size_t i = 0; item->counts && i < posting->columns; i++)
		count_add(&balances[i].total, &item->counts[i]);
}

static void post_item(struct posting *posting, struct item item)
{
	struct account *account;

	if (!cgroup_is_real(item.cgroup)) {
		int fixed = item.cgroup->id == CGROUP_ID_IDLE	? LEDGER_IDLE
			    : item.cgroup->id == CGROUP_ID_LOST ? LEDGER_LOST
								: LEDGER_UNCORE;

		add_counts(posting, posting->ledger->fixed[fixed], &item);
		return;
	}
	if (!is_wanted(posting->setup, item.cgroup))
		return;
	account = find_account(posting, item.cgroup);
	if (account)
		renew(account, item.cgroup);
	if (account && account_balances(account, item.place))
		add_counts(posting, account, &item);
	else
		vec_push(&posting->newcomers, item);
}

/* What the user asked for by name is a true 0 until it runs, and so are [idle] and [lost]. */
static void post_zeros(struct posting *posting)
{
	const struct ledger_setup *setup = posting->setup;
	size_t count = 0;
	const struct chosen *chosen =
		setup->selection ? selection_chosen(setup->selection, &count) : NULL;

	for (size_t place = 0; place < posting->ledger->places.len; place++) {
		if (posting->ledger->places.at[place].place.kind != setup->places)
			continue;
		post_item(posting, (struct item){ setup->feed->tree->idle, place, NULL });
		post_item(posting, (struct item){ setup->feed->tree->lost, place, NULL });
		for (size_t i = 0; i < count; i++)
			if (!chosen[i].cgroup->removed_ns)
				post_item(posting, (struct item){ chosen[i].cgroup, place, NULL });
	}
}

/* Finds the accounts whose cgroups are gone. Returns whether any of them is due to expire. */
static bool check_accounts(struct posting *posting)
{
	bool due = false;

	account_each(account, posting->ledger)
	{
		struct cgroup *cgroup = cgroup_tree_find(posting->setup->feed->tree, account->id);
		bool its_own = cgroup && strcmp(name_of(posting, cgroup), account->name) == 0;

		if (its_own)
			label_account(posting, account, cgroup);
		if (its_own && !cgroup->removed_ns)
			continue;
		if (!account->gone_ns)
			account->gone_ns = posting->now;
		due |= posting->now - account->gone_ns > posting->setup->linger_ns;
	}
	return due;
}

/* A cgroup may have taken over a name without running since. Its totals must not start again. */
static void find_heirs(struct posting *posting)
{
	cgroup_each(cgroup, posting->setup->feed->tree) {
		struct account *account;

		if (cgroup->removed_ns || !cgroup_is_real(cgroup) ||
		    !is_wanted(posting->setup, cgroup))
			continue;
		account = find_account(posting, cgroup);
		if (account)
			renew(account, cgroup);
	}
}

/* Of two that went at once, the longer name may be the child, and so goes first. */
static int by_staying_power(const void *left, const void *right)
{
	const struct account *a = *(struct account *const *)left;
	const struct account *b = *(struct account *const *)right;

	if (a->gone_ns != b->gone_ns)
		return a->gone_ns < b->gone_ns ? 1 : -1;
	return (int)strlen(a->name) - (int)strlen(b->name);
}

static void expire(struct posting *posting)
{
	struct account *account, *next;

	if (check_accounts(posting))
		find_heirs(posting);
	HASH_ITER(hh, posting->ledger->accounts, account, next) {
		if (account->gone_ns && posting->now - account->gone_ns > posting->setup->linger_ns)
			close_account(posting->ledger, account);
		else if (account->gone_ns)
			vec_push(&posting->gone, account);
	}
	vec_sort(&posting->gone, by_staying_power);
}

/* Closes lingering accounts until `more` places fit. Returns whether they do. */
static bool make_room(struct posting *posting, size_t more)
{
	while (posting->ledger->open_places + more > posting->room && posting->gone.len)
		close_account(posting->ledger, posting->gone.at[--posting->gone.len]);
	return posting->ledger->open_places + more <= posting->room;
}

/* The cap may have been lowered, or an event may have gained a coverage series. */
static void shed(struct posting *posting)
{
	struct ledger *ledger = posting->ledger;

	while (!make_room(posting, 0))
		close_account(ledger, ELMT_FROM_HH(ledger->accounts->hh.tbl,
						   ledger->accounts->hh.tbl->tail));
}

/* Every ancestor's total has these counts already, so mostly there is only the telling to do. */
static void fold(struct posting *posting, const struct item *item, const char *why)
{
	const struct ledger_setup *setup = posting->setup;
	const struct cgroup *parent = item->cgroup->parent;
	struct ledger *ledger = posting->ledger;
	bool orphan = setup->shape.grouped || !parent ||
		      (setup->selection && !selection_covering(setup->selection, parent));

	if (!item->counts)
		return;
	if (orphan)
		add_counts(posting, ledger->fixed[LEDGER_FOLDED], item);
	ledger->folds++;
	if (ledger->warned_ns && posting->now - ledger->warned_ns < WARN_EVERY_NS)
		return;
	ledger->warned_ns = posting->now;
	log_warn("%s: %.200s is folded into %s; cgperf_folds_total counts such cases", why,
		 item->cgroup->path, orphan ? "[folded]" : "its parent");
}

/* Returns NULL if its labels are too long. */
static struct account *open_account(struct posting *posting, struct cgroup *cgroup)
{
	struct account *account = account_new(name_of(posting, cgroup));

	account->id = cgroup->id;
	account->gone_ns = cgroup->removed_ns ? posting->now : 0;
	label_account(posting, account, cgroup);
	if (!account->labels) {
		account_free(account);
		return NULL;
	}
	HASH_ADD_KEYPTR(hh, posting->ledger->accounts, account->name, strlen(account->name),
			account);
	return account;
}

static void admit(struct posting *posting, const struct item *item)
{
	struct account *account = find_account(posting, item->cgroup);
	struct ledger *ledger = posting->ledger;

	if (!account || !account_balances(account, item->place)) {
		/*
		 * The removed do not displace anything, so churn cannot crowd out what is running.
		 */
		if (item->cgroup->removed_ns ? ledger->open_places >= posting->room
					     : !make_room(posting, 1)) {
			fold(posting, item, "--max-series is reached");
			return;
		}
		if (!account && !(account = open_account(posting, item->cgroup))) {
			fold(posting, item, "its labels are too long");
			return;
		}
		ledger->open_places++;
	}
	add_counts(posting, account, item);
}

/* The living before the removed, and parents before their children. */
static int by_claim(const void *left, const void *right)
{
	const struct cgroup *a = ((const struct item *)left)->cgroup;
	const struct cgroup *b = ((const struct item *)right)->cgroup;

	if (!a->removed_ns != !b->removed_ns)
		return a->removed_ns ? 1 : -1;
	if (a->depth != b->depth)
		return a->depth - b->depth;
	return (a->serial > b->serial) - (a->serial < b->serial);
}

void posting_run(struct ledger *ledger, const struct rollup *rollup, const size_t *places,
		 size_t room, uint64_t now)
{
	struct posting posting = { .ledger = ledger,
				   .setup = &ledger->setup,
				   .now = now,
				   .columns = ledger->setup.plan->columns.len,
				   .room = room };

	if (ledger->setup.selection)
		selection_update(ledger->setup.selection, rollup->tally->start_ns);
	total_each(total, rollup) {
		/* A group sums what its members themselves counted, so nothing is in it twice. */
		const struct count *counts =
			ledger->setup.shape.grouped ? total->self : total->counts;

		if (counts)
			post_item(&posting, (struct item){ total->key.cgroup,
							   places[total->key.place], counts });
	}
	post_zeros(&posting);
	expire(&posting);
	shed(&posting);
	vec_sort(&posting.newcomers, by_claim);
	vec_each(item, &posting.newcomers)
		admit(&posting, item);

	vec_free(&posting.newcomers);
	vec_free(&posting.gone);
	free(posting.group);
}

void posting_drop_unwanted(struct ledger *ledger)
{
	struct account *account, *next;

	if (ledger->setup.selection)
		selection_update(ledger->setup.selection, 0);
	HASH_ITER(hh, ledger->accounts, account, next) {
		struct cgroup *cgroup = cgroup_tree_find(ledger->setup.feed->tree, account->id);

		if (cgroup && !is_wanted(&ledger->setup, cgroup))
			close_account(ledger, account);
	}
}
