#include "findings/trail.h"

#include <math.h>

enum { DEPENDENCIES_MAX = 64 };

/* A lead matters if it takes this share of the step, and of the time that the work needs anyway. */
#define SHARE_OF_STEP 0.1
#define SHARE_OF_WORK 0.2

/* A server's troubles explain its slow replies if they take this share of its time. */
#define EXPLAINS 0.25

struct trail {
	const struct inquiry *inquiry;
	struct step *step;
	const struct dependencies *dependencies;
	bool has_suspects; /* among the servers */
	struct service *path[VIA_MAX + 1];
	size_t depth;
};

/* The waiting of one client for one server. */
struct call {
	const struct scene *client;
	struct service *server;
	double waited, usual, excess; /* usual is infinite if it is not known */
	double reach;		      /* the most that the subject can have lost through it */
};

struct scene scene_of(const struct inquiry *inquiry, struct step *step, struct service *service)
{
	const struct account *account = step_account(inquiry->reader, step, service);

	return (struct scene){ service, inquiry->reader, step, account,
			       norm_of(usual_of(inquiry->usuals, service), account, service,
				       step->elapsed_ns) };
}

static void depend_on(struct dependencies *dependencies, size_t client, struct service *server)
{
	if (!server || !server->path || dependencies->len == DEPENDENCIES_MAX)
		return;
	vec_each(known, dependencies)
		if (known->service == server)
			return;
	vec_push(dependencies, (struct dependency){ server, client, false });
}

void trail_dependencies(const struct inquiry *inquiry, struct step *step, struct service *subject,
			struct dependencies *dependencies)
{
	vec_push(dependencies, (struct dependency){ subject, 0, false });
	for (size_t i = 0; i < dependencies->len; i++) {
		struct service *client = dependencies->at[i].service;
		const struct usual *usual = usual_of(inquiry->usuals, client);

		vec_each(loss, &step_account(inquiry->reader, step, client)->losses)
			if (loss_trouble(loss, client) == TROUBLE_REPLY)
				depend_on(dependencies, i, loss->other);
		for (size_t k = 0; k < usual->servers_len; k++)
			if (usual->servers[k].rates[0])
				depend_on(dependencies, i, usual->servers[k].family);
	}
}

/* A stall of a few seconds matters in a step of a minute too. */
static double least_that_matters(const struct step *step)
{
	return SHARE_OF_STEP *
	       fmax(fmin(step->elapsed_ns, 20.0 * NS_PER_SEC), step->elapsed_ns / 5);
}

static void add_lead(struct leads *leads, const struct lead *lead)
{
	vec_each(same, leads) {
		if (same->trouble != lead->trouble || same->where != lead->where ||
		    same->server != lead->server)
			continue;
		if (lead->lost_ns > same->lost_ns) {
			memcpy(same->via, lead->via, sizeof(same->via));
			same->via_len = lead->via_len;
		}
		same->lost_ns += lead->lost_ns;
		return;
	}
	vec_push(leads, *lead);
}

static void pass_on(struct leads *leads, struct lead lead, struct service *server, double lost_ns)
{
	memmove(lead.via + 1, lead.via, (VIA_MAX - 1) * sizeof(*lead.via));
	lead.via[0] = server;
	lead.via_len++;
	lead.lost_ns = lost_ns;
	if (lost_ns > 0)
		add_lead(leads, &lead);
}

static bool can_follow(const struct trail *trail, const struct service *server)
{
	for (size_t i = 0; i <= trail->depth; i++)
		if (trail->path[i] == server)
			return false;
	return server && server->path && trail->depth < VIA_MAX;
}

static void collect(struct trail *trail, const struct scene *scene, double reach,
		    struct leads *leads);

/* In a long step, many threads may have waited for the server through a short part of it. */
static bool was_stuck_for_a_part(const struct scene *server, const struct leads *leads)
{
	double busy = account_busy(server->account);

	vec_each(lead, leads)
		if (server->step->elapsed_ns > 10 * NS_PER_SEC &&
		    lead->trouble != TROUBLE_OOM_KILL &&
		    lead->lost_ns >= fmax(least_that_matters(server->step), EXPLAINS * busy))
			return true;
	return false;
}

