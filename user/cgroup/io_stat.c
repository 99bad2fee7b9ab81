#include "cgroup/io_stat.h"

#include <sys/param.h>

#include "base/clock.h"

/* Some layers, such as dm-crypt, pass bytes on under another cgroup's name, so a debt must end. */
#define OWED_FOR_NS (5 * NS_PER_SEC)

void disk_stacks_forget(struct disk_stacks *stacks)
{
	vec_each(stack, &stacks->known)
		vec_free(&stack->below);
	vec_free(&stacks->known);
}

/* Valid until the next call. */
static const struct disk_stack *stack_of(struct disk_stacks *stacks, dev_t disk)
{
	struct disk_stack *stack;

	vec_each(each, &stacks->known)
		if (each->disk == disk)
			return each;
	stack = vec_add(&stacks->known);
	stack->disk = disk;
	stack->mirrors = disks_below(&stack->below, stacks->sysfs, disk);
	return stack;
}

static int by_disk(const void *left, const void *right)
{
	const struct disk_bytes *a = left, *b = right;

	return (a->disk > b->disk) - (a->disk < b->disk);
}

static struct disk_bytes *find(const struct io_stat *stat, dev_t disk)
{
	const struct disk_bytes key = { .disk = disk };

	return stat->len ? bsearch(&key, stat->at, stat->len, sizeof(key), by_disk) : NULL;
}

/* v2 has a line for each disk. v1 has several in a row, and a last one for all disks. */
static struct io_stat parse(const char *text)
{
	static const char *const keys[][IO_DIRECTIONS] = { { " rbytes=", " wbytes=" },
							   { " Read ", " Write " } };
	struct io_stat stat = { 0 };

	for (const char *end; *text; text = end + (*end != '\0')) {
		dev_t disk;
		const char *rest = disk_parse(text, &disk);

		end = strchrnul(text, '\n');
		if (rest && (!stat.len || stat.at[stat.len - 1].disk != disk))
			vec_add(&stat)->disk = disk;
		for (size_t i = 0; rest && i < ARRAY_SIZE(keys) * IO_DIRECTIONS; i++) {
			const char *key = keys[i / IO_DIRECTIONS][i % IO_DIRECTIONS];
			const char *at = memmem(rest, end - rest, key, strlen(key));

			if (at)
				stat.at[stat.len - 1].total[i % IO_DIRECTIONS] =
					strtoull(at + strlen(key), NULL, 10);
		}
	}
	vec_sort(&stat, by_disk);
	return stat;
}

/* A total that fell has begun again, on a new device of the same number. */
static uint64_t growth_of(const struct io_stat *before, const struct disk_bytes *now, int direction)
{
	const struct disk_bytes *old = find(before, now->disk);
	uint64_t total = now->total[direction];

	return old && old->total[direction] <= total ? total - old->total[direction] : total;
}

/* Carries over what is owed, and notes what the kernel's totals did. */
static void compare(const struct io_stat *before, struct io_stat *after, uint64_t now,
		    struct io_growth *growth)
{
	vec_each(old, before) {
		struct disk_bytes *same = find(after, old->disk);

		for (int i = 0; i < IO_DIRECTIONS; i++)
			growth->reset |= (same ? same->total[i] : 0) < old->total[i];
		if (!same || now > old->owed_ns + OWED_FOR_NS)
			continue;
		memcpy(same->owed, old->owed, sizeof(old->owed));
		same->owed_ns = old->owed_ns;
	}
	growth->changed = growth->reset;
}

/* Takes what a device has passed on off the bytes of the disks below it. */
static void pass_down(struct io_stat *stat, struct disk_bytes *upper,
		      const struct disk_stack *stack, int direction, uint64_t *direct)
{
	vec_each(disk, &stack->below) {
		const struct disk_bytes *lower = find(stat, *disk);
		uint64_t paid = lower ? MIN(direct[lower - stat->at], upper->owed[direction]) : 0;

		if (lower)
			direct[lower - stat->at] -= paid;
		upper->owed[direction] -= paid;
	}
}

static void add_growth(const struct io_stat *before, struct io_stat *stat, int direction,
		       struct disk_stacks *stacks, uint64_t now, struct io_growth *growth)
{
	uint64_t *direct = xcalloc(stat->len + 1, sizeof(*direct));

	for (size_t i = 0; i < stat->len; i++)
		direct[i] = growth_of(before, &stat->at[i], direction);
	vec_each(disk, stat) {
		uint64_t bytes = growth_of(before, disk, direction);
		const struct disk_stack *stack =
			bytes || disk->owed[direction] ? stack_of(stacks, disk->disk) : NULL;

		growth->changed |= bytes != 0;
		if (!stack || !stack->below.len)
			continue;
		disk->owed[direction] +=
			bytes * (stack->mirrors && direction == IO_WRITE ? stack->below.len : 1);
		disk->owed_ns = bytes ? now : disk->owed_ns;
		pass_down(stat, disk, stack, direction, direct);
		if (growth->reset)
			disk->owed[direction] = 0;
	}
	for (size_t i = 0; i < stat->len; i++)
		growth->bytes[direction] += direct[i];
	free(direct);
}

/*
 * The kernel counts a byte on each layer that it passes. It counts here on the highest, so a mirror
 * does not double it either. What a disk has beyond its layers' bytes was sent to it directly.
 */
struct io_growth io_stat_advance(struct io_stat *stat, const char *text, struct disk_stacks *stacks,
				 uint64_t now)
{
	struct io_stat before = *stat;
	struct io_growth growth = { 0 };

	*stat = parse(text);
	compare(&before, stat, now, &growth);
	for (int direction = 0; direction < IO_DIRECTIONS; direction++)
		add_growth(&before, stat, direction, stacks, now, &growth);
	vec_free(&before);
	return growth;
}
