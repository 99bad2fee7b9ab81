/* Keys go in and screens come out, over a scripted feed on a machine of 2 sockets and 4 cores. */
#include <stdio.h>

#include "base/clock.h"
#include "rows/row_key.h"
#include "top/causes.h"
#include "top/draw.h"
#include "top/keys.h"
#include "unit/unit.h"

enum { CPUS = 4, WIDTH = 110, HEIGHT = 30, FIRST_ROW = 3 };
enum { CLOCK, FAULTS, THROTTLED, COUNTED, LOST = COUNTED, KILLS, COLUMNS };
enum { ROOT = 1, PODS, POD, API, INNER, SIDECAR, BATCH, LATE, DATABASE };

/* In every second from `from` up to `to`. */
struct work {
	uint64_t id;
	int cpu, from, to;
	uint64_t ms, faults, throttled_ms;
};

/* In every second. The amount is milliseconds, or kills. */
struct loss {
	uint64_t id;
	enum reason reason;
	uint64_t other, amount;
};

struct world {
	struct feed feed;
	struct topology topology;
	struct columns columns;
	struct plan plan;
	struct plan_request asked;
	VEC(struct work) script;
	const struct loss *losses; /* ends with a zeroed one; may be NULL */
	int oldest, now;	   /* seconds */
	uint64_t doubt;		   /* about the faults of each piece of work */
	struct view view;
	char text[HEIGHT][WIDTH + 1];
	enum style styles[HEIGHT][WIDTH];
};

static void add_loss(struct world *world, const struct loss *loss, struct tally *tally)
{
	struct cgroup *victim = cgroup_tree_find(world->feed.tree, loss->id);
	uint64_t amount = loss->amount * (reason_info(loss->reason)->is_count ? 1 : NS_PER_MS);

	waits_add_cause(&tally_cell(tally, victim, 0)->waits, victim,
			&(struct cause){ cgroup_tree_find(world->feed.tree, loss->other),
					 loss->reason, .by_length = { amount } });
	tally_cell(tally, victim, 0)->active = true;
}

static void add_second(struct world *world, int second, struct tally *tally)
{
	tally_add_span(tally, second * NS_PER_SEC, (second + 1) * NS_PER_SEC);
	for (size_t i = 0; i < world->columns.len; i++)
		tally->cpus[i].counted = world->topology.online;
	for (const struct loss *loss = world->losses; loss && loss->id; loss++)
		add_loss(world, loss, tally);
	vec_each(work, &world->script) {
		uint64_t ns = work->ms * NS_PER_MS;
		struct count *counts;
		struct cell *cell;

		if (second < work->from || second >= work->to)
			continue;
		cell = tally_cell(tally, cgroup_tree_find(world->feed.tree, work->id), work->cpu);
		cell->active |= ns || work->faults;
		counts = cell->counts;
		count_add(&counts[CLOCK], &(struct count){ ns, ns, ns, 0, 0 });
		count_add(&counts[FAULTS],
			  &(struct count){ work->faults, ns, ns, 0, world->doubt });
		count_add(&counts[THROTTLED],
			  &(struct count){ work->throttled_ms * NS_PER_MS, 1, 1, 0, 0 });
	}
}

static int read_second(struct feed *feed, enum feed_wait wait, struct tally *tally,
		       struct error *err)
{
	struct world *world = (struct world *)feed;

	(void)wait, (void)err;
	add_second(world, world->now++, tally);
	return 0;
}

static int recall(struct feed *feed, uint64_t from_ns, uint64_t to_ns, struct tally *tally,
		  struct error *err)
{
	struct world *world = (struct world *)feed;

	(void)err;
	for (int second = world->oldest; second < world->now; second++) {
		uint64_t middle_ns = second * NS_PER_SEC + NS_PER_SEC / 2;

		if (middle_ns > from_ns && middle_ns <= to_ns)
			add_second(world, second, tally);
	}
	return 0;
}

static int survey(struct feed *feed, struct window window, struct held_times *held,
		  struct error *err)
{
	struct tally *sum = tally_new(feed->columns, PLACE_ALL, feed->topology);

	recall(feed, window.from_ns, window.to_ns, sum, err);
	if (sum->elapsed_ns)
		vec_push(held, (struct held_time){ sum->start_ns, sum->end_ns, sum->elapsed_ns });
	tally_free(sum);
	return 0;
}

