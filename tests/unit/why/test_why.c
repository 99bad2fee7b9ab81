/* `cgperf why`, from its command line to its output, on scripted incidents. */
#include <math.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cmd/commands.h"
#include "render/json.h"
#include "unit/scratch.h"
#include "unit/shop.h"
#include "unit/unit.h"
#include "unit/warnings.h"

#define LOSES(...) .losses = { __VA_ARGS__ }
#define WAITS_FOR(server, threads)                                             \
	{                                                                      \
		0.01, 150, LOSES({ REASON_REPLY, server, OVER_10MS, threads }) \
	}
#define WAITING_FOR_DB [WEB] = WAITS_FOR(APP, 0.95), [APP] = WAITS_FOR(DB, 7)

static const struct act calm;
static const struct act throttled_db = {
	.of = { [WEB] = { 0.01, 150,
			  LOSES({ REASON_REPLY, APP, OVER_10MS, 0.8 },
				{ REASON_CPU_RAN, DB, OVER_1MS, 0.15 }) },
		[APP] = WAITS_FOR(DB, 7),
		[DB] = { 0.2, 100, LOSES({ REASON_CPU_LIMIT, DB, OVER_10MS, 0.75 }),
			 .cpu_limit = 0.2 } }
};
static const struct act crowded_web = {
	.of[WEB] = { 0.03, 100, LOSES({ REASON_CPU_RAN, BATCH, OVER_10MS, 0.5 }) }
};

struct world {
	char *root, *dir, *out;
	struct shop shop;
	bool is_recording;
	char *text;
	json_t *line, *findings;
	struct strings warnings;
	struct error err;
};

static int set_up(void **state)
{
	struct world *world = *state = xcalloc(1, sizeof(*world));

	setenv("TZ", "UTC", 1);
	world->root = scratch_make();
	world->dir = xasprintf("%s/history", world->root);
	world->out = xasprintf("%s/out", world->root);
	warnings_catch(&world->warnings);
	shop_open(&world->shop, world->dir, RECORDING_DAY);
	world->is_recording = true;
	for (int role = WEB; role < SHOP_ROLES; role++)
		shop_start(&world->shop, role, NULL, NULL);
	return 0;
}

static void stop(struct world *world)
{
	if (world->is_recording)
		recording_close(&world->shop.recording);
	world->is_recording = false;
}

static int tear_down(void **state)
{
	struct world *world = *state;

	stop(world);
	warnings_end(&world->warnings);
	scratch_remove(world->root);
	json_decref(world->line);
	free(world->text);
	free(world->dir);
	free(world->out);
	free(world);
	return 0;
}

static void play(struct world *world, const struct act *act, int seconds)
{
	shop_play(&world->shop, act, seconds, 1);
}

/* `words` has spaces between them. */
static int run(struct world *world, const char *words)
{
	char *copy = xstrdup(words), *argv[16] = { "why", "--from", world->dir, "-o", world->out };
	int argc = 5, ret;

	stop(world);
	for (char *rest = copy; rest && *rest;)
		argv[argc++] = strsep(&rest, " ");
	ret = cmd_why(argc, argv, &world->err);
	free(world->text);
	world->text = file_read("%s", world->out);
	free(copy);
	return ret;
}

/* Returns how many findings the first line has. */
static size_t ask(struct world *world, const char *words)
{
	char *all = xasprintf("--format=json %s", words);

	assert_int_equal(run(world, all), 0);
	json_decref(world->line);
	world->line = json_loads(world->text, JSON_DISABLE_EOF_CHECK, NULL);
	world->findings = json_object_get(world->line, "findings");
	assert_non_null(world->findings);
	free(all);
	return json_array_size(world->findings);
}

static const char *field(const struct world *world, size_t finding, const char *name)
{
	return json_string_value(json_object_get(json_array_get(world->findings, finding), name))
		       ?: "";
}

static void assert_has(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("no '%s' in: %s", part, text);
}

