#include "findings/usual.h"

#include <math.h>

enum { WIDE, NEAR, SAMPLES = 32, FEWEST_SAMPLES = 5 };

#define SHORTEST_HISTORY_NS (15 * NS_PER_SEC)
#define SHORT_SAMPLE_NS (4 * NS_PER_SEC)

/* With less history than this, whole minutes would be too few. */
#define NEAR_NS (30 * NS_PER_MINUTE)

/* Figures from a load that is this many times lower say nothing about the present one. */
enum { LOAD_RANGE = 20 };

struct sample {
	const struct account *account;
	struct service *service;
	double elapsed_ns, work, switches; /* the last two are rates */
	double scale;			   /* turns its times into rates at the usual load */
};

struct samples {
	struct sample *at;
	size_t len, cap;
};

struct numbers {
	double *at;
	size_t len, cap;
};

static int by_value(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* Empties the list. 0 if it was empty. */
static double quantile(struct numbers *numbers, double fraction)
{
	size_t at = (size_t)(fraction * (double)(numbers->len - 1) + 0.5);

	if (!numbers->len)
		return 0;
	vec_sort(numbers, by_value);
	numbers->len = 0;
	return numbers->at[at];
}

static struct window range_of(struct window asked, int set)
{
	uint64_t reach_ns = set == WIDE ? NS_PER_DAY : NEAR_NS / 2;
	uint64_t from_ns = asked.to_ns - MIN(asked.to_ns, reach_ns);

	return (struct window){ set == WIDE ? MIN(from_ns, asked.from_ns) : from_ns,
				asked.to_ns + (set == WIDE ? NS_PER_HOUR : NS_PER_MINUTE) };
}

static void spread_samples(struct usuals *usuals, const struct held_times *held, uint64_t total_ns,
			   struct step_list *samples)
{
	uint64_t finest_ns = MAX(usuals->reader->map.feed->interval_ns, NS_PER_SEC);
	uint64_t apart_ns = MAX(total_ns / SAMPLES, finest_ns), next_ns = apart_ns / 2, last_ns = 0;
	uint64_t length_ns = total_ns >= NEAR_NS ? NS_PER_MINUTE : MIN(apart_ns, SHORT_SAMPLE_NS);

	length_ns = MAX(length_ns - length_ns % finest_ns, finest_ns);
	vec_each(span, held) {
		for (; next_ns < span->end_ns - span->start_ns; next_ns += apart_ns) {
			uint64_t from_ns = (span->start_ns + next_ns) / length_ns * length_ns;

			if (from_ns > last_ns)
				vec_push(samples,
					 step_new(usuals->reader,
						  (struct window){ from_ns, from_ns + length_ns }));
			last_ns = from_ns;
		}
		next_ns -= span->end_ns - span->start_ns;
	}
}

/* History beyond the window that cannot be read leaves less to compare with, and is no failure. */
static const struct step_list *sample_steps(struct usuals *usuals, int set,
					    const struct service_list *services)
{
	struct step_reader *reader = usuals->reader;
	struct held_times held = { 0 };
	uint64_t total_ns = 0;
	struct error ignored;

	if (!usuals->has_samples[set] &&
	    !reader->map.feed->survey(reader->map.feed, range_of(usuals->window, set), &held,
				      &ignored)) {
		vec_each(span, &held)
			total_ns += span->end_ns - span->start_ns;
		if (total_ns >= SHORTEST_HISTORY_NS)
			spread_samples(usuals, &held, total_ns, &usuals->samples[set]);
	}
	vec_free(&held);
	usuals->has_samples[set] = true;
	for (size_t i = 0; !reader->status && i < usuals->samples[set].len; i++) {
		step_read(reader, usuals->samples[set].at[i],
			  reader->map.selection ? services : NULL);
		reader->status = 0;
	}
	return &usuals->samples[set];
}

void usuals_prepare(struct usuals *usuals, const struct service_list *services)
{
	if (usuals->reader)
		sample_steps(usuals, WIDE, services);
}

static void gather(struct usuals *usuals, int set, struct service *family, struct samples *samples)
{
	vec_each(step, sample_steps(usuals, set, &(struct service_list){ &family, 1, 1 })) {
		for (struct service *each = family; each; each = each->next_in_family) {
			const struct account *account = step_account_if_read(*step, each);
			double elapsed_ns = (*step)->elapsed_ns;

			if (account && account->amounts[AMOUNT_CPU] && !(*step)->lacks_events)
				vec_push(samples,
					 (struct sample){
						 account, each, elapsed_ns,
						 account_work(account, each) / elapsed_ns,
						 .switches = account->amounts[AMOUNT_SWITCHES] /
							     elapsed_ns });
		}
	}
}

/* A time with next to no work says nothing about what its requests usually take. */
static void drop_idle(struct samples *samples, struct numbers *numbers)
{
	double busy;
	size_t kept = 0;

	vec_each(sample, samples)
		vec_push(numbers, sqrt(sample->work * sample->switches));
	busy = quantile(numbers, 0.85);
	vec_each(sample, samples)
		if (sqrt(sample->work * sample->switches) * LOAD_RANGE >= busy)
			samples->at[kept++] = *sample;
	samples->len = kept;
}

/* More requests bring more CPU time and more wake-ups. Most troubles bring only one of the two. */
static double load_of(const struct usual *usual, double work, double switches)
{
	double by_work = usual->work ? work / usual->work : 1;
	double by_switches = usual->switches ? switches / usual->switches : 1;

	return fmax(fmin(by_work, by_switches), fmin(fmax(by_work, by_switches), 1));
}

static void learn_load(struct usual *usual, struct samples *samples, struct numbers *numbers)
{
	vec_each(sample, samples)
		vec_push(numbers, sample->switches);
	usual->switches = quantile(numbers, 0.5);
	vec_each(sample, samples)
		vec_push(numbers, sample->switches
					  ? sample->work * usual->switches / sample->switches
					  : sample->work);
	usual->work = quantile(numbers, 0.35);
	vec_each(sample, samples)
		vec_push(numbers, sample->account->levels[LEVEL_WORKING_SET]);
	usual->working_set = quantile(numbers, 0.5);
	vec_each(sample, samples)
		sample->scale = 1 / sample->elapsed_ns /
				fmax(load_of(usual, sample->work, sample->switches), 0.1);
}

/* `burdens` has one for each sample, `stride` apart. */
static void learn_rates(const struct samples *samples, const struct burden *burdens, size_t stride,
			double rates[WAIT_CLASSES], struct numbers *numbers)
{
	for (int class = 0; class < WAIT_CLASSES; class ++) {
		size_t zeros = 0;

		for (size_t i = 0; i < samples->len; i++)
			zeros += !burdens[i * stride].from[class];
		if (2 * zeros > samples->len)
			return;
		for (size_t i = 0; i < samples->len; i++)
			vec_push(numbers, burdens[i * stride].from[class] * samples->at[i].scale);
		rates[class] = quantile(numbers, 0.25);
	}
}

static struct service *family_of(const struct service *service)
{
	return service ? service->family : NULL;
}

/* For each of the family's replicas that answered. */
static struct burden replies_from(const struct sample *sample, const struct service *family)
{
	struct burden burden = { 0 };
	int replicas = 0;

	vec_each(loss, &sample->account->losses) {
		if (loss_trouble(loss, sample->service) != TROUBLE_REPLY ||
		    family_of(loss->other) != family)
			continue;
		burden_add(&burden, loss);
		replicas++;
	}
	for (int class = 0; replicas && class < WAIT_CLASSES; class ++)
		burden.from[class] /= replicas;
	return burden;
}

static struct usual_server *find_server(const struct usual *usual, const struct service *family)
{
	for (size_t i = 0; i < usual->servers_len; i++)
		if (usual->servers[i].family == family)
			return &usual->servers[i];
	return NULL;
}

static void learn_servers(struct usuals *usuals, struct usual *usual, const struct samples *samples,
			  struct numbers *numbers)
{
	struct burden *burdens = xcalloc(samples->len, sizeof(*burdens));
	VEC(struct usual_server) servers = { 0 };

	vec_each(sample, samples) {
		vec_each(loss, &sample->account->losses) {
			if (loss_trouble(loss, sample->service) != TROUBLE_REPLY ||
			    find_server(usual, family_of(loss->other)))
				continue;
			vec_add(&servers)->family = family_of(loss->other);
			usual->servers = servers.at;
			usual->servers_len = servers.len;
		}
	}
	vec_each(server, &servers) {
		for (size_t i = 0; i < samples->len; i++)
			burdens[i] = replies_from(&samples->at[i], server->family);
		learn_rates(samples, burdens, 1, server->rates, numbers);
	}
	if (servers.at)
		arena_adopt(&usuals->owned, servers.at);
	free(burdens);
}

static void learn(struct usuals *usuals, struct usual *usual, struct samples *samples,
		  struct numbers *numbers)
{
	struct burden *burdens = xcalloc(samples->len, TROUBLE_COUNT * sizeof(*burdens));

	usual->is_known = true;
	learn_load(usual, samples, numbers);
	for (size_t i = 0; i < samples->len; i++)
		burdens_of(samples->at[i].account, samples->at[i].service,
			   &burdens[i * TROUBLE_COUNT]);
	for (int trouble = 0; trouble < TROUBLE_COUNT; trouble++)
		learn_rates(samples, burdens + trouble, TROUBLE_COUNT, usual->rates[trouble],
			    numbers);
	learn_servers(usuals, usual, samples, numbers);
	free(burdens);
}

const struct usual *usual_of(struct usuals *usuals, struct service *service)
{
	struct service *family = service->family;
	struct samples samples = { 0 };
	struct numbers numbers = { 0 };

	if (family->usual)
		return family->usual;
	family->usual = arena_alloc(&usuals->owned, 1, sizeof(*family->usual));
	for (int set = WIDE; usuals->reader && set <= NEAR && samples.len < FEWEST_SAMPLES; set++) {
		samples.len = 0;
		gather(usuals, set, family, &samples);
		drop_idle(&samples, &numbers);
		family->usual->is_steady = 3 * samples.len >= 2 * usuals->samples[set].len;
	}
	if (samples.len >= FEWEST_SAMPLES)
		learn(usuals, family->usual, &samples, &numbers);
	vec_free(&samples);
	vec_free(&numbers);
	return family->usual;
}

void usuals_free(struct usuals *usuals)
{
	vec_free(&usuals->samples[WIDE]);
	vec_free(&usuals->samples[NEAR]);
	arena_free(&usuals->owned);
}

struct norm norm_of(const struct usual *usual, const struct account *account,
		    const struct service *service, double elapsed_ns)
{
	double load = load_of(usual, account_work(account, service) / elapsed_ns,
			      account->amounts[AMOUNT_SWITCHES] / elapsed_ns);

	if (!usual->is_known || load > LOAD_RANGE)
		return (struct norm){ NULL, 1, elapsed_ns };
	return (struct norm){ usual, load, elapsed_ns };
}

/* Fewer requests mean fewer short waits. The longest may be polls, which go on at any load. */
static struct burden at_load(const struct norm *norm, const double rates[WAIT_CLASSES], double most)
{
	double longest = rates[WAIT_CLASSES - 1];
	struct burden burden = { 0 };

	for (int class = 0; class < WAIT_CLASSES; class ++)
		burden.from[class] =
			norm->elapsed_ns * fmin(fmax(rates[class] - longest, 0) * norm->load +
							longest * fmax(norm->load, 1),
						most);
	return burden;
}

struct burden norm_of_trouble(const struct norm *norm, enum trouble trouble)
{
	const struct trouble_info *info = trouble_info(trouble);
	struct burden burden = { 0 };

	if (norm->usual)
		return at_load(norm, norm->usual->rates[trouble], info->most_usual);
	for (int class = 0; class < WAIT_CLASSES; class ++)
		burden.from[class] = trouble == TROUBLE_REPLY && class < WAIT_CLASSES - 1
					     ? INFINITY
					     : info->assumed * norm->elapsed_ns;
	return burden;
}

struct burden norm_of_replies(const struct norm *norm, const struct service *server)
{
	const struct usual_server *known;

	if (!norm->usual)
		return norm_of_trouble(norm, TROUBLE_REPLY);
	known = find_server(norm->usual, family_of(server));
	return known ? at_load(norm, known->rates, INFINITY) : (struct burden){ 0 };
}

double norm_of_work(const struct norm *norm, const struct account *account)
{
	const struct usual *usual = norm->usual;

	return usual->switches ? usual->work / usual->switches * account->amounts[AMOUNT_SWITCHES]
			       : usual->work * norm->elapsed_ns;
}
