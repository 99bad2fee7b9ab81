/* Walks the table of reasons: a row of it is all that any output needs, live or from history. */
#include "event/names.h"
#include "event/resolver_state.h"
#include "history/store_feed.h"
#include "render/blame.h"
#include "serve/exposition.h"
#include "serve/update.h"
#include "top/fields.h"
#include "unit/recording.h"
#include "unit/scratch.h"
#include "unit/unit.h"

static const struct host_paths paths = HOST_PATHS_DEFAULT;
static const char *const topic_words[] = { TOPIC_WORDS };

/* web lost 100 ms and as many as its number to each reason, at the hands of db if of anyone. */
struct world {
	char *root;
	struct recording recording;
	struct cgroup *web, *db;
	struct feed *feeds[2];
	struct tally *tallies[2];
	struct error err;
};

static uint64_t amount_of(enum reason reason)
{
	return (100 + reason) * (reason_info(reason)->is_count ? 1 : NS_PER_MS);
}

static uint64_t sum_of(reason_set reasons)
{
	uint64_t sum = 0;

	reason_each(reason, reasons)
		sum += amount_of(reason);
	return sum;
}

static struct feed *open_history(const char *path)
{
	struct archive *archive;
	struct error err;
	struct feed *feed = NULL;

	if (archive_open(path, true, &archive, &err) ||
	    store_feed_open(archive, &(struct store_feed_setup){ .window = { 0, WALL_TIME_LIMIT } },
			    &feed, &err))
		fail_msg("%s", err.text);
	return feed;
}

static struct tally *recall_all(struct feed *feed)
{
	struct tally *tally = tally_new(feed->columns, PLACE_ALL, feed->topology);
	struct error err;

	assert_int_equal(feed->recall(feed, 0, WALL_TIME_LIMIT, tally, &err), 0);
	return tally;
}

static int set_up(void **state)
{
	struct world *w = *state = xcalloc(1, sizeof(*w));
	struct recording *recording = &w->recording;
	struct cell *cell;

	w->root = scratch_make();
	recording_open(recording, &(struct recording_setup){
					  w->root, .machine = { .sockets = 1, .cores = 2 },
					  .wall_ns = RECORDING_DAY, .with_every_reason = true });
	recording_count(recording, NS_PER_SEC);
	w->web = recording_add_pod(recording, "front", "web");
	w->db = recording_add_pod(recording, "back", "db");
	cell = tally_cell(recording->tally, w->web, 0);
	cell->active = true;
	reason_each(reason, REASONS_ALL)
		waits_add_cause(&cell->waits, w->web,
				&(struct cause){ reason_info(reason)->party ? w->db : NULL, reason,
						 .by_length = { 0, amount_of(reason) } });
	recording_commit(recording);
	disk_recorder_settle(recording->recorder);
	w->feeds[0] = &recording->feed;
	w->tallies[0] = tally_new(&recording->columns, PLACE_ALL, recording->feed.topology);
	tally_merge(w->tallies[0], recording->tally);
	w->feeds[1] = open_history(w->root);
	w->tallies[1] = recall_all(w->feeds[1]);
	return 0;
}

static int tear_down(void **state)
{
	struct world *w = *state;

	tally_free(w->tallies[0]);
	tally_free(w->tallies[1]);
	w->feeds[1]->close(w->feeds[1]);
	recording_close(&w->recording);
	scratch_remove(w->root);
	free(w);
	return 0;
}

struct answer {
	struct plan plan;
	struct report report;
	struct row *row; /* of the container that was asked about */
};

static void ask(struct answer *answer, struct feed *feed, struct tally *tally, const char *event,
		struct shape shape)
{
	const char *container = shape.culprits ? "db" : "web";
	struct plan_request asked = { 0 };
	char *twice = xasprintf("twice=2 * %s", event);
	struct error err;

