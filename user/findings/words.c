#include "findings/words.h"

#include <math.h>
#include <stdio.h>

#include "findings/phrases.h"

struct telling {
	FILE *text, *advice;
	const struct finding *finding;
	const struct account *account; /* of where the time went */
	const char *who, *culprit;     /* titles; the culprit may be NULL */
	double ns;		       /* of the trouble, in that account */
	struct norm norm;
};

static struct phrase this_long(const struct telling *telling)
{
	return how_long(telling->ns, telling->finding->elapsed_ns);
}

static double cpus_of(const struct telling *telling, double ns)
{
	return ns / telling->finding->elapsed_ns;
}

static double per_second(const struct telling *telling, enum amount amount)
{
	return telling->account->amounts[amount] * (double)NS_PER_SEC /
	       telling->finding->elapsed_ns;
}

static bool has_foreign_culprit(const struct telling *telling)
{
	return telling->culprit && telling->finding->culprit != telling->finding->where;
}

/* "its own CPU limit", or "the CPU limit of POD". */
static void put_limit(const struct telling *telling, const char *limit)
{
	if (has_foreign_culprit(telling))
		fprintf(telling->text, "%s's %s", telling->culprit, limit);
	else
		fprintf(telling->text, "%s %s", telling->culprit ? "its own" : "the", limit);
}

static const char *holder(const struct telling *telling)
{
	return telling->culprit ?: telling->who;
}

static bool exchanges_replies(const struct finding *finding, const struct service *service)
{
	const struct account *accounts[] = { &finding->of_subject, &finding->of_where };

	for (size_t i = 0; i < ARRAY_SIZE(accounts); i++)
		vec_each(loss, &accounts[i]->losses)
			if (loss->reason == REASON_REPLY && loss->other == service)
				return true;
	for (size_t i = 0; i < finding->via_len; i++)
		if (finding->via[i] == service)
			return true;
	return false;
}

/* To limit a server that the victim needs would only make it wait for replies instead. */
static void tell_neighbour(const struct telling *telling)
{
	const struct finding *finding = telling->finding;
	double behind;

	leading_other(telling->account, finding->where, finding->trouble, &behind);
	fprintf(telling->text, "%s waited for a CPU %s", telling->who, this_long(telling).text);
	if (telling->culprit)
		fprintf(telling->text, ", %.0f%% of that behind %s.", 100 * behind / telling->ns,
			telling->culprit);
	else
		fputs(", behind many others.", telling->text);
	if (!telling->culprit || behind < telling->ns / 3)
		fprintf(telling->advice, "Raise the CPU weight of %s, or move work off this host.",
			telling->who);
	else if (exchanges_replies(finding, finding->culprit) || !finding->culprit->path[1])
		fprintf(telling->advice, "Give %s and %s separate CPUs.", telling->who,
			finding->culprit->path[1] ? telling->culprit : "the root cgroup's tasks");
	else
		fprintf(telling->advice,
			"Lower the CPU weight of %s, or move it to other CPUs than those of %s.",
			telling->culprit, telling->who);
}

/* With a backlog it would run for as long as it may, so what it wanted is only a bound. */
static void put_demand(const struct telling *telling, double wanted, bool has_backlog)
{
	const struct usual *usual = telling->finding->is_standing ? NULL : telling->norm.usual;

	if (usual && has_backlog && usual->work > telling->account->levels[LEVEL_CPU_LIMIT]) {
		fprintf(telling->text, "; it usually takes %s, and wanted up to %s to catch up.",
			in_cpus(usual->work).text, about(wanted).text);
		return;
	}
	fprintf(telling->text, "; it wanted %s %s", has_backlog ? "up to" : "about",
		in_cpus(wanted).text);
	if (usual)
		fprintf(telling->text, ", and usually takes %s", about(usual->work).text);
	fputc('.', telling->text);
}

