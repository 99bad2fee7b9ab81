#include "findings/burden.h"

void burden_add(struct burden *burden, const struct loss *loss)
{
	double sum = 0;

	for (int i = WAIT_CLASSES; i--;) {
		sum += loss->by_length[i];
		burden->from[i] += sum;
	}
}

void burdens_of(const struct account *account, const struct service *service,
		struct burden burdens[TROUBLE_COUNT])
{
	memset(burdens, 0, TROUBLE_COUNT * sizeof(*burdens));
	vec_each(loss, &account->losses) {
		enum trouble trouble = loss_trouble(loss, service);

		if (trouble == TROUBLE_NONE)
			continue;
		burden_add(&burdens[trouble], loss);
		if (loss->other && loss->other != service)
			burdens[trouble].behind_others += loss_total(loss);
	}
}

struct service *leading_other(const struct account *account, const struct service *service,
			      enum trouble trouble, double *ns)
{
	struct service *leader = NULL;

	*ns = 0;
	vec_each(loss, &account->losses) {
		if (!loss->other || loss_trouble(loss, service) != trouble ||
		    loss_total(loss) <= *ns)
			continue;
		*ns = loss_total(loss);
		leader = loss->other;
	}
	return leader;
}