static void add_cgroup(struct world *world, uint64_t id, uint64_t parent, const char *name,
		       const char *kind, const char *container)
{
	struct cgroup *cgroup = cgroup_tree_add(world->feed.tree, id, parent, name);
	struct labels *labels = cgroup->labels = xcalloc(1, sizeof(*labels));
	bool in_pod = container || id == POD;

	labels->settled = true;
	labels_set(labels, &labels->value[LABEL_KIND], kind);
	labels_set(labels, &labels->value[LABEL_CONTAINER], container);
	labels_set(labels, &labels->value[LABEL_POD], in_pod ? "web" : NULL);
	labels_set(labels, &labels->value[LABEL_NAMESPACE], in_pod ? "shop" : NULL);
}

static void make_machine(struct world *world)
{
	static const struct column columns[COLUMNS] = {
		{ "cpu-clock", "ns", .role = ROLE_CLOCK },
		{ "page-faults", "", .role = ROLE_OTHER },
		{ "throttled-time", "ns", .kind = COLUMN_CGROUP_FILE, .merge = MERGE_SUBTREE },
		{ LOST_TIME, "ns", .role = ROLE_OTHER },
		{ "oom-kills", "", .role = ROLE_OTHER },
	};

	world->topology.cpu_limit = CPUS;
	world->topology.cpus = xcalloc(CPUS, sizeof(struct cpu_location));
	for (int cpu = 0; cpu < CPUS; cpu++) {
		world->topology.cpus[cpu] =
			(struct cpu_location){ .socket = cpu / 2, .core = cpu % 2, .cluster = -1 };
		cpuset_add(&world->topology.online, cpu);
	}
	world->topology.known = world->topology.online;
	for (int i = 0; i < (world->losses ? COLUMNS : COUNTED); i++) {
		struct column *column = vec_add(&world->columns);

		*column = columns[i];
		column->name = xstrdup(column->name);
		column->unit = xstrdup(column->unit);
		column->scale = column->listed = 1;
		for (const struct derived_event *event = derived_events(); event->name; event++)
			if (strcmp(event->name, column->name) == 0)
				column_derive(column, event);
	}
	world->feed =
		(struct feed){ &world->columns, &world->topology,	   cgroup_tree_new(ROOT),
			       .fd = -1,	.interval_ns = NS_PER_SEC, .read = read_second };
	add_cgroup(world, PODS, ROOT, "pods", "cgroup", NULL);
	add_cgroup(world, POD, PODS, "pod", "pod", NULL);
	add_cgroup(world, API, POD, "api", "container", "api");
	add_cgroup(world, INNER, API, "inner", "cgroup", "api");
	add_cgroup(world, SIDECAR, POD, "sidecar", "container", "sidecar");
	add_cgroup(world, BATCH, ROOT, "batch", "cgroup", NULL);
	add_cgroup(world, LATE, ROOT, "late", "cgroup", NULL);
	add_cgroup(world, DATABASE, PODS, "postgresql.service", "cgroup", NULL);
}

static void tick(struct world *world, int seconds)
{
	while (seconds--)
		assert_int_equal(timeline_read(&world->view.timeline, NULL), 0);
	world->view.stale = true;
}

/* It is second 1000, and the view has seen one interval. definitions ends in NULL, or is NULL. */
static struct world *start_with(const char *const *definitions, const struct loss *losses)
{
	static const struct work usual[] = {
		{ INNER, 2, 0, 2000, 500, 10, 0 },  { API, 3, 0, 2000, 100, 0, 250 },
		{ SIDECAR, 0, 0, 2000, 50, 30, 0 }, { BATCH, 1, 0, 1002, 300, 2000, 0 },
		{ PODS, 0, 0, 2000, 0, 0, 0 },	    { ROOT, 0, 0, 2000, 20, 1, 0 },
		{ LATE, 1, 1001, 2000, 900, 0, 0 },
	};
	struct world *world = xcalloc(1, sizeof(*world));
	struct plan_target target = { .paths = &HOST_PATHS_DEFAULT, .topology = &world->topology };
	struct error err = { 0 };

	world->losses = losses;
	make_machine(world);
	for (; definitions && *definitions; definitions++)
		strings_add(&world->asked.definitions, *definitions);
	fields_add_optional(&world->asked);
	if (plan_over_columns(&world->plan, &world->asked, &target, &world->columns, &err))
		fail_msg("%s", err.text);
	/* The first four definitions stand in for a vendor's top-down metrics. */
	for (size_t i = 0; i < world->asked.definitions.len; i++)
		world->plan.metrics.at[i].metric->role = METRIC_RETIRING + i;
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		vec_push(&world->script, usual[i]);
	world->oldest = 900;
	world->now = 1000;
	view_init(&world->view,
		  &(struct view_setup){ { .plan = &world->plan, .feed = &world->feed },
					&world->asked,
					.interval_ns = NS_PER_SEC,
					.host = "host" });
	tick(world, 1);
	return world;
}

