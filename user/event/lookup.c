#include "event/lookup.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "event/breakpoint.h"
#include "event/generic.h"
#include "event/libpfm.h"
#include "event/reason_table.h"
#include "event/terms.h"

#define NO_PMU "this machine has no hardware PMU"

/* What a name means on one PMU. */
struct definition {
	struct perf_event_attr attr;
	const char *terms; /* to put into attr, or NULL */
	const char *unit;
	double scale;
	bool is_level;
	const struct catalog_event *entry;
	const struct term *named_by; /* the typed term that gave this name, or NULL */
};

void event_mark_unsupported(struct event *event, const char *format, ...)
{
	va_list args;

	vec_free(&event->encodings);
	if (event->unsupported)
		return;
	va_start(args, format);
	if (vasprintf(&event->unsupported, format, args) < 0)
		out_of_memory();
	va_end(args);
}

static void set_unit(struct event *event, const char *unit, double scale)
{
	free(event->unit);
	event->unit = xstrdup(unit);
	event->scale = scale;
}

static struct definition generic_definition(struct generic_code code)
{
	return (struct definition){ .attr = { .type = code.type, .config = code.config },
				    .unit = "",
				    .scale = 1 };
}

static struct definition raw_definition(const struct pmu *pmu, uint64_t config)
{
	return generic_definition((struct generic_code){ pmu->type, config });
}

static bool define_from_sysfs(struct pmu *pmu, const char *name, struct definition *definition)
{
	const struct pmu_alias *alias = pmu_find_alias(pmu, name);

	if (!alias)
		return false;
	*definition = raw_definition(pmu, 0);
	definition->terms = alias->terms;
	definition->unit = alias->unit;
	definition->scale = alias->scale;
	definition->is_level = alias->is_level;
	return true;
}

static int define_from_catalog(struct lookup *lookup, const struct pmu *pmu, const char *name,
			       struct definition *definition)
{
	struct catalog *catalog = resolver_core(lookup->resolver, pmu)->catalog;
	const struct catalog_event *entry;
	int ret = catalog_find_event(catalog, name, &entry, lookup->err);
	double scale;
	char *unit;

	if (ret < 0)
		return ret;
	while (entry && !(entry->pmu ? pmu_matches(pmu, entry->pmu) : pmu->kind == PMU_CORE))
		entry = entry->same_name;
	if (!entry)
		return 0;
	*definition = raw_definition(pmu, 0);
	definition->terms = entry->terms;
	definition->entry = entry;
	if (entry->scale_unit && isnormal(scale = strtod(entry->scale_unit, &unit))) {
		definition->scale = scale;
		definition->unit = unit;
	}
	return 1;
}

/* KVM hides these from its guests' sysfs, with the number of slots, but they still count. */
static bool define_hidden_by_kvm(struct lookup *lookup, struct pmu *pmu, const char *name,
				 struct definition *definition)
{
	enum { FIRST_CODE = 0x3d };
	static const char *const names[] = { "stall_slot_backend", "stall_slot_frontend",
					     "stall_slot" };

	for (size_t i = 0; pmu->kind == PMU_CORE && i < ARRAY_SIZE(names); i++) {
		if (strcasecmp(name, names[i]) == 0 &&
		    cpuid_arm_slots(&resolver_core(lookup->resolver, pmu)->id)) {
			*definition = raw_definition(pmu, FIRST_CODE + i);
			return true;
		}
	}
	return false;
}

static bool was_typed(const struct lookup *lookup, const char *key)
{
	vec_each(term, &lookup->syntax->terms)
		if (strcasecmp(term->key, key) == 0)
			return true;
	return false;
}

/* A definition that the PMU cannot take is not the user's mistake: the event is unsupported. */
static int apply_defined_terms(struct lookup *lookup, struct pmu *pmu, const char *text,
			       struct perf_event_attr *attr)
{
	struct terms terms = { 0 };
	struct error why;
	int ret = 0;

	if (terms_parse(&terms, text, &why) < 0)
		event_mark_unsupported(lookup->event, "%s", why.text);
	vec_each(term, &terms) {
		if (term->value && strcmp(term->value, "?") == 0) {
			if (!was_typed(lookup, term->key))
				ret = error_usage(lookup->err, "'%s' needs a value for the term %s",
						  lookup->syntax->text, term->key);
		} else if (!term_is_known(pmu, term->key)) {
			event_mark_unsupported(lookup->event, "the PMU %s has no term '%s' here",
					       pmu->name, term->key);
		} else if (term_apply(pmu, term, attr, &why) < 0) {
			event_mark_unsupported(lookup->event, "%s", why.text);
		}
	}
	terms_free(&terms);
	return ret;
}

