#include "history/stored_tree.h"

#include <sys/param.h>

/* What a cgroup takes here, beyond its texts. */
enum { CGROUP_BYTES = 768 };

/* Fewer removed cgroups than this are not worth a look. */
enum { PRUNE_AT_LEAST = 1024 };

/* The first so many entries are not sieved, so that a mistyped name has some to be near. */
enum { UNSIEVED = 4096 };

/* Where an entry comes from. */
struct origin {
	const struct segment *segment;
	uint64_t boot, time_ns;
};

void stored_tree_free(struct stored_tree *tree)
{
	vec_each(id, &tree->ids)
		free(*id);
	vec_free(&tree->ids);
	pointer_map_free(&tree->by_id);
	pointer_map_free(&tree->found);
	HASH_CLEAR(hh, tree->by_name);
	vec_each(stored, &tree->all)
		free(*stored);
	vec_free(&tree->all);
	sieve_free(&tree->sieve);
	compressor_free(&tree->compressor);
}

/* Real ids have few bits, and boots are numbered from 0. */
static uint64_t key_of(uint64_t boot, uint64_t id)
{
	return id ^ boot << 44;
}

static struct stored_id *find_id(const struct stored_tree *tree, uint64_t boot, uint64_t id)
{
	struct stored_id *found = pointer_map_find(&tree->by_id, key_of(boot, id));

	return found && found->id == id ? found : NULL;
}

/* Every cell and every cause needs this. */
static struct cgroup *find_known(struct stored_tree *tree, uint64_t boot, uint64_t id)
{
	const struct stored_id *stored;
	struct cgroup *cgroup;

	if (boot != tree->found_boot)
		pointer_map_clear(&tree->found);
	tree->found_boot = boot;
	cgroup = pointer_map_find(&tree->found, id);
	if (cgroup || !(stored = find_id(tree, boot, id)))
		return cgroup;
	pointer_map_put(&tree->found, id, stored->stored->cgroup);
	return stored->stored->cgroup;
}

static struct stored_id *add_id(struct stored_tree *tree, uint64_t boot, uint64_t id)
{
	struct stored_id *added = xcalloc(1, sizeof(*added));

	added->boot = boot;
	added->id = id;
	pointer_map_put(&tree->by_id, key_of(boot, id), added);
	return vec_push(&tree->ids, added);
}

/* A cgroup that a view has let go as removed cannot come back, so it is made anew. */
static bool is_over(const struct stored_cgroup *stored, const struct origin *origin)
{
	return stored->missed && stored->cgroup->removed_ns < origin->time_ns;
}

static struct stored_cgroup *add_stored(struct stored_tree *tree, struct cgroup *cgroup)
{
	struct stored_cgroup *stored = xcalloc(1, sizeof(*stored));

	stored->cgroup = cgroup;
	if (!cgroup->labels)
		cgroup->labels = xcalloc(1, sizeof(*cgroup->labels));
	return vec_push(&tree->all, stored);
}

static struct stored_cgroup *child_for(struct stored_tree *tree, const struct name_entry *entry,
				       struct cgroup *parent, const char *name,
				       const struct origin *origin)
{
	struct stored_cgroup wanted = { .key = { parent, checksum(name, strlen(name)) } };
	struct stored_cgroup *same_path, *stored;
	unsigned int hash = hash_number((uintptr_t)parent + (wanted.key.name_crc << 24));

	HASH_FIND_BYHASHVALUE(hh, tree->by_name, &wanted.key, sizeof(wanted.key), hash, same_path);
	if (same_path && same_path->boot != origin->boot && !same_path->cgroup->removed_ns &&
	    (!entry->removed_ns || same_path->named_ns < origin->time_ns) &&
	    strcmp(same_path->cgroup->name, name) == 0)
		return same_path;
	stored = add_stored(tree, cgroup_tree_add_child(tree->tree, entry->id, parent, name));
	stored->key = wanted.key;
	stored->has_name = true;
	if (same_path) {
		HASH_DEL(tree->by_name, same_path);
		same_path->has_name = false;
	}
	HASH_ADD_BYHASHVALUE(hh, tree->by_name, key, sizeof(stored->key), hash, stored);
	return stored;
}