static void assert_finding(const struct world *world, size_t finding, const char *reason,
			   const char *since, const char *until)
{
	assert_string_equal(field(world, finding, "reason"), reason);
	assert_has(field(world, finding, "since"), since);
	assert_has(field(world, finding, "until"), until);
}

static void a_throttled_database_is_found_through_two_replies(void **state)
{
	struct world *world = *state;
	char *db = xstrdup(world->shop.cgroups[DB]->path);
	json_t *finding;

	play(world, &calm, 65);
	play(world, &throttled_db, 20);
	play(world, &calm, 20);
	assert_int_equal(ask(world, "web"), 1);
	assert_finding(world, 0, "cpu-limit", "00:01:05", "00:01:25");
	assert_string_equal(field(world, 0, "where"), db);
	assert_string_equal(field(world, 0, "culprit"), db);
	finding = json_array_get(world->findings, 0);
	assert_int_equal(json_array_size(json_object_get(finding, "via")), 2);
	assert_in_range(json_integer_value(json_object_get(finding, "lost")), 12e9, 16.5e9);
	assert_has(field(world, 0, "text"), "its own CPU limit of 0.2; it wanted up to 0.9");
	assert_string_equal(field(world, 0, "advice"), "Raise the CPU limit of db/db.");
	assert_has(field(world, 0, "next"), "cgperf blame --namespace shop --pod db --container db "
					    "--since '2026-03-01 00:01:05' "
					    "--until '2026-03-01 00:01:25' --from /");
	free(db);
}

static const struct staged {
	const char *reason, *text;
	struct conduct conduct; /* of the role that has the trouble, which is DB below */
	double busy_cpus;
} every_reason[] = {
	{ "cpu-neighbour", "behind batch/batch",
	  .conduct = { 0.05, 100, LOSES({ REASON_CPU_RAN, BATCH, OVER_10MS, 0.8 }) } },
	{ "cpu-limit", "batch/batch's CPU limit",
	  .conduct = { 0.05, 100, LOSES({ REASON_CPU_LIMIT, BATCH, OVER_10MS, 0.8 }) } },
	{ "cpuset", "CPUs idled",
	  .conduct = { 1, 300, LOSES({ REASON_CPU_RAN, DB, OVER_10MS, 3 }) } },
	{ "saturated", "on all its CPUs",
	  .conduct = { 3.9, 300, LOSES({ REASON_CPU_RAN, DB, OVER_10MS, 3 }) } },
	{ "saturated", "without a pause: it took", .conduct = { .cpus = 0.98, .switches = 20 } },
	{ "more-cpu", "times its usual CPU time", .conduct = { .cpus = 0.5, .switches = 200 } },
	{ "interrupts", "for the traffic of batch/batch",
	  .conduct = { 0.95, 100, LOSES({ REASON_IRQ, BATCH, UNDER_1MS, 0.8 }) } },
	{ "steal", "to the hypervisor",
	  .conduct = { 0.6, 200, LOSES({ REASON_STEAL, 0, UNDER_1MS, 0.5 }) } },
	{ "disk", "behind the requests of batch/batch",
	  .conduct = { 0.02, 100, LOSES({ REASON_DISK_DEVICE, BATCH, OVER_10MS, 2 }) } },
	{ "disk", "dirty pages",
	  .conduct = { 0.02, 100, LOSES({ REASON_DISK_DIRTY, 0, OVER_100MS, 0.9 }) } },
	{ "disk-limit", "its own I/O limit",
	  .conduct = { 0.02, 100, LOSES({ REASON_DISK_LIMIT, DB, OVER_100MS, 2 }) } },
	{ "memory-limit", "its own memory limit of 64 MiB",
	  .conduct = { 0.3, 5000,
		       LOSES({ REASON_RECLAIM_LIMIT, DB, UNDER_1MS, 0.15 },
			     { REASON_DISK_DEVICE, DB, UNDER_1MS, 0.5 }),
		       .memory_limit_mib = 64 } },
	{ "memory-host", "for the host and not at a limit",
	  .conduct = { 0.05, 200, LOSES({ REASON_MEMORY_HOST, 0, OVER_1MS, 0.8 }) } },
	{ "lock", "held by batch/batch",
	  .conduct = { 0.02, 50, LOSES({ REASON_LOCK, BATCH, OVER_100MS, 3 }) } },
	{ "stopped", "was frozen", .conduct = { LOSES({ REASON_FROZEN, DB, OVER_100MS, 4 }) } },
	{ "stopped", "by a signal", .conduct = { LOSES({ REASON_SIGNAL, 0, OVER_100MS, 4 }) } },
	{ "kernel", "uninterruptible",
	  .conduct = { 0.01, 10, LOSES({ REASON_KERNEL, 0, OVER_100MS, 1 }) } },
	{ "reply", "from another host",
	  .conduct = { 0.02, 100, LOSES({ REASON_REPLY_REMOTE, 0, OVER_100MS, 2 }) } },
};

