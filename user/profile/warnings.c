#include "profile/warnings.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "profile/precision.h"
#include "render/number.h"
#include "symbol/jit.h"

/* The kernel gives the first pid namespace this inode on every machine. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU

enum { MODULE_WARNINGS_MAX = 5 };

/* Shares of the profile. Below them, start-up code alone could explain what is missing. */
enum { UNNAMED_PERCENT = 5, TRUNCATED_PERCENT = 1, GUESSED_PERCENT = 5, SHALLOW_PERCENT = 25 };
enum { SAMPLES_MIN = 5, PYTHON_PERCENT = 25 };

struct gap {
	const struct module *module;
	struct weight unnamed; /* of the stacks whose innermost user frame is in it, with no name */
};

static int by_size(const void *left, const void *right)
{
	const struct gap *a = left, *b = right;

	if (a->unnamed.period != b->unnamed.period)
		return a->unnamed.period < b->unnamed.period ? 1 : -1;
	return (a->module->samples < b->module->samples) -
	       (a->module->samples > b->module->samples);
}

/* One for each module, the largest first. Returns the sum of them all in *unnamed. */
static struct gap *find_gaps(const struct profile *profile, struct weight *unnamed)
{
	size_t count = profile->table.modules.len;
	struct gap *gaps = xcalloc(count, sizeof(*gaps));

	for (size_t i = 0; i < count; i++)
		gaps[i].module = profile->table.modules.at[i];
	vec_each(each, &profile->stacks) {
		const struct stack *stack = *each;
		size_t at = 0;

		while (at < stack->depth && stack->frames[at]->named &&
		       stack->frames[at]->module->kind != MODULE_FILE &&
		       stack->frames[at]->module->kind != MODULE_JIT)
			at++;
		if (at == stack->depth || stack->frames[at]->named)
			continue;
		weight_add(&gaps[stack->frames[at]->module->index].unnamed, stack->weight);
		weight_add(unnamed, stack->weight);
	}
	qsort(gaps, count, sizeof(*gaps), by_size);
	return gaps;
}

static void warn_of_gap(const struct profile *profile, const struct gap *gap)
{
	const struct module *module = gap->module;
	bool jit = module->kind == MODULE_JIT;

	if (module->problem)
		log_warn("no symbols for %s (%" PRIu64 " samples): %s%s%s", module->path,
			 module->samples, module->problem, jit ? "; " : "",
			 jit ? module->cure : "");
	else
		log_warn("%.0f%% of the profile is in %s, in functions with no name: %s%s",
			 weight_percent(gap->unnamed, profile->total), module->path,
			 jit ? "the map does not list them; " : "", module->cure);
}

/* jcmd, which makes a JVM write its map, is a JVM without one. */
static bool recipe_was_followed(const struct profile *profile, const struct module *module)
{
	vec_each(other, &profile->table.modules)
		if (module->kind == MODULE_JIT && (*other)->cure == module->cure &&
		    !(*other)->problem)
			return true;
	return false;
}

static bool in_pid_namespace(void)
{
	struct stat info;

	return stat("/proc/self/ns/pid", &info) == 0 && info.st_ino != INITIAL_PID_NAMESPACE;
}

static void warn_of_missing_names(const struct profile *profile)
{
	struct weight unnamed = { 0 };
	struct gap *gaps = find_gaps(profile, &unnamed);
	bool many = weight_percent(unnamed, profile->total) >= UNNAMED_PERCENT;
	size_t warnings = 0;

	if (many && gaps[0].module->kind == MODULE_UNKNOWN && in_pid_namespace())
		log_warn("programs outside this container cannot be named from within it; profile "
			 "on the "
			 "host, or in a privileged container with --pid=host or 'hostPID: true'");
	for (size_t i = 0; i < profile->table.modules.len; i++) {
		const struct module *module = gaps[i].module;
		/* The largest is named however small, as there may be hundreds like it. */
		bool large =
			many && (i == 0 || weight_percent(gaps[i].unnamed, profile->total) >= 1);

		if (!module->samples || !(module->problem || (large && module->cure)))
			continue;
		if (!large && module->samples * 100 < profile->total.samples * UNNAMED_PERCENT &&
		    recipe_was_followed(profile, module))
			continue;
		if (++warnings <= MODULE_WARNINGS_MAX || log_is_verbose())
			warn_of_gap(profile, &gaps[i]);
	}
	if (warnings > MODULE_WARNINGS_MAX && !log_is_verbose())
		log_warn("no symbols for %zu more files; -v lists them",
			 warnings - MODULE_WARNINGS_MAX);
	free(gaps);
}