	for (char *dash = twice; (dash = strchr(dash, '-')); dash += 2) {
		char *escaped = xasprintf("%.*s\\%s", (int)(dash - twice), twice, dash);

		dash = escaped + (dash - twice);
		free(twice);
		twice = escaped;
	}
	strings_add(&asked.events, event);
	vec_push(&asked.definitions, twice);
	if (plan_over_columns(&answer->plan, &asked,
			      &(struct plan_target){ &paths, .topology = feed->topology },
			      feed->columns, &err))
		fail_msg("%s", err.text);
	plan_request_free(&asked);
	shape.flat = shape.own = true;
	report_build(&answer->report,
		     &(struct report_request){ &answer->plan, feed, .shape = shape }, tally);
	answer->row = answer->report.rows.at;
	vec_each(row, &answer->report.rows)
		if (labels_equal(row->labels.value[LABEL_CONTAINER], container))
			answer->row = row;
}

static void forget(struct answer *answer)
{
	report_free(&answer->report);
	plan_free(&answer->plan);
}

/* Takes over `wanted`. */
static void expect_in(const char *text, char *wanted)
{
	if (!strstr(text, wanted))
		fail_msg("no %s in\n%s", wanted, text);
	free(wanted);
}

static void expect_printed(struct answer *answer, stat_renderer *render, char *wanted)
{
	struct output output = { 0 };
	size_t size;
	char *text;

	output.file = open_memstream(&text, &size);
	render(&output, &answer->report, &(struct stat_style){ .causes = REASON_COUNT });
	fclose(output.file);
	expect_in(text, wanted);
	free(text);
}

TEST(every_reason_has_its_words_and_an_event)
{
	reason_set covered = 0;

	reason_each(reason, REASONS_ALL) {
		const struct reason_info *info = reason_info(reason);

		for (int whose = 0; whose < (info->party ? WHOSE_SEVERAL : 1); whose++) {
			assert_int_equal(!!strchr(info->title[whose], '%'), whose == WHOSE_ANOTHER);
			assert_int_equal(!!strchr(info->phrase[whose], '%'),
					 whose == WHOSE_ANOTHER);
		}
		reason_each(other, covered)
			assert_string_not_equal(info->kind, reason_info(other)->kind);
		covered |= REASON_BIT(reason);
	}
	for (const struct derived_event *event = derived_events(); event->name; event++)
		if (strcmp(event->name, LOST_TIME) != 0 && !event->part_of)
			covered ^= derived_event_reasons(event);
	assert_int_equal(covered, 0);
	assert_int_equal(REASONS_ALL & ~reasons_of_lost_time(),
			 REASON_BIT(REASON_SIBLING) |
				 REASON_RANGE(REASON_OOM_LIMIT, REASON_OOM_HOST));
}

/* History has the numbers, and scripts and Prometheus have the words. */
TEST(released_reasons_keep_their_numbers_and_kinds)
{
	char kinds[] = "neighbour - throttled idle unknown reply remote-reply device io-limit "
		       "dirty-pages memory-limit memory-host lock kernel frozen signal interrupts "
		       "steal reclaim-limit reclaim-host oom-limit oom-host sibling";
	char *rest = kinds;

	for (enum reason reason = 0; rest; reason++)
		assert_string_equal(reason_info(reason)->kind ?: "-", strsep(&rest, " "));
}

static void every_event_is_a_figure_an_operand_and_a_field_of_top(void **state)
{
	struct world *w = *state;

	for (int past = 0; past < 2; past++) {
		for (const struct derived_event *event = derived_events(); event->name; event++) {
			uint64_t sum = event->part == DERIVED_OWN
					       ? 0
					       : sum_of(derived_event_reasons(event));
			struct fields fields = { 0 };
			struct answer answer;
			struct figure *figures;
			bool shown = false;

			ask(&answer, w->feeds[past], w->tallies[past], event->name,
			    (struct shape){ 0 });
			figures = answer.row->figures;
			assert_int_equal(figures[0].status, STATUS_OK);
			assert_int_equal(figures[0].count, sum);
			assert_int_equal(figures[headings_find(&answer.report, "twice")].value,
					 2 * sum);
			expect_printed(
				&answer, render_stat_json,
				xasprintf("\"%s\": {\"value\": %zu", event->name, (size_t)sum));
			fields_choose(&fields, &answer.report,
				      &(struct plan_request){
					      .events = { (char **)&event->name, 1, 1 } });
			vec_each(field, &fields)
				shown |= field->figure == 0;
			assert_true(shown);
			fields_free(&fields);
			forget(&answer);
		}
	}
}