static void every_reason_is_found_in_the_service_and_behind_it(void **state)
{
	enum { APART = 30, LENGTH = 8 };
	struct world *world = *state;
	char *db = xstrdup(world->shop.cgroups[DB]->path);

	for (size_t i = 0; i < ARRAY_SIZE(every_reason); i++) {
		play(world, &calm, APART - LENGTH);
		play(world,
		     &(struct act){ .of = { WAITING_FOR_DB, [DB] = every_reason[i].conduct } },
		     LENGTH);
	}
	for (size_t i = 0; i < 2 * ARRAY_SIZE(every_reason); i++) {
		const struct staged *staged = &every_reason[i / 2];
		uint64_t end = RECORDING_DAY / NS_PER_SEC + (i / 2 + 1) * APART;
		char *words = xasprintf("%s --last=%d --until=@%ju", i % 2 ? "web" : "db", APART,
					(uintmax_t)end);

		if (ask(world, words) != 1)
			fail_msg("%s: %s", staged->reason, world->text);
		assert_string_equal(field(world, 0, "reason"), staged->reason);
		assert_string_equal(field(world, 0, "where"), db);
		assert_string_equal(field(world, 0, "since"),
				    time_rfc3339((end - LENGTH) * NS_PER_SEC).text);
		assert_has(field(world, 0, "text"), staged->text);
		free(words);
	}
	assert_int_equal(ask(world, "web"), ARRAY_SIZE(every_reason));
	free(db);
}

static void a_busy_sibling_counts_only_if_the_work_slowed(void **state)
{
	const struct act alone = { .of[DB] = { .cpus = 0.4, .switches = 2000 } };
	struct act beside = { .of[DB] = { 0.4, 2000, LOSES({ REASON_SIBLING, BATCH, 0, 0.38 }) } };
	struct world *world = *state;

	play(world, &alone, 60);
	play(world, &beside, 10);
	play(world, &alone, 10);
	beside.of[DB].cpus = beside.of[DB].losses[0].rate = 0.66;
	play(world, &beside, 10);
	assert_int_equal(ask(world, "db"), 1);
	assert_finding(world, 0, "sibling", "00:01:20", "00:01:30");
}

static void the_trail_ends_at_a_server_that_is_slow_for_no_visible_reason(void **state)
{
	struct world *world = *state;

	play(world, &calm, 40);
	play(world, &(struct act){ .of = { WAITING_FOR_DB }, .load = 0.4 }, 10);
	assert_int_equal(ask(world, "web"), 1);
	assert_finding(world, 0, "reply", "00:00:40", "00:00:50");
	assert_has(field(world, 0, "text"), "Nothing that was measured held db/db back");
	assert_has(field(world, 0, "next"), "cgperf profile --off-cpu --namespace shop --pod db");
}

