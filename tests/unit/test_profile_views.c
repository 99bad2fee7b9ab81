/* Scripted samples, through accumulation and the renderers. */
#include "render/profile.h"
#include "unit/stacks.h"
#include "unit/unit.h"

#define USUAL_KEYS .keys = { [SORT_CGROUP] = true, [SORT_DSO] = true, [SORT_SYMBOL] = true }

enum view { ROWS, TABLE, JSON, FOLDED, SVG };

/* "cgroup/comm/dso/symbol children self", with only the keys that there are. */
static void print_rows(FILE *file, const struct sections *sections)
{
	vec_each(section, sections)
		for (size_t i = 0; i < section->shown; i++) {
			const struct entry *entry = section->entries.at[i];
			const char *keys[] = { section->cgroup ? section->cgroup->name : NULL,
					       entry->comm, entry->dso, entry->symbol };

			for (size_t key = 0; key < ARRAY_SIZE(keys); key++)
				if (keys[key])
					fprintf(file, "%s ", keys[key]);
			fprintf(file, "%g %g\n", weight_percent(entry->children, section->total),
				weight_percent(entry->self, section->total));
		}
}

/* Frees stacks. */
static char *show(struct stacks *stacks, enum view view, struct entries_request request)
{
	struct profile *profile = &stacks->profile;
	struct call_tree tree = { 0 };
	struct sections sections;
	char *text;
	size_t len;
	FILE *file = open_memstream(&text, &len);

	profile_seal(profile);
	sections = entries_build(profile, &request);
	call_tree_of_profile(&tree, profile);
	if (view == ROWS)
		print_rows(file, &sections);
	else if (view == TABLE)
		render_profile_table(&(struct output){ .file = file }, profile, &sections,
				     &request);
	else if (view == JSON)
		render_profile_json(file, profile, &sections, &request);
	else if (view == FOLDED)
		render_profile_folded(file, profile, &tree);
	else
		render_profile_svg(file, profile, &tree);
	fclose(file);
	call_tree_free(&tree);
	sections_free(&sections);
	stacks_free(stacks);
	return text;
}

static void expect(struct stacks *stacks, enum view view, struct entries_request request,
		   const char *expected)
{
	char *text = show(stacks, view, request);

	assert_string_equal(text, expected);
	free(text);
}

/* A hundred samples: a split, direct recursion and mutual recursion. */
static struct stacks *shop(struct stacks *stacks)
{
	stacks_init(stacks);
	stacks_add(stacks, "web", "shop", "main split heavy", 30, 1);
	stacks_add(stacks, "web", "shop", "main split light", 10, 1);
	stacks_add(stacks, "web", "shop", "main walk walk walk walk", 27, 1);
	stacks_add(stacks, "web", "shop", "main walk walk libc:qsort cmp libc:strcmp", 20, 1);
	stacks_add(stacks, "web", "worker", "main ping pong ping pong ping pong", 13, 1);
	return stacks;
}

TEST(recursion_counts_once_and_callers_win_ties)
{
	struct stacks stacks;

	expect(shop(&stacks), ROWS, (struct entries_request){ USUAL_KEYS },
	       "web app main 100 0\n"
	       "web app walk 47 27\n"
	       "web app split 40 0\n"
	       "web app heavy 30 30\n"
	       "web libc qsort 20 0\n"
	       "web app cmp 20 0\n"
	       "web libc strcmp 20 20\n"
	       "web app ping 13 0\n"
	       "web app pong 13 13\n"
	       "web app light 10 10\n");
}

TEST(coarser_keys_count_once_too)
{
	struct stacks stacks;

	expect(shop(&stacks), ROWS, (struct entries_request){ .keys[SORT_DSO] = true },
	       "app 100 80\nlibc 20 20\n");
	expect(shop(&stacks), ROWS, (struct entries_request){ .keys[SORT_COMM] = true },
	       "shop 87 87\nworker 13 13\n");
	expect(shop(&stacks), ROWS, (struct entries_request){ .keys[SORT_CGROUP] = true },
	       "web 100 100\n");
}

TEST(under_any_keys_selves_add_up_and_children_stay_within_the_whole)
{
	for (int mask = 1; mask < 1 << SORT_KEY_COUNT; mask++) {
		struct entries_request request = { 0 };
		struct sections sections;
		struct stacks stacks;
		uint64_t selves = 0;

		for (int key = 0; key < SORT_KEY_COUNT; key++)
			request.keys[key] = mask >> key & 1;
		profile_seal(&shop(&stacks)->profile);
		sections = entries_build(&stacks.profile, &request);
		vec_each(entry, &sections.at[0].entries) {
			assert_in_range((*entry)->children.samples, (*entry)->self.samples, 100);
			assert_null((*entry)->tree);
			selves += (*entry)->self.samples;
		}
		assert_int_equal(selves, 100);
		sections_free(&sections);
		stacks_free(&stacks);
	}
}

static struct stacks *two_cgroups(struct stacks *stacks)
{
	stacks_init(stacks);
	stacks_add(stacks, "a", "x", "main often", 9, 10);
	stacks_add(stacks, "a", "x", "main seldom", 1, 110);
	stacks_add(stacks, "b", "x", "main often", 2, 400);
	return stacks;
}

TEST(periods_weigh_and_percentages_are_per_cgroup)
{
	struct stacks stacks;

	expect(two_cgroups(&stacks), ROWS, (struct entries_request){ USUAL_KEYS },
	       "b app main 100 0\nb app often 100 100\n"
	       "a app main 100 0\na app seldom 55 55\na app often 45 45\n");
	expect(two_cgroups(&stacks), ROWS, (struct entries_request){ .keys[SORT_SYMBOL] = true },
	       "main 100 0\noften 89 89\nseldom 11 11\n");
}

