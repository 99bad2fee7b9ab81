/* --format svg: a flame graph with the root at the top. It can be read without its script. */
#include <inttypes.h>

#include "base/escape.h"
#include "base/text.h"
#include "render/number.h"
#include "render/profile.h"

#define NARROWEST_PERCENT 0.01

enum { TOP = 58, ROW = 18, FIRST_FRAME_LEVEL = 3 };

__asm__(".pushsection .rodata\n"
	"flame_graph_script: .incbin \"user/render/flame_graph.js\"\n"
	".byte 0\n"
	".popsection");
extern const char flame_graph_script[] __attribute__((visibility("hidden")));

static const char style[] = "text, input { font: 12px sans-serif; }\n"
			    "#heading { font-size: 15px; font-weight: bold; }\n"
			    "input { width: 100%; box-sizing: border-box; }\n"
			    ".frame { cursor: pointer; }\n"
			    ".frame rect { stroke: white; }\n"
			    ".frame:hover rect { stroke: black; }\n"
			    ".above { opacity: 0.5; }\n"
			    ".hidden { display: none; }\n"
			    ".match rect { fill: #e879f9; }\n";

static void put_text(FILE *file, const char *raw)
{
	char *text = escape_controls(raw);

	for (const char *at = text; *at; at++) {
		/* U+FFFE and U+FFFF are UTF-8, but not XML. */
		if (text_after(at, "\xef\xbf\xbe") || text_after(at, "\xef\xbf\xbf")) {
			fputs("&#xfffd;", file);
			at += 2;
		} else if (strchr("<>&\"'", *at)) {
			fprintf(file, "&#%d;", *at);
		} else {
			fputc(*at, file);
		}
	}
	free(text);
}

/* Grey for cgroups and commands, blue for the kernel, warm for the rest; a name keeps its shade. */
static void put_colour(FILE *file, const struct call_node *node, int level)
{
	unsigned int hash;

	HASH_VALUE(node->name, strlen(node->name), hash);
	if (level < FIRST_FRAME_LEVEL)
		fputs("hsl(0,0%,85%)", file);
	else
		fprintf(file, "hsl(%u,85%%,%u%%)", (node->kernel ? 185 : 10) + hash % 40,
			68 + hash / 40 % 10);
}

static void draw(FILE *file, const struct call_node *node, struct weight whole, double x, int level)
{
	double width = level ? weight_percent(node->total, whole) : 100;

	if (width < NARROWEST_PERCENT)
		return;
	fprintf(file,
		"<svg class=\"frame\" x=\"%.6f%%\" y=\"%d\" width=\"%.6f%%\" height=\"%d\"><title>",
		x, TOP + level * ROW, width, ROW);
	put_text(file, node->name);
	fprintf(file, " (%" PRIu64 " samples, %.2f%%)</title>", node->total.samples, width);
	fputs("<rect width=\"100%\" height=\"100%\" fill=\"", file);
	put_colour(file, node, level);
	fputs("\"/><text x=\"4\" y=\"13\">", file);
	put_text(file, node->name);
	fputs("</text></svg>\n", file);
	vec_each(child, &node->children) {
		draw(file, *child, whole, x, level + 1);
		x += weight_percent((*child)->total, whole);
	}
}

static int rows_of(const struct call_node *node, struct weight whole)
{
	int most = 0;

	vec_each(child, &node->children) {
		bool drawn = weight_percent((*child)->total, whole) >= NARROWEST_PERCENT;
		int rows = drawn ? rows_of(*child, whole) : 0;

		most = rows > most ? rows : most;
	}
	return most + 1;
}

static void put_heading(FILE *file, const struct profile *profile)
{
	fprintf(file, "<text id=\"heading\" x=\"4\" y=\"22\">%" PRIu64 " samples of ",
		profile->total.samples);
	put_text(file, profile->event);
	fprintf(file, " in %s; %" PRIu64 " lost, %" PRIu64 " truncated</text>\n",
		number_human((double)profile->duration_ns, "ns").text, profile->lost,
		profile->truncated);
	fputs("<text id=\"details\" x=\"4\" y=\"48\">Click a frame to zoom. Esc resets.</text>\n"
	      "<text id=\"matched\" x=\"74%\" y=\"22\" text-anchor=\"end\"/>\n"
	      "<foreignObject x=\"75%\" y=\"6\" width=\"24.5%\" height=\"26\">"
	      "<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" placeholder=\"Search "
	      "(/)\"/>"
	      "</foreignObject>\n",
	      file);
}

void render_profile_svg(FILE *file, const struct profile *profile, const struct call_tree *tree)
{
	fprintf(file,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%d\">\n"
		"<style>\n%s</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
		TOP + ROW * (rows_of(&tree->root, tree->root.total) + 1), style);
	put_heading(file, profile);
	draw(file, &tree->root, tree->root.total, 0, 0);
	fprintf(file, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_graph_script);
}