/*
 * Gives the server's leads, each with its share of the server's time for its lost time, and returns
 * their sum. A server that slept while its client waited was slow for a reason that is not seen.
 */
static double ask_server(struct trail *trail, const struct call *call, struct leads *leads)
{
	struct scene scene = scene_of(trail->inquiry, trail->step, call->server);
	double whole =
		fmax(account_busy(scene.account), fmin(call->waited, trail->step->elapsed_ns));
	double sum = 0;

	trail->path[++trail->depth] = call->server;
	collect(trail, &scene, call->reach / whole, leads);
	trail->depth--;
	if (was_stuck_for_a_part(&scene, leads))
		whole = account_busy(scene.account);
	vec_each(lead, leads) {
		bool is_background =
			lead->is_standing && lead->trouble == TROUBLE_SATURATED && !call->excess;

		lead->lost_ns = lead->trouble == TROUBLE_OOM_KILL || is_background
					? 0
					: lead->lost_ns / whole;
		sum += lead->lost_ns;
	}
	return sum;
}

/*
 * A new trouble in a server costs its client no more than the client's waits grew, for it may have
 * hit only background work. But an event loop that nearly always waits has no room to show growth.
 */
static double room_for_new_troubles(const struct call *call)
{
	if (call->usual >= MOSTLY_WAITING * call->client->step->elapsed_ns)
		return call->waited;
	return fmax(call->waited - 1.5 * call->usual, call->excess);
}

static void add_unexplained(const struct call *call, struct leads *leads)
{
	struct lead lead = { TROUBLE_REPLY, call->client->service, call->server,
			     .lost_ns = call->excess };

	if (!call->server || !call->server->path) {
		add_lead(leads, &lead);
		return;
	}
	lead.where = call->server;
	pass_on(leads, lead, call->server, call->excess);
}

/* A server that never answers is never seen to. If one of the usual ones was stuck, it is that. */
static struct service *guess_server(struct trail *trail, struct call call)
{
	struct service *best = NULL;
	struct leads leads = { 0 };
	double most = 2 * EXPLAINS;

	vec_each(dependency, trail->dependencies) {
		double share;

		call.server = dependency->service;
		if (trail->dependencies->at[dependency->client].service != call.client->service ||
		    !can_follow(trail, call.server))
			continue;
		leads.len = 0;
		share = ask_server(trail, &call, &leads);
		best = share > most ? call.server : best;
		most = fmax(share, most);
	}
	vec_free(&leads);
	return best;
}

static void follow_call(struct trail *trail, struct call call, struct leads *leads)
{
	struct leads found = { 0 };
	double share = 0, room = room_for_new_troubles(&call);

	if (!call.server && call.excess)
		call.server = guess_server(trail, call);
	if (can_follow(trail, call.server) && (call.excess || trail->has_suspects))
		share = ask_server(trail, &call, &found);
	if (share < EXPLAINS && call.excess && trail->depth < VIA_MAX)
		add_unexplained(&call, leads);
	vec_each(lead, &found) {
		double lost = call.waited * lead->lost_ns / fmax(share, 1);

		if (!lead->is_standing)
			lost = fmin(lost, room * lead->lost_ns / share);
		if (share >= EXPLAINS)
			lost = fmax(lost, call.excess * lead->lost_ns / share);
		if (lead->lost_ns)
			pass_on(leads, *lead, call.server, lost);
	}
	vec_free(&found);
}

/* Replies arrive through the interrupts of the client's CPU, and queue or are dropped in a flood.
 */
static void charge_late_replies_to_interrupts(const struct scene *scene, struct leads *leads)
{
	struct lead *flood = NULL;

	vec_each(lead, leads)
		if (lead->trouble == TROUBLE_INTERRUPTS && !lead->via_len &&
		    lead->lost_ns > scene->account->amounts[AMOUNT_CPU] / 2)
			flood = lead;
	vec_each(lead, leads) {
		if (!flood || lead->trouble != TROUBLE_REPLY || lead->via_len > 1)
			continue;
		flood->lost_ns += lead->lost_ns;
		lead->lost_ns = 0;
	}
}

