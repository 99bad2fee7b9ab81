#include "profile/precision.h"

#include <math.h>

/* Below these, one sample is more than 1% and more than 0.1%. */
enum { SAMPLES_FEW = 100, SAMPLES_MANY = 1000 };

/* Time off the CPU is measured, and not sampled. */
static bool is_exact(const struct profile *profile)
{
	return profile->off_cpu || profile->exhaustive;
}

int precision_decimals(const struct profile *profile, struct weight whole)
{
	double samples = (double)whole.samples;

	if (is_exact(profile))
		return 2;
	if (profile->baseline_samples > 0)
		samples = fmin(samples, profile->baseline_samples);
	return (samples >= SAMPLES_FEW) + (samples >= SAMPLES_MANY);
}

/* Half the 95% interval of a share of one half, which is the least certain. */
static int margin_of(const struct profile *profile, double samples)
{
	if (is_exact(profile) || samples < 1 || samples >= SAMPLES_FEW)
		return 0;
	return (int)lround(1.96 * 50 / sqrt(samples));
}

int precision_margin(const struct profile *profile, struct weight whole)
{
	return margin_of(profile, (double)whole.samples);
}

int precision_baseline_margin(const struct profile *profile)
{
	return margin_of(profile, profile->baseline_samples);
}