static void expect_blame(struct world *w, int past, unsigned int topic, enum reason reason)
{
	const struct reason_info *info = reason_info(reason);
	size_t amount = amount_of(reason);
	struct answer answer;
	bool found = false;

	ask(&answer, w->feeds[past], w->tallies[past], info->event,
	    (struct shape){ .topic = topic });
	assert_int_equal(row_waits(&answer.report, answer.row)->wait,
			 sum_of(topic_reasons(topic_at(topic))));
	expect_printed(&answer, render_blame_json, xasprintf("{\"kind\": \"%s\"", info->kind));
	expect_printed(&answer, render_blame_csv,
		       xasprintf(",%s,%s,%s,%zu,0,%zu,", info->kind, info->party ? w->db->path : "",
				 info->party ? "db" : "", amount, amount));
	expect_printed(
		&answer, render_blame_table,
		xasprintf(info->title[info->party ? WHOSE_ANOTHER : WHOSE_NOBODY], "back/db"));
	forget(&answer);

	ask(&answer, w->feeds[past], w->tallies[past], info->event,
	    (struct shape){ .topic = topic, .culprits = true });
	for (size_t i = 0; i < row_waits(&answer.report, answer.row)->len; i++) {
		const struct row_cause *victim = &answer.row->waits->causes[i];

		found |= victim->reason == reason && victim->wait == amount &&
			 strcmp(victim->name, w->web->path) == 0;
	}
	assert_int_equal(found, info->party == PARTY_CULPRIT);
	forget(&answer);
}

static void blame_shows_every_time_under_some_word(void **state)
{
	reason_set shown = 0;

	for (unsigned int topic = 0; topic < ARRAY_SIZE(topic_words); topic++) {
		assert_string_equal(topic_at(topic)->word, topic_words[topic]);
		reason_each(reason, topic_reasons(topic_at(topic))) {
			expect_blame(*state, 0, topic, reason);
			expect_blame(*state, 1, topic, reason);
			shown |= REASON_BIT(reason);
		}
	}
	reason_each(reason, REASONS_ALL & ~shown)
		assert_true(reason_info(reason)->is_count);
}

static void blame_points_to_why_when_the_trouble_is_elsewhere(void **state)
{
	struct world *w = *state;
	struct stat_style style = { .past = true, .from = "it's; saved" };
	struct answer answer;
	char *line;

	ask(&answer, w->feeds[1], w->tallies[1], LOST_TIME, (struct shape){ 0 });
	line = blame_pointer(&answer.report, answer.row, &style);
	assert_string_equal(line,
			    "front/web lost more time in other ways, above all in reclaim for "
			    "the host. See: cgperf why web --from 'it'\\''s; saved' --since "
			    "2026-03-01T00:00:00.000Z --until 2026-03-01T00:00:01.000Z");
	free(line);
	forget(&answer);
	ask(&answer, w->feeds[1], w->tallies[1], LOST_TIME,
	    (struct shape){ .topic = ARRAY_SIZE(topic_words) - 1 });
	assert_null(blame_pointer(&answer.report, answer.row, &style));
	forget(&answer);
}

/* The caller frees it. */
static char *page_of(struct world *w, size_t max_series)
{
	const struct plan plan = { .columns = w->recording.columns };
	struct prometheus_writer writer = { 0 };
	struct totals totals = { 0 };

	totals_configure(&totals,
			 &(struct totals_setup){ .rows = { .plan = &plan, .feed = w->feeds[0] },
						 .schemas = SCHEMA_CGPERF,
						 .default_events = true,
						 .max_series = max_series,
						 .window_ns = NS_PER_SEC },
			 w->tallies[0]->start_ns);
	totals_add(&totals, w->tallies[0]);
	totals_update(&totals, w->tallies[0]->end_ns);
	exposition_write(&writer, &totals, &(struct serve_health){ 0 });
	vec_push(&writer.text, '\0');
	totals_free(&totals);
	return writer.text.at;
}