TEST(no_children_lists_leaves_and_their_callers)
{
	struct stacks stacks;

	expect(shop(&stacks), TABLE,
	       (struct entries_request){ USUAL_KEYS, .no_children = true, .tree = TREE_CALLERS,
					 .min_percent = 20 },
	       "/web\n"
	       "100 samples, 100 of cycles in 2.00s\n\n"
	       "    SELF  DSO   SYMBOL\n"
	       "  30.00%  app   heavy\n"
	       "                  30.00% <- split\n"
	       "                         <- main\n"
	       "  27.00%  app   walk\n"
	       "                  27.00% <- main\n"
	       "  20.00%  libc  strcmp\n"
	       "                  20.00% <- cmp\n"
	       "                         <- qsort\n"
	       "                         <- walk\n"
	       "                         <- main\n"
	       "(2 more below --min-percent)\n");
}

TEST(callee_trees_fold_recursion_and_obey_the_cut_off)
{
	struct stacks stacks;

	shop(&stacks)->profile.lost = 3;
	expect(&stacks, TABLE,
	       (struct entries_request){ USUAL_KEYS, .tree = TREE_CALLEES, .min_percent = 11,
					 .limit = 1 },
	       "/web\n"
	       "100 samples, 100 of cycles in 2.00s\n\n"
	       "CHILDREN    SELF  DSO  SYMBOL\n"
	       " 100.00%   0.00%  app  main\n"
	       "                         47.00% -> walk\n"
	       "                           20.00% -> qsort\n"
	       "                                  -> cmp\n"
	       "                                  -> strcmp\n"
	       "                         40.00% -> split\n"
	       "                           30.00% -> heavy\n"
	       "                         13.00% -> ping\n"
	       "                                -> pong\n"
	       "(9 more past --limit)\n\n"
	       "3 samples were lost, and are in no row.\n");
}

TEST(json_has_samples_periods_and_trees)
{
	struct stacks stacks;

	stacks_init(&stacks);
	stacks_add(&stacks, "a", "x", "main work", 3, 10);
	stacks_add(&stacks, "a", "x", "main", 1, 10);
	stacks.profile.stacks.at[1]->end = STACK_TRUNCATED;
	stacks.profile.stacks.at[1]->cgroup->id = 7;
	expect(&stacks, JSON,
	       (struct entries_request){ USUAL_KEYS, .tree = TREE_CALLEES, .limit = 1 },
	       "{\"cgroup\": \"/a\", \"symbol\": \"main\", \"dso\": \"app\", \"self\": 1, "
	       "\"children\": 4, \"samples\": 4, \"event\": \"cycles\", \"self_period\": 10, "
	       "\"children_period\": 40, \"period\": 40, \"truncated\": 1, \"lost\": 0, \"id\": 7, "
	       "\"callees\": [{\"symbol\": \"work\", \"samples\": 3, \"period\": 30, "
	       "\"callees\": []}]}\n");
}

TEST(folded_stacks_count_samples_only_if_all_weigh_the_same)
{
	struct stacks stacks;

	expect(two_cgroups(&stacks), FOLDED, (struct entries_request){ USUAL_KEYS },
	       "/a;x;main;often 90\n/a;x;main;seldom 110\n/b;x;main;often 800\n");
	stacks_init(&stacks);
	stacks.profile.fixed_period = true;
	stacks_add(&stacks, "a;b", "new\nline", "f f [kernel]:read", 2, 10);
	expect(&stacks, FOLDED, (struct entries_request){ USUAL_KEYS },
	       "/a:b;new\xef\xbf\xbd"
	       "0aline;f;f;read_[k] 2\n");
}

TEST(hostile_names_stay_text_in_every_format)
{
	for (enum view view = TABLE; view <= SVG; view++) {
		struct stacks stacks;
		char *text;

		stacks_init(&stacks);
		stacks_add(&stacks, "\033[2J", "\033c", "\033d:\033e <b>]]>&\xff\xef\xbf\xbf", 1,
			   1);
		text = show(&stacks, view,
			    (struct entries_request){ .keys = { true, true, true, true },
						      .tree = TREE_CALLEES });
		assert_null(strpbrk(text, "\033\xff"));
		if (view == SVG)
			assert_non_null(strstr(text, ">&#60;b&#62;]]&#62;&#38;\xef\xbf\xbd"
						     "ff&#xfffd;</text>"));
		free(text);
	}
}

TEST(memory_follows_distinct_stacks)
{
	struct stacks stacks;

	stacks_init(&stacks);
	for (int i = 0; i < 1000; i++)
		stacks_add(&stacks, "a", "x", i % 2 ? "main f" : "main g", 1, 1);
	assert_int_equal(stacks.profile.stacks.len, 2);
	assert_int_equal(HASH_COUNT(stacks.profile.table.frames), 3);
	assert_int_equal(stacks.profile.total.samples, 1000);
	stacks_free(&stacks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recursion_counts_once_and_callers_win_ties),
		cmocka_unit_test(coarser_keys_count_once_too),
		cmocka_unit_test(under_any_keys_selves_add_up_and_children_stay_within_the_whole),
		cmocka_unit_test(periods_weigh_and_percentages_are_per_cgroup),
		cmocka_unit_test(no_children_lists_leaves_and_their_callers),
		cmocka_unit_test(callee_trees_fold_recursion_and_obey_the_cut_off),
		cmocka_unit_test(json_has_samples_periods_and_trees),
		cmocka_unit_test(folded_stacks_count_samples_only_if_all_weigh_the_same),
		cmocka_unit_test(hostile_names_stay_text_in_every_format),
		cmocka_unit_test(memory_follows_distinct_stacks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
