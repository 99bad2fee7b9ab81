/* Scripted samples, through accumulation and the renderers. */
#include "profile/baseline.h"
#include "profile/formats.h"
#include "profile/hide.h"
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
	struct sections sections;
	char *text;
	size_t len;
	FILE *file = open_memstream(&text, &len);

	profile_seal(profile);
	sections = entries_build(profile, &request);
	if (view == ROWS)
		print_rows(file, &sections);
	else if (view == TABLE)
		render_profile_table(&(struct output){ .file = file }, profile, &sections,
				     &request);
	else if (view == JSON)
		render_profile_json(file, profile, &sections, &request);
	else if (view == FOLDED)
		render_profile_folded(file, profile);
	else
		render_profile_svg(file, profile);
	fclose(file);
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
	       "   30.0%  app   heavy\n"
	       "                   30.0% <- split\n"
	       "                         <- main\n"
	       "   27.0%  app   walk\n"
	       "                   27.0% <- main\n"
	       "   20.0%  libc  strcmp\n"
	       "                   20.0% <- cmp\n"
	       "                         <- qsort\n"
	       "                         <- walk\n"
	       "                         <- main\n"
	       "(2 more below --min-percent)\n");
}

TEST(time_off_the_cpu_opens_with_the_programs_own_functions)
{
	struct stacks stacks;
	char *text;

	stacks_init(&stacks);
	stacks.profile.off_cpu = true;
	stacks_add(&stacks, "web", "shop", "main get libc.so.6:lock libc.so.6:futex [kernel]:wait",
		   30, 1);
	stacks_add(&stacks, "web", "shop", "run get libc.so.6:lock [kernel]:entry [kernel]:wait",
		   20, 1);
	stacks_add(&stacks, "web", "shop", "main load libc.so.6:usleep [kernel]:sleep", 25, 1);
	stacks_add(&stacks, "web", "shop", "main scan [kernel]:entry [kernel]:read_page", 15, 1);
	stacks_add(&stacks, "web", "shop", "[kernel]:worker [kernel]:flush", 10, 1);
	text = show(&stacks, TABLE, (struct entries_request){ USUAL_KEYS });
	assert_non_null(strstr(text, "\n\n BLOCKED  IN\n"
				     "  50.00%  get -> lock\n"
				     "  25.00%  load -> usleep\n"
				     "  15.00%  scan -> read_page\n"
				     "  10.00%  flush\n\n"
				     "CHILDREN"));
	free(text);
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
	       " HOTTEST    SELF  DSO  SYMBOL\n"
	       "       1   30.0%  app  heavy\n\n"
	       "CHILDREN    SELF  DSO  SYMBOL\n"
	       "  100.0%    0.0%  app  main\n"
	       "                          47.0% -> walk\n"
	       "                            20.0% -> qsort\n"
	       "                                  -> cmp\n"
	       "                                  -> strcmp\n"
	       "                          40.0% -> split\n"
	       "                            30.0% -> heavy\n"
	       "                          13.0% -> ping\n"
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
	assert_int_equal(HASH_COUNT(stacks.profile.table.frames), 3 + 1); /* and PROFILE_MERGED */
	assert_int_equal(stacks.profile.total.samples, 1000);
	stacks_free(&stacks);
}

TEST(a_caller_comes_first_even_if_its_callee_is_also_seen_alone)
{
	struct stacks stacks;

	stacks_init(&stacks);
	stacks_add(&stacks, "a", "x", "entry exec", 1, 1);
	stacks_add(&stacks, "a", "x", "start main entry read", 98, 1);
	stacks_add(&stacks, "a", "x", "start main", 1, 1);
	expect(&stacks, ROWS, (struct entries_request){ .keys[SORT_SYMBOL] = true, .limit = 3 },
	       "start 99 0\nmain 99 1\nentry 99 0\n");
}

TEST(past_the_memory_limit_no_sample_is_lost)
{
	struct stacks stacks;

	stacks_init(&stacks);
	stacks.profile.stack_bytes_max = 8192;
	for (int i = 0; i < 1000; i++) {
		char *chain = xasprintf("main caller%d leaf%d", i, i < 500 ? 0 : i);

		stacks_add(&stacks, "a", "x", chain, 1, 1);
		free(chain);
	}
	profile_seal(&stacks.profile);
	assert_int_equal(stacks.profile.total.samples, 1000);
	assert_in_range(stacks.profile.merged.samples, 950, 999);
	assert_in_range(stacks.profile.stack_bytes, 4096, 8192 + 256);
	expect(&stacks, ROWS,
	       (struct entries_request){
		       .keys[SORT_SYMBOL] = true, .no_children = true, .limit = 1 },
	       "leaf0 50 50\n");
}