/* Waits are summed over threads and the kernel's figure over CPUs. Only both show unmet demand. */
static void tell_cpu_limit(const struct telling *telling)
{
	const struct account *account = telling->account;
	double cpu = account->amounts[AMOUNT_CPU], elapsed = telling->finding->elapsed_ns;
	double stopped = fmin(telling->ns, account->amounts[AMOUNT_THROTTLED] ?: telling->ns);
	double wanted = fmin(cpus_of(telling, cpu + stopped),
			     account->levels[LEVEL_CPUSET] ?: (float)telling->finding->cpus);

	fprintf(telling->text, "%s was stopped %.0f%% of the time by ", telling->who,
		100 * stopped / fmax(elapsed, cpu + stopped));
	put_limit(telling, "CPU limit");
	if (account->levels[LEVEL_CPU_LIMIT])
		fprintf(telling->text, " of %g", account->levels[LEVEL_CPU_LIMIT]);
	put_demand(telling, wanted, cpu + stopped > 0.9 * elapsed);
	fprintf(telling->advice, "Raise the CPU limit of %s.", holder(telling));
}

static void tell_cpuset(const struct telling *telling)
{
	const struct finding *finding = telling->finding;
	double cpuset = telling->account->levels[LEVEL_CPUSET];

	fprintf(telling->text, "%s queued behind its own threads %s. ", telling->who,
		this_long(telling).text);
	if (cpuset)
		fprintf(telling->text, "Its cpuset has %s of %d", in_cpus(cpuset).text,
			finding->cpus);
	else
		fprintf(telling->text, "It ran on %s",
			in_cpus(cpus_of(telling, telling->account->amounts[AMOUNT_CPU])).text);
	fprintf(telling->text, ", while %s idled.",
		in_cpus(cpus_of(telling, finding->idle_ns)).text);
	fprintf(telling->advice, "Widen the %s of %s.", cpuset ? "cpuset" : "CPU affinity",
		telling->who);
}

static void put_usual_cpus(const struct telling *telling)
{
	fprintf(telling->text, "it took %s",
		in_cpus(cpus_of(telling, telling->account->amounts[AMOUNT_CPU])).text);
	if (telling->norm.usual && !telling->finding->is_standing)
		fprintf(telling->text, ", and usually takes %s",
			about(telling->norm.usual->work).text);
	fputc('.', telling->text);
}

static void tell_saturated(const struct telling *telling)
{
	double cpus = telling->account->levels[LEVEL_CPUSET] ?: (float)telling->finding->cpus;
	bool all = cpus > 1 && cpus_of(telling, telling->account->amounts[AMOUNT_CPU]) > 0.8 * cpus;

	fprintf(telling->text, "%s ran without a pause%s: ", telling->who,
		all ? " on all its CPUs" : "");
	put_usual_cpus(telling);
	fprintf(telling->advice, "Find what %s is busy with, or spread its work over more %s.",
		telling->who, all || cpus == 1 ? "CPUs" : "threads");
}

static void tell_more_cpu(const struct telling *telling)
{
	fprintf(telling->text, "%s took ", telling->who);
	if (telling->norm.usual)
		fprintf(telling->text, "%s times its usual",
			about(account_work(telling->account, telling->finding->where) /
			      fmax(norm_of_work(&telling->norm, telling->account), 1))
				.text);
	else
		fputs("much more than its usual", telling->text);
	fputs(" CPU time for each wake-up. In all, ", telling->text);
	put_usual_cpus(telling);
	fprintf(telling->advice, "Look for a deploy of %s, or for heavier requests.", telling->who);
}

static double percent_of_cpu(const struct telling *telling)
{
	return 100 * telling->ns / fmax(telling->account->amounts[AMOUNT_CPU], telling->ns);
}

static void tell_interrupts(const struct telling *telling)
{
	fprintf(telling->text, "%s lost %.0f%% of its time on a CPU to interrupts", telling->who,
		percent_of_cpu(telling));
	if (telling->culprit)
		fprintf(telling->text, ", for the traffic of %s", telling->culprit);
	fputc('.', telling->text);
	fprintf(telling->advice, "Steer interrupts and RPS away from the CPUs of %s.",
		telling->who);
}

