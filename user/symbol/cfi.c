#include "symbol/cfi.h"

#include <malloc.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"

/* A look-up takes microseconds, except the first in a file that has no index. */
#define BUDGET_NS NS_PER_SEC
#define BUDGET_NS_PER_LOOKUP 100000

enum { LOOKUP_BYTES_MAX = 64 << 20, RULES_BYTES_MAX = 8 << 10 };

struct known {
	uint64_t address;
	Dwarf_Frame *rules;
	UT_hash_handle hh;
};

struct cfi {
	Dwarf_CFI *tables;
	struct known *known;
	uint64_t spent_ns;
};

struct cfi *cfi_open(Elf *elf)
{
	struct cfi *cfi = xcalloc(1, sizeof(*cfi));

	cfi->tables = dwarf_getcfi_elf(elf);
	return cfi;
}

static void known_free(struct known *known)
{
	free(known->rules);
	free(known);
}

void cfi_close(struct cfi *cfi)
{
	if (!cfi)
		return;
	hash_release(cfi->known, known_free);
	if (cfi->tables)
		dwarf_cfi_end(cfi->tables);
	free(cfi);
}

/* Makes allocations fail once they pass LOOKUP_BYTES_MAX. Returns the limit to go back to. */
static struct rlimit limit_memory(void)
{
	char *status = file_read("/proc/self/status");
	const char *used = status ? strstr(status, "VmData:") : NULL;
	struct rlimit usual, limited;

	getrlimit(RLIMIT_DATA, &usual);
	limited = usual;
	if (used)
		limited.rlim_cur =
			(strtoull(strchr(used, ':') + 1, NULL, 10) << 10) + LOOKUP_BYTES_MAX;
	if (limited.rlim_cur < usual.rlim_cur)
		setrlimit(RLIMIT_DATA, &limited);
	free(status);
	return usual;
}

static Dwarf_Frame *look_up(struct cfi *cfi, uint64_t address)
{
	struct rlimit usual = limit_memory();
	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	Dwarf_Frame *rules = NULL;

	dwarf_cfi_addrframe(cfi->tables, address, &rules);
	cfi->spent_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	setrlimit(RLIMIT_DATA, &usual);
	if (malloc_usable_size(rules) <= RULES_BYTES_MAX)
		return rules;
	free(rules);
	return NULL;
}

Dwarf_Frame *cfi_rules(struct cfi *cfi, uint64_t address)
{
	struct known *known;

	if (!cfi || !cfi->tables)
		return NULL;
	HASH_FIND(hh, cfi->known, &address, sizeof(address), known);
	if (known)
		return known->rules;
	if (cfi->spent_ns > BUDGET_NS + (uint64_t)BUDGET_NS_PER_LOOKUP * HASH_COUNT(cfi->known))
		return NULL;
	known = xcalloc(1, sizeof(*known));
	known->address = address;
	known->rules = look_up(cfi, address);
	HASH_ADD(hh, cfi->known, address, sizeof(address), known);
	return known->rules;
}
