#include "serve/page.h"

#include <isa-l/igzip_lib.h>
#include <strings.h>

#include "base/text.h"

enum { OUTPUT_STEP = 32 << 10 };

/* ISA-L takes a quarter of zlib's time or less, for a smaller page and 0.3 MiB of memory. */
struct packer {
	struct prometheus_text gzip;
	size_t plain_len;
	struct isal_zstream stream;
	uint8_t level_memory[ISAL_DEF_LVL1_DEFAULT];
};

static void pack(void *context, const struct prometheus_text *text)
{
	struct packer *packer = context;
	struct isal_zstream *stream = &packer->stream;
	struct prometheus_text *gzip = &packer->gzip;

	packer->plain_len += text->len;
	stream->next_in = (uint8_t *)text->at;
	stream->avail_in = text->len;
	do {
		stream->next_out =
			(uint8_t *)vec_reserve(gzip, gzip->len + OUTPUT_STEP) + gzip->len;
		stream->avail_out = OUTPUT_STEP;
		if (isal_deflate(stream) != COMP_OK)
			abort(); /* it fails only for wrong settings */
		gzip->len += OUTPUT_STEP - stream->avail_out;
	} while (stream->end_of_stream ? stream->internal_state.state != ZSTATE_END
				       : stream->avail_in != 0);
}

struct prometheus_writer page_start(void)
{
	struct packer *packer = xcalloc(1, sizeof(*packer));

	isal_deflate_init(&packer->stream);
	packer->stream.gzip_flag = IGZIP_GZIP;
	packer->stream.level = 1;
	packer->stream.level_buf = packer->level_memory;
	packer->stream.level_buf_size = sizeof(packer->level_memory);
	return (struct prometheus_writer){ .take = pack, .context = packer };
}

struct page *page_finish(struct prometheus_writer *writer, uint64_t now)
{
	struct page *page = xcalloc(1, sizeof(*page));
	struct packer *packer = writer->context;

	packer->stream.end_of_stream = 1;
	vec_reserve(&writer->text, 1);
	pack(packer, &writer->text);
	packer->gzip.at = xreallocarray(packer->gzip.at, packer->gzip.cap = packer->gzip.len, 1);
	*page = (struct page){ packer->gzip, .plain_len = packer->plain_len, .made_ns = now,
			       .holds = 1 };
	vec_free(&writer->text);
	free(packer);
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
	vec_free(&page->gzip);
	free(page);
}

struct page_reader {
	struct page *page;
	struct inflate_state state;
};

struct page_reader *page_reader_new(struct page *page)
{
	struct page_reader *reader = xcalloc(1, sizeof(*reader));

	reader->page = page_hold(page);
	isal_inflate_init(&reader->state);
	reader->state.crc_flag = ISAL_GZIP;
	reader->state.next_in = (uint8_t *)page->gzip.at;
	reader->state.avail_in = page->gzip.len;
	return reader;
}

void page_reader_free(struct page_reader *reader)
{
	page_release(reader->page);
	free(reader);
}

size_t page_read(struct page_reader *reader, char *out, size_t room)
{
	reader->state.next_out = (uint8_t *)out;
	reader->state.avail_out = room;
	if (isal_inflate(&reader->state) != ISAL_DECOMP_OK)
		abort(); /* it is what pack() wrote */
	return room - reader->state.avail_out;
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
