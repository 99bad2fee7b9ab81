/* An account's losses, as the formats list them. */
#pragma once

#include "findings/account.h"

/* A copy with the largest loss first. The caller frees it. */
struct account losses_sorted(const struct account *account);

/* "waiting for replies from db", or for a part of the CPU time "in interrupts". Free it. */
char *loss_phrase(const struct loss *loss, const struct service *service);