static void a_frozen_server_is_found_though_it_never_answers(void **state)
{
	struct world *world = *state;

	play(world, &calm, 40);
	play(world,
	     &(struct act){ .of = { [WEB] = WAITS_FOR(APP, 1),
				    [APP] = WAITS_FOR(SHOP_NOBODY, 8),
				    [DB] = { LOSES({ REASON_FROZEN, DB, OVER_100MS, 4 }) } } },
	     10);
	assert_int_equal(ask(world, "web"), 1);
	assert_has(field(world, 0, "text"), "db/db was frozen.");
}

static void bursts_lulls_blips_and_background_work_are_no_findings(void **state)
{
	static const struct act acts[] = {
		{ .load = 4 },
		{ .load = 0.01 },
		{ .of[DB] = { 0.06, 220, LOSES({ REASON_DISK_DEVICE, DB, OVER_10MS, 1 }) } },
	};
	struct world *world = *state;

	for (size_t i = 0; i < ARRAY_SIZE(acts); i++) {
		play(world, &calm, 20);
		play(world, &acts[i], 20);
	}
	play(world, &crowded_web, 1);
	assert_int_equal(ask(world, "web"), 0);
	assert_int_equal(run(world, "web"), 0);
	assert_has(world->text, "Nothing held web/web back.\nChecked: ");
	assert_has(world->text, "A sleep or a full pool inside it looks like idleness.");
	assert_has(world->text, "waiting for replies from app/app");
	assert_null(strstr(world->text, "What is usual for"));
	assert_int_equal(ask(world, "db"), 1);
}

static void without_history_a_limit_is_still_found_and_the_lack_is_said(void **state)
{
	struct world *world = *state;

	play(world, &throttled_db, 5);
	play(world, &calm, 5);
	assert_int_equal(ask(world, "web"), 1);
	assert_finding(world, 0, "cpu-limit", "00:00:00", "00:00:05");
	assert_true(json_is_false(json_object_get(world->line, "compared")));
	assert_int_equal(run(world, "web --since 2026-03-01T00:00:05Z"), 0);
	assert_has(world->text, "Nothing held web/web back.");
	assert_has(world->text, "What is usual for web/web is not known");
}

static void a_limit_that_always_binds_is_not_excused_as_usual(void **state)
{
	struct world *world = *state;

	play(world, &throttled_db, 90);
	assert_int_equal(ask(world, "web"), 1);
	assert_finding(world, 0, "cpu-limit", "00:00:00", "00:01:30");
	assert_has(field(world, 0, "text"), "It is like this most of the time.");
}

static void earlier_incidents_and_a_new_pod_do_not_spoil_what_is_usual(void **state)
{
	const struct act slow = { .of = { WAITING_FOR_DB }, .load = 0.4 };
	struct world *world = *state;

	shop_start(&world->shop, WEB, "web-7d9f8c6b5-x2x4z", NULL);
	play(world, &slow, 70);
	play(world, &calm, 50);
	shop_start(&world->shop, WEB, "web-5b8c7d9f6-q7w8r", NULL);
	play(world, &slow, 6);
	assert_int_equal(ask(world, "--pod=web-5b8c7d9f6-q7w8r --since=2026-03-01T00:02:00Z"), 1);
	assert_has(field(world, 0, "text"), "times as long as usual");
}

static void a_day_gives_its_episodes_worst_first_and_to_the_second(void **state)
{
	struct world *world = *state;

	shop_play(&world->shop, &calm, 190, 60);
	play(world, &calm, 52);
	play(world, &crowded_web, 12);
	play(world, &calm, 56);
	shop_play(&world->shop, &calm, 287, 60);
	play(world, &calm, 5);
	play(world, &throttled_db, 155);
	play(world, &crowded_web, 20);
	shop_play(&world->shop, &calm, 100, 60);
	assert_int_equal(ask(world, "web"), 3);
	assert_finding(world, 0, "cpu-limit", "07:59:05", "08:01:40");
	assert_finding(world, 1, "cpu-neighbour", "08:01:40", "08:02:00");
	assert_finding(world, 2, "cpu-neighbour", "03:10:52", "03:11:04");

	/* The whole host: web, app and db all lose to one limit, and batch spins as it always does.
	 */
	assert_int_equal(run(world, "--limit=2"), 0);
	assert_has(world->text, "07:59:05 to 08:01:40  app/app waited for replies from db/db");
	assert_has(world->text, "also held back web/web.");
	assert_has(world->text, "These are the worst of 3 findings");
}