static int find_needs(struct lookup *lookup, struct event_encoding *encoding,
		      const struct catalog_event *entry)
{
	bool stated = entry && entry->general;

	if (encoding->pmu->kind == PMU_CORE)
		return core_needs(resolver_core(lookup->resolver, encoding->pmu), &encoding->attr,
				  entry, &encoding->needs, lookup->err);
	encoding->needs.general = stated ? entry->general : ANY_COUNTER;
	encoding->needs.guessed = !stated && encoding->pmu->kind == PMU_UNCORE;
	return 0;
}

/* Counts of different things, or of CPUs and of sockets, must not be summed into one. */
static int check_same_family(struct lookup *lookup, const struct pmu *pmu)
{
	const struct event *event = lookup->event;
	const struct pmu *first = event->encodings.len ? event->encodings.at[0].pmu : pmu;

	if (first->kind == pmu->kind && (pmu->kind == PMU_CORE || pmu_same_family(first, pmu)))
		return 0;
	return error_usage(lookup->err, "'%s' is on both %s and %s: name one, as in PMU/EVENT/",
			   lookup->syntax->text, first->name, pmu->name);
}

static int add_encoding(struct lookup *lookup, struct pmu *pmu, const struct definition *definition)
{
	struct event_encoding encoding = { .pmu = pmu, .attr = definition->attr };
	struct event *event = lookup->event;
	int ret = check_same_family(lookup, pmu);

	/* Linux hides the terms for extra registers while none of a PMU's CPUs is online. */
	if (pmu->kind == PMU_CORE && !cpuset_count(&pmu->cpus) && definition->entry &&
	    strstr(definition->terms, "offcore_rsp") && !pmu_find_format(pmu, "offcore_rsp"))
		return 0;
	encoding.attr.size = sizeof(encoding.attr);
	if (ret == 0 && definition->terms)
		ret = apply_defined_terms(lookup, pmu, definition->terms, &encoding.attr);
	vec_each(term, &lookup->syntax->terms)
		if (ret == 0 && term != definition->named_by)
			ret = term_apply(pmu, term, &encoding.attr, lookup->err);
	/* A generic event says in its upper half which core PMU it is for. */
	if (encoding.attr.type != pmu->type && lookup->resolver->pmus.core_count > 1)
		encoding.attr.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	if (ret == 0)
		ret = find_needs(lookup, &encoding, definition->entry);
	if (ret < 0)
		return ret;
	event->kind = pmu->kind == PMU_UNCORE ? EVENT_UNCORE : EVENT_COUNTER;
	set_unit(event, definition->unit, definition->scale);
	if (definition->entry && definition->entry->mean_latency)
		event->mean_latency = definition->entry->mean_latency;
	if (definition->is_level)
		event_mark_unsupported(event, "it is a level (.snapshot in sysfs), not a count");
	if (was_typed(lookup, "percore"))
		event->caveat =
			"percore changes no count; --per-core sums the threads of each core";
	if (!event->unsupported)
		vec_push(&event->encodings, encoding);
	return 1;
}

static bool may_use(const struct lookup *lookup, const struct pmu *pmu)
{
	return pmu->kind != PMU_CORE || !lookup->only_core ||
	       lookup->resolver->pmus.core_count < 2 ||
	       strcasecmp(pmu->name, lookup->only_core) == 0;
}

/* A generic or a raw code, which every core PMU takes. */
static int add_on_cores(struct lookup *lookup, const struct generic_code *generic, uint64_t raw)
{
	int ret = 1;

	vec_each(core, &lookup->resolver->cores) {
		struct definition definition;

		if (ret < 0 || !core->pmu || !may_use(lookup, core->pmu))
			continue;
		definition =
			generic ? generic_definition(*generic) : raw_definition(core->pmu, raw);
		ret = add_encoding(lookup, core->pmu, &definition);
	}
	if (!lookup->event->encodings.len)
		event_mark_unsupported(lookup->event, NO_PMU);
	return ret;
}

static int add_on_software(struct lookup *lookup, const char *pmu_name, uint64_t config)
{
	struct pmu *pmu = pmus_find(&lookup->resolver->pmus, pmu_name);
	struct definition definition = raw_definition(pmu, config);

	return add_encoding(lookup, pmu, &definition);
}

int lookup_tracepoint(struct lookup *lookup, uint64_t id)
{
	return add_on_software(lookup, "tracepoint", id);
}

