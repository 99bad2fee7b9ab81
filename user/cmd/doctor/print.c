#include "cmd/doctor/print.h"

#include "base/escape.h"
#include "render/json.h"

enum { NAME_WIDTH = 14, VERDICT_WIDTH = 9 };

static void print_line(FILE *file, const char *untrusted)
{
	char *safe = escape_terminal(untrusted);

	fprintf(file, "%s\n", safe);
	free(safe);
}

void render_checks_table(const struct output *output, const struct checks *checks)
{
	static const char *const colours[] = { [VERDICT_OK] = "\033[32m",
					       [VERDICT_UNKNOWN] = "\033[2m",
					       [VERDICT_WARN] = "\033[33m",
					       [VERDICT_FAIL] = "\033[1;31m" };
	FILE *file = output->file;

	vec_each(check, checks) {
		fprintf(file, "%-*s%s%-*s%s", NAME_WIDTH, check->name,
			output->colour ? colours[check->verdict] : "", VERDICT_WIDTH,
			verdict_name(check->verdict), output->colour ? "\033[0m" : "");
		print_line(file, check->detail);
		if (check->fix) {
			fprintf(file, "%*sfix: ", NAME_WIDTH + VERDICT_WIDTH, "");
			print_line(file, check->fix);
		}
	}
}

void render_checks_json(const struct output *output, const struct checks *checks)
{
	json_t *list = json_array();

	vec_each(check, checks)
		json_array_append_new(list, json_pack("{ss ss so so so}", "name", check->name,
						      "status", verdict_name(check->verdict),
						      "value", json_text(check->value), "detail",
						      json_text(check->detail), "fix",
						      json_text(check->fix)));
	json_write_line(output->file,
			json_pack("{sb so}", "can_count", checks->can_count, "checks", list));
}
