#include "event/resolver.h"

#include <errno.h>
#include <sys/param.h>

#include "event/breakpoint.h"
#include "event/cpu_term.h"
#include "event/generic.h"
#include "event/lookup.h"
#include "event/suggest.h"
#include "host/tracefs.h"

enum { MOD_LEVELS = MOD_USER | MOD_KERNEL | MOD_HYPERVISOR, MOD_SIDES = MOD_GUEST | MOD_HOST };

/* One typed event on its way into a group. */
struct request {
	struct resolver *resolver;
	const struct event_syntax *syntax;
	struct event_group *group;
	struct modifiers group_modifiers;
	const char *only_core;
	bool suggest;
	struct error *err;
};

static void apply_modifiers(struct perf_event_attr *attr, struct modifiers modifiers)
{
	if (modifiers.flags & MOD_LEVELS) {
		attr->exclude_user = !(modifiers.flags & MOD_USER);
		attr->exclude_kernel = !(modifiers.flags & MOD_KERNEL);
		attr->exclude_hv = !(modifiers.flags & MOD_HYPERVISOR);
	}
	if (modifiers.flags & MOD_SIDES) {
		attr->exclude_guest = !(modifiers.flags & MOD_GUEST);
		attr->exclude_host = !(modifiers.flags & MOD_HOST);
	}
	attr->exclude_idle = !!(modifiers.flags & MOD_NOT_IDLE);
	attr->pinned = !!(modifiers.flags & MOD_PINNED);
	attr->exclusive = !!(modifiers.flags & MOD_EXCLUSIVE);
	attr->precise_ip = modifiers.precise;
}

static bool counts_everything(const struct perf_event_attr *attr)
{
	return !attr->exclude_user && !attr->exclude_kernel && !attr->exclude_guest &&
	       !attr->exclude_host && !attr->exclude_idle;
}

static bool is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* Cycles on one core type of a hybrid CPU are not the cycles. */
static enum event_role role_on_cores(const struct resolver *resolver, const struct event *event)
{
	enum event_role role = ROLE_OTHER;

	if (event->encodings.len != resolver->pmus.core_count)
		return ROLE_OTHER;
	vec_each(encoding, &event->encodings) {
		enum event_role here =
			core_role(resolver_core(resolver, encoding->pmu), &encoding->attr);

		if (encoding != event->encodings.at && here != role)
			return ROLE_OTHER;
		role = here;
	}
	return role;
}

/* Metrics that follow from cycles and instructions are shown, as unsupported, with no PMU too. */
static enum event_role role_of_name(const struct event_syntax *syntax, struct modifiers modifiers)
{
	struct generic_code code;

	if (modifiers.flags || !generic_find(syntax->head, &code) ||
	    code.type != PERF_TYPE_HARDWARE)
		return ROLE_OTHER;
	if (code.config == PERF_COUNT_HW_CPU_CYCLES)
		return ROLE_CYCLES;
	return code.config == PERF_COUNT_HW_INSTRUCTIONS ? ROLE_INSTRUCTIONS : ROLE_OTHER;
}

static void interpret(const struct resolver *resolver, struct event *event)
{
	const struct event_encoding *first = &event->encodings.at[0];
	bool whole = counts_everything(&first->attr), everywhere = !event->only;

	if (is_clock(&first->attr)) {
		free(event->unit);
		event->unit = xstrdup("ns");
		event->role = whole && everywhere ? ROLE_CLOCK : ROLE_OTHER;
		if (!whole)
			event->caveat =
				"the kernel's clocks ignore modifiers, so it counts all CPU time";
	} else if (first->pmu->kind == PMU_CORE && whole && everywhere) {
		event->role = role_on_cores(resolver, event);
	} else if (first->pmu->kind == PMU_UNCORE && !whole) {
		event_mark_unsupported(event, "an uncore PMU cannot tell what a CPU was running");
	}
}

/* Names the event that a lookup found, applies its modifiers, and moves it into the group. */
static int admit(const struct request *request, struct lookup *lookup, const char *head,
		 struct modifiers own)
{
	struct event *event = lookup->event;
	struct modifiers modifiers = { own.flags | request->group_modifiers.flags,
				       MAX(own.precise, request->group_modifiers.precise) };
	int ret = cpu_terms_apply(lookup);