/* `reach` turns the scene's time into the most that the subject can have lost by it. */
static void collect(struct trail *trail, const struct scene *scene, double reach,
		    struct leads *leads)
{
	rules_apply(scene, leads);
	vec_each(loss, &scene->account->losses) {
		struct burden waited = { 0 }, usual;

		if (loss_trouble(loss, scene->service) != TROUBLE_REPLY ||
		    reach * loss_total(loss) < least_that_matters(trail->step) / 10)
			continue;
		burden_add(&waited, loss);
		usual = norm_of_replies(&scene->norm, loss->other);
		follow_call(trail,
			    (struct call){ scene, loss->other, waited.from[0], usual.from[0],
					   excess_of(&waited, &usual), reach * waited.from[0] },
			    leads);
	}
	charge_late_replies_to_interrupts(scene, leads);
}

/* The clients of a server that was killed fail at once, and wait for nothing. */
static void add_kills(const struct trail *trail, struct leads *leads)
{
	const struct dependency *all = trail->dependencies->at;

	for (size_t i = 1; i < trail->dependencies->len; i++) {
		struct lead lead = { TROUBLE_OOM_KILL, .where = all[i].service };
		size_t hops = 0;

		if (!all[i].stands_out)
			continue;
		lead.lost_ns = NS_PER_SEC * account_lost(step_account(trail->inquiry->reader,
								      trail->step, lead.where),
							 REASONS_KILLS);
		for (size_t k = i; k; k = all[k].client)
			hops++;
		if (!lead.lost_ns || hops > VIA_MAX)
			continue;
		lead.via_len = hops;
		for (size_t k = i; k; k = all[k].client)
			lead.via[--hops] = all[k].service;
		add_lead(leads, &lead);
	}
}

/* Unless it is asked about, a batch job that never pauses or a watch that never ends is no news. */
static bool is_its_nature(const struct inquiry *inquiry, const struct scene *scene,
			  const struct lead *lead)
{
	if (inquiry->is_chosen)
		return false;
	if (lead->trouble == TROUBLE_REPLY)
		return !scene->norm.usual;
	if (lead->via_len ||
	    (lead->trouble != TROUBLE_SATURATED && lead->trouble != TROUBLE_MORE_CPU))
		return false;
	return !scene->norm.usual || !scene->norm.usual->is_steady || lead->is_standing;
}

/* One that goes along with a much worse one is its effect, and its cure may be the opposite. */
static bool is_effect(const struct lead *lead, const struct leads *leads)
{
	vec_each(worse, leads) {
		bool is_on_trail = !lead->via_len;

		for (size_t i = 0; i < worse->via_len; i++)
			is_on_trail |= worse->via[i] == lead->where;
		if ((lead->is_standing || !worse->is_standing) &&
		    worse->trouble != TROUBLE_OOM_KILL &&
		    worse->lost_ns > (is_on_trail ? 2.5 : 5) * lead->lost_ns)
			return true;
	}
	return false;
}

static int by_lost(const void *left, const void *right)
{
	const struct lead *a = left, *b = right;

	return (a->lost_ns < b->lost_ns) - (a->lost_ns > b->lost_ns);
}

void trail_follow(const struct inquiry *inquiry, struct step *step,
		  const struct dependencies *dependencies, struct leads *leads)
{
	struct scene scene = scene_of(inquiry, step, dependencies->at[0].service);
	struct trail trail = { inquiry, step, dependencies, .path = { scene.service } };
	double needed = account_busy(scene.account), least;
	struct leads kept = { 0 };

	for (size_t i = 1; i < dependencies->len; i++)
		trail.has_suspects |= dependencies->at[i].stands_out;
	leads->len = 0;
	collect(&trail, &scene, 1, leads);
	vec_each(lead, leads)
		needed -= lead->lost_ns;
	add_kills(&trail, leads);
	least = fmax(least_that_matters(step), SHARE_OF_WORK * needed);
	vec_sort(leads, by_lost);
	kept.at = leads->at;
	vec_each(lead, leads)
		if (lead->trouble == TROUBLE_OOM_KILL ||
		    (lead->lost_ns >= least && !is_its_nature(inquiry, &scene, lead) &&
		     !is_effect(lead, &kept)))
			kept.at[kept.len++] = *lead;
	leads->len = kept.len;
}
