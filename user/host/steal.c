#include "host/steal.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/file.h"
#include "base/text.h"

struct hypervisor hypervisor_read(void)
{
	struct hypervisor hypervisor = { "" };
#ifdef __x86_64__
	unsigned int eax, words[3];

	__cpuid(1, eax, words[0], words[1], words[2]);
	if (words[1] >> 31) {
		__cpuid(0x40000000, eax, words[0], words[1], words[2]);
		memcpy(hypervisor.name, words, sizeof(words));
	}
#endif
	return hypervisor;
}

static bool has_seen_steal(const char *procfs)
{
	enum { STEAL_COLUMN = 8 };
	char *text = file_read("%s/stat", procfs), *at = text ? strchr(text, ' ') : NULL;
	unsigned long long ticks = 0;

	for (int column = 0; at && column < STEAL_COLUMN; column++)
		ticks = strtoull(at, &at, 10);
	free(text);
	return ticks;
}

/* VMware can be set to report it, and KVM to pass for Hyper-V. */
const char *steal_unsupported(struct hypervisor hypervisor, const char *procfs)
{
	static const char *const silent[] = { "Microsoft Hv", "VMware", "VBox", "bhyve" };

	for (size_t i = 0; i < sizeof(silent) / sizeof(*silent); i++)
		if (text_after(hypervisor.name, silent[i]) && !has_seen_steal(procfs))
			return "this hypervisor does not report steal time; under VMware, set "
			       "stealclock.enable";
	return NULL;
}
