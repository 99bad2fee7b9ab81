/* Reads what a store's stretches counted, from the description that begins each segment. */
#pragma once

#include "history/store.h"

/* Fills stretch->info, unless every copy of it is damaged. */
int stretch_describe(struct store *store, struct stretch *stretch, struct error *err);

/*
 * Fails with -EXDEV if a scanned segment describes another stretch than the one of its number, as
 * when two directories were copied into one. Its blocks would be read as the wrong events.
 */
int segment_check(struct store *store, struct segment *segment, struct error *err);
