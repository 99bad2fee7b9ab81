#include "export/series.h"

#include "render/prometheus.h"

struct account *account_new(const char *name)
{
	struct account *account = xcalloc(1, sizeof(*account));

	account->name = xstrdup(name);
	return account;
}

void account_free(struct account *account)
{
	if (!account)
		return;
	vec_each(balances, &account->places)
		free(*balances);
	vec_free(&account->places);
	free(account->labels);
	free(account->cadvisor_labels);
	free(account->name);
	free(account);
}

struct balance *account_balances(const struct account *account, size_t place)
{
	return place < account->places.len ? account->places.at[place] : NULL;
}

struct balance *account_open(struct account *account, size_t place, size_t columns)
{
	while (account->places.len <= place)
		vec_push(&account->places, NULL);
	if (!account->places.at[place]) {
		account->places.at[place] = xcalloc(columns, sizeof(struct balance));
		account->open_places++;
	}
	return account->places.at[place];
}

static void add_label(char **piece, const char *name, const char *value)
{
	if (value && *value)
		prometheus_add_label(piece, name, value);
}

static void take_labels(struct account *account, char *labels, char *cadvisor_labels)
{
	if (labels && strlen(labels) > ACCOUNT_MAX_LABEL_BYTES) {
		free(labels);
		free(cadvisor_labels);
		return;
	}
	free(account->labels);
	free(account->cadvisor_labels);
	account->labels = labels;
	account->cadvisor_labels = cadvisor_labels;
}

/* Queries for cAdvisor pick containers with container!="", so what is below one must not match. */
static char *spell_cadvisor(const char *path, const struct labels *labels)
{
	const char *kind = labels->value[LABEL_KIND] ? labels->value[LABEL_KIND] : "";
	bool container = strcmp(kind, "container") == 0;
	char *piece = NULL;

	add_label(&piece, "id", path);
	if (container) {
		add_label(&piece, "name", labels->value[LABEL_CONTAINER]);
		add_label(&piece, "image", labels->value[LABEL_IMAGE]);
	}
	if (container && labels->value[LABEL_POD])
		add_label(&piece, "container", labels->value[LABEL_CONTAINER]);
	if (container || strcmp(kind, "pod") == 0) {
		add_label(&piece, "pod", labels->value[LABEL_POD]);
		add_label(&piece, "namespace", labels->value[LABEL_NAMESPACE]);
	}
	return piece;
}

void account_label_cgroup(struct account *account, const struct labels *labels)
{
	char *piece = NULL;

	add_label(&piece, "cgroup", account->name);
	for (int label = 0; label < LABEL_COUNT; label++)
		add_label(&piece, label_name(label), labels->value[label]);
	take_labels(account, piece, spell_cadvisor(account->name, labels));
}

char *account_spell_group(const struct labels *labels, enum label by)
{
	char *piece = NULL;

	add_label(&piece, label_name(by), labels->value[by]);
	/* Two namespaces may each have a pod of one name. */
	if (piece && by == LABEL_POD)
		add_label(&piece, "namespace", labels->value[LABEL_NAMESPACE]);
	return piece ? piece : xstrdup("");
}

void account_label_group(struct account *account)
{
	take_labels(account, xstrdup(account->name), NULL);
}

void account_rebind(struct account *account, const int *from, size_t columns)
{
	vec_each(balances, &account->places) {
		struct balance *old = *balances;

		if (!old)
			continue;
		*balances = xcalloc(columns, sizeof(struct balance));
		for (size_t i = 0; i < columns; i++)
			if (from[i] >= 0)
				(*balances)[i] =
					(struct balance){ old[from[i]].total, old[from[i]].total,
							  old[from[i]].total };
		free(old);
	}
}

void account_mark(struct account *account, size_t columns)
{
	vec_each(balances, &account->places)
		for (size_t i = 0; *balances && i < columns; i++) {
			(*balances)[i].older = (*balances)[i].newer;
			(*balances)[i].newer = (*balances)[i].total;
		}
}

struct count balance_recent(const struct balance *balance)
{
	return (struct count){ .value = balance->total.value - balance->older.value,
			       .enabled = balance->total.enabled - balance->older.enabled,
			       .running = balance->total.running - balance->older.running,
			       .blind = balance->total.blind - balance->older.blind };
}
