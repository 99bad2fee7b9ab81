/* Names the frames of one program or library, from every source that it has. */
#pragma once

#include "symbol/binaries.h"

/* The binary is open and was sampled. */
void binary_name_frames(struct frame_table *table, struct binary *binary, bool with_inlines);