static void tell_steal(const struct telling *telling)
{
	fprintf(telling->text, "%s lost %.0f%% of its time on a CPU to the hypervisor.",
		telling->who, percent_of_cpu(telling));
	fputs("Move this machine to a less crowded host, or check its CPU credits.",
	      telling->advice);
}

static void tell_sibling(const struct telling *telling)
{
	fprintf(telling->text,
		"%s ran slower than usual, and shared a core with %s for %.0f%% of its time on a "
		"CPU.",
		telling->who, telling->culprit ?: "others", percent_of_cpu(telling));
	fprintf(telling->advice, "Give %s whole cores.", telling->who);
}

static void put_traffic(const struct telling *telling)
{
	double read = per_second(telling, AMOUNT_READ_BYTES);
	double written = per_second(telling, AMOUNT_WRITE_BYTES);

	if (read || written)
		fprintf(telling->text, "; it %s %s/s", read > written ? "read" : "wrote",
			in_bytes(fmax(read, written)).text);
	fputc('.', telling->text);
}

static void tell_disk(const struct telling *telling)
{
	bool dirty =
		account_lost(telling->account, REASON_BIT(REASON_DISK_DIRTY)) > telling->ns / 2;
	double behind;

	leading_other(telling->account, telling->finding->where, TROUBLE_DISK, &behind);
	fprintf(telling->text, "%s waited for %s %s", telling->who,
		dirty ? "dirty pages to be written" : "a disk", this_long(telling).text);
	if (telling->culprit) {
		fprintf(telling->text, ", %.0f%% of that behind the requests of %s.",
			100 * behind / telling->ns, telling->culprit);
		fprintf(telling->advice, "Limit the I/O of %s, or move it to another disk.",
			telling->culprit);
		return;
	}
	put_traffic(telling);
	if (account_lost(telling->account, REASON_BIT(REASON_RECLAIM_LIMIT)) > telling->ns / 100)
		fputs(" It is at a memory limit, which keeps its page cache small.", telling->text);
	fprintf(telling->advice,
		"No neighbour stands out: have %s do less I/O, or give it a faster disk.",
		telling->who);
}

static void tell_disk_limit(const struct telling *telling)
{
	const char *joint = " of ";

	fprintf(telling->text, "%s waited %s on ", telling->who, this_long(telling).text);
	put_limit(telling, "I/O limit");
	for (int level = LEVEL_READ_LIMIT; level <= LEVEL_WRITE_OPS_LIMIT; level++) {
		double limit = telling->account->levels[level];
		bool reads = level == LEVEL_READ_LIMIT || level == LEVEL_READ_OPS_LIMIT;

		if (!limit)
			continue;
		if (level < LEVEL_READ_OPS_LIMIT)
			fprintf(telling->text, "%s%s/s for %s", joint, in_bytes(limit).text,
				reads ? "reads" : "writes");
		else
			fprintf(telling->text, "%s%.0f %s/s", joint, limit,
				reads ? "reads" : "writes");
		joint = " and ";
	}
	put_traffic(telling);
	fprintf(telling->advice, "Raise the I/O limit of %s.", holder(telling));
}

static void put_memory_limit(const struct telling *telling, bool may_be_high)
{
	const float *levels = telling->account->levels;
	bool high = may_be_high && levels[LEVEL_MEMORY_HIGH] &&
		    (!levels[LEVEL_MEMORY_LIMIT] ||
		     levels[LEVEL_MEMORY_HIGH] < levels[LEVEL_MEMORY_LIMIT]);
	double limit = levels[high ? LEVEL_MEMORY_HIGH : LEVEL_MEMORY_LIMIT];

	put_limit(telling, high ? "memory.high" : "memory limit");
	if (limit)
		fprintf(telling->text, " of %s", in_bytes(limit).text);
	if (telling->norm.usual && telling->norm.usual->working_set &&
	    !telling->finding->is_standing)
		fprintf(telling->text, " (its usual working set is %s)",
			in_bytes(telling->norm.usual->working_set).text);
	fprintf(telling->advice, "Raise the %s of %s, or have %s use less memory.",
		high ? "memory.high" : "memory limit", holder(telling),
		has_foreign_culprit(telling) ? telling->who : "it");
}

