#include "event/breakpoint.h"

#include <ctype.h>
#include <linux/hw_breakpoint.h>
#include <string.h>

#include "base/mem.h"
#include "base/text.h"

#define PREFIX "mem:"

#ifdef __aarch64__
enum { INSTRUCTION_LENGTH = 4 };
#else
enum { INSTRUCTION_LENGTH = sizeof(long) };
#endif

size_t breakpoint_length(const char *text)
{
	size_t len = strlen(PREFIX), access;

	if (strncasecmp(text, PREFIX, len) != 0 || !isdigit((unsigned char)text[len]))
		return 0;
	len += strcspn(text + len, ":/,{}");
	if (text[len] == '/' && isdigit((unsigned char)text[len + 1]))
		len += 1 + strcspn(text + len + 1, ":/,{}");
	access = text[len] == ':' ? strspn(text + len + 1, "rwx") : 0;
	/* strchr() also finds the end of the text. */
	return access && strchr(":/,{}", text[len + 1 + access]) ? len + 1 + access : len;
}

int breakpoint_parse(const char *text, struct perf_event_attr *attr, struct error *err)
{
	char *copy = xstrdup(text + strlen(PREFIX)), *access = copy;
	char *length = strsep(&access, ":"), *address = strsep(&length, "/");
	uint64_t at = 0, bytes = 0;
	bool valid = !parse_u64(address, &at) && (!length || !parse_u64(length, &bytes));

	attr->type = PERF_TYPE_BREAKPOINT;
	for (const char *letter = access ?: "rw"; *letter; letter++)
		attr->bp_type |= *letter == 'r'	  ? HW_BREAKPOINT_R
				 : *letter == 'w' ? HW_BREAKPOINT_W
						  : HW_BREAKPOINT_X;
	if (!length)
		bytes = attr->bp_type == HW_BREAKPOINT_X ? INSTRUCTION_LENGTH : HW_BREAKPOINT_LEN_4;
	attr->bp_addr = at;
	attr->bp_len = bytes;
	free(copy);
	if (!valid || !bytes || breakpoint_length(text) != strlen(text))
		return error_usage(err,
				   "'%s' is no breakpoint: write mem:ADDRESS[/LENGTH][:ACCESS], "
				   "as in mem:0x1000/8:w; the access is rw, w, r or x",
				   text);
	if (attr->bp_type & HW_BREAKPOINT_X && attr->bp_type != HW_BREAKPOINT_X)
		return error_usage(
			err, "'%s': a breakpoint is on data (r, w) or on code (x), not both", text);
	return 0;
}