	if (ret)
		return ret;
	/* The kernel lets only a group's leader have these. */
	if (request->group->braced && request->group->events.len)
		modifiers.flags &= ~(MOD_PINNED | MOD_EXCLUSIVE);
	request->group->weak |= !!(modifiers.flags & MOD_WEAK);
	event->name = event_syntax_name(request->syntax, head, &request->group_modifiers);
	if (!event->unit) {
		event->unit = xstrdup("");
		event->scale = 1;
	}
	if (modifiers.flags & MOD_RETIRE_LATENCY)
		event_mark_unsupported(
			event,
			event->mean_latency
				? "a retire latency (:R) is not a count; use it in a metric"
				: "the catalogue has no mean retire latency (:R) for this CPU");
	vec_each(encoding, &event->encodings)
		apply_modifiers(&encoding->attr, modifiers);
	if ((event->kind == EVENT_CGROUP_FILE || event->kind == EVENT_DERIVED) &&
	    modifiers.flags & (MOD_LEVELS | MOD_SIDES))
		event->caveat = "it has no counter, so its modifiers change nothing";
	if (event->encodings.len)
		interpret(request->resolver, event);
	else if (event->unsupported)
		event->role = role_of_name(request->syntax, modifiers);
	/* After interpret(), so that cycles are still the cycles. */
	vec_each(encoding, &event->encodings)
		if (encoding->pmu->kind == PMU_CORE && !(modifiers.flags & MOD_SIDES))
			encoding->attr.exclude_guest = request->resolver->excludes_guests;
	vec_push(&request->group->events, *event);
	*event = (struct event){ 0 };
	return 1;
}

static int admit_tracepoints(const struct request *request, struct lookup *lookup)
{
	const struct event_syntax *syntax = request->syntax;
	int ret = resolver_tracefs(request->resolver, request->err);
	bool glob = strpbrk(syntax->head, "*?[");
	struct tracepoints found = { 0 };

	if (ret < 0)
		return error_prefix(request->err, ret, "%s", syntax->text);
	ret = tracefs_find(ret, syntax->head, &found, request->err);
	if (found.len > 1 && syntax->label)
		ret = error_usage(request->err, "'%s' gives one name to %zu tracepoints",
				  syntax->text, found.len);
	for (size_t i = 0; i < found.len && ret >= 0; i++) {
		ret = lookup_tracepoint(lookup, found.at[i].id);
		if (ret > 0)
			ret = admit(request, lookup, glob ? found.at[i].name : syntax->head,
				    syntax->modifiers);
	}
	tracepoints_free(&found);
	return ret;
}

/* The whole text goes first, since a unit mask such as ":S" reads as a modifier too. */
static int admit_libpfm(const struct request *request, struct lookup *lookup)
{
	const struct event_syntax *syntax = request->syntax;
	struct modifiers modifiers = { 0 };
	int ret = syntax->has_terms ? 0 : lookup_libpfm(lookup, syntax->text);

	if (ret == 0 && (syntax->has_terms || syntax->has_modifiers)) {
		modifiers = syntax->modifiers;
		ret = lookup_libpfm(lookup, syntax->head);
	}
	return ret > 0 ? admit(request, lookup, syntax->head, modifiers) : ret;
}

static int refuse(const struct request *request, const struct lookup *lookup)
{
	if (request->suggest)
		return suggest_event(lookup);
	error_usage(request->err, "unknown event '%s'", request->syntax->text);
	return -ENOENT;
}

/* "cycles:x" is neither a tracepoint nor a name of libpfm4's. */
static bool has_wrong_modifier(const struct request *request)
{
	const char *text = request->syntax->text, *colon = strchr(text, ':');
	struct event_syntax syntax = { .head = xstrndup(text, colon - text) };
	struct event event = { 0 };
	struct error ignored;
	bool wrong;

	syntax.text = syntax.head;
	wrong = lookup_name(&(struct lookup){ .resolver = request->resolver,
					      .syntax = &syntax,
					      .event = &event,
					      .err = &ignored }) > 0;
	if (wrong)
		modifiers_refuse(colon + 1, syntax.head, request->err);
	event_free(&event);
	free(syntax.head);
	return wrong;
}

