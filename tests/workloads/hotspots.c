/*
 * hotspots MODE SECONDS [MAP]: burns that much CPU time in functions whose shares are known.
 *
 *   split  heavy 30% and light 10%, both under split; recurse 30%, twenty calls deep; ping and
 *          pong, which call each other, 30% with all of it in ping
 *   deep   all of it at the bottom of 600 calls
 *   names  equal shares in a C++ function, a Rust function and rename_me
 *   jit    all of it in generated code, which the file MAP names "generated code"
 *   signal all of it in a signal handler
 *   greedy all of it in a function whose unwinding table asks for 1.6 GB
 *   gaps   spins on the clock, and prints the percentage of time that was taken away from it
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

/* Whole, under its own name and with a frame of its own. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline, disable_tail_calls)) static
#else
#define DISTINCT __attribute__((noipa, optimize("no-optimize-sibling-calls"))) static
#endif

/* A volatile counter would make the loop's speed depend on where the stack is. */
#define BURN(units)                                            \
	for (long i_ = 0, x_ = 1; i_ < (units)*length; i_++) { \
		x_ = (long)((unsigned long)x_ * x_ * 3 + 1);   \
		__asm__ volatile("" : "+r"(x_));               \
	}

/* Changes from round to round, so that the rounds cannot keep step with a timer. */
static long length;

/* gcc gives a function that calls nothing no frame, whatever it is told. */
DISTINCT void nothing(void)
{
	__asm__ volatile("");
}

#define BURNER(name, units)      \
	DISTINCT void name(void) \
	{                        \
		nothing();       \
		BURN(units);     \
		nothing();       \
	}

DISTINCT void cxx(void) __asm__("_ZN4shop6Basket5totalEv");
DISTINCT void rust(void) __asm__("_ZN4shop6basket5total17h0123456789abcdefE");

BURNER(heavy, 3)
BURNER(light, 1)
BURNER(cxx, 1)
BURNER(rust, 1)
BURNER(rename_me, 1)

DISTINCT void split(void)
{
	heavy();
	light();
}

DISTINCT void recurse(int depth)
{
	nothing();
	if (depth)
		recurse(depth - 1);
	else
		BURN(3);
	nothing();
}

DISTINCT void pong(int depth);

DISTINCT void ping(int depth)
{
	nothing();
	if (depth)
		pong(depth - 1);
	else
		BURN(3);
	nothing();
}

DISTINCT void pong(int depth)
{
	ping(depth);
}

DISTINCT void greedy(void)
{
	/* DW_CFA_undefined for register 100,000,000. */
	__asm__ volatile(".cfi_escape 0x07, 0x80, 0xc2, 0xd7, 0x2f" ::: "memory");
	BURN(3);
}

DISTINCT void on_signal(int signal)
{
	(void)signal;
	heavy();
}

typedef void countdown(long count);

static countdown *generate(const char *map_path)
{
#ifdef __aarch64__
	/* 1: subs x0, x0, 1; b.ne 1b; ret */
	static const unsigned int code[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
	/* 1: dec %rdi; jnz 1b; ret */
	static const unsigned char code[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#endif
	char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	FILE *map = map_path ? fopen(map_path, "w") : NULL;

	if (page == MAP_FAILED || (map_path && !map)) {
		perror("hotspots");
		exit(1);
	}
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	if (map) {
		fprintf(map, "%lx %zx generated code\n", (unsigned long)page, sizeof(code));
		fclose(map);
	}
	return (countdown *)page;
}

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Unlike the time for a fixed amount of work, this does not swing with the CPU's speed. */
static int print_gaps(double duration)
{
	double start = seconds(CLOCK_MONOTONIC), last = start, gaps = 0;

	while (last - start < duration) {
		double now = seconds(CLOCK_MONOTONIC);

		gaps += now - last > 0.5e-6 ? now - last : 0;
		last = now;
	}
	return printf("%f\n", 100 * gaps / (last - start)) < 0;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[1] : "";
	countdown *generated = strcmp(mode, "jit") == 0 ? generate(argv[3]) : NULL;
	/* The process's clock has what a runtime used before it called exec. */
	double start = seconds(CLOCK_PROCESS_CPUTIME_ID);

	if (strcmp(mode, "gaps") == 0)
		return print_gaps(strtod(argv[2], NULL));
	signal(SIGUSR1, on_signal);
	do {
		length = 100000 + random() % 200000;
		if (strcmp(mode, "split") == 0) {
			split();
			recurse(20);
			ping(10);
		} else if (strcmp(mode, "deep") == 0) {
			recurse(600);
		} else if (strcmp(mode, "names") == 0) {
			cxx();
			rust();
			rename_me();
		} else if (strcmp(mode, "signal") == 0) {
			raise(SIGUSR1);
		} else if (strcmp(mode, "greedy") == 0) {
			greedy();
		} else if (generated) {
			generated(10 * length);
		} else {
			fputs("usage: hotspots MODE SECONDS [MAP]\n", stderr);
			return 2;
		}
	} while (seconds(CLOCK_PROCESS_CPUTIME_ID) - start < strtod(argv[2], NULL));
	return 0;
}
