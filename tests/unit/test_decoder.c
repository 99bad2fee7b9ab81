/* What a client refuses to take from a collector. */
#include <errno.h>

#include "history/decoder.h"
#include "unit/stage.h"
#include "unit/unit.h"

static void put_frame(struct bytes *out, int type, const uint64_t *numbers, size_t count)
{
	size_t frame = frame_begin(out, type);

	for (size_t i = 0; i < count; i++)
		put_number(out, numbers[i]);
	frame_end(out, frame);
}

/* Gives a new decoder the collector's hello, and then a frame made of numbers. */
static int take_after_hello(struct stage *stage, int type, const uint64_t *numbers, size_t count)
{
	struct decoder decoder = { 0 };
	struct bytes out = { 0 };
	struct tally *tally;
	int ret;

	put_hello(&out, PROTOCOL_VERSION, &stage->feed, 1, 0);
	put_topology(&out, &stage->topology);
	assert_int_equal(decoder_take(&decoder, &(struct reader){ out.at, out.at + out.len, false },
				      NULL, &stage->err),
			 0);
	tally = tally_new(&decoder.columns, PLACE_CPU, &decoder.topology);
	out.len = 0;
	put_frame(&out, type, numbers, count);
	ret = decoder_take(&decoder, &(struct reader){ out.at, out.at + out.len, false }, tally,
			   &stage->err);
	tally_free(tally);
	decoder_free(&decoder);
	vec_free(&out);
	return ret;
}

#define TAKE(type, ...)                                            \
	take_after_hello(stage, type, (uint64_t[]){ __VA_ARGS__ }, \
			 ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))

STAGE_TEST(the_client_checks_what_it_is_sent)
{
	uint8_t header[] = { 0, 0, FRAME_PAYLOAD_MAX >> 16, 0, FRAME_CELLS_VERSION1 };
	struct reader stream = { header, header + sizeof(header), false }, payload;

	assert_int_equal(TAKE(FRAME_CELLS_VERSION1, 1, 1, 4, 4), 0);
	assert_int_equal(TAKE(FRAME_CELLS_VERSION1, 1, 2, 4, 4), -EPROTO); /* an unknown CPU */
	assert_int_equal(TAKE(FRAME_CELLS_VERSION1, 1, 1, 4), -EPROTO);
	assert_int_equal(TAKE(FRAME_CGROUP, 9, 1, 0, 2, 'a', 0, 1, 0), 0);
	assert_int_equal(TAKE(FRAME_CGROUP, 9, 1, 0, 2, '/', 0, 1, 0), -EPROTO);
	assert_int_equal(TAKE(FRAME_CGROUP, 9, 1, 0, 99, 'a', 0, 1, 0), -EPROTO);
	assert_int_equal(TAKE(FRAME_CGROUP, 9, CGROUP_ID_IDLE, 0, 2, 'a', 0, 1, 0), -EPROTO);
	assert_int_equal(TAKE(FRAME_SPAN, 1, 2, 0, 32, 0, 0, 0, 0, 0, 0), 0);
	assert_int_equal(TAKE(FRAME_SPAN, 1, 2, 0, 64, 0, 0, 0, 0, 0, 0), -EPROTO); /* CPU 70 */
	assert_int_equal(TAKE(FRAME_SPAN, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0), -EPROTO);
	assert_int_equal(TAKE(FRAME_HELLO, 1, 0, 1, 1, 0, 0), -EPROTO);
	assert_int_equal(TAKE(FRAME_CELLS, 2, 3, 9, 8), 0);
	assert_int_equal(TAKE(FRAME_CELLS, 2, 5, 9, 8), -EPROTO);  /* an unknown CPU */
	assert_int_equal(TAKE(FRAME_CELLS, 2, 3, 9, 16), -EPROTO); /* skips past the last column */
	assert_int_equal(TAKE(FRAME_CELLS, 2, 3, 9, 0), -EPROTO);
	assert_int_equal(TAKE(FRAME_CELLS, 2, 3, 9, 7), -EPROTO);
	assert_int_equal(TAKE(FRAME_COLUMN, TAG_NAME, 1, 1, TAG_UNIT, 1, 1),
			 -EPROTO); /* too late */

	assert_int_equal(frame_next(&stream, &payload), 0);
	header[0] = 1;
	assert_int_equal(frame_next(&stream, &payload), -EPROTO);
}

STAGE_TEST(the_client_skips_what_a_later_release_adds)
{
	static const uint8_t fields[] = { TAG_NAME, 2,	      2, 'x', 99,	 2, 0xff,
					  0xff,	    TAG_UNIT, 1, 1,   TAG_MERGE, 1, 77 };
	struct reader in = { fields, fields + sizeof(fields), false };
	struct columns columns = { 0 };

	assert_int_equal(TAKE(99, 0), 0);
	assert_int_equal(TAKE(FRAME_CGROUP, 9, 1, 0, 2, 'a', 0, 1, 1 << 20, 2, 'b'), 0);
	get_column(&in, vec_add(&columns));
	assert_false(in.failed);
	assert_string_equal(columns.at->name, "x");
	assert_string_equal(columns.at->unsupported, "it needs a newer cgperf");
	columns_free(&columns);
}

STAGE_TEST(the_client_takes_only_so_many_columns)
{
	struct columns columns = { 0 };

	stage->feed.columns = &columns;
	while (columns.len < DECODER_COLUMNS_MAX)
		vec_push(&columns, stage->column[FAULTS]);
	stage_connect(stage, NULL, PLACE_ALL);
	stage_disconnect(stage);
	vec_push(&columns, stage->column[FAULTS]);
	assert_int_equal(SERVED(stage, socket_feed_open(stage->setup.path, NULL, &stage->client,
							&stage->err)),
			 -EPROTO);
	vec_free(&columns);
}

STAGE_TEST(the_client_takes_only_so_many_cgroups)
{
	struct decoder decoder = { 0 };
	struct bytes out = { 0 };
	uint64_t id = 100;
	int ret;

	put_hello(&out, PROTOCOL_VERSION, &stage->feed, 1, 0);
	do {
		uint64_t numbers[] = { id++, 1, 0, 2, 'a', 0, 1, 0 };

		put_frame(&out, FRAME_CGROUP, numbers, ARRAY_SIZE(numbers));
		ret = decoder_take(&decoder, &(struct reader){ out.at, out.at + out.len, false },
				   NULL, &stage->err);
		out.len = 0;
	} while (ret == 0);
	assert_int_equal(ret, -E2BIG);
	assert_int_equal(decoder.tree->by_id.len, DECODER_CGROUPS_MAX + 1);
	decoder_free(&decoder);
	vec_free(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		stage_test(the_client_checks_what_it_is_sent),
		stage_test(the_client_skips_what_a_later_release_adds),
		stage_test(the_client_takes_only_so_many_columns),
		stage_test(the_client_takes_only_so_many_cgroups),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
