/* C++ and Rust names as their authors wrote them. */
#pragma once

#include "profile/profile.h"

/* Renames every frame whose symbol is mangled. One that cannot be demangled stays as it is. */
void demangle_profile(struct profile *profile);
