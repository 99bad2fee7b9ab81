#include "why/losses.h"

#include "event/reason_table.h"

static int by_total(const void *left, const void *right)
{
	double a = loss_total(left), b = loss_total(right);

	return (a < b) - (a > b);
}

struct account losses_sorted(const struct account *account)
{
	struct account sorted = { 0 };

	account_add(&sorted, account);
	vec_sort(&sorted.losses, by_total);
	return sorted;
}

char *loss_phrase(const struct loss *loss, const struct service *service)
{
	const struct reason_info *info = reason_info(loss->reason);
	enum whose whose = loss->other == service ? WHOSE_SELF : WHOSE_ANOTHER;
	bool is_for_cpu = loss->reason == REASON_CPU_RAN || loss->reason == REASON_CPU_UNKNOWN;
	char *cause, *phrase;

	if (!loss->other || !info->phrase[whose])
		whose = WHOSE_NOBODY;
	cause = xasprintf(info->phrase[whose], loss->other ? loss->other->title : "");
	if (REASON_BIT(loss->reason) & REASONS_ON_CPU)
		return cause;
	phrase = xasprintf("waiting %s%s", is_for_cpu ? "for a CPU " : "", cause);
	free(cause);
	return phrase;
}
