/* What a profile lacks, and how to get it. The profile is sealed and named. */
#pragma once

#include "profile/options.h"

void profile_warn(const struct profile *profile, const struct profile_options *options);

/* For a profile with no samples. */
void profile_warn_of_nothing(const struct profile *profile);
