/* A scripted kernel's cgroups: their controllers, and their files in a directory. */
#pragma once

#include "counting/file_counts.h"
#include "rows/figures.h"

enum { MOST_FAKE_CGROUPS = 400, FAKE_CLOCK = CGROUP_STAT_COUNT, FAKE_COLUMNS };

/* A volume, and the disk that it lies on. */
enum { FAKE_VOLUME, FAKE_DISK, FAKE_DISKS };

/* A test changes the totals as the kernel would, an ancestor's too, and then calls fake_write(). */
struct fake_cgroup {
	struct cgroup *cgroup; /* held */
	struct fake_cgroup *parent;
	bool bare;	/* it has no controllers */
	bool unsettled; /* its throttled times cannot be read just now */
	uint64_t serial;
	struct cpu_reading cpu;
	struct memory_reading memory;
	__u64 settings[SETTING_CONTROLLERS][IO_LIMITS];
	uint64_t pressure_ns[3]; /* for a CPU, memory and I/O */
	uint64_t written[FAKE_DISKS], own_written[FAKE_DISKS];
};

struct fake_cgroups {
	struct controller_reader reader;
	bool v1;	/* the controllers are on cgroup v1 */
	bool has_local; /* the kernel has local throttled times */
	uint64_t now, sampled_ns, serial;
	struct fake_cgroup at[MOST_FAKE_CGROUPS];
	size_t len;
	struct controller_news news;
	VEC(struct fake_cgroup) removed;

	char *root;
	struct cgroup_mount mount;
	struct cgroup_tree *tree;
	struct column column[FAKE_COLUMNS]; /* one for each stat, and a clock */
	struct plan plan;
	struct cpu_location cpu;
	struct topology topology;
	struct file_counts *files;
	struct tally *tally; /* the one under way */
};

/* It has only the root, at[0]. */
struct fake_cgroups *fake_cgroups_new(bool v1, bool has_local);
void fake_cgroups_free(struct fake_cgroups *fake);
void fake_start(struct fake_cgroups *fake, bool continuous);

struct fake_cgroup *fake_mkdir(struct fake_cgroups *fake, struct fake_cgroup *parent, bool bare);
void fake_rmdir(struct fake_cgroups *fake, struct fake_cgroup *cgroup);

/* Its controllers are turned off and on, so their totals begin again. */
void fake_reset(struct fake_cgroups *fake, struct fake_cgroup *cgroup);

/* In CPUs; 0 for none. Unless it is `noticed`, the collector gets no turn until its next sample. */
void fake_set_quota(struct fake_cgroups *fake, struct fake_cgroup *cgroup, double cpus,
		    bool noticed);

/* Brings the files of the cgroup and its ancestors up to date. */
void fake_write(const struct fake_cgroups *fake, const struct fake_cgroup *cgroup);

/* The counters see it run in this tally. */
void fake_mark_run(struct fake_cgroups *fake, const struct fake_cgroup *cgroup);
void fake_sample(struct fake_cgroups *fake);

/* Samples, and hands over the tally. */
struct tally *fake_finish(struct fake_cgroups *fake);

/* As a row would show it. */
struct figure fake_figure(const struct fake_cgroups *fake, const struct tally *tally,
			  const struct fake_cgroup *cgroup, enum cgroup_stat stat);
