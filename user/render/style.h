/* What text means to the eye. A table in a file and top's screen each have their own colours. */
#pragma once

enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_STRONG,
	STYLE_ACCENT,
	STYLE_GOOD,
	STYLE_CAUTION,
	STYLE_ALERT,
	STYLE_HEADING,
	STYLE_SORTED,
	STYLE_CURSOR,
	STYLE_CURSOR_ALERT,
	STYLE_COUNT
};