static int admit_with_colon(const struct request *request, struct lookup *lookup)
{
	int traced = admit_tracepoints(request, lookup), ret;

	if (traced > 0 || traced == -EINVAL)
		return traced;
	lookup->unknown = request->syntax->head;
	ret = admit_libpfm(request, lookup);
	if (ret)
		return ret;
	return has_wrong_modifier(request) ? -EINVAL : traced;
}

/* Appends to the request's group one event, or all that a glob of tracepoints matches. */
static int resolve(const struct request *request)
{
	const struct event_syntax *syntax = request->syntax;
	struct event event = { 0 };
	struct lookup lookup = { .resolver = request->resolver,
				 .syntax = syntax,
				 .only_core = request->only_core,
				 .event = &event,
				 .err = request->err };
	int ret;

	if (strchr(syntax->head, ':') && !breakpoint_length(syntax->head)) {
		ret = admit_with_colon(request, &lookup);
	} else {
		ret = lookup_name(&lookup);
		if (ret > 0)
			ret = admit(request, &lookup, syntax->head, syntax->modifiers);
		else if (ret == 0 && !lookup.unknown_on)
			ret = admit_libpfm(request, &lookup);
	}
	event_free(&event);
	return ret == 0 ? refuse(request, &lookup) : MIN(ret, 0);
}

/* What a glob matched outside braces is not a group. */
static void append_group(struct event_list *list, struct event_group *group)
{
	if (group->braced) {
		vec_push(list, *group);
		return;
	}
	vec_each(event, &group->events) {
		struct event_group *single = vec_add(list);

		single->weak = group->weak;
		vec_push(&single->events, *event);
	}
	vec_free(&group->events);
}

int resolve_list(struct resolver *resolver, const char *text, struct event_list *list,
		 struct error *err)
{
	struct list_syntax parsed = { 0 };
	int ret = list_syntax_parse(&parsed, text, err);
	size_t total = 0;

	for (size_t i = 0; i < parsed.len && ret == 0; i++) {
		const struct group_syntax *typed = &parsed.at[i];
		struct event_group group = { .braced = typed->braced };
		struct request request = { .resolver = resolver,
					   .group = &group,
					   .group_modifiers = typed->modifiers,
					   .suggest = true,
					   .err = err };

		for (size_t j = 0; j < typed->events.len && ret == 0; j++) {
			request.syntax = &typed->events.at[j];
			ret = resolve(&request);
			if (ret == 0 && total + group.events.len > EVENT_LIST_MAX)
				ret = error_usage(err, "a list may hold at most %d events",
						  EVENT_LIST_MAX);
		}
		total += group.events.len;
		append_group(list, &group);
	}
	list_syntax_free(&parsed);
	return ret == -ENOENT && err->usage ? -EINVAL : ret;
}

int resolve_event(struct resolver *resolver, const char *text, const char *pmu, struct event *event,
		  struct error *err)
{
	struct event_syntax syntax = { 0 };
	struct event_group group = { 0 };
	char *slashed = xstrdup(text);
	int ret;

	*event = (struct event){ 0 };
	for (char *at = slashed; (at = strchr(at, '@'));)
		*at = '/';
	ret = event_syntax_parse(&syntax, slashed, err);
	if (ret == 0)
		ret = resolve(&(struct request){ .resolver = resolver,
						 .syntax = &syntax,
						 .group = &group,
						 .only_core = pmu,
						 .err = err });
	if (ret == 0 && group.events.len > 1)
		ret = error_usage(err, "'%s' stands for %zu events: name one", text,
				  group.events.len);
	vec_each(found, &group.events) {
		if (ret == 0)
			*event = *found;
		else
			event_free(found);
	}
	vec_free(&group.events);
	event_syntax_free(&syntax);
	free(slashed);
	return ret;
}
