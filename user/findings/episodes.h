/* Joins the leads of steps into findings, and keeps those that a reader needs. */
#pragma once

#include "findings/rules.h"

/* Steps come oldest first. */
void episodes_extend(struct subject *subject, struct step_reader *reader, struct step *step,
		     const struct lead *lead);

/* Drops what is too brief or follows from another, names the culprits, and puts the worst first. */
void episodes_settle(struct subject *subject, double window_ns);

/* Drops what a noisy neighbour suffers from its own noise, since that cure would harm its victims.
 */
void episodes_drop_offenders(struct answer *answer);

void finding_free(struct finding *finding);
