#include "findings/episodes.h"

#include <math.h>

/* A pause of this long does not end an episode, nor does a longer one that is short beside it. */
#define PAUSE_NS (3.5 * NS_PER_SEC)
#define LONGEST_PAUSE_NS (30.0 * NS_PER_SEC)

/* A unit that is killed again and again is one story. */
#define PAUSE_BETWEEN_KILLS_NS NS_PER_MINUTE

/* The backlog of an episode, or the start after a kill, takes about this long. */
#define AFTERMATH_NS (5 * NS_PER_SEC)

/* An episode that is briefer than the one must lose the other. */
#define BRIEF_NS (3.5 * NS_PER_SEC)
#define STALL_NS (1.5 * NS_PER_SEC)

static double length_of(const struct finding *finding)
{
	return (double)(finding->until_ns - finding->since_ns);
}

static bool goes_on(const struct finding *finding, const struct step *step, const struct lead *lead)
{
	double pause = (double)step->start_ns - (double)finding->until_ns;

	if (finding->trouble != lead->trouble || finding->where != lead->where ||
	    finding->server != lead->server)
		return false;
	return pause <= fmax(PAUSE_NS, fmin(finding->elapsed_ns / 8, LONGEST_PAUSE_NS));
}

static struct finding *episode_for(struct subject *subject, const struct step *step,
				   const struct lead *lead)
{
	enum { OPEN_MAX = 64 };
	struct finding *finding;

	for (size_t i = subject->findings.len; i-- && subject->findings.len - i <= OPEN_MAX;)
		if (goes_on(&subject->findings.at[i], step, lead))
			return &subject->findings.at[i];
	finding = vec_add(&subject->findings);
	*finding = (struct finding){ .since_ns = step->start_ns,
				     .trouble = lead->trouble,
				     .where = lead->where,
				     .server = lead->server };
	return finding;
}

void episodes_extend(struct subject *subject, struct step_reader *reader, struct step *step,
		     const struct lead *lead)
{
	struct finding *finding = episode_for(subject, step, lead);

	/* The chain and the verdict are those of the steps that lost more than the mean. */
	if (lead->lost_ns * finding->elapsed_ns >= finding->lost_ns * step->elapsed_ns) {
		memcpy(finding->via, lead->via, sizeof(finding->via));
		finding->via_len = lead->via_len;
		finding->is_standing = lead->is_standing;
	}
	finding->until_ns = MAX(finding->until_ns, step->end_ns);
	finding->lost_ns += lead->lost_ns;
	finding->elapsed_ns += step->elapsed_ns;
	if (lead->trouble == TROUBLE_CPUSET)
		finding->idle_ns += step_idle_ns(reader, step);
	finding->cpus = step->cpus;
	account_add(&finding->of_subject, step_account(reader, step, subject->service));
	account_add(&finding->of_where, step_account(reader, step, lead->where));
}

static bool is_noise(const struct finding *finding, double window_ns)
{
	if (finding->trouble == TROUBLE_OOM_KILL)
		return false;
	if (finding->elapsed_ns < fmin(BRIEF_NS, 0.9 * window_ns))
		return finding->lost_ns < STALL_NS;
	return finding->elapsed_ns < length_of(finding) / 2 &&
	       finding->lost_ns < length_of(finding) / 5;
}

/* How much of one lies within the other, or just before it, or in its aftermath. */
static double overlap(const struct finding *one, const struct finding *other)
{
	return (double)MIN(one->until_ns, other->until_ns + AFTERMATH_NS) -
	       (double)MAX(one->since_ns, other->since_ns - MIN(other->since_ns, NS_PER_SEC));
}

static bool is_on_trail(const struct finding *finding, const struct service *subject,
			const struct service *service)
{
	for (size_t i = 0; i < finding->via_len; i++)
		if (finding->via[i] == service)
			return true;
	return service == subject;
}

/* Near a full CPU, one second has one of these and the next another. */
static bool is_much_work(const struct finding *finding)
{
	return finding->trouble >= TROUBLE_CPUSET && finding->trouble <= TROUBLE_MORE_CPU;
}

/* The stall at a limit before a kill, and the start after it, are parts of the kill. */
static bool is_part_of(const struct finding *part, const struct finding *whole)
{
	if (part->where != whole->where || part->is_standing ||
	    overlap(part, whole) < -(double)AFTERMATH_NS / 2)
		return false;
	if (whole->trouble == TROUBLE_OOM_KILL)
		return part->trouble == TROUBLE_MEMORY_LIMIT ||
		       part->trouble == TROUBLE_MEMORY_HOST ||
		       (part->trouble != TROUBLE_OOM_KILL &&
			overlap(part, whole) > 0.75 * length_of(part));
	if (is_much_work(part) && is_much_work(whole))
		return !whole->is_standing && part->lost_ns < whole->lost_ns &&
		       length_of(part) <= length_of(whole);
	return part->trouble == TROUBLE_REPLY && part->server == part->where &&
	       whole->trouble != TROUBLE_REPLY && overlap(part, whole) > length_of(part) / 2 &&
	       whole->lost_ns >= part->lost_ns / 4;
}

/* Steps drop the effects of a worse trouble too, but some get through by chance or come later. */
static bool is_overshadowed(const struct finding *minor, const struct finding *major,
			    const struct service *subject)
{
	bool is_effect = is_on_trail(major, subject, minor->where);

	if (minor->trouble == TROUBLE_OOM_KILL || minor->lost_ns >= major->lost_ns ||
	    major->is_standing > minor->is_standing ||
	    overlap(minor, major) < 0.6 * length_of(minor))
		return false;
	if (is_effect && minor->since_ns + NS_PER_SEC >= major->until_ns)
		return length_of(minor) <= AFTERMATH_NS && minor->lost_ns < major->lost_ns / 3;
	return minor->lost_ns / length_of(minor) * (is_effect ? 2 : 4) <
	       major->lost_ns / length_of(major);
}

