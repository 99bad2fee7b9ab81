/* From a question to its answer. */
#pragma once

#include "findings/result.h"

/* The answer must not move. Free it in every case. */
int answer_find(struct answer *answer, const struct question *question, struct error *err);
void answer_free(struct answer *answer);

/* Adds the names of the events that an answer draws on, besides the clock that it needs. */
void answer_events(struct strings *events);
