#include "host/disks.h"

#include <ctype.h>
#include <sys/sysmacros.h>

#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"

/* The places of two numbers in a disk's `stat`. */
enum { SECTORS_READ = 2, SECTORS_WRITTEN = 6 };

const char *disk_parse(const char *text, dev_t *disk)
{
	unsigned long major;
	char *end;

	if (!isdigit((unsigned char)*text))
		return NULL;
	major = strtoul(text, &end, 10);
	if (*end != ':' || !isdigit((unsigned char)end[1]))
		return NULL;
	*disk = makedev(major, strtoul(end + 1, &end, 10));
	return end;
}

static bool is_among(const struct disk_list *disks, dev_t disk)
{
	vec_each(each, disks)
		if (*each == disk)
			return true;
	return false;
}

/* The disk that a device in this directory is, or is a partition of. */
static bool whole_disk(const char *directory, const char *name, dev_t *disk)
{
	int number;
	bool partition = !file_read_int(&number, "%s/%s/partition", directory, name);
	char *text = file_read("%s/%s/%sdev", directory, name, partition ? "../" : "");
	bool found = text && disk_parse(text, disk);

	free(text);
	return found;
}

/* md says its level. LVM names each copy's volume NAME_rimage_N or NAME_mimage_N. */
static bool is_redundant(const char *slaves, const char *first)
{
	char *level = file_read("%s/../md/level", slaves);
	char *name = file_read("%s/%s/dm/name", slaves, first);
	bool redundant = level ? text_after(level, "raid") && strcmp(level, "raid0") != 0
			       : name && strstr(name, "image_");

	free(level);
	free(name);
	return redundant;
}

bool disks_below(struct disk_list *below, const char *sysfs, dev_t disk)
{
	char *directory = xasprintf("%s/dev/block/%u:%u/slaves", sysfs, major(disk), minor(disk));
	struct strings names = { 0 };
	bool redundant;

	directory_list(&names, AT_FDCWD, "%s", directory);
	vec_each(name, &names)
		if (whole_disk(directory, *name, &disk) && !is_among(below, disk))
			vec_push(below, disk);
	redundant = names.len > 1 && is_redundant(directory, names.at[0]);
	strings_free(&names);
	free(directory);
	return redundant;
}

static uint64_t sectors_of(const char *directory, const char *name)
{
	char *text = file_read("%s/%s/stat", directory, name), *at = text;
	uint64_t sectors = 0;

	for (int i = 0; text && i <= SECTORS_WRITTEN; i++) {
		uint64_t number = strtoull(at, &at, 10);

		sectors += i == SECTORS_READ || i == SECTORS_WRITTEN ? number : 0;
	}
	free(text);
	return sectors;
}

uint64_t disks_sectors_except(const struct disk_list *except, const char *sysfs)
{
	char *directory = xasprintf("%s/block", sysfs);
	struct strings names = { 0 };
	uint64_t sectors = 0;
	dev_t disk;

	directory_list(&names, AT_FDCWD, "%s", directory);
	/* Most are loop devices that were never used, and need no second look. */
	vec_each(name, &names) {
		uint64_t more = sectors_of(directory, *name);

		if (more && whole_disk(directory, *name, &disk) && !is_among(except, disk))
			sectors += more;
	}
	strings_free(&names);
	free(directory);
	return sectors;
}
