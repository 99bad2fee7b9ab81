/* An option is one row of a table: its names, its help, its type and the field that it sets. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

/* The headings of --help, in order. */
enum help_section {
	HELP_COMMON = 1, /* only through a syntax's `common` */
	HELP_EVENTS,
	HELP_SAMPLING,
	HELP_STACKS,
	HELP_CGROUPS,
	HELP_ROWS,
	HELP_CPUS,
	HELP_TIME,
	HELP_PAST,
	HELP_RUNS,
	HELP_EXPORT,
	HELP_QUERIES,
	HELP_OUTPUT,
	HELP_HOST,
	HELP_OTHER,
	HELP_SECTIONS
};

enum option_flag {
	OPTION_DIRECTORY = 1 << 0,   /* the value names one that exists */
	OPTION_OR_NONE = 1 << 1,     /* the text "none" is NULL */
	OPTION_MAYBE_VALUE = 1 << 2, /* the value may be left out */
	OPTION_WHOLE = 1 << 3,	     /* it has no abbreviations, and spoils no other's */
	OPTION_REFUSED = 1 << 4,     /* it is perf's, and `takes` says what to use instead */
	OPTION_NOT_IN_FILE = 1 << 5,

	/* What a change means, for options_differ(). */
	OPTION_RESTART = 1 << 6,     /* a reload is refused */
	OPTION_REOPEN = 1 << 7,	     /* a reload opens new counters */
	OPTION_SHAPES_ROWS = 1 << 8, /* a profile's format must have rows */
};

/* One appearance of an option, on the command line or in a file. */
struct option_use {
	const struct option_spec *spec;
	const char *spelling; /* "-I" or "--depth", for messages */
	const char *value;    /* or NULL; it outlives the options */
	void *owner;	      /* the command's options */
	void *field;	      /* within them */
	const struct option_list *known;
	struct error *err;
};

/* Stores the value in the field, or refuses it. */
typedef int option_type(const struct option_use *use);

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): rows give the first five in order */
struct option_spec {
	const char *name;	/* NULL if it has only a letter */
	char letter;		/* or 0 */
	const char *value_name; /* NULL for a switch */
	enum help_section section;
	const char *help; /* NULL hides it */

	option_type *type; /* NULL: it is accepted, and does nothing */
	size_t offset, size;
	enum { HOLDS_BYTES, HOLDS_TEXTS, HOLDS_LIST } holds;
	size_t given_offset; /* of a bool that says that it was given, or 0 */

	uint64_t constant; /* what a switch stores; for a choice, what the first stores */
	uint64_t min, max, bare_unit;
	const char *const *choices; /* ending in NULL */
	const char *takes;	    /* completes "--NAME takes ...", for a value that is refused */
	unsigned int flags;
	unsigned int group; /* of a shared option; 0 if every command has it */
};

/* The options of one command. */
struct option_list {
	struct option_spec *at;
	size_t len, cap;
};

option_type option_constant, option_exclusive, option_count, option_text, option_append,
	option_number, option_time, option_size, option_choice;

/*
 * The type and field of a row. A file with a table first defines option_owner as the struct that
 * has the fields. A field of the wrong type does not compile.
 */
#define OWNED(field) (((option_owner *)0)->field)
#define AS(parser, field) \
	.type = (parser), .offset = offsetof(option_owner, field), .size = sizeof(OWNED(field)), \
	.holds = _Generic(OWNED(field), const char *: HOLDS_TEXTS, const char **: HOLDS_TEXTS,   \
			  struct strings: HOLDS_LIST, default: HOLDS_BYTES)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot be in parentheses */
#define AS_TYPED(c_type, parser, field) AS(_Generic(OWNED(field), c_type : (parser)), field)
#define AS_SWITCH(field, on) AS_TYPED(bool, option_constant, field), .constant = (on)
#define AS_ONE_OF(field, value) AS(option_exclusive, field), .constant = (value)
#define AS_TEXT(field) AS_TYPED(const char *, option_text, field)
#define AS_LIST(field) AS_TYPED(struct strings, option_append, field)
#define AS_NUMBER(field, least, most) AS(option_number, field), .min = (least), .max = (most)
#define AS_TIME(field, unit, least) \
	AS_TYPED(uint64_t, option_time, field), .bare_unit = (unit), .min = (least)
#define AS_SIZE(field, unit, least) \
	AS_TYPED(uint64_t, option_size, field), .bare_unit = (unit), .min = (least)
#define AS_CHOICE(field, first, ...) \
	AS(option_choice, field), .constant = (first), .choices = CHOICES(__VA_ARGS__)
#define NOTED_IN(field) .given_offset = _Generic(OWNED(field), bool : offsetof(option_owner, field))
#define CHOICES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* For other types: the index of word among choices, or a negative errno. */
int option_choose(const struct option_use *use, const char *word, const char *const *choices);

/* Refuses the value in the words of the row's `takes`. */
int option_refuse(const struct option_use *use);

/* Whether the option's field is equal in two owners. */
bool option_is_same(const struct option_spec *spec, const void *a, const void *b);
