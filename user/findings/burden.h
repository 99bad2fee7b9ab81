/* An account's losses, summed by the trouble that they point to. */
#pragma once

#include "findings/account.h"

struct burden {
	double from[WAIT_CLASSES]; /* the time in waits of this class of length, and longer */
	double behind_others;	   /* the part that names another service */
};

void burden_add(struct burden *burden, const struct loss *loss);

/* Fills one for each trouble. That of TROUBLE_SATURATED is the waiting behind its own threads. */
void burdens_of(const struct account *account, const struct service *service,
		struct burden burdens[TROUBLE_COUNT]);

/* The service that most of a trouble names, and its time; NULL if none is named. */
struct service *leading_other(const struct account *account, const struct service *service,
			      enum trouble trouble, double *ns);