static struct world *start(const char *const *definitions)
{
	return start_with(definitions, NULL);
}

static void finish(struct world *world)
{
	view_free(&world->view);
	cgroup_each(each, world->feed.tree)
		assert_true(each->id != LATE || each->holds == 0);
	cgroup_tree_free(world->feed.tree);
	plan_free(&world->plan);
	columns_free(&world->columns);
	topology_free(&world->topology);
	plan_request_free(&world->asked);
	vec_free(&world->script);
	free(world);
}

static void draw_sized(struct world *world, int width, int height)
{
	struct canvas canvas = { .width = width, .height = height, .glyphs = glyphs_for(false) };

	draw_view(&world->view, &canvas);
	for (int y = 0; y < HEIGHT; y++)
		sprintf(world->text[y], "%*s", WIDTH, "");
	vec_each(span, &canvas.spans) {
		assert_in_range(span->y, 0, height - 1);
		assert_in_range(span->x + strlen(span->text), 1, width);
		for (int i = 0; span->text[i]; i++) {
			world->text[span->y][span->x + i] = span->text[i];
			world->styles[span->y][span->x + i] = span->style;
		}
	}
	canvas_free(&canvas);
}

/* ^, v, < and > stand for the arrows. */
static void press(struct world *world, const char *keys)
{
	for (; *keys; keys++)
		keys_press(&world->view, *keys == '^'	? INPUT_UP
					 : *keys == 'v' ? INPUT_DOWN
							: (unsigned char)*keys);
	draw_sized(world, WIDTH, HEIGHT);
}

/* A row of the screen with each run of spaces as one. */
static const char *squeeze(const char *row, char *text)
{
	char *out = text;

	for (; *row; row++) {
		if (*row != ' ' || (row[1] && row[1] != ' '))
			*out++ = *row;
	}
	*out = '\0';
	return text;
}

static int find_row(const struct world *world, const char *part)
{
	char text[WIDTH + 1];

	for (int y = 0; y < HEIGHT; y++) {
		if (strstr(squeeze(world->text[y], text), part))
			return y;
	}
	return -1;
}

static void expect(const struct world *world, const char *part)
{
	if (find_row(world, part) >= 0)
		return;
	for (int y = 0; y < HEIGHT; y++)
		print_error("%s\n", world->text[y]);
	fail_msg("no '%s' on the screen", part);
}

/* The names in the table, with the cursor's in brackets. */
static void expect_names(const struct world *world, const char *expected)
{
	char names[HEIGHT * WIDTH] = "", *end = names;

	for (size_t i = 0; i < world->view.lines.len; i++) {
		char *name = view_row_name(&world->view, world->view.lines.at[i].row);

		end += sprintf(end,
			       world->styles[FIRST_ROW + i][0] == STYLE_CURSOR ? " [%s]" : " %s",
			       name);
		free(name);
	}
	assert_string_equal(names + !!*names, expected);
}

TEST(the_list_counts_everything_once_and_a_container_as_a_whole)
{
	struct world *world = start(NULL);

	press(world, "");
	expect_names(world, "[web/api] /batch web/sidecar /");
	expect(world, "NAME vCPU% THROT% FAULT/s NAMESPACE");
	expect(world, "web/api 60.0 25.0 10 shop");
	expect(world, "/ 2.0 - 1");
	expect(world, "S1 [||||| ] 30%");
	finish(world);
}

TEST(the_selection_follows_its_cgroup_even_when_that_goes_idle)
{
	struct world *world = start(NULL);

	tick(world, 1);
	press(world, "");
	expect_names(world, "[/late] web/api /batch web/sidecar /");
	press(world, "vvr");
	expect_names(world, "/ web/sidecar [/batch] web/api /late");
	press(world, "r>>");
	expect_names(world, "[/batch] web/sidecar web/api / /late");
	tick(world, 1);
	press(world, "<<");
	expect_names(world, "/late web/api web/sidecar / [/batch]");
	press(world, "\x1b");
	expect_names(world, "[/late] web/api web/sidecar /");
	press(world, "<");
	expect_names(world, "[/] /late web/api web/sidecar");
	finish(world);
}

