/*
 * cgstore: known amounts of memory and I/O, in the cgroups that it is started in. It does the steps
 * in order, prints "done", and then sleeps with its files open until it is killed.
 *
 *   hold MIB          touches that much memory, and keeps it
 *   free              gives that back
 *   sleep MS
 *   read FILE         reads it once, into an empty page cache
 *   write FILE MIB    through the page cache, which writes it back later
 *   direct FILE MIB   past the page cache
 *   say WORD          prints the word, and the wall time in seconds
 *   exit
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

static char block[MIB] __attribute__((aligned(4096)));

static int open_file(const char *path, int flags)
{
	int fd = open(path, flags, 0600);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void write_file(const char *path, int flags, int mib)
{
	int fd = open_file(path, O_WRONLY | O_CREAT | flags);

	for (int i = 0; i < mib; i++)
		if (write(fd, block, MIB) != MIB)
			err(1, "%s", path);
}

static void read_file(const char *path)
{
	int fd = open_file(path, O_RDONLY);

	fsync(fd);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	while (read(fd, block, MIB) > 0)
		continue;
}

static void say(const char *word)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	dprintf(STDOUT_FILENO, "%s %ld.%09ld\n", word, (long)now.tv_sec, now.tv_nsec);
}

static const char *next(char ***args)
{
	if (!*++*args)
		errx(2, "a step lacks an argument");
	return **args;
}

int main(int argc, char **argv)
{
	void *memory = NULL;
	size_t bytes = 0;

	for (char **args = argv + (argc > 0); *args; args++) {
		const char *step = *args, *path;

		if (!strcmp(step, "hold")) {
			bytes = (size_t)atoi(next(&args)) * MIB;
			memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
			if (memory == MAP_FAILED)
				err(1, "mmap");
		} else if (!strcmp(step, "free")) {
			munmap(memory, bytes);
		} else if (!strcmp(step, "sleep")) {
			usleep(1000 * atoi(next(&args)));
		} else if (!strcmp(step, "read")) {
			read_file(next(&args));
		} else if (!strcmp(step, "write") || !strcmp(step, "direct")) {
			path = next(&args);
			write_file(path, *step == 'd' ? O_DIRECT : 0, atoi(next(&args)));
		} else if (!strcmp(step, "say")) {
			say(next(&args));
		} else {
			return strcmp(step, "exit") ? 2 : 0;
		}
	}
	say("done");
	pause();
	return 0;
}
