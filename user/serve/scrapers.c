#include "serve/scrapers.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"

/* For this long a scraper keeps its slot, so that newcomers cannot ask for pages without limit. */
#define KEEP_NS (600 * NS_PER_SEC)

static uint64_t id_of(const struct scraper_marks *marks)
{
	uint64_t id = 0;

	for (size_t i = 0; i < ARRAY_SIZE(marks->address.s6_addr32); i++)
		id = hash_join(id, marks->address.s6_addr32[i]);
	return hash_join_text(hash_join_text(hash_join_text(id, marks->timeout), marks->agent),
			      marks->name) |
	       1;
}

struct scraper *scrapers_find(struct scrapers *scrapers, const struct scraper_marks *marks,
			      uint64_t now)
{
	struct scraper *first = &scrapers->at[1], *oldest = first;
	uint64_t id = id_of(marks);

	if (!marks->timeout)
		return scrapers->at;
	for (struct scraper *each = first; each < first + SCRAPERS_MAX; each++) {
		if (each->id == id) {
			each->asked_ns = now;
			return each;
		}
		if (each->asked_ns < oldest->asked_ns)
			oldest = each;
	}
	if (oldest->id && now - oldest->asked_ns < KEEP_NS) {
		log_warn_once("there are over %d scrapers; the others miss what a new series "
			      "counted before their first sample of it",
			      SCRAPERS_MAX);
		return scrapers->at;
	}
	page_release(oldest->page);
	*oldest = (struct scraper){ id, .asked_ns = now };
	return oldest;
}

void scrapers_free(struct scrapers *scrapers)
{
	for (size_t i = 0; i < ARRAY_SIZE(scrapers->at); i++)
		page_release(scrapers->at[i].page);
	*scrapers = (struct scrapers){ 0 };
}

bool scrapers_hold(const struct scrapers *scrapers, const struct page *page)
{
	for (size_t i = 0; i < ARRAY_SIZE(scrapers->at); i++)
		if (scrapers->at[i].page == page)
			return true;
	return false;
}
