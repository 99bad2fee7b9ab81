/* maze SECONDS: runs at the end of 400 calls among 64 functions, by another path each time. */
#include <stdlib.h>
#include <time.h>

static long go_on(int depth);

#define ROOM(n)                                                   \
	__attribute__((noinline)) static long room_##n(int depth) \
	{                                                         \
		return go_on(depth - 1) * (n) + 1;                \
	}
#define NAME(n) room_##n,
#define EIGHT(each, n) \
	each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define FOUR(each, a, b, c, d) EIGHT(each, a) EIGHT(each, b) EIGHT(each, c) EIGHT(each, d)
#define ALL(each) FOUR(each, 1, 2, 3, 4) FOUR(each, 5, 6, 7, 8)

ALL(ROOM)

static long (*const rooms[])(int) = { ALL(NAME) };

/* Not static, or gcc may clone it under another name. */
long centre(void);

__attribute__((noinline)) long centre(void)
{
	for (volatile long i = 0; i < 200000; i++)
		continue;
	return 0;
}

static long go_on(int depth)
{
	return depth ? rooms[random() % 64](depth) : centre();
}

int main(int argc, char **argv)
{
	while (argc > 1 && (double)clock() < strtod(argv[1], NULL) * CLOCKS_PER_SEC)
		go_on(400);
	return 0;
}
