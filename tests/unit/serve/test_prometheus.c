#include <math.h>
#include <zlib.h>

#include "base/clock.h"
#include "serve/page.h"
#include "serve/prometheus.h"
#include "serve/scrapers.h"
#include "unit/unit.h"

static void assert_text(struct prometheus_text *text, const char *expected)
{
	vec_push(text, '\0');
	assert_string_equal(text->at, expected);
	vec_free(text);
}

TEST(label_values_stay_text)
{
	char *piece = NULL;

	prometheus_add_label(&piece, "a", "q\"\\x2d,}");
	prometheus_add_label(&piece, "b", "\n\x1b\xff");
	assert_string_equal(piece, "a=\"q\\\"\\\\x2d,}\",b=\"\uFFFD0a\uFFFD1b\uFFFDff\"");
	free(piece);
}

TEST(numbers_keep_every_digit)
{
	static const struct prometheus_family family = { "x", "Help." };
	struct prometheus_writer writer = { .family = &family };

	prometheus_count(&writer, NULL, 0);
	prometheus_count(&writer, NULL, UINT64_MAX);
	prometheus_seconds(&writer, NULL, 5);
	prometheus_seconds(&writer, NULL, UINT64_MAX);
	prometheus_real(&writer, NULL, 0.25);
	prometheus_real(&writer, NULL, NAN);
	prometheus_real(&writer, NULL, -INFINITY);
	assert_text(&writer.text,
		    "# HELP x Help.\n# TYPE x gauge\nx 0\nx 18446744073709551615\n"
		    "x 0.000000005\nx 18446744073.709551615\nx 0.25\nx NaN\nx -Inf\n");
}

TEST(a_family_is_announced_once_and_only_with_samples)
{
	static const struct prometheus_family empty = { "a", "A." }, full = { "b_total", "B." };
	struct prometheus_writer writer = { .family = &empty };

	writer.family = &full;
	prometheus_count(&writer,
			 &(struct prometheus_labels){ .piece = { "i=\"1\"", "", "j=\"2\"" } }, 1);
	prometheus_count(&writer, &(struct prometheus_labels){ .piece = { NULL, "" } }, 2);
	assert_text(&writer.text, "# HELP b_total B.\n# TYPE b_total counter\n"
				  "b_total{i=\"1\",j=\"2\"} 1\nb_total 2\n");
}

TEST(gzip_is_sent_only_where_it_is_accepted)
{
	assert_true(page_accepts_gzip("gzip"));
	assert_true(page_accepts_gzip("br, GZIP ; q=0.5"));
	assert_false(page_accepts_gzip("gzip;q=0, deflate"));
	assert_false(page_accepts_gzip("identity"));
	assert_false(page_accepts_gzip(NULL));
}

static void write_noise(struct prometheus_writer *writer, int samples)
{
	static const struct prometheus_family family = { "noise", "It does not shrink." };
	uint32_t noise = 1;

	writer->family = &family;
	for (int sample = 0; sample < samples; sample++) {
		char piece[1000] = { 0 };

		for (size_t i = 0; i + 1 < sizeof(piece); i++, noise = noise * 1664525 + 1013904223)
			piece[i] = (char)(noise >> 24 | 1);
		prometheus_count(writer, &(struct prometheus_labels){ .piece = { piece } }, noise);
	}
}

static void check_plain(struct page *page, const struct prometheus_text *text)
{
	struct page_reader *reader = page_reader_new(page);
	size_t done = 0;
	char piece[777];

	for (size_t len; (len = page_read(reader, piece, sizeof(piece))); done += len) {
		assert_true(done + len <= text->len);
		assert_memory_equal(piece, text->at + done, len);
	}
	assert_int_equal(done, text->len);
	page_reader_free(reader);
}

static void check_page(int samples)
{
	struct prometheus_writer whole = { 0 }, packed = page_start();
	struct page *page;
	z_stream stream;
	char *back;

	write_noise(&whole, samples);
	write_noise(&packed, samples);
	page = page_finish(&packed, 0);
	back = xcalloc(1, whole.text.len + 1);
	stream = (z_stream){ (Bytef *)page->gzip.at, page->gzip.len, .next_out = (Bytef *)back,
			     .avail_out = whole.text.len + 1 };
	assert_int_equal(inflateInit2(&stream, 15 + 16), Z_OK);
	assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
	assert_int_equal(stream.total_out, whole.text.len);
	assert_int_equal(page->plain_len, whole.text.len);
	assert_memory_equal(back, whole.text.at, whole.text.len);
	check_plain(page, &whole.text);
	inflateEnd(&stream);
	page_release(page);
	vec_free(&whole.text);
	free(back);
}

/* One piece of text is 65 samples long. */
TEST(a_page_that_does_not_shrink_survives_gzip)
{
	static const int samples[] = { 0, 1, 64, 65, 66, 1000 };

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		check_page(samples[i]);
}

static void scrapers_are_told_apart_and_keep_their_slots(void **state __attribute__((unused)))
{
	struct scraper_marks marks = { .timeout = "10", .agent = "Prometheus/2" };
	struct scrapers scrapers = { 0 };
	const uint64_t hour = 3600 * NS_PER_SEC;

	assert_ptr_equal(scrapers_find(&scrapers, &(struct scraper_marks){ .agent = "curl" }, 1),
			 scrapers.at);
	for (int i = 1; i <= SCRAPERS_MAX; i++) {
		marks.address.s6_addr[15] = i;
		assert_ptr_equal(scrapers_find(&scrapers, &marks, i), &scrapers.at[i]);
	}
	marks.name = "second";
	assert_ptr_equal(scrapers_find(&scrapers, &marks, 100), scrapers.at);
	assert_ptr_equal(scrapers_find(&scrapers, &marks, hour), &scrapers.at[1]);
	marks.name = NULL;
	assert_ptr_equal(scrapers_find(&scrapers, &marks, hour), &scrapers.at[SCRAPERS_MAX]);
	scrapers_free(&scrapers);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scrapers_are_told_apart_and_keep_their_slots),
		cmocka_unit_test(label_values_stay_text),
		cmocka_unit_test(numbers_keep_every_digit),
		cmocka_unit_test(a_family_is_announced_once_and_only_with_samples),
		cmocka_unit_test(gzip_is_sent_only_where_it_is_accepted),
		cmocka_unit_test(a_page_that_does_not_shrink_survives_gzip),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