TEST(the_tree_folds_and_a_filter_keeps_ancestors)
{
	struct world *world = start(NULL);

	press(world, "t");
	expect_names(world, "[/] pods pod api inner sidecar batch");
	expect(world, "| |-api 60.0");
	expect(world, "| | `-inner 50.0");
	expect(world, "`-batch 30.0");
	press(world, "vvvv--");
	expect_names(world, "/ pods pod [api] sidecar batch");
	expect(world, "|-+api 60.0");
	press(world, "+/SIDEx\x7f\n");
	expect_names(world, "[/] pods pod sidecar");
	expect(world, "`-pods 65.0");
	press(world, "\x1b");
	expect_names(world, "/ pods pod [api] inner sidecar batch");
	finish(world);
}

TEST(keys_typed_into_the_filter_do_nothing_else)
{
	struct world *world = start(NULL);

	press(world, "/");
	assert_int_equal(keys_press(&world->view, 'q'), ACTION_NONE);
	press(world, "jké\x7f");
	assert_string_equal(world->view.filter, "qjk");
	expect(world, "Nothing that ran fits");
	for (int i = 0; i < FILTER_SIZE; i++)
		press(world, "x");
	assert_int_equal(strlen(world->view.filter), FILTER_SIZE - 1);
	press(world, "\n");
	assert_int_equal(keys_press(&world->view, 'p'), ACTION_NONE);
	press(world, "\x1b/shop\n");
	expect_names(world, "[web/api] web/sidecar");
	assert_int_equal(keys_press(&world->view, 'p'), ACTION_PROFILE);
	assert_int_equal(keys_press(&world->view, 'q'), ACTION_QUIT);
	finish(world);
}

TEST(a_group_takes_over_the_selection_and_gives_it_back)
{
	struct world *world = start(NULL);
	struct strings paths = { 0 };

	press(world, "vvg\n");
	assert_int_equal(world->styles[find_row(world, "web 65.0")][0], STYLE_CURSOR);
	expect(world, "CPU% max 65.0 #");
	row_paths(&world->view.request, view_anchor(&world->view), &paths);
	assert_int_equal(paths.len, 1);
	assert_string_equal(paths.at[0], "/pods/pod");
	press(world, "g");
	expect(world, "shop 65.0");
	press(world, "ggg");
	expect_names(world, "web/api /batch [web/sidecar] /");
	strings_free(&paths);
	finish(world);
}

TEST(places_are_mixed_in_the_list_and_have_no_throttling)
{
	struct world *world = start(NULL);

	press(world, "a");
	expect(world, "NAME PLACE vCPU% FAULT/s");
	assert_int_equal(find_row(world, "web/api S1 60.0"), FIRST_ROW);
	assert_int_equal(find_row(world, "/batch S0 30.0"), FIRST_ROW + 1);
	press(world, "a");
	expect(world, "web/api S1-D0-C0 50.0");
	press(world, "a");
	expect(world, "web/api CPU3 10.0");
	press(world, "a");
	expect(world, "web/api 60.0 25.0");
	finish(world);
}

TEST(the_detail_shows_the_past_and_the_cores)
{
	struct world *world = start(NULL);

	tick(world, 3);
	press(world, "\n");
	expect(world, "CPU% max 90.0 _###");
	expect(world, "cores S0 _# 90% S1 __ 0%");
	press(world, "v");
	expect(world, "/pods/pod/api");
	expect(world, "THROT% max 25.0 ####");
	expect(world, "cores S0 __ 0% S1 -. 60%");
	finish(world);
}

TEST(metrics_have_columns_and_a_top_down_bar)
{
	struct world *world =
		start((const char *[]){ "tma_retiring=10", "tma_bad_speculation=20",
					"tma_frontend_bound=30", "tma_backend_bound=40", NULL });
	const char *titles = world->text[FIRST_ROW - 1];

	press(world, "\n");
	expect(world, "tma_backend_bound");
	expect(world, "#####xxxxxxxxx===============::::::::::::::::::: #retire 10% xbadspec 20%");
	press(world, ">");
	assert_int_equal(world->styles[FIRST_ROW][strstr(titles, "THROT%") + 5 - titles],
			 STYLE_CURSOR_ALERT);
	finish(world);
}