TEST(hiding_takes_whole_stacks_by_function_or_thread)
{
	struct hidden hidden = { 0 };
	struct stacks stacks;
	struct error err;

	assert_int_equal(regex_new(vec_add(&hidden.patterns), "^walk$|^work", false, &err), 0);
	assert_int_equal(profile_hide(&shop(&stacks)->profile, &hidden).samples, 60);
	expect(&stacks, ROWS, (struct entries_request){ .keys[SORT_SYMBOL] = true },
	       "main 100 0\nsplit 100 0\nheavy 75 75\nlight 25 25\n");
	hidden_free(&hidden);
}

/* Of four waits there, the kernel took `idle` for idle. Returns how many are hidden. */
static uint64_t hidden_as_idle(const char *chain, uint64_t idle)
{
	struct stacks stacks;
	struct weight hidden;

	stacks_init(&stacks);
	stacks_add(&stacks, "web", "shop", chain, 4, 1);
	stacks.profile.stacks.at[0]->idle = (struct weight){ .samples = idle, .period = idle };
	hidden = profile_hide(&stacks.profile, &(struct hidden){ .idle = true });
	assert_int_equal(stacks.profile.total.samples, 4 - hidden.samples);
	stacks_free(&stacks);
	return hidden.samples;
}

#define FUTEX " [kernel]:do_futex [kernel]:futex_wait_queue"
#define CONDITION " libc:pthread_cond_wait" FUTEX
#define EPOLL " libc:epoll_wait [kernel]:do_epoll_wait [kernel]:ep_poll"

TEST(a_wait_for_a_runtimes_lock_is_never_hidden_as_idle)
{
	static const char *const chains[] = {
		"jvm:ObjectMonitor::enter jvm:os::PlatformEvent::park" CONDITION,
		"python:_queue_SimpleQueue_get python:take_gil" CONDITION,
		"PostgresMain XactLockTableWait ProcSleep WaitLatch WaitEventSetWait" EPOLL,
		"GC_suspend_handler libc:sigsuspend [kernel]:sigsuspend",
		"runtime.findRunnable runtime.gcstopm runtime.stopm runtime.notesleep" FUTEX,
		"worker uv_cond_wait libc:__pthread_mutex_cond_lock" FUTEX,
		"std:std::sys::sync::mutex::futex::Mutex::lock_contended" FUTEX,
	};

	for (size_t i = 0; i < ARRAY_SIZE(chains); i++)
		if (hidden_as_idle(chains[i], 4))
			fail_msg("%s", chains[i]);
}

TEST(only_the_idle_part_of_a_stack_is_hidden)
{
	for (uint64_t idle = 0; idle <= 4; idle++)
		assert_int_equal(hidden_as_idle("uv_run uv__io_poll" EPOLL, idle), idle);
}

TEST(shares_have_only_the_digits_that_their_samples_give)
{
	static const struct {
		uint64_t samples;
		const char *share;
		bool exhaustive, doubtful;
	} cases[] = { { 1, " 43%", false, true },
		      { 15, " 42.9%", false, false },
		      { 150, " 42.86%", false, false },
		      { 1, " 42.86%", true, false } };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		struct stacks stacks;
		char *text;

		stacks_init(&stacks);
		stacks.profile.exhaustive = cases[i / 2].exhaustive;
		stacks_add(&stacks, "a", "x", "main f", 3 * cases[i / 2].samples, 1);
		stacks_add(&stacks, "a", "x", "main g", 4 * cases[i / 2].samples, 1);
		text = show(&stacks, i % 2 ? SVG : TABLE, (struct entries_request){ USUAL_KEYS });
		assert_non_null(strstr(text, cases[i / 2].share));
		assert_int_equal(!!strstr(text, "; shares may be 37 points off"),
				 cases[i / 2].doubtful);
		free(text);
	}
}

static struct stacks *compared(struct stacks *stacks, const char *folded)
{
	struct baseline baseline = { 0 };
	char *text = xstrdup(folded);
	struct error err;

	stacks_init(stacks);
	stacks_add(stacks, "web", "shop", "main same", 2, 1);
	stacks_add(stacks, "web", "shop", "main a;b [kernel]:read", 8, 1);
	assert_int_equal(baseline_parse(&baseline, text, strlen(text), &err), 0);
	stacks->profile.baseline = "old";
	baseline_add_to(&baseline, &stacks->profile, stacks->tree->root);
	baseline_free(&baseline);
	free(text);
	return stacks;
}