static struct phrase with_disk(const struct telling *telling)
{
	return how_long(telling->ns +
				account_lost(telling->account, REASON_BIT(REASON_DISK_DEVICE)),
			telling->finding->elapsed_ns);
}

static void tell_memory_limit(const struct telling *telling)
{
	fprintf(telling->text, "%s reclaimed memory or waited for pages %s, at ", telling->who,
		with_disk(telling).text);
	put_memory_limit(telling, true);
	put_traffic(telling);
}

static void tell_memory_host(const struct telling *telling)
{
	fprintf(telling->text,
		"%s reclaimed memory or waited for pages %s, for the host and not at a limit.",
		telling->who, with_disk(telling).text);
	fprintf(telling->advice, "Free memory on the host, or protect %s with memory.low.",
		telling->who);
}

static void tell_oom_kill(const struct telling *telling)
{
	if (telling->ns > 1)
		fprintf(telling->text, "%s lost %.0f processes", telling->who, telling->ns);
	else
		fprintf(telling->text, "%s lost a process", telling->who);
	fputs(" to the OOM killer, ", telling->text);
	if (account_lost(telling->account, REASON_BIT(REASON_OOM_LIMIT))) {
		fputs("at ", telling->text);
		put_memory_limit(telling, false);
		fputc('.', telling->text);
		return;
	}
	fputs("as the host ran out of memory.", telling->text);
	fputs("Free memory on the host, or limit whatever took it.", telling->advice);
}

static void tell_lock(const struct telling *telling)
{
	bool foreign = has_foreign_culprit(telling);

	fprintf(telling->text, "%s waited for a lock %s", telling->who, this_long(telling).text);
	if (telling->culprit)
		fprintf(telling->text, ", held by %s",
			foreign ? telling->culprit : "another of its own threads");
	fputc('.', telling->text);
	fprintf(telling->advice, "Find why %s keeps the lock so long.",
		telling->culprit ?: "its holder");
}

static void tell_stopped(const struct telling *telling)
{
	if (account_lost(telling->account, REASON_BIT(REASON_FROZEN)) < telling->ns / 2) {
		fprintf(telling->text, "%s was stopped by a signal or a debugger.", telling->who);
		fprintf(telling->advice, "Send SIGCONT to the stopped processes of %s.",
			telling->who);
		return;
	}
	fprintf(telling->text, "%s was frozen%s%s.", telling->who,
		has_foreign_culprit(telling) ? ", with all of " : "",
		has_foreign_culprit(telling) ? telling->culprit : "");
	fprintf(telling->advice, "Thaw %s, and find what paused it.", holder(telling));
}

static void tell_kernel(const struct telling *telling)
{
	fprintf(telling->text, "%s was in uninterruptible sleep %s, and not for a disk or memory.",
		telling->who, this_long(telling).text);
	fputs("The trail ends here; the kernel's stacks say what it waits for.", telling->advice);
}

static void put_replies(FILE *text, const struct finding *finding, const struct account *account,
			const struct norm *norm, const struct service *server)
{
	double waited = 0, usual = norm->usual ? norm_of_replies(norm, server).from[0] : 0;

	vec_each(loss, &account->losses)
		if (REASON_BIT(loss->reason) & REASON_RANGE(REASON_REPLY, REASON_REPLY_REMOTE) &&
		    (loss->other == server || !loss->other))
			waited += loss_total(loss);
	fprintf(text, " waited for replies from %s ", server ? server->title : "an unknown server");
	if (usual && waited >= 1.5 * usual && waited < 1000 * usual)
		fprintf(text, "%s times as long as usual", about(waited / usual).text);
	else
		fputs(how_long(waited, finding->elapsed_ns).text, text);
}

