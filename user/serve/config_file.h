/* The configuration file: one option a line, as on the command line. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum { CONFIG_MAX_BYTES = 256 << 10 };

struct setting {
	int line;
	char *option; /* "--max-series" or "-e" */
	char *value;  /* NULL if there is none */
};

struct settings {
	struct setting *at;
	size_t len, cap;
};

/* The text of a file that people write, less any byte-order mark. The caller frees it. */
int config_read(const char *path, char **text, struct error *err);

/* Knows nothing of which options there are. Free the settings whether or not this succeeds. */
int config_parse(struct settings *settings, const char *text, struct error *err);
void config_free(struct settings *settings);
