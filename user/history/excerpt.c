#include "history/excerpt.h"

int excerpt_begin(struct excerpt *excerpt, struct error *err)
{
	const struct stretch_info *info = excerpt->segment->stretch->info;
	struct stored_tree *cgroups = &excerpt->cgroups;

	*cgroups = (struct stored_tree){ excerpt->store, .tree = cgroup_tree_new(info->root_id) };
	excerpt->segment->names_read = 0;
	excerpt->room = excerpt->store->room;
	return excerpt->request ? selection_new(excerpt->request, info->mount, cgroups->tree, NULL,
						&cgroups->selection, err)
				: 0;
}

void excerpt_end(struct excerpt *excerpt)
{
	selection_free(excerpt->cgroups.selection);
	stored_tree_free(&excerpt->cgroups);
	cgroup_tree_free(excerpt->cgroups.tree);
	pointer_map_free(&excerpt->needed);
	block_writer_free(&excerpt->writer);
	excerpt->segment->names_read = 0;
	excerpt->store->room = excerpt->room;
}

static void need(struct excerpt *excerpt, const struct cgroup *cgroup)
{
	for (; cgroup && !pointer_map_find(&excerpt->needed, cgroup->id); cgroup = cgroup->parent)
		pointer_map_put(&excerpt->needed, cgroup->id, excerpt);
}

static bool is_chosen(const struct excerpt *excerpt, const struct cgroup *cgroup)
{
	return !excerpt->request || selection_covering(excerpt->cgroups.selection, cgroup);
}

/* Idle ones too, since a query may ask for them. */
static void need_living(struct excerpt *excerpt, const struct block_span *span)
{
	if (excerpt->request)
		selection_update(excerpt->cgroups.selection, excerpt->cgroups.since_ns);
	vec_each(stored, &excerpt->cgroups.all) {
		const struct cgroup *cgroup = (*stored)->cgroup;

		if ((*stored)->born_ns > span->start_ns || !is_chosen(excerpt, cgroup) ||
		    (cgroup->removed_ns && cgroup->removed_ns < excerpt->start_ns))
			continue;
		need(excerpt, cgroup);
		excerpt->matched = true;
	}
}

static struct cgroup *find_cgroup(void *context, uint64_t id)
{
	return stored_tree_find(&((struct excerpt *)context)->cgroups, 0, id);
}

static bool is_wanted(void *context, uint64_t id)
{
	const struct cgroup *cgroup = find_cgroup(context, id);

	return id >= CGROUP_ID_UNCORE || (cgroup && is_chosen(context, cgroup));
}

/* Returns false if it is malformed. */
static bool decode(struct excerpt *excerpt, const struct stored_block *block, struct tally *tally)
{
	size_t room = excerpt->store->room;
	struct block_target target = { .stretch = excerpt->segment->stretch->info,
				       .tally = tally,
				       .find = find_cgroup,
				       .wants = is_wanted,
				       .context = excerpt,
				       .room = &room };

	if (block_add(&excerpt->writer.coder, block, &target))
		return false;
	cell_each(cell, tally) {
		need(excerpt, cell->key.cgroup);
		vec_each(cause, &cell->waits.causes)
			need(excerpt, cause->cgroup);
	}
	return true;
}

/* Ancestors and culprits are only named. Without this their rows would pass for whole. */
static void mark_left_out(const struct excerpt *excerpt, struct tally *tally, uint64_t elapsed_ns)
{
	const struct topology *topology = tally->places.topology;

	cgroup_each(cgroup, excerpt->cgroups.tree) {
		if (!pointer_map_find(&excerpt->needed, cgroup->id) || !cgroup_is_real(cgroup) ||
		    is_chosen(excerpt, cgroup))
			continue;
		cpuset_each(cpu, &topology->known) {
			struct cell *cell = tally_cell(tally, cgroup, cpu);

			cell->left_out = true;
			for (size_t i = 0; i < tally->width; i++)
				if (tally->columns->at[i].merge != MERGE_LEVEL &&
				    tally->columns->at[i].kind != COLUMN_UNCORE)
					cell->counts[i] = (struct count){ .enabled = elapsed_ns,
									  .uncounted = elapsed_ns };
		}
	}
}

/* Without a selection a block is copied, and decoded only if it may have cgroups that are gone. */
static bool take_block(struct excerpt *excerpt, const struct stored_block *block,
		       const struct block_span *span, struct batch *batch)
{
	const struct stretch_info *info = excerpt->segment->stretch->info;
	bool decodes = excerpt->request ||
		       span->start_ns <= excerpt->start_ns + AFTERLIFE_NS + info->interval_ns;
	struct tally *tally = tally_new(
		&info->columns, excerpt->segment->tier ? PLACE_SOCKET : PLACE_CPU, &info->topology);
	bool good = !decodes || decode(excerpt, block, tally);

	if (good && excerpt->request) {
		mark_left_out(excerpt, tally, span->elapsed_ns);
		block_put(&excerpt->writer, tally, span, batch);
	} else if (good) {
		batch_add(batch, RECORD_BLOCK, span, &block->head, &block->body);
	}
	tally_free(tally);
	return good;
}

int excerpt_block(struct excerpt *excerpt, struct record *block, struct batch *batch,
		  struct error *err)
{
	struct stored_block stored = { 0 };
	int ret;

	excerpt->start_ns = excerpt->start_ns ?: block->span.start_ns;
	excerpt->cgroups.since_ns = excerpt->start_ns;
	ret = stored_tree_read(&excerpt->cgroups, excerpt->segment, block, 0, err);
	if (ret)
		return ret;
	need_living(excerpt, &block->span);
	if (!stored_block_read_head(&stored, excerpt->store, excerpt->segment, block) ||
	    !stored_block_read_parts(&stored, excerpt->store, excerpt->segment, block) ||
	    !take_block(excerpt, &stored, &block->span, batch))
		record_lose(excerpt->store, excerpt->segment, block);
	stored_block_free(&stored);
	return 0;
}

void excerpt_names(struct excerpt *excerpt, struct record *record, struct batch *batch)
{
	struct compressor *compressor = &excerpt->writer.coder.compressor;
	struct names_writer writer = { compressor, batch, .span = &record->span };
	struct bytes plain = { 0 };
	struct reader in = names_read(excerpt->store, excerpt->segment, record, compressor, &plain);
	struct name_entry entry;

	while (names_next(&in, &entry))
		if (!entry.parent_id || pointer_map_find(&excerpt->needed, entry.id))
			names_copy(&writer, &entry);
	names_finish(&writer);
	vec_free(&plain);
}
