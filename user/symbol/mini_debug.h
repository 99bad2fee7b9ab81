/* MiniDebugInfo: an ELF file of symbols, compressed into another's .gnu_debugdata section. */
#pragma once

#include "symbol/elf_file.h"

enum { MINI_DEBUG_MAX_BYTES = 256 << 20 };

/* The caller closes it. NULL if there is none, or it is broken or too large. */
struct elf_file *mini_debug_open(const struct elf_file *file);
