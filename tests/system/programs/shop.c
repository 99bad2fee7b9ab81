/*
 * shop SECONDS: main calls checkout, which calls total, into which add_tax is inlined. All the time
 * goes to add_tax. The tests build it in many ways:
 *
 *   -DMOVE_TEXT  first replaces its code with an anonymous copy, as for huge pages
 *   -DNO_TOTAL and -DONLY_TOTAL build it in two parts
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

long total(long items);

#ifndef NO_TOTAL
__attribute__((always_inline)) static inline long add_tax(long items)
{
	unsigned long sum = 1;

	for (long i = 0; i < items; i++) {
		sum = sum * sum * 3 + 1;
		__asm__ volatile("" : "+r"(sum));
	}
	return (long)sum;
}

__attribute__((noinline)) long total(long items)
{
	return add_tax(items) + 1;
}
#endif

#ifndef ONLY_TOTAL
__attribute__((noinline)) static long checkout(long items)
{
	return total(items) + 1;
}

#ifdef MOVE_TEXT
static void move_text(void)
{
	extern char _init[], etext[];
	char *text = (char *)((uintptr_t)_init & -4096UL);
	size_t size = etext - text;
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, text, size);
	if (mprotect(copy, size, PROT_READ | PROT_EXEC) ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) == MAP_FAILED)
		abort();
}
#endif

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 0;
	volatile long sum = 0;

#ifdef MOVE_TEXT
	move_text();
#endif
	while ((double)clock() < seconds * CLOCKS_PER_SEC)
		sum = checkout(1000000 + random() % 1000000);
	return sum == 1;
}
#endif