static void a_brief_stall_is_explained_from_the_sum_of_its_minute(void **state)
{
	static const struct act minute = {
		.of = { [WEB] = { 0.03, 370,
				  LOSES({ REASON_REPLY, APP, OVER_1MS, 0.17 },
					{ REASON_REPLY, APP, OVER_10MS, 0.15 }) },
			[APP] = { 0.09, 550, LOSES({ REASON_REPLY, DB, OVER_10MS, 1.2 }) },
			[DB] = { 0.05, 190, LOSES({ REASON_CPU_LIMIT, DB, OVER_10MS, 0.14 }) } }
	};
	struct world *world = *state;

	shop_play(&world->shop, &calm, 40, 60);
	shop_play(&world->shop, &minute, 1, 60);
	shop_play(&world->shop, &calm, 5, 60);
	assert_int_equal(ask(world, "web"), 1);
	assert_finding(world, 0, "cpu-limit", "00:40:00", "00:41:00");
}

static void a_busy_event_loop_that_shows_nothing_still_leads_to_its_server(void **state)
{
	struct act act = { .of[WEB] = { 0.3, 9000,
					LOSES({ REASON_REPLY, APP, UNDER_1MS, 0.68 }) } };
	struct world *world = *state;

	shop_play(&world->shop, &act, 40, 60);
	play(world, &act, 20);
	act.of[APP] = (struct conduct){ .cpus = 0.6, .switches = 600 };
	play(world, &act, 25);
	act.of[APP] = calm.of[APP];
	play(world, &act, 15);
	shop_play(&world->shop, &act, 40, 60);
	assert_int_equal(ask(world, "web"), 1);
	assert_finding(world, 0, "more-cpu", "00:40:20", "00:40:45");
}

static void a_cause_that_recurs_does_not_hide_a_lesser_one(void **state)
{
	struct world *world = *state;

	shop_play(&world->shop, &calm, 60, 60);
	for (int i = 0; i < 12; i++) {
		play(world, &calm, 20);
		play(world, &throttled_db, 6);
	}
	play(world, &calm, 20);
	play(world, &crowded_web, 5);
	assert_int_equal(run(world, "web"), 0);
	assert_has(world->text, "It happened 10 more times, from 01:0");
	assert_has(world->text, "01:05:32 to 01:05:37  web/web waited for a CPU");
}

static void a_server_that_a_saved_file_lacks_is_not_called_healthy(void **state)
{
	struct world *world = *state;
	char *saved = xasprintf("%s/saved", world->root);

	play(world, &calm, 30);
	play(world, &throttled_db, 10);
	stop(world);
	assert_int_equal(
		cmd_save(6, (char *[]){ "save", "web", "--from", world->dir, "-o", saved, NULL },
			 &world->err),
		0);
	free(world->dir);
	world->dir = saved;
	assert_int_equal(ask(world, "web"), 1);
	assert_has(field(world, 0, "text"), "app/app was left out of the saved file");
}

