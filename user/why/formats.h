/* The ways to write an answer. To add one, give it a row in command.c. */
#pragma once

#include "findings/result.h"
#include "render/output.h"

struct why_style {
	size_t limit; /* of the findings that are shown; 0 for the format's own choice */
};

typedef void why_renderer(const struct output *output, const struct answer *answer,
			  const struct why_style *style);

why_renderer render_why_table, render_why_json, render_why_page;
