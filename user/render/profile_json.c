/* --format json: one line for each row of the table. */
#include "render/json.h"
#include "render/profile.h"

static void put_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
}

static void put_name(json_t *object, const char *key, const char *name)
{
	if (name)
		json_object_set_new(object, key, json_text(name));
}

static json_t *branches_json(const struct call_node *node, const char *key)
{
	json_t *branches = json_array();

	vec_each(child, &node->children) {
		json_t *branch = json_object();

		put_name(branch, "symbol", (*child)->name);
		put_count(branch, "samples", (*child)->total.samples);
		put_count(branch, "period", (*child)->total.period);
		json_object_set_new(branch, key, branches_json(*child, key));
		json_array_append_new(branches, branch);
	}
	return branches;
}

static json_t *entry_json(const struct profile *profile, const struct section *section,
			  const struct entry *entry)
{
	const struct cgroup *cgroup = section->cgroup;
	json_t *line = json_object();

	put_name(line, "cgroup", cgroup ? cgroup->path : NULL);
	put_name(line, "comm", entry->comm);
	put_name(line, "symbol", entry->symbol);
	put_name(line, "dso", entry->dso);
	put_count(line, "self", entry->self.samples);
	put_count(line, "children", entry->children.samples);
	put_count(line, "samples", section->total.samples);
	put_name(line, "event", profile->event);
	put_count(line, "self_period", entry->self.period);
	put_count(line, "children_period", entry->children.period);
	put_count(line, "period", section->total.period);
	put_count(line, "truncated", section->truncated);
	put_count(line, "lost", profile->lost);
	if (cgroup && cgroup_is_real(cgroup))
		put_count(line, "id", cgroup->id);
	if (cgroup && cgroup->labels)
		json_object_set_new(line, "labels", json_labels(cgroup->labels));
	return line;
}

void render_profile_json(FILE *file, const struct profile *profile, const struct sections *sections,
			 const struct entries_request *request)
{
	const char *key = request->tree == TREE_CALLERS ? "callers" : "callees";

	vec_each(section, sections)
		for (size_t i = 0; i < section->shown; i++) {
			const struct entry *entry = section->entries.at[i];
			json_t *line = entry_json(profile, section, entry);

			if (entry->tree)
				json_object_set_new(line, key,
						    branches_json(&entry->tree->root, key));
			json_write_line(file, line);
		}
}
