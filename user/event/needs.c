#include "event/needs.h"

/* Intel's codes are umask << 8 | event. Those with event 0 stand for fixed counters. */
enum {
	INTEL_CYCLES = 0x003c,
	INTEL_INSTRUCTIONS = 0x00c0,
	INTEL_FIXED_LAST = 0x1000,
	INTEL_SLOTS = 0x0400,
	INTEL_TOPDOWN_FIRST = 0x8000,
	INTEL_TOPDOWN_LAST = 0x8700,
	INTEL_ANY_THREAD = 1 << 21,
	INTEL_FIRST_FOUR = 0xf,
	AMD_CYCLES = 0x76,
	AMD_INSTRUCTIONS = 0xc0,
	AMD_PAIRED = 0x03,
	AMD_FAMILY_ZEN = 0x17,
	ARM_CYCLES = 0x11,
	ARM_INSTRUCTIONS = 0x08,
};

#define AMD_EVENT_BITS UINT64_C(0xf000000ff)

/* The PMU decides, since --sysfs may describe an Intel machine and --cpuid be left out. */
static enum cpu_vendor vendor_of(const struct core_pmu *core)
{
	if (core->id.vendor != CPU_INTEL && pmu_find_format(core->pmu, "offcore_rsp"))
		return CPU_INTEL;
	return core->id.vendor;
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* Without the PMU's type, which a hybrid CPU puts in the upper half. */
static bool is_hardware(const struct perf_event_attr *attr, enum perf_hw_id id)
{
	return attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == id;
}

enum event_role core_role(const struct core_pmu *core, const struct perf_event_attr *attr)
{
	static const struct {
		uint64_t cycles, instructions;
	} codes[] = {
		[CPU_INTEL] = { INTEL_CYCLES, INTEL_INSTRUCTIONS },
		[CPU_AMD] = { AMD_CYCLES, AMD_INSTRUCTIONS },
		[CPU_ARM] = { ARM_CYCLES, ARM_INSTRUCTIONS },
	};
	enum cpu_vendor vendor;

	if (is_hardware(attr, PERF_COUNT_HW_CPU_CYCLES))
		return ROLE_CYCLES;
	if (is_hardware(attr, PERF_COUNT_HW_INSTRUCTIONS))
		return ROLE_INSTRUCTIONS;
	if (is_generic(attr) || !attr->config)
		return ROLE_OTHER;
	vendor = vendor_of(core);
	if (attr->config == codes[vendor].cycles)
		return ROLE_CYCLES;
	return attr->config == codes[vendor].instructions ? ROLE_INSTRUCTIONS : ROLE_OTHER;
}

static void intel_generic_needs(const struct perf_event_attr *attr, struct counter_needs *needs)
{
	uint8_t cache = attr->config;

	if (is_hardware(attr, PERF_COUNT_HW_INSTRUCTIONS)) {
		needs->fixed = 1 << 0;
	} else if (is_hardware(attr, PERF_COUNT_HW_CPU_CYCLES)) {
		needs->fixed = 1 << 1;
	} else if (is_hardware(attr, PERF_COUNT_HW_REF_CPU_CYCLES)) {
		*needs = (struct counter_needs){ .fixed = 1 << 2 };
	} else if (attr->type == PERF_TYPE_HW_CACHE && cache != PERF_COUNT_HW_CACHE_BPU) {
		/* Only the driver knows their codes. Most are kept to the first four counters. */
		needs->general = INTEL_FIRST_FOUR;
		needs->guessed = true;
		if (cache == PERF_COUNT_HW_CACHE_LL || cache == PERF_COUNT_HW_CACHE_NODE) {
			needs->shared = SHARED_OFFCORE;
			needs->shared_value = ~attr->config;
		}
	}
}

/* Whether the code alone settles which counters it may use. */
static bool intel_architectural_needs(uint64_t code, struct counter_needs *needs)
{
	bool pseudo = code && !(code & 0xff);

	if (code == INTEL_INSTRUCTIONS || code == INTEL_CYCLES) {
		needs->fixed = code == INTEL_CYCLES ? 1 << 1 : 1 << 0;
	} else if (pseudo && code <= INTEL_FIXED_LAST) {
		needs->general = 0;
		needs->fixed = UINT64_C(1) << ((code >> 8) - 1);
		needs->topdown = code == INTEL_SLOTS ? TOPDOWN_SLOTS : TOPDOWN_NONE;
	} else if (pseudo && code >= INTEL_TOPDOWN_FIRST && code <= INTEL_TOPDOWN_LAST) {
		needs->general = 0;
		needs->topdown = TOPDOWN_MEMBER;
	} else {
		return false;
	}
	return true;
}

static enum shared_register intel_shared_register(const struct perf_event_attr *attr)
{
	if (!attr->config1)
		return SHARED_NONE;
	switch ((uint8_t)attr->config) {
	case 0x2a:
	case 0x2b:
	case 0xb7:
	case 0xbb:
		return SHARED_OFFCORE;
	case 0x0b:
	case 0xcd:
	case 0xd0:
		return SHARED_LATENCY;
	default:
		return SHARED_FRONTEND;
	}
}

/* A raw code may use what the catalogue's events of that code may: by umask too, if one has it. */
static int intel_counters_by_code(const struct core_pmu *core, uint64_t config,
				  struct counter_needs *needs, struct error *err)
{
	uint64_t same_umask = ANY_COUNTER, same_event = ANY_COUNTER;
	const struct catalog_events *events;
	int ret = catalog_events(core->catalog, false, &events, err);

	if (ret < 0)
		return ret;
	vec_each(at, events) {
		const struct catalog_event *event = *at;

		if (event->code != (config & 0xff) || !event->general ||
		    (event->pmu && !pmu_matches(core->pmu, event->pmu)))
			continue;
		same_event &= event->general;
		if (event->umask == (config >> 8 & 0xff))
			same_umask &= event->general;
	}
	needs->general = same_umask != ANY_COUNTER ? same_umask : same_event;
	if (!needs->general)
		needs->general = ANY_COUNTER;
	needs->guessed = needs->general == ANY_COUNTER;
	return 0;
}

static int intel_needs(const struct core_pmu *core, const struct perf_event_attr *attr,
		       const struct catalog_event *entry, struct counter_needs *needs,
		       struct error *err)
{
	if (is_generic(attr)) {
		intel_generic_needs(attr, needs);
		return 0;
	}
	if (intel_architectural_needs(attr->config & ~(uint64_t)INTEL_ANY_THREAD, needs))
		return 0;
	needs->shared = intel_shared_register(attr);
	needs->shared_value = attr->config1;
	if (!entry || !entry->general)
		return intel_counters_by_code(core, attr->config, needs, err);
	needs->general = entry->general;
	return 0;
}

int core_needs(const struct core_pmu *core, const struct perf_event_attr *attr,
	       const struct catalog_event *entry, struct counter_needs *needs, struct error *err)
{
	*needs = (struct counter_needs){ .general = ANY_COUNTER,
					 .taken_alone = entry && entry->taken_alone };
	switch (vendor_of(core)) {
	case CPU_INTEL:
		return intel_needs(core, attr, entry, needs, err);
	case CPU_AMD:
		needs->guessed = core->id.family < AMD_FAMILY_ZEN;
		needs->pair = !needs->guessed && !is_generic(attr) &&
			      (attr->config & AMD_EVENT_BITS) == AMD_PAIRED;
		return 0;
	case CPU_ARM:
		needs->fixed = core_role(core, attr) == ROLE_CYCLES;
		return 0;
	default:
		needs->guessed = true;
		return 0;
	}
}
