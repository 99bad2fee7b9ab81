/* Reads the headers of a file's records in turn, and finds the next one after damage. */
#pragma once

#include "history/record.h"

/* Start with a descriptor, where to begin, and the size of the file. */
struct scan {
	int fd;
	off_t offset, size;
	bool damaged; /* something was skipped */
};

/* Returns 1, 0 at the end, or -ENOTSUP. A last record that is not all there is not yet written. */
int scan_next(struct scan *scan, struct record *record);
