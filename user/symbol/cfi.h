/*
 * An unwinding table of an untrusted file. libdw carries out whatever it says, and a few bytes
 * can ask for gigabytes or minutes, so it is given only so much of either.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdint.h>

enum cfi_kind { CFI_EH_FRAME, CFI_DEBUG_FRAME, CFI_KINDS };

struct cfi;

/* NULL if the file has no such table. elf and fd are the same file, and must outlive it. */
struct cfi *cfi_open(Elf *elf, int fd, enum cfi_kind kind);
void cfi_close(struct cfi *cfi);

/* The rules at this address, which stay cfi's; NULL if there are none to be had. Accepts NULL. */
Dwarf_Frame *cfi_rules(struct cfi *cfi, uint64_t address);

/* Calls visit() with the addresses that each entry covers, which are a function's. Accepts NULL. */
void cfi_each_range(struct cfi *cfi, void (*visit)(void *context, uint64_t start, uint64_t end),
		    void *context);
