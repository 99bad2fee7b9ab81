/* --format svg: a flame graph with the root at the top. It can be read without its script. */
#include <inttypes.h>
#include <math.h>

#include "base/escape.h"
#include "base/text.h"
#include "base/wall_time.h"
#include "profile/formats.h"
#include "profile/precision.h"
#include "render/number.h"

#define NARROWEST_PERCENT 0.01

/* Until the script measures the page, labels are fitted to one that is this narrow. */
#define PAGE_PIXELS 1000
#define LETTER_PIXELS 7.3
#define PADDING_PIXELS 6

/* A change of this many points of percent gets the strongest colour. */
#define STRONGEST_CHANGE 20

enum { TOP = 78, ROW = 18, FIRST_FRAME_LEVEL = 3, LETTERS_MIN = 4, TITLE_LETTERS = 78 };

__asm__(".pushsection .rodata\n"
	"flame_graph_script: .incbin \"user/profile/flame_graph.js\"\n"
	".byte 0\n"
	".popsection");
extern const char flame_graph_script[] __attribute__((visibility("hidden")));

static const char style[] = "text, input { font: 12px monospace; }\n"
			    "#title { font-size: 15px; font-weight: bold; }\n"
			    "input { width: 100%; box-sizing: border-box; }\n"
			    ".frame { cursor: pointer; }\n"
			    ".frame rect { stroke: white; }\n"
			    ".frame:hover rect { stroke: black; }\n"
			    ".above { opacity: 0.5; }\n"
			    ".hidden { display: none; }\n"
			    ".match rect { fill: #e879f9; }\n";

/* text is from escape_controls(). */
static void put_escaped(FILE *file, const char *text)
{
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
}

static void put_text(FILE *file, const char *raw)
{
	char *text = escape_controls(raw);

	put_escaped(file, text);
	free(text);
}

/* A <text> with as much of its label as fits. The script fits the whole of it, in data-label. */
static void put_label(FILE *file, const char *attributes, const char *label, size_t letters)
{
	char *text = escape_controls(label), *fitted = text_fit(text, letters);

	fprintf(file, "<text %s data-label=\"", attributes);
	put_text(file, label);
	fputs("\">", file);
	if (letters >= LETTERS_MIN || text_width(text) <= letters)
		put_escaped(file, fitted);
	fputs("</text>", file);
	free(fitted);
	free(text);
}

static size_t letters_in(double percent)
{
	return (size_t)fmax((percent * PAGE_PIXELS / 100 - PADDING_PIXELS) / LETTER_PIXELS, 0);
}

/* Grey for cgroups and commands, blue for the kernel, warm for the rest; a name keeps its shade. */
static void put_colour(FILE *file, const struct call_node *node, int level)
{
	unsigned int hash;

	HASH_VALUE(node->step.name, strlen(node->step.name), hash);
	if (level < FIRST_FRAME_LEVEL)
		fputs("hsl(0,0%,85%)", file);
	else
		fprintf(file, "hsl(%u,85%%,%u%%)", (node->step.kernel ? 185 : 10) + hash % 40,
			68 + hash / 40 % 10);
}

/* Red for a share that grew, and blue for one that shrank. */
static void put_colour_of_change(FILE *file, double change)
{
	double strength = fmin(fabs(change) / STRONGEST_CHANGE, 1);

	fprintf(file, "hsl(%d,%.0f%%,%.0f%%)", change > 0 ? 5 : 215, 90 * sqrt(strength),
		90 - 24 * strength);
}

static char *name_of_cgroup(const struct cgroup *cgroup)
{
	const char *title = cgroup->labels ? cgroup->labels->title : NULL;

	return title ? xasprintf("%s (%s)", title, cgroup->path) : xstrdup(cgroup->path);
}

static void put_tooltip(FILE *file, const struct profile *profile, const char *name,
			struct weight weight)
{
	int decimals = precision_decimals(profile, profile->total);
	char *amount = profile_amount(profile, weight);

	fputs("<title>", file);
	put_text(file, name);
	fputs(" (", file);
	put_text(file, amount);
	fprintf(file, ", %.*f%%", decimals, weight_percent(weight, profile->total));
	if (profile->baseline)
		fprintf(file, "; was %.*f%%, %+.*f", decimals,
			weight_baseline_percent(weight, profile->total), decimals,
			weight_change(weight, profile->total));
	fputs(")</title>", file);
	free(amount);
}