static int find_breakpoint(struct lookup *lookup)
{
	struct pmu *pmu = pmus_find(&lookup->resolver->pmus, "breakpoint");
	struct definition definition = generic_definition((struct generic_code){ 0 });
	int ret = breakpoint_parse(lookup->syntax->head, &definition.attr, lookup->err);

	if (ret || pmu)
		return ret ?: add_encoding(lookup, pmu, &definition);
	event_mark_unsupported(lookup->event, "this kernel has no hardware breakpoints");
	return 1;
}

static bool find_without_counter(struct event *event, const char *name)
{
	int stat = cgroup_stat_find(name);

	if (strcasecmp(name, "duration_time") == 0) {
		event->kind = EVENT_DURATION;
		set_unit(event, "ns", 1);
		return true;
	}
	for (const struct derived_event *each = derived_events(); each->name; each++) {
		if (strcasecmp(name, each->name) == 0) {
			event->kind = EVENT_DERIVED;
			event->derived = each;
			set_unit(event, derived_event_unit(each), 1);
			return true;
		}
	}
	if (stat < 0)
		return false;
	event->kind = EVENT_CGROUP_FILE;
	event->stat = stat;
	set_unit(event, cgroup_stat_info(stat)->unit, 1);
	return true;
}

static int find_on_every_pmu(struct lookup *lookup, const char *name, bool in_catalog)
{
	bool on_core = false;
	int found = 0;

	vec_each(pmu, &lookup->resolver->pmus) {
		struct definition definition;
		int ret;

		if (on_core && pmu->kind != PMU_CORE)
			break;
		if (!may_use(lookup, pmu))
			continue;
		ret = in_catalog ? define_from_catalog(lookup, pmu, name, &definition)
				 : define_from_sysfs(pmu, name, &definition) ||
					   define_hidden_by_kvm(lookup, pmu, name, &definition);
		if (ret > 0)
			ret = add_encoding(lookup, pmu, &definition);
		if (ret < 0)
			return ret;
		found |= ret;
		on_core = found && pmu->kind == PMU_CORE;
	}
	return found;
}