/* Kills are counted, and a limit's holder is the culprit even if that is the service itself. */
static struct service *culprit_of(const struct finding *finding)
{
	struct burden burdens[TROUBLE_COUNT];
	double ns;
	struct service *leader =
		leading_other(&finding->of_where, finding->where, finding->trouble, &ns);

	burdens_of(&finding->of_where, finding->where, burdens);
	switch (finding->trouble) {
	case TROUBLE_SATURATED:
	case TROUBLE_REPLY:
		return NULL;
	case TROUBLE_CPUSET:
		return finding->of_where.levels[LEVEL_CPUSET] ? finding->where : NULL;
	case TROUBLE_DISK:
		return leader != finding->where && ns >= burdens[TROUBLE_DISK].from[0] / 4 ? leader
											   : NULL;
	case TROUBLE_INTERRUPTS:
		return ns >= burdens[TROUBLE_INTERRUPTS].from[0] / 4 ? leader : NULL;
	default:
		return leader;
	}
}

void finding_free(struct finding *finding)
{
	account_free(&finding->of_subject);
	account_free(&finding->of_where);
	free(finding->text);
	free(finding->advice);
	free(finding->next);
}

static int by_lost(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return (a->lost_ns < b->lost_ns) - (a->lost_ns > b->lost_ns)
		       ?: (a->since_ns > b->since_ns) - (a->since_ns < b->since_ns);
}

/* Frees those whose lost time has been zeroed. */
static void sweep(struct subject *subject)
{
	vec_sort(&subject->findings, by_lost);
	while (subject->findings.len && !subject->findings.at[subject->findings.len - 1].lost_ns)
		finding_free(&subject->findings.at[--subject->findings.len]);
}

static void absorb(struct finding *whole, struct finding *part)
{
	whole->since_ns = MIN(whole->since_ns, part->since_ns);
	whole->until_ns = MAX(whole->until_ns, part->until_ns);
	whole->lost_ns += part->lost_ns;
	part->lost_ns = 0;
}

static bool are_repeated_kills(const struct finding *a, const struct finding *b)
{
	return a->trouble == TROUBLE_OOM_KILL && b->trouble == TROUBLE_OOM_KILL &&
	       a->where == b->where && a->lost_ns && b->lost_ns &&
	       b->since_ns <= a->until_ns + PAUSE_BETWEEN_KILLS_NS;
}

static int by_start(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return (a->since_ns > b->since_ns) - (a->since_ns < b->since_ns);
}

/* This comes last, lest what happened between two kills be taken for a part of them. */
static void join_kills(struct subject *subject)
{
	vec_sort(&subject->findings, by_start);
	vec_each(first, &subject->findings) {
		vec_each(later, &subject->findings) {
			if (later <= first || !are_repeated_kills(first, later))
				continue;
			first->elapsed_ns += later->elapsed_ns;
			account_add(&first->of_subject, &later->of_subject);
			account_add(&first->of_where, &later->of_where);
			absorb(first, later);
		}
	}
	sweep(subject);
}

void episodes_settle(struct subject *subject, double window_ns)
{
	vec_each(finding, &subject->findings)
		if (is_noise(finding, window_ns))
			finding->lost_ns = 0;
	sweep(subject);
	vec_each(whole, &subject->findings)
		vec_each(part, &subject->findings)
			if (whole->lost_ns && part->lost_ns && is_part_of(part, whole))
				absorb(whole, part);
	sweep(subject);
	vec_each(major, &subject->findings)
		vec_each(minor, &subject->findings)
			if (minor > major && is_overshadowed(minor, major, subject->service))
				minor->lost_ns = 0;
	join_kills(subject);
	vec_each(finding, &subject->findings)
		finding->culprit = culprit_of(finding);
}

/* Where two wait behind each other, the offender is the one that takes more. */
static bool is_offence(const struct finding *own, const struct finding *victims)
{
	bool is_disk = own->trouble == TROUBLE_DISK || own->trouble == TROUBLE_DISK_LIMIT;
	const float *taken = own->of_where.amounts, *left = victims->of_where.amounts;

	if (own->via_len || victims->culprit != own->where || victims->where == own->where ||
	    overlap(own, victims) < length_of(own) / 2)
		return false;
	if (victims->trouble == TROUBLE_DISK && is_disk)
		return own->culprit != victims->where ||
		       (taken[AMOUNT_READ_BYTES] + taken[AMOUNT_WRITE_BYTES]) / own->elapsed_ns >
			       (left[AMOUNT_READ_BYTES] + left[AMOUNT_WRITE_BYTES]) /
				       victims->elapsed_ns;
	return victims->trouble == TROUBLE_CPU_NEIGHBOUR && own->trouble <= TROUBLE_MORE_CPU &&
	       taken[AMOUNT_CPU] / own->elapsed_ns > 2 * left[AMOUNT_CPU] / victims->elapsed_ns;
}

void episodes_drop_offenders(struct answer *answer)
{
	struct pointer_map subjects = { 0 };

	vec_each(subject, &answer->subjects)
		pointer_map_put(&subjects, (uintptr_t)subject->service, subject);
	vec_each(victim, &answer->subjects) {
		vec_each(finding, &victim->findings) {
			struct subject *offender =
				pointer_map_find(&subjects, (uintptr_t)finding->culprit);

			for (size_t i = 0; offender && i < offender->findings.len; i++)
				if (is_offence(&offender->findings.at[i], finding))
					offender->findings.at[i].lost_ns = 0;
		}
	}
	vec_each(subject, &answer->subjects)
		sweep(subject);
	pointer_map_free(&subjects);
}