static void draw(FILE *file, const struct profile *profile, const struct call_node *node, double x,
		 int level)
{
	double width = level ? weight_percent(node->total, profile->total) : 100;
	char *name =
		node->step.cgroup ? name_of_cgroup(node->step.cgroup) : xstrdup(node->step.name);

	fprintf(file, "<svg class=\"frame\" x=\"%.6f%%\" y=\"%d\" width=\"%.6f%%\" height=\"%d\">",
		x, TOP + level * ROW, width, ROW);
	put_tooltip(file, profile, name, node->total);
	fputs("<rect width=\"100%\" height=\"100%\" fill=\"", file);
	if (profile->baseline)
		put_colour_of_change(file, weight_change(node->total, profile->total));
	else
		put_colour(file, node, level);
	fputs("\"/>", file);
	put_label(file, "x=\"3\" y=\"13\"", name, letters_in(width));
	fputs("</svg>\n", file);
	free(name);
	vec_each(child, &node->children) {
		draw(file, profile, child, x, level + 1);
		x += weight_percent(child->total, profile->total);
	}
}

static int rows_of(const struct call_node *node)
{
	int most = 0;

	vec_each(child, &node->children) {
		int rows = rows_of(child);

		most = rows > most ? rows : most;
	}
	return most + 1;
}

/* Such as "web on node-7, 2026-03-01T03:10:05Z". The caller frees it. */
static char *title_of(const struct profile *profile)
{
	const struct cgroup *only = NULL;
	const char *subject = "No cgroup";

	vec_each(each, &profile->stacks) {
		const struct cgroup *cgroup = (*each)->cgroup;

		if (!(*each)->weight.samples || cgroup == only)
			continue;
		if (only) {
			subject = "Several cgroups";
			break;
		}
		only = cgroup;
		subject = cgroup->labels && cgroup->labels->title ? cgroup->labels->title
								  : cgroup->path;
	}
	return xasprintf("%s on %s, %.19sZ", subject, profile->host ?: "an unknown host",
			 time_rfc3339(profile->start_ns).text);
}

static char *summary_of(const struct profile *profile)
{
	char *amount = profile_amount(profile, profile->total), *more, *summary;
	int margin = precision_margin(profile, profile->total);
	char doubt[sizeof(PROFILE_TOO_FEW)] = "";

	if (margin)
		snprintf(doubt, sizeof(doubt), PROFILE_TOO_FEW, margin);
	if (profile->baseline)
		more = xasprintf("; red grew and blue shrank since %s", profile->baseline);
	else if (profile->off_cpu && !profile->stacks_of_cpu_waits)
		more = xasprintf("; %s more waiting for a CPU",
				 number_human((double)profile_cpu_wait(profile, NULL), "ns").text);
	else
		more = xstrdup("");
	summary = xasprintf("%s in %s%s; %" PRIu64 " lost, %" PRIu64 " truncated%s", amount,
			    number_human((double)profile->duration_ns, "ns").text, doubt,
			    profile->lost, profile->truncated.samples, more);
	free(more);
	free(amount);
	return summary;
}

static void put_heading(FILE *file, const struct profile *profile)
{
	char *title = title_of(profile), *summary = summary_of(profile);

	put_label(file, "id=\"title\" x=\"3\" y=\"22\"", title, TITLE_LETTERS);
	put_label(file, "id=\"heading\" x=\"3\" y=\"46\"", summary, letters_in(100));
	fprintf(file,
		"\n<text id=\"matched\" x=\"99.5%%\" y=\"68\" text-anchor=\"end\" "
		"data-decimals=\"%d\"/>",
		precision_decimals(profile, profile->total));
	fputs("\n<text id=\"details\" x=\"3\" y=\"68\">Click a frame to zoom. Esc resets.</text>\n"
	      "<foreignObject x=\"75%\" y=\"6\" width=\"24.5%\" height=\"26\">"
	      "<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" placeholder=\"Search "
	      "(/)\"/>"
	      "</foreignObject>\n",
	      file);
	free(summary);
	free(title);
}

void render_profile_svg(FILE *file, const struct profile *profile)
{
	double least = fmax(NARROWEST_PERCENT * (double)profile->total.period / 100, 1);
	struct call_node root = call_tree_build(call_paths_of_profile(profile), least);

	fprintf(file,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%d\">\n"
		"<style>\n%s</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
		TOP + ROW * (rows_of(&root) + 1), style);
	put_heading(file, profile);
	draw(file, profile, &root, 0, 0);
	fprintf(file, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_graph_script);
	call_tree_free(&root);
}
