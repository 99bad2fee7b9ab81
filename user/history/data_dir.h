/* A data directory, as the one collector that writes to it has it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Start with a path, a group or NO_GROUP, and -1. Only that group may read what is written. */
struct data_dir {
	char *path; /* borrowed */
	gid_t group;
	int lock;
};

/* Makes and locks it, unless that is still so. -EBUSY if another collector has it. */
int data_dir_acquire(struct data_dir *dir, struct error *err);
void data_dir_release(struct data_dir *dir);

/* Returns a descriptor for appending to an empty file of this name, or a negative errno. */
int data_dir_create(const struct data_dir *dir, const char *name, struct error *err);

/* The same for a file that is there, which is cut to this size. -ENOENT if it has less. */
int data_dir_append(const struct data_dir *dir, const char *name, off_t size);
int data_dir_remove(const struct data_dir *dir, const char *name, struct error *err);

/* Makes the names of new files last through a power cut. */
int data_dir_sync(const struct data_dir *dir, struct error *err);
