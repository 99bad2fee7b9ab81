#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "select/path_glob.h"
#include "select/selection.h"
#include "unit/cgroups.h"
#include "unit/naming.h"
#include "unit/unit.h"
#include "unit/warnings.h"

#define MOUNT "/sys/fs/cgroup"
#define POD "/kubepods/pod" UID

/* In place of a label. */
enum { PATH = -1, PERF = -2, NAME = -3 };

static void add(struct selection_request *request, int how, const char *typed)
{
	strings_add(how == PATH	  ? &request->paths
		    : how == PERF ? &request->perf_lists
		    : how == NAME ? &request->names
				  : &request->labels[how],
		    typed);
}

static struct selection *open_request(struct host *host, struct selection_request *request)
{
	struct selection *selection;
	struct error err;

	assert_int_equal(
		selection_new(request, MOUNT, host->tree, host_namer(host), &selection, &err), 0);
	selection_request_free(request);
	return selection;
}

static struct selection *open_one(struct host *host, int how, const char *typed)
{
	struct selection_request request = { 0 };

	add(&request, how, typed);
	return open_request(host, &request);
}

static void expect_chosen(struct selection *selection, uint64_t since_ns, const char *expected)
{
	char text[2048] = " ", *end = text;
	const struct chosen *chosen;
	size_t count;

	selection_update(selection, since_ns);
	chosen = selection_chosen(selection, &count);
	for (size_t i = 0; i < count; i++) {
		end += sprintf(end, " %s", chosen[i].cgroup->path);
		assert_ptr_equal(selection_covering(selection, chosen[i].cgroup), &chosen[i]);
	}
	assert_string_equal(text + 1, expected);
}

static void expect(struct host *host, int how, const char *typed, const char *expected)
{
	struct selection *selection = open_one(host, how, typed);

	expect_chosen(selection, 0, expected);
	selection_free(selection);
}

static void make_tree(struct host *host)
{
	static const char *const paths[] = { "/a/b/c", "/a/d", "/ab", "/x,y",
					     "/s/my\\x2dapp.service" };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		cgroups_make(host->tree, paths[i]);
}

HOST_TEST(a_path_may_be_spelled_many_ways)
{
	static const char *const spellings[] = {
		"/a/b",	   "a/b",      "a/b/",	     "//a///b//",
		"./a/./b", " a/b\r\n", MOUNT "/a/b", MOUNT "//a/b/"
	};

	make_tree(host);
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		expect(host, PATH, spellings[i], "/a/b");
	expect(host, PATH, "/", "/");
	expect(host, PATH, MOUNT "/", "/");
	expect(host, PATH, MOUNT "a/b", "");
	expect(host, PATH, "x,y", "/x,y");
	expect(host, PATH, "[idle]", "[idle]");
	expect(host, PERF, "[lost]", "[lost]");
	cgroups_make(host->tree, "/space ");
	expect(host, PATH, "space ", "/space ");
}

HOST_TEST(globs)
{
	make_tree(host);
	expect(host, PATH, "a*", "/a /ab");
	expect(host, PATH, "*", "/a /ab /x,y /s");
	expect(host, PATH, "a/*", "/a/b /a/d");
	expect(host, PATH, "a/**", "/a/b /a/b/c /a/d");
	expect(host, PATH, "**/c", "/a/b/c");
	expect(host, PATH, "a/**/[bc]", "/a/b /a/b/c");
	expect(host, PATH, "**.service", "/s/my\\x2dapp.service");
	expect(host, PATH, "s/my\\x2d*", "/s/my\\x2dapp.service");
}

TEST(glob_details)
{
	char *many = xasprintf("/%0200d", 0);

	assert_true(path_glob_match("/?", "/\xc3\xa9"));
	assert_false(path_glob_match("/a?b", "/a/b"));
	assert_false(path_glob_match("/a[!x]b", "/a/b"));
	assert_true(path_glob_match("/[a-c][]][^a]", "/b]b"));
	assert_true(path_glob_match("/a[*", "/a[b"));
	assert_false(path_glob_match("/**/b", "/ab"));
	assert_true(path_glob_match("/**/a*/c", "/ab/ab/c"));
	assert_false(path_glob_match("/*0*0*0*0*0*0**0*0*0*0**0*0*0*0*0*0*0*1", many));
	free(many);
}

