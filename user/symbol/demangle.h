/* C++ and Rust names as their authors wrote them. */
#pragma once

#include "symbol/frame_table.h"

/* Renames every frame whose symbol is mangled. One that cannot be demangled stays as it is. */
void demangle_frames(struct frame_table *table);
