#include "host/cpuid.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/file.h"
#include "base/mem.h"
#include "base/regex.h"
#include "base/text.h"

#define MIDR_VERSION UINT64_C(0x00f0000f) /* the variant and the revision */

/* A mapfile has a pattern on every line, and each is compiled. */
enum { PATTERN_MAX = 256, PATTERN_MAX_REPEATS = 8 };

static const struct {
	const char *name;
	enum cpu_vendor vendor;
} vendors[] = {
	{ "GenuineIntel", CPU_INTEL },
	{ "AuthenticAMD", CPU_AMD },
	{ "HygonGenuine", CPU_AMD },
};

/* A stepping of -1 is left out. */
static void set_x86(struct cpuid *id, const char *vendor, int stepping)
{
	int len;

	id->vendor = CPU_OTHER_X86;
	for (size_t i = 0; i < ARRAY_SIZE(vendors); i++) {
		if (strcasecmp(vendor, vendors[i].name) == 0) {
			id->vendor = vendors[i].vendor;
			vendor = vendors[i].name;
		}
	}
	len = snprintf(id->text, sizeof(id->text), "%.12s-%u-%X", vendor, id->family, id->model);
	if (stepping >= 0) {
		id->stepping = stepping;
		snprintf(id->text + len, sizeof(id->text) - len, "-%X", id->stepping);
	}
}

/* A number of at most `max` that is all of text; -1 if it is not that. */
static int field(const char *text, int base, int max)
{
	unsigned long value;
	char *end;

	if (!text || !isxdigit((unsigned char)*text))
		return -1;
	value = strtoul(text, &end, base);
	return *end || value > (unsigned long)max ? -1 : (int)value;
}

static bool parse_x86(struct cpuid *id, char *text)
{
	const char *vendor = strsep(&text, "-");
	int family = field(strsep(&text, "-"), 10, 0xff + 0xf);
	int model = field(strsep(&text, "-"), 16, 0xff);
	int stepping = field(text, 16, 0xf);

	if (!*vendor || family < 0 || model < 0 || (text && stepping < 0))
		return false;
	id->family = family;
	id->model = model;
	set_x86(id, vendor, stepping);
	return true;
}

static bool parse_midr(const char *text, uint64_t *midr)
{
	return strncasecmp(text, "0x", 2) == 0 && parse_u64(text, midr) == 0;
}

int cpuid_parse(struct cpuid *id, const char *text, struct error *err)
{
	char *copy = xstrdup(text), *trimmed = text_trim(copy);
	bool valid = true;

	*id = (struct cpuid){ 0 };
	if (parse_midr(trimmed, &id->midr)) {
		id->vendor = CPU_ARM;
		snprintf(id->text, sizeof(id->text), "0x%016" PRIx64, id->midr);
	} else {
		valid = parse_x86(id, trimmed);
	}
	free(copy);
	if (valid)
		return 0;
	return error_usage(err,
			   "'%s' is no CPU id: write VENDOR-FAMILY-MODEL-STEPPING, as in "
			   "GenuineIntel-6-8F-8, or an Arm MIDR, as in 0x410fd4f0",
			   text);
}

static void ask_processor(struct cpuid *id)
{
#ifdef __x86_64__
	unsigned int eax, ebx, ecx, edx, vendor[4] = { 0 };

	__cpuid(0, eax, vendor[0], vendor[2], vendor[1]);
	__cpuid(1, eax, ebx, ecx, edx);
	id->family = eax >> 8 & 0xf;
	id->model = eax >> 4 & 0xf;
	if (id->family == 0xf)
		id->family += eax >> 20 & 0xff;
	if (id->family >= 6)
		id->model |= (eax >> 16 & 0xf) << 4;
	set_x86(id, (const char *)vendor, (int)(eax & 0xf));
#else
	(void)id;
#endif
}

bool cpuid_is_virtual(void)
{
	unsigned int ecx = 0;
#ifdef __x86_64__
	unsigned int eax, ebx, edx;

	__get_cpuid(1, &eax, &ebx, &ecx, &edx);
#endif
	return ecx >> 31;
}

int cpuid_general_counters(void)
{
	unsigned int eax = 0;
#ifdef __x86_64__
	unsigned int ebx, ecx, edx;

	__get_cpuid(0xa, &eax, &ebx, &ecx, &edx);
#endif
	return (int)(eax >> 8 & 0xff);
}

int cpuid_read(struct cpuid *id, const struct host_paths *paths, int cpu, struct error *err)
{
	char *midr;
	int ret = 0;

	if (paths->cpuid)
		return cpuid_parse(id, paths->cpuid, err);
	*id = (struct cpuid){ 0 };
	midr = file_read("%s/devices/system/cpu/cpu%d/regs/identification/midr_el1", paths->sysfs,
			 cpu);
	if (midr)
		ret = cpuid_parse(id, midr, err);
	else
		ask_processor(id);
	free(midr);
	return ret;
}

static bool is_simple(const char *pattern)
{
	int repeats = 0;

	for (const char *at = pattern; *at; at++)
		repeats += strchr("*+?", *at) != NULL;
	return strlen(pattern) <= PATTERN_MAX && repeats <= PATTERN_MAX_REPEATS &&
	       !strpbrk(pattern, "{\\^$");
}

static bool matches_x86(const struct cpuid *id, const char *pattern)
{
	int vendor_len = (int)strcspn(id->text, "-");
	char model[sizeof(id->text)], full[sizeof(id->text) + 16];
	struct regex *regex = NULL;
	char *whole = xasprintf("^(%s)$", pattern);
	struct error unused;
	bool matches = is_simple(pattern) && !regex_new(&regex, whole, true, &unused);

	snprintf(model, sizeof(model), "%.*s-%u-%X", vendor_len, id->text, id->family, id->model);
	snprintf(full, sizeof(full), "%s-%X", model, id->stepping);
	matches = matches && (regex_search(regex, model) || regex_search(regex, full));
	regex_free(regex);
	free(whole);
	return matches;
}

bool cpuid_matches(const struct cpuid *id, const char *pattern)
{
	uint64_t midr;

	if (id->vendor != CPU_ARM)
		return id->vendor != CPU_UNKNOWN && matches_x86(id, pattern);
	return parse_midr(pattern, &midr) && (midr & ~MIDR_VERSION) == (id->midr & ~MIDR_VERSION) &&
	       (id->midr & MIDR_VERSION) >= (midr & MIDR_VERSION);
}

int cpuid_arm_slots(const struct cpuid *id)
{
	static const struct {
		uint64_t midr;
		int slots;
	} cores[] = {
		{ 0x410fd400, 8 },  /* Neoverse V1 */
		{ 0x410fd490, 5 },  /* Neoverse N2 */
		{ 0x410fd4f0, 8 },  /* Neoverse V2 */
		{ 0x410fd840, 10 }, /* Neoverse V3 */
	};

	for (size_t i = 0; id->vendor == CPU_ARM && i < ARRAY_SIZE(cores); i++)
		if ((id->midr & ~MIDR_VERSION) == cores[i].midr)
			return cores[i].slots;
	return 0;
}
