#include "history/fold.h"

#include <math.h>

enum { LABELLED_STAND_INS_MAX = 1000 };

/* They count down from here, far from the kernel's ids and still exact in JSON. */
#define FIRST_STAND_IN_ID ((UINT64_C(1) << 53) - 1)

struct stand_in {
	char *key;
	struct cgroup *cgroup;
	UT_hash_handle hh;
};

struct subtree {
	struct cgroup *top;
	double weight;
	size_t cgroups;
};

struct fold {
	struct folder *folder;
	struct tally *tally;
	uint64_t before_ns;
	VEC(struct subtree) subtrees;
	struct pointer_map by_top;
};

static void stand_in_free(struct stand_in *stand_in)
{
	free(stand_in->key);
	free(stand_in);
}

void folder_free(struct folder *folder)
{
	hash_release(folder->stand_ins, stand_in_free);
}

/* The highest that is gone with cgroup, or NULL. */
static struct cgroup *top_of(const struct fold *fold, struct cgroup *cgroup)
{
	struct cgroup *top = NULL;

	for (; cgroup && cgroup->removed_ns && cgroup->removed_ns < fold->before_ns;
	     cgroup = cgroup->parent)
		top = cgroup;
	return top;
}

static struct subtree *subtree_of(const struct fold *fold, struct cgroup *cgroup)
{
	return pointer_map_find(&fold->by_top, (uintptr_t)top_of(fold, cgroup));
}

static void note_subtree(struct fold *fold, struct cgroup *cgroup)
{
	struct cgroup *top = top_of(fold, cgroup);

	if (!top || pointer_map_find(&fold->by_top, (uintptr_t)top) ||
	    top->id > FIRST_STAND_IN_ID - HASH_COUNT(fold->folder->stand_ins))
		return;
	vec_push(&fold->subtrees, (struct subtree){ .top = top });
	pointer_map_put(&fold->by_top, (uintptr_t)top, &fold->subtrees.at[fold->subtrees.len - 1]);
}

/* A query for a few cgroups has no cells of their culprits. */
static void list_subtrees(struct fold *fold)
{
	vec_reserve(&fold->subtrees, fold->folder->tree->by_id.len);
	cell_each(cell, fold->tally) {
		note_subtree(fold, cell->key.cgroup);
		vec_each(cause, &cell->waits.causes)
			note_subtree(fold, cause->cgroup);
	}
}

static size_t size_of(const struct subtree *subtree)
{
	return MAX((subtree->cgroups + FOLD_UNIT - 1) / FOLD_UNIT, 1);
}

/* Returns the sum of their sizes. */
static size_t measure_subtrees(const struct fold *fold)
{
	size_t size = 0;

	vec_each(cgroup, &fold->folder->tree->removed) {
		struct subtree *subtree = subtree_of(fold, *cgroup);

		if (subtree)
			subtree->cgroups++;
	}
	vec_each(subtree, &fold->subtrees)
		size += size_of(subtree);
	return size;
}

/* A cause adds its share of its reason to both of its cgroups. */
static void weigh_causes(const struct fold *fold)
{
	double totals[REASON_COUNT] = { 0 };

	cell_each_with(cell, fold->tally, CELL_WAITS)
		vec_each(cause, &cell->waits.causes)
			totals[cause->reason] += (double)wait_harm(cause->by_length);
	cell_each_with(cell, fold->tally, CELL_WAITS) {
		struct subtree *victim = subtree_of(fold, cell->key.cgroup);

		vec_each(cause, &cell->waits.causes) {
			struct subtree *other = subtree_of(fold, cause->cgroup);
			double share =
				(double)wait_harm(cause->by_length) / (totals[cause->reason] + 1);

			if (victim)
				victim->weight += share;
			if (other)
				other->weight += share;
		}
	}
}

/* By the largest share of any column, so that the first rows are right in whatever order. */
static void weigh(const struct fold *fold)
{
	const struct selection *selection = fold->folder->selection;
	size_t columns = fold->tally->width, count = 0;
	const struct chosen *chosen = selection ? selection_chosen(selection, &count) : NULL;
	double *totals = xcalloc(columns, sizeof(*totals));

	cell_each_with(cell, fold->tally, CELL_COUNTS)
		for (size_t i = 0; i < columns; i++)
			totals[i] += (double)cell->counts[i].value;
	cell_each_with(cell, fold->tally, CELL_COUNTS) {
		struct subtree *subtree = subtree_of(fold, cell->key.cgroup);
		double most = 0;

		for (size_t i = 0; subtree && i < columns; i++)
			most = fmax(most, (double)cell->counts[i].value / (totals[i] + 1));
		if (subtree)
			subtree->weight += most;
	}
	for (size_t i = 0; i < count; i++)
		if (subtree_of(fold, chosen[i].cgroup))
			subtree_of(fold, chosen[i].cgroup)->weight = INFINITY;
	free(totals);
}

static int by_weight(const void *left, const void *right)
{
	const struct subtree *a = left, *b = right;

	return (a->weight < b->weight) - (a->weight > b->weight);
}