/* NULL if the entry has no place in the tree. One that was renamed becomes another cgroup. */
static struct stored_cgroup *place(struct stored_tree *tree, const struct name_entry *entry,
				   struct stored_cgroup *known, const struct origin *origin)
{
	struct cgroup *parent = find_known(tree, origin->boot, entry->parent_id);
	struct cgroup_tree *cgroups = tree->tree;
	char *name;

	if (entry->id >= CGROUP_ID_UNCORE)
		return known ?: add_stored(tree, cgroup_tree_find(cgroups, entry->id));
	if (!entry->parent_id)
		return known ?: add_stored(tree, cgroups->root);
	name = parent ? name_entry_name(entry) : NULL;
	if (name && !(known && known->cgroup->parent == parent && !is_over(known, origin) &&
		      strcmp(known->cgroup->name, name) == 0))
		known = child_for(tree, entry, parent, name, origin);
	free(name);
	return known;
}

static void mark_removed(struct stored_tree *tree, struct cgroup *cgroup, uint64_t removed_ns)
{
	if (!cgroup->parent)
		return;
	if (!cgroup->removed_ns)
		vec_push(&tree->tree->removed, cgroup);
	cgroup->removed_ns = removed_ns;
}

static void mark_missed(struct stored_tree *tree, struct stored_cgroup *stored, uint64_t by_ns)
{
	if (stored->named_ns >= by_ns || stored->cgroup->removed_ns || !stored->cgroup->parent)
		return;
	mark_removed(tree, stored->cgroup, MAX(by_ns - 1, 1));
	stored->missed = true;
}

static bool is_unchanged(struct stored_tree *tree, const struct stored_id *id,
			 const struct name_entry *entry, uint32_t crc, const struct origin *origin)
{
	return id->crc == crc && !is_over(id->stored, origin) &&
	       id->stored->cgroup->parent == find_known(tree, origin->boot, entry->parent_id);
}

static size_t take_own_entry(struct stored_tree *tree, const struct name_entry *entry,
			     const struct origin *origin)
{
	struct stored_id *id = find_id(tree, origin->boot, entry->id);
	size_t len = entry->whole.end - entry->whole.at, bytes = 0;
	uint32_t crc = checksum(entry->whole.at, len);
	struct stored_cgroup *stored = id ? id->stored : NULL;

	if (!id || !is_unchanged(tree, id, entry, crc, origin)) {
		stored = place(tree, entry, stored, origin);
		if (!stored)
			return 0;
		id = id ?: add_id(tree, origin->boot, entry->id);
		id->stored = stored;
		pointer_map_remove(&tree->found, entry->id);
		id->crc = crc;
		if (origin->time_ns >= stored->named_ns)
			name_entry_labels(entry, stored->cgroup->labels);
		if (entry->removed_ns)
			mark_removed(tree, stored->cgroup, entry->removed_ns);
		stored->missed &= !entry->removed_ns;
		tree->changes++;
		bytes = CGROUP_BYTES + strlen(stored->cgroup->path) + 3 * len;
		stored->bytes += bytes;
	}
	stored->boot = origin->boot;
	stored->born_ns = stored->named_in ? stored->born_ns : origin->time_ns;
	stored->named_in = origin->segment;
	stored->named_ns = MAX(stored->named_ns, origin->time_ns);
	mark_missed(tree, stored, tree->present_ns);
	return bytes;
}

/* Returns how much memory it may have taken. One below the deepest level is its ancestor there. */
static size_t take_entry(struct stored_tree *tree, const struct name_entry *entry,
			 const struct origin *origin)
{
	const struct stored_id *parent = find_id(tree, origin->boot, entry->parent_id);

	if (!parent || parent->stored->cgroup->depth < NAMES_DEPTH_MAX)
		return take_own_entry(tree, entry, origin);
	if (find_id(tree, origin->boot, entry->id))
		return 0;
	add_id(tree, origin->boot, entry->id)->stored = parent->stored;
	parent->stored->bytes += CGROUP_BYTES;
	return CGROUP_BYTES;
}

