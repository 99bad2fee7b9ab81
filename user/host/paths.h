/* Where this machine, or the description of another, is found. All strings are borrowed. */
#pragma once

enum { RUNTIME_DIRS_MAX = 8 };

struct host_paths {
	const char *sysfs;	  /* "/sys" unless --sysfs */
	const char *procfs;	  /* "/proc" */
	const char *root;	  /* "/" unless --host-root: where runtimes keep their files */
	const char *cgroup_mount; /* NULL: look in the mount table */
	const char *cpuid;	  /* NULL: this CPU's */
	const char *catalog;	  /* NULL: the installed one, if there is one */

	/* From --runtime-dir. They are below root, and end in NULL. */
	const char *runtime_dirs[RUNTIME_DIRS_MAX + 1];
};

#define HOST_PATHS_DEFAULT ((struct host_paths){ .sysfs = "/sys", .procfs = "/proc", .root = "/" })