static void tell_reply(const struct telling *telling)
{
	const struct finding *finding = telling->finding;

	if (finding->server == finding->where && telling->account->is_left_out) {
		fprintf(telling->text, "%s was left out of the saved file.", telling->who);
		fputs("Ask the whole history, or save it with no selection.", telling->advice);
		return;
	}
	if (finding->server == finding->where) {
		fprintf(telling->text, "Nothing that was measured held %s back; it took %s.",
			telling->who,
			in_cpus(cpus_of(telling, telling->account->amounts[AMOUNT_CPU])).text);
		fprintf(telling->advice,
			"Look inside %s, for a sleep, a lock of its own or a full pool.",
			telling->who);
		return;
	}
	fputs(telling->who, telling->text);
	put_replies(telling->text, finding, telling->account, &telling->norm, finding->server);
	fputc('.', telling->text);
	fputs(finding->server ? "Ask on the server's host, or check the network to it."
			      : "Find which server it is connected to.",
	      telling->advice);
}

static void tell_chain(FILE *text, const struct inquiry *inquiry, struct service *subject,
		       const struct finding *finding)
{
	struct norm norm = norm_of(usual_of(inquiry->usuals, subject), &finding->of_subject,
				   subject, finding->elapsed_ns);

	fputs(subject->title, text);
	if (finding->trouble == TROUBLE_OOM_KILL)
		fprintf(text, " needs %s", finding->via[0]->title);
	else
		put_replies(text, finding, &finding->of_subject, &norm, finding->via[0]);
	for (size_t i = 1; i < finding->via_len; i++)
		fprintf(text, ", %s%s %s %s", i + 1 == finding->via_len ? "and " : "",
			finding->via[i - 1]->title,
			finding->trouble == TROUBLE_OOM_KILL ? "needs" : "for those from",
			finding->via[i]->title);
	fputs(". ", text);
}

void words_describe(const struct inquiry *inquiry, struct service *subject, struct finding *finding)
{
	static void (*const tellers[TROUBLE_COUNT])(const struct telling *) = {
		[TROUBLE_CPU_NEIGHBOUR] = tell_neighbour,
		[TROUBLE_CPU_LIMIT] = tell_cpu_limit,
		[TROUBLE_CPUSET] = tell_cpuset,
		[TROUBLE_SATURATED] = tell_saturated,
		[TROUBLE_MORE_CPU] = tell_more_cpu,
		[TROUBLE_INTERRUPTS] = tell_interrupts,
		[TROUBLE_STEAL] = tell_steal,
		[TROUBLE_SIBLING] = tell_sibling,
		[TROUBLE_DISK] = tell_disk,
		[TROUBLE_DISK_LIMIT] = tell_disk_limit,
		[TROUBLE_MEMORY_LIMIT] = tell_memory_limit,
		[TROUBLE_MEMORY_HOST] = tell_memory_host,
		[TROUBLE_OOM_KILL] = tell_oom_kill,
		[TROUBLE_LOCK] = tell_lock,
		[TROUBLE_STOPPED] = tell_stopped,
		[TROUBLE_KERNEL] = tell_kernel,
		[TROUBLE_REPLY] = tell_reply,
	};
	struct service *where = finding->where;
	struct burden burdens[TROUBLE_COUNT];
	size_t text_len, advice_len;
	struct telling telling = {
		open_memstream(&finding->text, &text_len),
		open_memstream(&finding->advice, &advice_len),
		finding,
		&finding->of_where,
		where->title,
		finding->culprit ? finding->culprit->title : NULL,
		.norm = norm_of(usual_of(inquiry->usuals, where), &finding->of_where, where,
				finding->elapsed_ns),
	};

	if (!telling.text || !telling.advice)
		out_of_memory();
	burdens_of(&finding->of_where, where, burdens);
	telling.ns =
		burdens[finding->trouble == TROUBLE_CPUSET ? TROUBLE_SATURATED : finding->trouble]
			.from[0];
	if (finding->via_len)
		tell_chain(telling.text, inquiry, subject, finding);
	tellers[finding->trouble](&telling);
	if (finding->is_standing)
		fputs(" It is like this most of the time.", telling.text);
	if (fclose(telling.text) | fclose(telling.advice))
		out_of_memory();
}