TEST(a_baseline_is_matched_by_name_however_it_was_saved)
{
	static const char *const saved[] = {
		"/old;shop;main;same 20\n/old;shop;main;a:b;read_[k] 50\n/old;shop;main;gone 30\n",
		"\xef\xbb\xbf# saved\r\n main;same 2 \r\n\r\nmain;a:b;read_[k] 5\r\nmain;gone 3",
		"main;same\t2\rmain;a:b;read_[k]   5\rmain;gone \t3\r",
		"main;same 0.125\nmain;a:b;read_[k] .3125\nmain;gone 1875e-4\n",
		"main_[j];same_[i] 2.\nmain_[0];a:b;read_[k]; 5.0\nmain;_Z4gonev 3\n",
		"main;same 9 2\nmain;a:b;read_[k] 0 5\nmain;gone 1 3\nmain;older 4 0\n",
	};
	const struct entries_request request = { .keys[SORT_SYMBOL] = true,
						 .by_change = true,
						 .min_percent = 0.5 };
	struct stacks stacks;
	char *svg;

	for (size_t i = 0; i < ARRAY_SIZE(saved); i++)
		expect(compared(&stacks, saved[i]), TABLE, request,
		       "All sampled cgroups\n"
		       "10 samples, 10 of cycles in 2.00s; shares may be 31 points off; compared "
		       "with old\n\n"
		       "  --------- SELF --------  ------- CHILDREN ------\n"
		       "   BEFORE     NOW  CHANGE   BEFORE     NOW  CHANGE  SYMBOL\n"
		       "      50%     80%     +30      50%     80%     +30  read\n"
		       "      30%      0%     -30      30%      0%     -30  gone\n"
		       "       0%      0%      +0      50%     80%     +30  a;b\n"
		       "(2 more below --min-percent)\n");
	svg = show(compared(&stacks, saved[0]), SVG, request);
	assert_non_null(strstr(svg, "read (8 samples, 8 of cycles, 80%; was 50%, +30)"));
	free(svg);
}

static void expect_refusal(char *text, const char *reason)
{
	struct baseline baseline = { 0 };
	struct error err;

	assert_int_not_equal(baseline_parse(&baseline, text, strlen(text), &err), 0);
	assert_non_null(strstr(err.text, reason));
	baseline_free(&baseline);
	free(text);
}

TEST(a_bad_baseline_gets_its_reason)
{
	char *deep = xasprintf("%*sleaf 1", BASELINE_MAX_DEPTH, "");

	memset(deep, ';', BASELINE_MAX_DEPTH);
	expect_refusal(deep, "more than 8,192 frames");
	expect_refusal(xstrdup(""), "no samples");
	expect_refusal(xstrdup("a;b 1\nCHILDREN SELF\n"), "line 2");
	expect_refusal(xstrdup("a 1e308\nb 1e308\n"), "too large");
	expect_refusal(xstrdup("a 1\nb 1,5\n"), "line 2");
	expect_refusal(xstrdup("a -1\n"), "line 1");
	expect_refusal(xstrdup("a nan\n"), "line 1");
	expect_refusal(xstrdup("12\n"), "line 1");
	expect_refusal(xstrdup("\x1f\x8b\x08"), "cut short");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recursion_counts_once_and_callers_win_ties),
		cmocka_unit_test(coarser_keys_count_once_too),
		cmocka_unit_test(under_any_keys_selves_add_up_and_children_stay_within_the_whole),
		cmocka_unit_test(periods_weigh_and_percentages_are_per_cgroup),
		cmocka_unit_test(no_children_lists_leaves_and_their_callers),
		cmocka_unit_test(time_off_the_cpu_opens_with_the_programs_own_functions),
		cmocka_unit_test(callee_trees_fold_recursion_and_obey_the_cut_off),
		cmocka_unit_test(json_has_samples_periods_and_trees),
		cmocka_unit_test(folded_stacks_count_samples_only_if_all_weigh_the_same),
		cmocka_unit_test(hostile_names_stay_text_in_every_format),
		cmocka_unit_test(memory_follows_distinct_stacks),
		cmocka_unit_test(a_caller_comes_first_even_if_its_callee_is_also_seen_alone),
		cmocka_unit_test(past_the_memory_limit_no_sample_is_lost),
		cmocka_unit_test(hiding_takes_whole_stacks_by_function_or_thread),
		cmocka_unit_test(a_wait_for_a_runtimes_lock_is_never_hidden_as_idle),
		cmocka_unit_test(only_the_idle_part_of_a_stack_is_hidden),
		cmocka_unit_test(shares_have_only_the_digits_that_their_samples_give),
		cmocka_unit_test(a_baseline_is_matched_by_name_however_it_was_saved),
		cmocka_unit_test(a_bad_baseline_gets_its_reason),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
