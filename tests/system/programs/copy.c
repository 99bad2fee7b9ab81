/* copy: spends a second in libc's memcpy. */
#include <string.h>
#include <time.h>

int main(void)
{
	static char from[1 << 22], to[1 << 22];

	while (clock() < CLOCKS_PER_SEC)
		memcpy(to, from, sizeof(to));
	return to[0];
}
