#include "serve/page.h"

#include <strings.h>
#include <zlib.h>

#include "base/text.h"

enum { GZIP_WINDOW = 15 + 16, GZIP_MEMORY = 8, GZIP_STEP = 64 << 10 };

struct page *page_new(struct prometheus_text text, uint64_t now)
{
	struct page *page = xcalloc(1, sizeof(*page));

	*page = (struct page){ .plain = text, .made_ns = now, .holds = 1 };
	return page;
}

struct page *page_hold(struct page *page)
{
	page->holds++;
	return page;
}

void page_release(struct page *page)
{
	if (!page || --page->holds)
		return;
	vec_free(&page->plain);
	vec_free(&page->gzip);
	free(page);
}

static void compress_page(struct page *page)
{
	z_stream stream = { .next_in = (Bytef *)page->plain.at, .avail_in = page->plain.len };
	struct prometheus_text *gzip = &page->gzip;
	int status = Z_OK;

	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	while (status == Z_OK) {
		vec_reserve(gzip, gzip->len + GZIP_STEP);
		stream.next_out = (Bytef *)gzip->at + gzip->len;
		stream.avail_out = gzip->cap - gzip->len;
		status = deflate(&stream, Z_FINISH);
		gzip->len = stream.total_out;
	}
	deflateEnd(&stream);
}

const struct prometheus_text *page_body(struct page *page, bool gzip)
{
	if (gzip && !page->gzip.len)
		compress_page(page);
	return gzip ? &page->gzip : &page->plain;
}

bool page_accepts_gzip(const char *accept_encoding)
{
	char *list = xstrdup(accept_encoding ? accept_encoding : ""), *rest = list, *item;
	bool accepted = false;

	while ((item = strsep(&rest, ","))) {
		const char *coding = text_trim(strsep(&item, ";"));
		const char *weight = item ? strchr(item, '=') : NULL;

		if (strcasecmp(coding, "gzip") == 0)
			accepted = !weight || strtod(weight + 1, NULL) > 0;
	}
	free(list);
	return accepted;
}