HOST_TEST(an_exact_path_wins_over_a_glob)
{
	cgroups_make(host->tree, "/job1");
	expect(host, PATH, "job[1]", "/job1");
	cgroups_make(host->tree, "/job[1]");
	expect(host, PATH, "job[1]", "/job[1]");
	expect(host, PERF, "job[1]", "/job[1]");
}

HOST_TEST(perf_lists)
{
	make_tree(host);
	expect(host, PERF, "a/d, /ab,,/", "/ /a/d /ab");
	expect(host, PERF, "a.", "");
	expect(host, PERF, "^a", "/a /a/b /a/b/c /a/d /ab");
	expect(host, PERF, "^a/", "/a/b /a/b/c /a/d");
	expect(host, PERF, "^a/.$", "/a/b /a/d");
	expect(host, PERF, "c$|y$", "/a/b/c /x,y");
	expect(host, PERF, "/[ab]$,s", "/a /a/b /s");
	expect(host, PERF, MOUNT "/[ab]$", "/a");
	expect(host, PERF, "^[ab]{1,2}$", "/a /ab");
	expect(host, PERF, "s/my\\x2d.*", "/s/my\\x2dapp.service");
}

HOST_TEST(regular_expressions_up_to_the_limits_work)
{
	make_tree(host);
	expect(host, PERF, "a{16384}", "");
	expect(host, PERF, "x{0,511}y$", "/x,y");
	expect(host, PERF, "(^|$){6}ab", "/ab");
	expect(host, PERF, "^ab/**", "/ab");
	expect(host, PERF, "^[[:alpha:]{(]{2}$", "/ab");
	/* Enough text for it to be compiled again on the way. */
	for (int i = 0; i < 100; i++) {
		char path[256];

		snprintf(path, sizeof(path), "/%0200d", i);
		cgroups_make(host->tree, path);
	}
	cgroups_make(host->tree, "/last");
	expect(host, PERF, "^(ab|last)$", "/ab /last");
}

HOST_TEST(a_comma_lists_paths_unless_a_cgroup_has_it_in_its_name)
{
	struct selection *selection;

	make_tree(host);
	expect(host, PATH, "ab,a/d", "/a/d /ab");
	expect(host, PATH, "ab, a/*,,ab", "/a/b /a/d /ab");
	cgroups_make(host->tree, "/x");
	expect(host, PATH, "x,y", "/x,y");
	cgroups_make(host->tree, "/ab,s");
	expect(host, PATH, "ab,s", "/ab,s");

	selection = open_one(host, PATH, "ab,typo");
	expect_chosen(selection, 0, "/ab");
	assert_int_equal(selection_warn_unmatched(selection), 1);
	selection_free(selection);
}

HOST_TEST(a_comma_lists_names)
{
	cgroups_make(host->tree, "/system.slice/a.service");
	cgroups_make(host->tree, "/system.slice/b.service");
	cgroups_make(host->tree, "/system.slice/c.service");
	expect(host, LABEL_UNIT, "a, c", "/system.slice/a.service /system.slice/c.service");
}

