/* Block devices: which lie on which, and how much each has moved. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

struct disk_list {
	dev_t *at;
	size_t len, cap;
};

/*
 * Appends the whole disks that a device such as an LVM volume or a RAID passes its I/O on to.
 * Returns whether it writes more to them than it is given, for redundancy.
 */
bool disks_below(struct disk_list *below, const char *sysfs, dev_t disk);

/* The sectors that have been read and written on all disks but these. */
uint64_t disks_sectors_except(const struct disk_list *except, const char *sysfs);

/* Reads "MAJOR:MINOR". Returns the text after it, or NULL. */
const char *disk_parse(const char *text, dev_t *disk);