/* Makes a cgroup of what the sieve has, and of its ancestors. Returns as take_entry() does. */
static size_t revive(struct stored_tree *tree, uint64_t id, int depth)
{
	const struct sieved *sieved = sieve_find(&tree->sieve, id);
	struct name_entry entry;
	size_t bytes;

	if (!sieved || depth > NAMES_DEPTH_MAX || find_id(tree, tree->sieved_boot, id))
		return 0;
	entry = sieved_entry(sieved);
	bytes = revive(tree, sieved->parent_id, depth + 1);
	return bytes +
	       take_entry(tree, &entry,
			  &(struct origin){ tree->sieved, tree->sieved_boot, sieved->named_ns });
}

struct cgroup *stored_tree_find(struct stored_tree *tree, uint64_t boot, uint64_t id)
{
	struct cgroup *cgroup = find_known(tree, boot, id);
	uint64_t changes = tree->changes;

	if (cgroup || !tree->sieved || boot != tree->sieved_boot)
		return cgroup;
	tree->store->room -= MIN(tree->store->room, revive(tree, id, 0));
	tree->changes = changes;
	return find_known(tree, boot, id);
}

static size_t sift_entry(struct stored_tree *tree, const struct name_entry *entry,
			 const struct origin *origin)
{
	const struct stored_id *known = find_id(tree, origin->boot, entry->id);
	uint64_t changes = tree->changes;
	size_t bytes = 0;
	bool concerns;

	sieve_add(&tree->sieve, entry, origin->time_ns,
		  known && selection_covering(tree->sieve.selection, known->stored->cgroup));
	concerns = sieve_concerns(&tree->sieve, entry->id);
	if (known)
		bytes = revive(tree, entry->parent_id, 0) + take_entry(tree, entry, origin);
	else if (concerns || tree->unsieved || !entry->parent_id)
		bytes = revive(tree, entry->id, 0);
	tree->unsieved -= !known && tree->unsieved;
	tree->changes = concerns ? tree->changes : changes;
	return bytes;
}

/* What is below a cgroup that was named late concerns the selection too. */
static int revive_below_matches(struct stored_tree *tree, struct error *err)
{
	size_t bytes = 0;

	sieve_each(sieved, &tree->sieve)
		if (sieve_concerns(&tree->sieve, sieved->id))
			bytes += revive(tree, sieved->id, 0);
	tree->sieve.matched_late = false;
	return store_take_room(tree->store, bytes, err);
}

/* The sieve needs all of a segment. Paths are matched across a reboot only in the tree. */
static void sift_anew(struct stored_tree *tree, struct segment *segment, uint64_t boot)
{
	tree->store->room += sieve_bytes(&tree->sieve);
	sieve_clear(&tree->sieve);
	if (!tree->sieved)
		tree->unsieved = UNSIEVED;
	else
		tree->unsieved = boot != tree->sieved_boot ? SIZE_MAX : 0;
	tree->sieved = segment;
	tree->sieved_boot = boot;
	segment->names_read = 0;
}

static int read_names(struct stored_tree *tree, struct segment *segment, struct record *record,
		      uint64_t boot, struct error *err)
{
	const struct origin origin = { segment, boot, record->span.start_ns };
	struct bytes plain = { 0 };
	struct reader in = names_read(tree->store, segment, record, &tree->compressor, &plain);
	struct name_entry entry;
	int ret = 0;

	while (!ret && names_next(&in, &entry)) {
		size_t bytes;

		tree->store->room += sieve_bytes(&tree->sieve);
		bytes = (tree->sieved ? sift_entry : take_entry)(tree, &entry, &origin);
		ret = store_take_room(tree->store, bytes + sieve_bytes(&tree->sieve), err);
	}
	if (in.failed)
		record_lose(tree->store, segment, record);
	vec_free(&plain);
	return ret;
}

