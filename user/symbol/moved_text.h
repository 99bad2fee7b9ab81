/* Programs that copy their own code to huge pages, and map the copy where the file was. */
#pragma once

#include "symbol/processes.h"

/* If the code at this address is such a copy, makes the mapping refer to its file again. */
void moved_text_restore(struct binaries *binaries, struct mapping *mapping,
			const struct sample *sample, uint64_t address);