TEST(a_pause_holds_the_screen_and_counting_goes_on)
{
	struct world *world = start(NULL);

	press(world, " ");
	tick(world, 2);
	press(world, "");
	expect(world, "PAUSED");
	expect_names(world, "[web/api] /batch web/sidecar /");
	press(world, "[");
	expect(world, "only a collector has a history");
	press(world, " ");
	expect_names(world, "[/late] web/api web/sidecar /");
	finish(world);
}

TEST(steps_stop_at_the_oldest_and_end_in_the_present)
{
	struct world *world = start(NULL);

	world->feed.recall = recall;
	world->feed.survey = survey;
	tick(world, 2);
	press(world, "[[");
	expect(world, "HISTORY -0:02");
	expect_names(world, "[web/api] /batch web/sidecar /");
	press(world, "]");
	expect_names(world, "[/late] web/api /batch web/sidecar /");
	press(world, "{");
	expect(world, "HISTORY -1:01");
	press(world, "{");
	expect(world, "HISTORY -1:42");
	press(world, "[");
	expect(world, "nothing older");
	press(world, "\n");
	assert_int_equal(timeline_sparklines(&world->view.timeline)->steps.len,
			 13); /* and 12 after it */
	press(world, "}}");
	assert_int_equal(find_row(world, "HISTORY"), -1);
	assert_int_equal(timeline_go(&world->view.timeline,
				     (struct window){ 999 * NS_PER_SEC, 1003 * NS_PER_SEC }, NULL),
			 0);
	tick(world, 0);
	press(world, "");
	expect(world, "/late 45.0");
	finish(world);
}

TEST(the_sparklines_are_bounded_and_any_size_can_be_drawn)
{
	struct world *world = start(NULL);

	tick(world, SPARKLINE_STEPS + 1);
	assert_int_equal(world->view.timeline.recent.steps.len, SPARKLINE_STEPS);
	press(world, "t\nvvvvvv");
	for (int width = 1; width <= WIDTH; width += 3) {
		for (int height = 1; height <= HEIGHT; height++)
			draw_sized(world, width, height);
	}
	draw_sized(world, 40, 6);
	assert_int_equal(find_row(world, "sidecar 5.0"), 4);
	finish(world);
}

TEST(memory_for_the_sparklines_and_for_warnings_is_bounded)
{
	enum { CROWD = 10000, SECONDS = 30 };
	struct world *world = start(NULL);
	const struct sparklines *sparklines = &world->view.timeline.recent;

	for (uint64_t id = 100; id < 100 + CROWD; id++) {
		cgroup_tree_add(world->feed.tree, id, BATCH, "job");
		vec_push(&world->script, (struct work){ id, 0, 0, 2000, 1, 0, 0 });
	}
	tick(world, SECONDS);
	assert_in_range(sparklines->bytes, SPARKLINE_BYTES / 2, SPARKLINE_BYTES);
	assert_in_range(sparklines->steps.len, 2, SECONDS - 1);
	for (int i = 0; i <= MESSAGE_LIMIT; i++)
		view_message(&world->view, i ? "later" : "first");
	assert_int_equal(world->view.messages.len, MESSAGE_LIMIT);
	assert_string_equal(world->view.messages.at[0], "later");
	finish(world);
}

TEST(doubt_marks_only_the_figures_that_it_ruins)
{
	struct world *world = start(NULL);

	world->doubt = 15;
	tick(world, 1);
	press(world, "");
	expect(world, " !30");
	expect(world, " 2.00k");
	finish(world);
}

static void run_for_a_second(struct world *world, uint64_t batch_ms, uint64_t late_ms)
{
	world->script.len = 0;
	vec_push(&world->script, (struct work){ BATCH, 0, 0, 2000, .ms = batch_ms });
	vec_push(&world->script, (struct work){ LATE, 1, 0, 2000, .ms = late_ms });
	tick(world, 1);
	press(world, "");
}

TEST(rows_with_close_figures_keep_their_order)
{
	static const struct {
		uint64_t batch_ms, late_ms;
		bool batch_first;
	} seconds[] = { { 500, 490, true },  { 490, 520, true }, { 490, 560, false },
			{ 520, 490, false }, { 4, 1, false },	 { 9, 1, true } };

	for (int tree = 0; tree < 2; tree++) {
		struct world *world = start(NULL);

		world->view.steady = true;
		world->view.tree = tree;
		for (size_t i = 0; i < ARRAY_SIZE(seconds); i++) {
			run_for_a_second(world, seconds[i].batch_ms, seconds[i].late_ms);
			expect(world, "batch");
			expect(world, "late");
			assert_int_equal(find_row(world, "batch") < find_row(world, "late"),
					 seconds[i].batch_first);
		}
		/* Another sort order starts afresh. */
		run_for_a_second(world, 490, 500);
		press(world, "r");
		assert_true(find_row(world, "batch") < find_row(world, "late"));
		press(world, "r");
		assert_true(find_row(world, "batch") > find_row(world, "late"));
		finish(world);
	}
}