/* A segment begins by naming all that exist, so the others went while nothing was recorded. */
static void remove_missing(struct stored_tree *tree, const struct segment *segment,
			   uint64_t start_ns)
{
	for (size_t i = tree->all.len; i--;)
		if (tree->all.at[i]->named_in != segment)
			mark_missed(tree, tree->all.at[i], start_ns);
}

/* Children come after their parents, and hold them. Those that go are left without a cgroup. */
static void forget_cgroups(struct stored_tree *tree, uint64_t before_ns)
{
	tree->tree->removed.len = 0;
	for (size_t i = tree->all.len; i--;) {
		struct stored_cgroup *stored = tree->all.at[i];
		struct cgroup *cgroup = stored->cgroup;

		if (!cgroup->removed_ns)
			continue;
		if (cgroup->holds || cgroup->removed_ns >= before_ns) {
			vec_push(&tree->tree->removed, cgroup);
			continue;
		}
		cgroup_tree_forget(tree->tree, cgroup);
		stored->cgroup = NULL;
		tree->store->room += stored->bytes;
		tree->pruned_ns = MAX(tree->pruned_ns, before_ns);
	}
}

static void forget_ids(struct stored_tree *tree)
{
	size_t kept = 0;

	vec_each(id, &tree->ids) {
		if ((*id)->stored->cgroup) {
			tree->ids.at[kept++] = *id;
			continue;
		}
		pointer_map_remove(&tree->by_id, key_of((*id)->boot, (*id)->id));
		free(*id);
	}
	tree->ids.len = kept;
}

static void prune(struct stored_tree *tree, uint64_t before_ns)
{
	size_t kept = 0;

	tree->store->room += sieve_bytes(&tree->sieve);
	if (sieve_prune(&tree->sieve, before_ns))
		tree->pruned_ns = MAX(tree->pruned_ns, before_ns);
	tree->store->room -= sieve_bytes(&tree->sieve);
	if (tree->tree->removed.len < 2 * tree->kept + PRUNE_AT_LEAST)
		return;
	if (tree->selection)
		selection_update(tree->selection, tree->since_ns);
	forget_cgroups(tree, before_ns);
	forget_ids(tree);
	vec_each(stored, &tree->all) {
		if ((*stored)->cgroup) {
			tree->all.at[kept++] = *stored;
			continue;
		}
		if ((*stored)->has_name)
			HASH_DEL(tree->by_name, *stored);
		free(*stored);
	}
	tree->all.len = kept;
	tree->kept = tree->tree->removed.len;
	tree->changes++;
	pointer_map_clear(&tree->found);
}

int stored_tree_read(struct stored_tree *tree, struct segment *segment, const struct record *block,
		     uint64_t boot, struct error *err)
{
	uint64_t needed_ns = names_needed_from(segment, block), first_ns = 0;
	bool fresh;
	int ret = 0;

	if (needed_ns < tree->pruned_ns) {
		tree->pruned_ns = 0;
		tree->pass++;
	}
	segment->names_read = segment->names_pass == tree->pass ? segment->names_read : 0;
	segment->names_pass = tree->pass;
	if (tree->sieve.selection && (segment != tree->sieved || !segment->names_read))
		sift_anew(tree, segment, boot);
	fresh = !segment->names_read;
	for (; !ret && segment->names_read < segment->records.len; segment->names_read++) {
		struct record *record = &segment->records.at[segment->names_read];

		if (!names_may_concern(record, block))
			break;
		if (record->type != RECORD_NAMES || record_is_spare(segment, record))
			continue;
		first_ns = first_ns ?: record->span.start_ns;
		prune(tree, needed_ns);
		ret = read_names(tree, segment, record, boot, err);
	}
	if (!ret && tree->sieve.matched_late)
		ret = revive_below_matches(tree, err);
	if (!ret && fresh && !segment->damaged)
		remove_missing(tree, segment, first_ns);
	return ret;
}