static bool matches_any(const char *name, const char *patterns)
{
	return fnmatch(patterns, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* A name that is right, for a PMU or a feature that this machine lacks. */
static int find_absent(struct lookup *lookup, const char *name)
{
	static const char kernel_names[] =
		"@(slots|mem-loads|mem-stores|topdown-@(retiring|bad-spec|fe-bound|be-bound|"
		"heavy-ops|br-mispredict|fetch-lat|mem-bound))";
	bool has_pmu = lookup->resolver->pmus.core_count;
	const struct catalog_event *entry;
	int ret = catalog_find_event(resolver_catalog(lookup->resolver), name, &entry, lookup->err);

	if (ret < 0 || (!entry && !matches_any(name, kernel_names)))
		return ret;
	if (!has_pmu)
		event_mark_unsupported(lookup->event, NO_PMU);
	else if (entry && entry->pmu)
		event_mark_unsupported(lookup->event, "it needs the PMU %s", entry->pmu);
	else
		event_mark_unsupported(lookup->event, "this CPU's PMU does not have it");
	return 1;
}

static int find_bare(struct lookup *lookup, const char *name)
{
	struct generic_code code;
	uint64_t raw;
	int ret;

	if (generic_find(name, &code))
		return code.type == PERF_TYPE_SOFTWARE
			       ? add_on_software(lookup, "software", code.config)
			       : add_on_cores(lookup, &code, 0);
	if (find_without_counter(lookup->event, name))
		return 1;
	ret = find_on_every_pmu(lookup, name, false);
	if (ret == 0 && raw_code_parse(name, &raw))
		return add_on_cores(lookup, NULL, raw);
	if (ret == 0)
		ret = find_on_every_pmu(lookup, name, true);
	return ret ? ret : find_absent(lookup, name);
}

static int define_on_pmu(struct lookup *lookup, struct pmu *pmu, const char *name,
			 struct definition *definition)
{
	struct generic_code code;
	uint64_t raw;

	if (define_from_sysfs(pmu, name, definition) ||
	    define_hidden_by_kvm(lookup, pmu, name, definition))
		return 1;
	if (generic_find(name, &code) &&
	    (code.type == PERF_TYPE_SOFTWARE ? pmu->type == code.type : pmu->kind == PMU_CORE))
		*definition = generic_definition(code);
	else if (raw_code_parse(name, &raw))
		*definition = raw_definition(pmu, raw);
	else
		return define_from_catalog(lookup, pmu, name, definition);
	return 1;
}

/* The first term that has no value and is no flag names an event, which the others then amend. */
static int find_on_pmu(struct lookup *lookup, struct pmu *pmu)
{
	struct definition definition = raw_definition(pmu, 0);

	if (!lookup->syntax->terms.len)
		return error_usage(lookup->err, "'%s' names no event: write PMU/EVENT/",
				   lookup->syntax->text);
	vec_each(term, &lookup->syntax->terms) {
		int ret;

		if (term->value || term_is_known(pmu, term->key))
			continue;
		ret = define_on_pmu(lookup, pmu, term->key, &definition);
		if (ret <= 0) {
			lookup->unknown = term->key;
			lookup->unknown_on = pmu;
			return ret;
		}
		definition.named_by = term;
		break;
	}
	return add_encoding(lookup, pmu, &definition);
}

/* "cpu" stands for every core PMU, whatever the machine calls them. */
static int find_on_named_pmus(struct lookup *lookup, const char *name)
{
	const struct pmu *exact = pmus_find(&lookup->resolver->pmus, name);
	bool any_core = strcasecmp(name, "cpu") == 0;
	int found = 0;

	vec_each(pmu, &lookup->resolver->pmus) {
		bool named = any_core ? pmu->kind == PMU_CORE && may_use(lookup, pmu)
			     : exact  ? pmu == exact
				      : pmu_matches(pmu, name);
		int ret = named ? find_on_pmu(lookup, pmu) : 0;

		if (ret < 0)
			return ret;
		found |= ret;
	}
	return found;
}

/* "4/config=0x412e/" gives perf_event_attr.type itself, as other collectors' settings do. */
static int find_on_type(struct lookup *lookup, uint64_t type)
{
	if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
		return add_on_cores(lookup, &(struct generic_code){ type, 0 }, 0);
	vec_each(pmu, &lookup->resolver->pmus)
		if (pmu->type == type)
			return find_on_pmu(lookup, pmu);
	if (type == PERF_TYPE_RAW)
		return add_on_cores(lookup, NULL, 0);
	event_mark_unsupported(lookup->event, "no PMU has the type %s", lookup->syntax->head);
	return 1;
}

int lookup_name(struct lookup *lookup)
{
	static const char hardware_pmus[] =
		"@(cpu|cpu_core|cpu_atom|power|uncore_*|cstate_*|amd_*|armv[89]_*|arm_*)";
	const char *head = lookup->syntax->head;
	uint64_t type;
	int ret;

	lookup->unknown = head;
	if (breakpoint_length(head))
		return find_breakpoint(lookup);
	if (!lookup->syntax->has_terms)
		return find_bare(lookup, head);
	if (parse_u64(head, &type) == 0)
		return find_on_type(lookup, type);
	ret = find_on_named_pmus(lookup, head);
	if (ret || lookup->unknown_on)
		return ret;
	if (!lookup->resolver->pmus.core_count && matches_any(head, hardware_pmus)) {
		event_mark_unsupported(lookup->event, NO_PMU);
		return 1;
	}
	if (matches_any(head, "cpu_@(core|atom|lowpower)")) {
		event_mark_unsupported(lookup->event, "this machine has no %s PMU", head);
		return 1;
	}
	if (strcasecmp(head, "tool") == 0 && lookup->syntax->terms.len == 1)
		return find_without_counter(lookup->event, lookup->syntax->terms.at[0].key);
	return find_bare(lookup, head);
}

int lookup_libpfm(struct lookup *lookup, const char *name)
{
	struct resolver *resolver = lookup->resolver;
	struct libpfm_code code;

	if (!libpfm_encode(resolver_other_cpu(resolver), name, &code))
		return 0;
	if (!resolver->pmus.core_count) {
		event_mark_unsupported(lookup->event, NO_PMU);
		return 1;
	}
	/* Its tables leave out the event code of TOPDOWN:*_SLOTS, and give cycles one that Linux
	 * lacks. */
	if (!(code.config & 0xff) && (code.config == 0x200 || strcasestr(name, "_SLOTS")))
		lookup->event->caveat =
			"libpfm4's code for it is not the vendor's; use a catalogue";
	vec_each(core, &resolver->cores) {
		struct definition definition = raw_definition(core->pmu, code.config);

		if (resolver->cores.len > 1 && core->pmu->type != code.type)
			continue;
		definition.attr.config1 = code.config1;
		definition.attr.exclude_user = code.exclude_user;
		definition.attr.exclude_kernel = code.exclude_kernel;
		return add_encoding(lookup, core->pmu, &definition);
	}
	return 0;
}