static void a_server_that_is_killed_again_and_again_is_one_story(void **state)
{
	const struct act killed = { .of[DB] = { 0.1, 200, LOSES({ REASON_OOM_LIMIT, DB, 0, 1 }),
						.memory_limit_mib = 512 } };
	struct world *world = *state;

	play(world, &calm, 30);
	for (int i = 0; i < 3; i++) {
		play(world, &killed, 1);
		shop_start(&world->shop, DB, NULL, NULL);
		play(world, &calm, 19);
	}
	assert_int_equal(ask(world, "web"), 1);
	assert_finding(world, 0, "oom-kill", "00:00:30", "00:01:11");
	assert_has(field(world, 0, "text"),
		   "db/db lost 3 processes to the OOM killer, at its own memory limit of 512 MiB.");
	assert_int_equal(ask(world, "db"), 1);
	assert_ptr_equal(strchr(world->text, '\n'), strrchr(world->text, '\n'));
}

static void what_happens_between_two_kills_is_its_own_finding(void **state)
{
	const struct act killed = { .of[WEB] = { 0.1, 200, LOSES({ REASON_OOM_HOST, 0, 0, 1 }) } };
	struct world *world = *state;

	play(world, &calm, 30);
	play(world, &killed, 1);
	play(world, &calm, 15);
	play(world, &crowded_web, 10);
	play(world, &calm, 15);
	play(world, &killed, 1);
	assert_int_equal(ask(world, "web"), 2);
	assert_finding(world, 0, "cpu-neighbour", "00:00:46", "00:00:56");
	assert_finding(world, 1, "oom-kill", "00:00:30", "00:01:12");
}

static void a_server_is_never_to_be_restrained_for_its_clients_sake(void **state)
{
	struct world *world = *state;

	play(world, &calm, 30);
	play(world,
	     &(struct act){ .of[APP] = { 0.1, 600,
					 LOSES({ REASON_REPLY, DB, UNDER_1MS, 0.08 },
					       { REASON_CPU_RAN, DB, OVER_10MS, 1 }) } },
	     10);
	assert_int_equal(ask(world, "app"), 1);
	assert_string_equal(field(world, 0, "advice"), "Give app/app and db/db separate CPUs.");
}

static void a_noisy_neighbour_is_not_to_be_helped_unless_it_is_asked_about(void **state)
{
	struct world *world = *state;
	struct act act = crowded_web;

	act.of[BATCH] = (struct conduct){ 1, 300, LOSES({ REASON_CPU_RAN, BATCH, OVER_10MS, 7 }) };
	play(world, &calm, 30);
	play(world, &act, 10);
	assert_int_equal(run(world, ""), 0);
	assert_has(world->text, "Lower the CPU weight of batch/batch");
	assert_null(strstr(world->text, "Widen"));
	assert_int_equal(ask(world, "batch --since=2026-03-01T00:00:30Z"), 1);
	assert_string_equal(field(world, 0, "reason"), "cpuset");
}

static void hostile_names_stay_text(void **state)
{
	struct world *world = *state;

	shop_start(&world->shop, DB, "$(reboot)", "a'b\033c\n%n");
	play(world, &throttled_db, 5);
	assert_int_equal(run(world, "web"), 0);
	assert_null(strchr(world->text, '\033'));
	assert_has(world->text, "a'b\\x1bc\\x0a%n");
	assert_int_equal(ask(world, "web"), 1);
	assert_has(field(world, 0, "next"), "--pod '$(reboot)' --container $'a\\x27b\\x1b");
}