static bool lacks_python_frames(const struct stack *stack)
{
	bool interpreted = false;

	for (size_t i = 0; i < stack->depth; i++) {
		if (stack->frames[i]->module->kind == MODULE_JIT)
			return false;
		interpreted |= text_after(stack->frames[i]->symbol, "_PyEval_EvalFrame") != NULL;
	}
	return interpreted;
}

static void warn_of_python(const struct profile *profile)
{
	struct weight bare = { 0 };

	vec_each(stack, &profile->stacks)
		if (lacks_python_frames(*stack))
			weight_add(&bare, (*stack)->weight);
	if (weight_percent(bare, profile->total) >= PYTHON_PERCENT)
		log_warn("%.0f%% of the profile is in Python code, and shows only the "
			 "interpreter; " PYTHON_RECIPE,
			 weight_percent(bare, profile->total));
}

static void warn_of_short_stacks(const struct profile *profile, enum profile_unwinder unwinder)
{
	static const char *const cures[] = {
		[PROFILE_BY_RULES] =
			("they are deeper than 512 frames or 64 KiB, or their code has neither "
			 "unwinding tables nor frame pointers; a debug package may have the "
			 "tables"),
		[PROFILE_BY_POINTERS] = "raise the sysctl kernel.perf_event_max_stack",
		[PROFILE_BY_COPY] = "if they are deep, try --call-graph dwarf,65528",
	};
	double shallow = weight_percent(profile->shallow, profile->total);

	if (weight_percent(profile->truncated, profile->total) >= TRUNCATED_PERCENT)
		log_warn("%" PRIu64 " of %" PRIu64
			 " stacks are truncated, so outer callers get too little; %s",
			 profile->truncated.samples, profile->total.samples, cures[unwinder]);
	if (unwinder != PROFILE_BY_POINTERS && shallow >= GUESSED_PERCENT)
		log_warn("%.0f%% of the profile may lack callers: its stacks came faster than they "
			 "could be copied, or are 32-bit, so only frame pointers were followed; "
			 "profile for longer, or less often",
			 shallow);
	else if (profile->shallow.samples >= SAMPLES_MIN && shallow >= SHALLOW_PERCENT)
		log_warn("%" PRIu64 " of %" PRIu64 " stacks look cut short, as in programs built "
			 "without frame pointers; leave out --call-graph fp",
			 profile->shallow.samples, profile->total.samples);
}

static void warn_of_losses(const struct profile *profile, const struct profile_options *options)
{
	if (profile->lost && profile->off_cpu)
		log_warn("%" PRIu64
			 " waits were lost, as they came faster than they could be read, or "
			 "there are more than %d threads; select fewer cgroups",
			 profile->lost, PROFILE_THREADS);
	else if (profile->lost)
		log_warn("%" PRIu64 " samples were lost, as they came faster than they could be "
			 "read; lower -F or raise -c",
			 profile->lost);
	if (profile->throttles)
		log_warn("the kernel paused sampling %" PRIu64 " times, so the totals are too low; "
			 "lower -F or raise -c",
			 profile->throttles);
	if (profile->merged.samples)
		log_warn("%.1f%% of the profile is under " PROFILE_MERGED
			 ", without its callers, as "
			 "there was no room for more stacks; raise --max-memory from %.4gM",
			 weight_percent(profile->merged, profile->total),
			 (double)options->max_memory / (1 << 20));
}

static void warn_of_few_samples(const struct profile *profile)
{
	int margin = precision_margin(profile, profile->total);

	if (margin)
		log_warn("with only %" PRIu64 " sample%s, a share may be %d points off; sample for "
			 "longer, or more often",
			 profile->total.samples, profile->total.samples == 1 ? "" : "s", margin);
	margin = precision_baseline_margin(profile);
	if (margin)
		log_warn("the baseline has only %.0f samples, so its shares may be %d points off; "
			 "save a longer one",
			 profile->baseline_samples, margin);
}

void profile_warn(const struct profile *profile, const struct profile_options *options)
{
	warn_of_few_samples(profile);
	warn_of_missing_names(profile);
	warn_of_python(profile);
	warn_of_losses(profile, options);
	warn_of_short_stacks(profile, options->unwinder);
}

void profile_warn_of_nothing(const struct profile *profile)
{
	if (profile->off_cpu)
		log_warn("no thread was blocked; they waited %s for a CPU, which --cpu-wait shows",
			 number_human((double)profile_cpu_wait(profile, NULL), "ns").text);
	else
		log_warn(
			"no samples of %s: little or nothing ran; sample for longer, or more often",
			profile->event);
}
