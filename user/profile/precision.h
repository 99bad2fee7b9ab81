/* How far the shares of a profile can be trusted, given the number of samples behind them. */
#pragma once

#include "profile/profile.h"

/* Each takes the weight that the shares are relative to. */

/* The decimals of a percentage that are worth showing, from 0 to 2. */
int precision_decimals(const struct profile *profile, struct weight whole);

/* 0 if there are enough samples. Otherwise the points by which chance may move a share. */
int precision_margin(const struct profile *profile, struct weight whole);

/* The same for the baseline's shares. */
int precision_baseline_margin(const struct profile *profile);