static const struct loss incident[] = {
	{ API, REASON_REPLY, DATABASE, 1500 },
	{ API, REASON_CPU_RAN, BATCH, 300 },
	{ API, REASON_CPU_LIMIT, API, 200 },
	{ DATABASE, REASON_FROZEN, DATABASE, 1000 },
	{ BATCH, REASON_CPU_RAN, API, 10 },
	{ SIDECAR, REASON_OOM_LIMIT, SIDECAR, 1 },
	{ 0 },
};

TEST(eighty_columns_have_lost_time_and_a_cause_of_any_kind)
{
	struct world *world = start_with(NULL, incident);

	draw_sized(world, 80, 24);
	expect(world, "NAME vCPU% LOST% CAUSE THROT%");
	expect(world, "web/api 60.0 200.0 reply from ../postgresql 25.0");
	expect(world, "/batch 30.0 1.0 0.0");
	expect(world, "web/sidecar 5.0 0.0 OOM kill at own limit");
	expect(world, "/pods/postgresql.service 0.0 100.0 frozen");
	keys_press(&world->view, INPUT_ENTER);
	draw_sized(world, 80, 24);
	expect(world, "lost to blocked-reply 75% cpu-wait 25%");
	expect(world, "causes reply from /pods/postgresql.service 75% /batch 15%");
	assert_int_equal(keys_press(&world->view, 'y'), ACTION_WHY);
	tell_of_kills(&world->view);
	assert_int_equal(world->view.messages.len, 1);
	assert_non_null(strstr(world->view.notice, "OOM kill in /pods/pod/sidecar"));
	finish(world);
}

TEST(a_frozen_row_stays_in_sight_below_a_page_of_busier_ones)
{
	struct world *world = start_with(NULL, incident);

	for (uint64_t id = 100; id < 140; id++) {
		cgroup_tree_add(world->feed.tree, id, BATCH, "job");
		vec_push(&world->script, (struct work){ id, 0, 0, 2000, 10, 0, 0 });
	}
	tick(world, 1);
	draw_sized(world, 80, 24);
	assert_int_equal(find_row(world, "- losing time, not on this page -"), 21);
	assert_int_equal(find_row(world, "0.0 100.0 frozen"), 22);
	keys_press(&world->view, INPUT_END);
	draw_sized(world, 80, 24);
	assert_int_equal(world->styles[find_row(world, "frozen")][0], STYLE_CURSOR);
	assert_int_equal(find_row(world, "web/api 60.0 200.0"), 22);
	for (int height = 1; height <= HEIGHT; height++)
		draw_sized(world, 3 * height, height);
	finish(world);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(eighty_columns_have_lost_time_and_a_cause_of_any_kind),
		cmocka_unit_test(a_frozen_row_stays_in_sight_below_a_page_of_busier_ones),
		cmocka_unit_test(rows_with_close_figures_keep_their_order),
		cmocka_unit_test(the_list_counts_everything_once_and_a_container_as_a_whole),
		cmocka_unit_test(the_selection_follows_its_cgroup_even_when_that_goes_idle),
		cmocka_unit_test(the_tree_folds_and_a_filter_keeps_ancestors),
		cmocka_unit_test(keys_typed_into_the_filter_do_nothing_else),
		cmocka_unit_test(a_group_takes_over_the_selection_and_gives_it_back),
		cmocka_unit_test(places_are_mixed_in_the_list_and_have_no_throttling),
		cmocka_unit_test(the_detail_shows_the_past_and_the_cores),
		cmocka_unit_test(metrics_have_columns_and_a_top_down_bar),
		cmocka_unit_test(doubt_marks_only_the_figures_that_it_ruins),
		cmocka_unit_test(a_pause_holds_the_screen_and_counting_goes_on),
		cmocka_unit_test(steps_stop_at_the_oldest_and_end_in_the_present),
		cmocka_unit_test(the_sparklines_are_bounded_and_any_size_can_be_drawn),
		cmocka_unit_test(memory_for_the_sparklines_and_for_warnings_is_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
