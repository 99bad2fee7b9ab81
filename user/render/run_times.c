#include "render/run_times.h"

void render_run_times(const struct output *output, const double *seconds, size_t runs)
{
	double mean = 0;

	for (size_t i = 0; i < runs; i++)
		mean += seconds[i] / (double)runs;
	fprintf(output->file, "\n%6s  %12s  %12s\n", "RUN", "seconds", "from mean");
	for (size_t i = 0; i < runs; i++)
		fprintf(output->file, "%6zu  %12.6f  %+12.6f\n", i + 1, seconds[i],
			seconds[i] - mean);
}
