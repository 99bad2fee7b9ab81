/*
 * The unwinding tables of an untrusted file. libdw carries out whatever they say, and a few bytes
 * can ask for gigabytes or minutes, so it is given only so much of either.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdint.h>

struct cfi;

/* elf must outlive it. */
struct cfi *cfi_open(Elf *elf);
void cfi_close(struct cfi *cfi);

/* The rules at this address, which stay cfi's; NULL if there are none to be had. Accepts NULL. */
Dwarf_Frame *cfi_rules(struct cfi *cfi, uint64_t address);