/* Afterwards the map has only those that are to be folded. */
static void spare_heaviest(struct fold *fold)
{
	size_t room = FOLD_KEEPS;

	vec_sort(&fold->subtrees, by_weight);
	pointer_map_clear(&fold->by_top);
	vec_each(subtree, &fold->subtrees) {
		if (size_of(subtree) <= room)
			room -= size_of(subtree);
		else if (!isinf(subtree->weight))
			pointer_map_put(&fold->by_top, (uintptr_t)subtree->top, subtree);
	}
}

static struct cgroup *add_stand_in(struct folder *folder, struct cgroup *parent, const char *value)
{
	struct cgroup *cgroup = cgroup_tree_add_child(
		folder->tree, FIRST_STAND_IN_ID - HASH_COUNT(folder->stand_ins), parent,
		STAND_IN_NAME);
	struct labels *labels = cgroup->labels = xcalloc(1, sizeof(*labels));

	for (int label = LABEL_KIND + 1; parent->labels && label < LABEL_COUNT; label++)
		labels_set(labels, &labels->value[label], parent->labels->value[label]);
	if (value)
		labels_set(labels, &labels->value[folder->group_by], value);
	labels->settled = true;
	return cgroup;
}

static struct cgroup *stand_in_below(struct folder *folder, struct cgroup *parent,
				     const char *value)
{
	char *key = xasprintf("%p %s", (void *)parent, value ?: "");
	struct stand_in *stand_in;

	HASH_FIND_STR(folder->stand_ins, key, stand_in);
	if (stand_in || (value && HASH_COUNT(folder->stand_ins) >= LABELLED_STAND_INS_MAX)) {
		free(key);
		return stand_in ? stand_in->cgroup : stand_in_below(folder, parent, NULL);
	}
	stand_in = xcalloc(1, sizeof(*stand_in));
	*stand_in = (struct stand_in){ key, .cgroup = add_stand_in(folder, parent, value) };
	HASH_ADD_STR(folder->stand_ins, key, stand_in);
	return stand_in->cgroup;
}

/* The cgroup itself if it stays. Accepts NULL. */
static struct cgroup *stand_in_for(const struct fold *fold, struct cgroup *cgroup)
{
	const struct subtree *subtree = subtree_of(fold, cgroup);
	struct folder *folder = fold->folder;
	struct cgroup *stand_in;

	if (!subtree)
		return cgroup;
	stand_in = stand_in_below(folder, subtree->top->parent,
				  folder->grouped ? cgroup->labels->value[folder->group_by] : NULL);
	stand_in->removed_ns = MAX(stand_in->removed_ns, subtree->top->removed_ns);
	return stand_in;
}

/* Figures from files include descendants, so cells cannot be added to give them. */
static void fold_cell(const struct fold *fold, struct cell *cell, struct cgroup *stand_in)
{
	struct tally *tally = fold->tally;
	struct cell *sum = tally_cell(tally, stand_in, cell_cpu(tally, cell));

	sum->active |= cell->active;
	sum->left_out |= cell->left_out;
	for (size_t i = 0; i < tally->width; i++) {
		if (!column_includes_descendants(&tally->columns->at[i]))
			count_merge(&sum->counts[i], &cell->counts[i], tally->columns->at[i].merge);
		else
			sum->counts[i] = (struct count){ .enabled = 1, .uncounted = 1 };
	}
	waits_merge(&sum->waits, stand_in, &cell->waits);
	tally_remove(tally, cell);
}

static void fold_causes(const struct fold *fold, struct cell *cell, struct cgroup *victim)
{
	struct waits before = { .causes = cell->waits.causes };

	cell->waits.causes = (typeof(before.causes)){ 0 };
	vec_each(cause, &before.causes) {
		struct cause folded = *cause;

		folded.cgroup = stand_in_for(fold, cause->cgroup);
		waits_add_cause(&cell->waits, victim, &folded);
	}
	waits_free(&before);
}

size_t fold_size(const struct tally *tally)
{
	size_t bytes = 0;

	cell_each(cell, tally)
		bytes += sizeof(*cell) + tally->width * sizeof(struct count) +
			 cell->waits.causes.len * sizeof(struct cause);
	return bytes;
}

bool fold_removed(struct folder *folder, struct tally *tally, uint64_t before_ns, size_t above)
{
	struct fold fold = { folder, tally, .before_ns = before_ns };
	bool folds;

	list_subtrees(&fold);
	folds = measure_subtrees(&fold) > above;
	if (folds) {
		weigh_causes(&fold);
		weigh(&fold);
		spare_heaviest(&fold);
	}
	folds = folds && fold.by_top.len;
	/* From the end, since the last cell takes the place of one that is removed. */
	for (size_t i = folds ? tally->cells.len : 0; i--;) {
		struct cell *cell = tally->cells.at[i];
		struct cgroup *stand_in = stand_in_for(&fold, cell->key.cgroup);

		fold_causes(&fold, cell, stand_in);
		if (stand_in != cell->key.cgroup)
			fold_cell(&fold, cell, stand_in);
	}
	pointer_map_free(&fold.by_top);
	vec_free(&fold.subtrees);
	return folds;
}