static void every_reason_is_exported_while_there_is_room(void **state)
{
	char *page = page_of(*state, 1000);

	reason_each(reason, REASONS_ALL)
		expect_in(page, xasprintf(reason_info(reason)->is_count ? "cause=\"%s\"} %zu\n"
									: "cause=\"%s\"} 0.%zu\n",
					  reason_info(reason)->kind, (size_t)amount_of(reason)));
	expect_in(page, xstrdup("event=\"irq-time\",cause=\"interrupts\",culprit=\"/kubepods/pod"));
	assert_null(strstr(page, "cgperf_delay_series_omitted"));
	free(page);
	page = page_of(*state, 60);
	expect_in(page, xstrdup("\ncgperf_delay_series_omitted "));
	free(page);
}

static void note_name(void *listed, const struct event_name *name)
{
	for (const struct derived_event *event = derived_events(); event->name; event++)
		if (strcmp(event->name, name->name) == 0 && *name->description)
			*(uint64_t *)listed |= 1ULL << (event - derived_events());
}

TEST(every_event_is_listed)
{
	uint64_t listed = 0;
	struct error err;

	assert_int_equal(
		event_names_each(&(struct resolver){ 0 }, NAMES_SOFTWARE, note_name, &listed, &err),
		0);
	for (const struct derived_event *event = derived_events(); event->name; event++)
		assert_true(listed >> (event - derived_events()) & 1);
}

TEST(format_1_has_not_counted_the_newer_events)
{
	struct feed *feed = open_history("tests/fixtures/history/format-1/saved.cgperf");
	struct tally *tally = recall_all(feed);

	for (const struct derived_event *event = derived_events(); event->name; event++) {
		bool newer = derived_event_reasons(event) & ~REASONS_CPU_WAIT;
		struct answer answer;

		ask(&answer, feed, tally, event->name, (struct shape){ 0 });
		assert_int_equal(answer.row->figures[0].status,
				 newer ? STATUS_NOT_COUNTED : STATUS_OK);
		assert_int_equal(row_reasons_status(&answer.report, answer.row, REASONS_ALL),
				 STATUS_PARTIAL);
		forget(&answer);
	}
	tally_free(tally);
	feed->close(feed);
}

/* This comes last, since it changes the world. */
static void a_reason_that_is_not_measured_is_no_zero(void **state)
{
	struct world *w = *state;
	struct answer answer;

	columns_give_up(&w->recording.columns, REASON_BIT(REASON_STEAL), "no hypervisor says");
	ask(&answer, w->feeds[0], w->tallies[0], "steal-time", (struct shape){ 0 });
	assert_int_equal(answer.row->figures[0].status, STATUS_NOT_SUPPORTED);
	assert_int_equal(row_reasons_status(&answer.report, answer.row, REASON_BIT(REASON_STEAL)),
			 STATUS_NOT_SUPPORTED);
	assert_int_equal(row_reasons_status(&answer.report, answer.row, REASONS_CPU_WAIT),
			 STATUS_OK);
	forget(&answer);
	ask(&answer, w->feeds[0], w->tallies[0], LOST_TIME, (struct shape){ 0 });
	assert_int_equal(answer.row->figures[0].status, STATUS_PARTIAL);
	forget(&answer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_reason_has_its_words_and_an_event),
		cmocka_unit_test(released_reasons_keep_their_numbers_and_kinds),
		cmocka_unit_test(every_event_is_a_figure_an_operand_and_a_field_of_top),
		cmocka_unit_test(blame_shows_every_time_under_some_word),
		cmocka_unit_test(blame_points_to_why_when_the_trouble_is_elsewhere),
		cmocka_unit_test(every_reason_is_exported_while_there_is_room),
		cmocka_unit_test(every_event_is_listed),
		cmocka_unit_test(format_1_has_not_counted_the_newer_events),
		cmocka_unit_test(a_reason_that_is_not_measured_is_no_zero),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