static void the_page_is_private_and_no_name_can_end_its_data(void **state)
{
	struct world *world = *state;
	struct stat status;

	shop_start(&world->shop, DB, NULL, "</script><img>\033");
	play(world, &throttled_db, 5);
	assert_int_equal(run(world, "web --format=html"), 0);
	assert_has(world->text, "CPU limit of db/\\u003c/script>\\u003cimg>\\\\x1b");
	assert_null(strstr(world->text, "<img>"));
	assert_null(strstr(world->text, "batch/batch"));
	assert_int_equal(stat(world->out, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
}

static void restarts_and_changes_of_limit_are_told_though_nothing_was_lost(void **state)
{
	static const struct act limited = { .of[APP] = { 0.1, 600, .cpu_limit = 2 } };
	struct world *world = *state;
	json_t *events;

	play(world, &calm, 20);
	shop_start(&world->shop, APP, NULL, NULL);
	play(world, &calm, 20);
	play(world, &limited, 20);
	assert_int_equal(ask(world, "app"), 0);
	events = json_object_get(world->line, "events");
	assert_int_equal(json_array_size(events), 2);
	assert_string_equal(json_string_value(json_object_get(json_array_get(events, 0), "kind")),
			    "restart");
	assert_int_equal(run(world, "app"), 0);
	assert_has(world->text, "00:00:20 to 00:00:21  restarted\n");
	assert_has(world->text, "00:00:40 to 00:00:41  cpu-limit from none to 2");
}

/* Some runtimes set it on a cgroup inside the container. */
static void a_limit_that_binds_now_and_then_has_not_changed(void **state)
{
	static const struct act throttled = {
		.of[BATCH] = { 0.2, 100, LOSES({ REASON_CPU_LIMIT, BATCH, OVER_10MS, 0.01 }),
			       .cpu_limit = 0.2 }
	};
	struct world *world = *state;
	struct shop *shop = &world->shop;

	shop->cgroups[BATCH] = cgroup_tree_add(shop->recording.script.tree, 1 << 20,
					       shop->cgroups[APP]->id, "inner");
	for (int i = 0; i < 3; i++) {
		play(world, &throttled, 2);
		play(world, &calm, 2);
	}
	ask(world, "app");
	assert_int_equal(json_array_size(json_object_get(world->line, "events")), 0);
}

static void a_name_that_matches_nothing_is_an_error(void **state)
{
	struct world *world = *state;

	play(world, &calm, 2);
	assert_true(run(world, "wbe") < 0);
	assert_has(world->warnings.at[world->warnings.len - 1], "web");
	assert_true(run(world, "web --duration=1s") < 0 && world->err.usage);
}

#define IN_WORLD(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_WORLD(a_throttled_database_is_found_through_two_replies),
		IN_WORLD(every_reason_is_found_in_the_service_and_behind_it),
		IN_WORLD(a_busy_sibling_counts_only_if_the_work_slowed),
		IN_WORLD(the_trail_ends_at_a_server_that_is_slow_for_no_visible_reason),
		IN_WORLD(a_frozen_server_is_found_though_it_never_answers),
		IN_WORLD(bursts_lulls_blips_and_background_work_are_no_findings),
		IN_WORLD(without_history_a_limit_is_still_found_and_the_lack_is_said),
		IN_WORLD(a_limit_that_always_binds_is_not_excused_as_usual),
		IN_WORLD(earlier_incidents_and_a_new_pod_do_not_spoil_what_is_usual),
		IN_WORLD(a_day_gives_its_episodes_worst_first_and_to_the_second),
		IN_WORLD(a_brief_stall_is_explained_from_the_sum_of_its_minute),
		IN_WORLD(a_busy_event_loop_that_shows_nothing_still_leads_to_its_server),
		IN_WORLD(a_cause_that_recurs_does_not_hide_a_lesser_one),
		IN_WORLD(a_server_that_a_saved_file_lacks_is_not_called_healthy),
		IN_WORLD(a_server_that_is_killed_again_and_again_is_one_story),
		IN_WORLD(what_happens_between_two_kills_is_its_own_finding),
		IN_WORLD(a_server_is_never_to_be_restrained_for_its_clients_sake),
		IN_WORLD(a_noisy_neighbour_is_not_to_be_helped_unless_it_is_asked_about),
		IN_WORLD(restarts_and_changes_of_limit_are_told_though_nothing_was_lost),
		IN_WORLD(a_limit_that_binds_now_and_then_has_not_changed),
		IN_WORLD(hostile_names_stay_text),
		IN_WORLD(the_page_is_private_and_no_name_can_end_its_data),
		IN_WORLD(a_name_that_matches_nothing_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
