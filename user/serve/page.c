#include "serve/page.h"

#include <libdeflate.h>
#include <strings.h>

#include "base/text.h"

enum { FASTEST = 1 };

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

/* libdeflate takes a third of zlib's time, which would be most of a scrape's. */
static void compress_page(struct page *page)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(FASTEST);
	struct prometheus_text *gzip = &page->gzip;

	if (!compressor)
		out_of_memory();
	vec_reserve(gzip, libdeflate_gzip_compress_bound(compressor, page->plain.len));
	gzip->len = libdeflate_gzip_compress(compressor, page->plain.at, page->plain.len, gzip->at,
					     gzip->cap);
	libdeflate_free_compressor(compressor);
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
