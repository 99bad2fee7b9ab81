/* --format json: one line for each row of the table. */
#include "profile/formats.h"
#include "render/json.h"

static void put_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
}

static void put_name(json_t *object, const char *key, const char *name)
{
	if (name)
		json_object_set_new(object, key, json_text(name));
}

static void put_shares(json_t *object, const char *kind, struct weight part, struct weight whole)
{
	const char *const keys[] = { "percent", "baseline_percent", "change" };
	const double values[] = { weight_percent(part, whole), weight_baseline_percent(part, whole),
				  weight_change(part, whole) };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		char *key = xasprintf("%s_%s", kind, keys[i]);

		json_object_set_new(object, key, json_number(values[i]));
		free(key);
	}
}

/* Writes an object and releases it, with a node's children as one more list, a branch at a time. */
static void write_with_branches(FILE *file, json_t *object, const char *key,
				const struct call_node *node)
{
	fputc('{', file);
	json_dumpf(object, file, JSON_EMBED | JSON_ENSURE_ASCII);
	json_decref(object);
	fprintf(file, ", \"%s\": [", key);
	vec_each(child, &node->children) {
		json_t *branch = json_object();

		put_name(branch, "symbol", child->step.name);
		put_count(branch, "samples", child->total.samples);
		put_count(branch, "period", child->total.period);
		fputs(child == node->children.at ? "" : ", ", file);
		write_with_branches(file, branch, key, child);
	}
	fputs("]}", file);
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
	if (profile->off_cpu)
		put_count(line, "cpu_wait", profile_cpu_wait(profile, cgroup));
	if (profile->baseline) {
		put_shares(line, "self", entry->self, section->total);
		put_shares(line, "children", entry->children, section->total);
	}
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
			struct call_node tree = entry_tree(section, entry, request);

			if (request->tree == TREE_NONE) {
				json_write_line(file, line);
				continue;
			}
			write_with_branches(file, line, key, &tree);
			fputc('\n', file);
			call_tree_free(&tree);
		}
}
