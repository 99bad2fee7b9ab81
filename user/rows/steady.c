#include "rows/steady.h"

#include <math.h>

#include "base/clock.h"

/* A row passes another only by this share of the larger key, and by this share of a CPU. */
#define MARGIN 0.1
#define LEAST_SHARE 0.005

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct steady_rank {
	uint64_t identity;
	size_t rank;
};

struct entry {
	struct row *row;
	size_t rank;   /* in the last order; SIZE_MAX for a row that was not there */
	double lowest; /* of the keys up to and including this one */
};

/* Two rows with the same one would only be less steady. */
static uint64_t identity_of(const struct row *row)
{
	unsigned int hash = 0;

	if (!row->cgroup)
		HASH_VALUE(row->name, strlen(row->name), hash);
	return (row->cgroup ? row->cgroup->id : hash) ^ (uint64_t)row->place->first_cpu << 48;
}

static int by_identity(const void *left, const void *right)
{
	const struct steady_rank *a = left, *b = right;

	return COMPARE(a->identity, b->identity);
}

static size_t last_rank(const struct steady_order *order, const struct row *row)
{
	const struct steady_rank wanted = { .identity = identity_of(row) };
	const struct steady_rank *found =
		order->len ? bsearch(&wanted, order->ranks, order->len, sizeof(wanted), by_identity)
			   : NULL;

	return found ? found->rank : SIZE_MAX;
}

static int by_last_rank(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->rank, b->rank) ?: COMPARE(b->row->key, a->row->key) ?: strverscmp(a->row->place->name, b->row->place->name) ?: strverscmp(a->row->name, b->row->name);
}

/* Nearly idle rows differ by large factors from one interval to the next. */
static double least_difference(const struct report *report, const struct heading *heading)
{
	if (strcmp(heading->unit, "ns") == 0)
		return LEAST_SHARE * report->seconds * NS_PER_SEC;
	return strcmp(heading->unit, "%") == 0 ? LEAST_SHARE * 100 : 0;
}

/* An insertion sort, which has little to do since the last order is nearly right. */
static void let_clear_winners_pass(struct entry *entries, size_t len, double least)
{
	for (size_t i = 0; i < len; i++) {
		struct entry entry = entries[i];
		double key = entry.row->key;
		size_t at = i;

		for (; at; at--) {
			double lowest = entries[at - 1].lowest;

			if (key - lowest <= fmax(least, MARGIN * fmax(fabs(key), fabs(lowest))))
				break;
			entries[at] = entries[at - 1];
		}
		entry.lowest = at ? fmin(entries[at - 1].lowest, key) : key;
		entries[at] = entry;
	}
}

void steady_order_apply(struct steady_order *order, struct report *report, int key)
{
	struct entry *entries = xcalloc(report->rows.len, sizeof(*entries));
	bool reverse = report->request.shape.reverse;
	size_t len = 0;

	if (order->key != key || order->reverse != reverse)
		order->len = 0;
	vec_each(row, &report->rows)
		if (!isnan(row->key))
			entries[len++] =
				(struct entry){ .row = row, .rank = last_rank(order, row) };
	qsort(entries, len, sizeof(*entries), by_last_rank);
	let_clear_winners_pass(entries, len, least_difference(report, &report->headings[key]));

	free(order->ranks);
	*order = (struct steady_order){ xcalloc(len, sizeof(*order->ranks)), len, key, reverse };
	for (size_t i = 0; i < len; i++) {
		order->ranks[i] = (struct steady_rank){ identity_of(entries[i].row), i };
		entries[i].row->key = (double)(len - i);
	}
	qsort(order->ranks, len, sizeof(*order->ranks), by_identity);
	free(entries);
}

void steady_order_free(struct steady_order *order)
{
	free(order->ranks);
	*order = (struct steady_order){ 0 };
}
