/* What held one service back in one step, leaving aside the replies that it waited for. */
#pragma once

#include "findings/result.h"
#include "findings/usual.h"

/* A finding in one step, before anything says that it matters. */
struct lead {
	enum trouble trouble;
	struct service *where, *server; /* as in struct finding */
	struct service *via[VIA_MAX];
	size_t via_len;
	double lost_ns;
	bool is_standing; /* about as much of it is usual */
};

struct leads {
	struct lead *at;
	size_t len, cap;
};

/* One service in one step. */
struct scene {
	struct service *service;
	struct step_reader *reader;
	struct step *step;
	const struct account *account;
	struct norm norm;
};

/* The time beyond what is usual, in all waits or in the long ones; 0 unless it is far beyond. */
double excess_of(const struct burden *burden, const struct burden *usual);

/* Appends to the list. */
void rules_apply(const struct scene *scene, struct leads *leads);