HOST_TEST(bad_patterns_are_usage_errors)
{
	static const struct {
		int how;
		const char *typed, *says;
	} cases[] = {
		{ PERF, "a,(b", "'(b' is not a regular expression" },
		{ PERF, "((((a{255}){255}){255}){255})", "is too large" },
		{ PERF, "a++++++++++++++++++++++++++++++++", "is too large" },
		{ PERF, "(a{99999999999999999999}){0}", "is too large" },
		{ PERF, "((\\[{255}){255}]){255}", "is too large" },
		{ PERF, "a{16385}", "the limit is 16384 characters" },
		{ PERF, "a{0,513}", "and 512 operators" },
		{ PERF, "(|)(\\1\\1)*", "back-reference" },
		{ PERF, "(^|$){7}", "more than 6 parts that match the empty string" },
		{ PERF, "(\\b\\b(^a?){9})*", "match the empty string" },
		{ PERF, "(((((((((((((((((((((((((((((((((a", "more than 32 deep" },
		{ PERF, " , ", "needs a name" },
		{ PATH, "", "-G needs a path" },
		{ LABEL_POD, " ", "--pod needs a name" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct selection_request request = { 0 };
		struct selection *selection;
		struct error err;

		add(&request, cases[i].how, cases[i].typed);
		assert_int_equal(selection_new(&request, NULL, host->tree, NULL, &selection, &err),
				 -EINVAL);
		assert_true(err.usage);
		assert_non_null(strstr(err.text, cases[i].says));
		selection_request_free(&request);
	}
}

HOST_TEST(cgroups_come_and_go)
{
	struct selection *selection = open_one(host, PATH, "jobs/*");
	struct cgroup *first;

	expect_chosen(selection, 0, "");
	first = cgroups_make(host->tree, "/jobs/a");
	cgroups_make(host->tree, "/jobs/b");
	expect_chosen(selection, 0, "/jobs/a /jobs/b");
	assert_ptr_equal(
		selection_covering(selection, cgroups_make(host->tree, "/jobs/b/c"))->cgroup,
		cgroups_make(host->tree, "/jobs/b"));
	assert_null(selection_covering(selection, first->parent));

	cgroup_tree_remove(host->tree, first->id, 100);
	cgroups_make(host->tree, "/jobs/a");
	expect_chosen(selection, 100, "/jobs/a /jobs/b /jobs/a");
	expect_chosen(selection, 101, "/jobs/b /jobs/a");
	assert_int_equal(first->holds, 0);
	expect_chosen(selection, 99, "/jobs/b /jobs/a /jobs/a");
	selection_free(selection);
}

HOST_TEST(containers_images_and_units)
{
	static const char *const images[] = { "redis",	       "redis:7",
					      "library/redis", "example.org:5000/library/redis",
					      "red*",	       "*/redis:7@*" };

	make_tree(host);
	host_write_docker(host, ID, "cache", "example.org:5000/library/redis:7@sha256:ab");
	cgroups_make(host->tree, "/docker/" ID "/init.scope");
	expect(host, LABEL_CONTAINER, "cache", "/docker/" ID);
	expect(host, LABEL_CONTAINER, " CA* ", "/docker/" ID);
	expect(host, LABEL_CONTAINER, "0123", "/docker/" ID);
	expect(host, LABEL_CONTAINER, ID, "/docker/" ID);
	expect(host, LABEL_CONTAINER, "cach", "");
	for (size_t i = 0; i < ARRAY_SIZE(images); i++)
		expect(host, LABEL_IMAGE, images[i], "/docker/" ID);
	expect(host, LABEL_IMAGE, "redis:6", "");
	expect(host, LABEL_IMAGE, "example.org", "");
	expect(host, LABEL_UNIT, "my\\x2dapp.service", "/s/my\\x2dapp.service");
	expect(host, LABEL_UNIT, "my-app", "/s/my\\x2dapp.service");
	cgroups_make(host->tree, "/s/my\\x2dapp.service/worker");
	expect(host, NAME, "my-app,cache", "/s/my\\x2dapp.service /docker/" ID);
	expect(host, LABEL_CONTAINER, "my-app", "");
}

HOST_TEST(every_label_must_fit_and_the_topmost_is_chosen)
{
	struct selection_request request = { 0 };
	struct selection *selection;

	host_write_containerd(host, ID, "web-0", "app");
	host_write_docker(host, OTHER_ID, "app", "x");
	cgroups_make(host->tree, POD "/" ID "/sub");
	cgroups_make(host->tree, "/docker/" OTHER_ID);
	expect(host, LABEL_POD, "web-*", POD);
	expect(host, LABEL_NAMESPACE, "shop", POD);
	expect(host, LABEL_CONTAINER, "app", POD "/" ID " /docker/" OTHER_ID);

	add(&request, LABEL_CONTAINER, "app");
	add(&request, LABEL_NAMESPACE, "other");
	add(&request, LABEL_NAMESPACE, "shop");
	add(&request, PATH, "docker");
	selection = open_request(host, &request);
	expect_chosen(selection, 0, POD "/" ID " /docker");
	selection_free(selection);
}

HOST_TEST(a_name_that_comes_late_is_chosen_then)
{
	struct selection *by_name = open_one(host, LABEL_CONTAINER, "web");
	struct selection *by_chance = open_one(host, LABEL_CONTAINER, "*ab");
	struct cgroup *cgroup = cgroups_make(host->tree, "/docker/" ID);

	expect_chosen(by_name, 0, "");
	expect_chosen(by_chance, 0, "/docker/" ID);
	host_write_docker(host, ID, "web", "x");
	namer_labels(host->namer, cgroup, cgroup->labels->retry_ns);
	expect_chosen(by_name, 0, "/docker/" ID);
	expect_chosen(by_chance, 0, "");
	selection_free(by_name);
	selection_free(by_chance);
	assert_int_equal(cgroup->holds, 0);
}

HOST_TEST(a_renamed_container_is_chosen_by_either_name)
{
	struct selection *before = open_one(host, LABEL_CONTAINER, "green");
	struct selection *after = open_one(host, LABEL_CONTAINER, "web");

	host_write_docker(host, ID, "green", "x");
	cgroups_make(host->tree, "/docker/" ID "/inner");
	expect_chosen(before, 0, "/docker/" ID);
	expect_chosen(after, 0, "");
	host_write_docker(host, ID, "web", "x");
	namer_follow_renames(host->namer, host->tree, host->now + NS_PER_SEC);
	expect_chosen(before, 0, "/docker/" ID);
	expect_chosen(after, 0, "/docker/" ID);
	selection_free(before);
	selection_free(after);
}

static void expect_warning(struct selection *selection, const char *expected)
{
	struct strings lines = { 0 };

	warnings_catch(&lines);
	selection_update(selection, 0);
	assert_int_equal(selection_warn_unmatched(selection), !!*expected);
	assert_int_equal(lines.len, !!*expected);
	assert_string_equal(lines.len ? lines.at[0] : "", expected);
	warnings_end(&lines);
	selection_free(selection);
}

HOST_TEST(what_matches_nothing_is_warned_of)
{
	struct selection_request request = { 0 };

	make_tree(host);
	cgroups_make(host->tree, "/lxc/web");
	expect_warning(open_one(host, PATH, "a/d"), "");
	expect_warning(open_one(host, PATH, "a/b/x"),
		       "no cgroup matches 'a/b/x'; the nearest is '/a/b/c'");
	expect_warning(open_one(host, PATH, "web"),
		       "no cgroup matches 'web'; the nearest is '/lxc/web'");
	expect_warning(open_one(host, LABEL_CONTAINER, "wbe"),
		       "no container matches 'wbe'; the nearest is 'web'");
	expect_warning(open_one(host, LABEL_POD, "p"), "no pod matches 'p'");

	add(&request, LABEL_CONTAINER, "web");
	add(&request, LABEL_UNIT, "my-app");
	expect_warning(open_request(host, &request),
		       "each name matches something, but no cgroup matches them all at once");
}

HOST_TEST(a_name_under_the_wrong_option_gets_the_right_one)
{
	static const struct {
		int how;
		const char *typed, *says;
	} cases[] = {
		{ LABEL_CONTAINER, "web", "no container matches 'web' so far; try --unit web" },
		{ LABEL_UNIT, "app", "no unit matches 'app' so far; try --container app" },
		{ NAME, "db-0", "no container or unit matches 'db-0' so far; try --pod db-0" },
		{ PATH, "web", "no cgroup matches 'web'; try --unit web" },
		{ NAME, "a/d", "no container or unit matches 'a/d'; try -G /a/d" },
		{ NAME, "wbe", "no container or unit matches 'wbe'; the nearest is 'web'" },
		{ LABEL_UNIT, "wbe", "no unit matches 'wbe'; the nearest is 'web'" },
		{ LABEL_CONTAINER, "mail", "no container matches 'mail'" },
		{ LABEL_CONTAINER, "we*", "no container matches 'we*'" },
	};

	make_tree(host);
	host_write_containerd(host, ID, "db-0", "app");
	cgroups_make(host->tree, POD "/" ID);
	cgroups_make(host->tree, "/docker/" OTHER_ID);
	cgroups_make(host->tree, "/system.slice/web.service");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		expect_warning(open_one(host, cases[i].how, cases[i].typed), cases[i].says);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		host_test(a_path_may_be_spelled_many_ways),
		host_test(globs),
		cmocka_unit_test(glob_details),
		host_test(an_exact_path_wins_over_a_glob),
		host_test(perf_lists),
		host_test(regular_expressions_up_to_the_limits_work),
		host_test(a_comma_lists_paths_unless_a_cgroup_has_it_in_its_name),
		host_test(a_comma_lists_names),
		host_test(bad_patterns_are_usage_errors),
		host_test(cgroups_come_and_go),
		host_test(containers_images_and_units),
		host_test(every_label_must_fit_and_the_topmost_is_chosen),
		host_test(a_name_that_comes_late_is_chosen_then),
		host_test(a_renamed_container_is_chosen_by_either_name),
		host_test(what_matches_nothing_is_warned_of),
		host_test(a_name_under_the_wrong_option_gets_the_right_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
