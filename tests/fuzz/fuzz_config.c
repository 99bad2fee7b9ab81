/* The configuration file of serve, from its bytes to its options. */
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "serve/options.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("serve.conf", 0);
	char *config = xasprintf("--config=/proc/self/fd/%d", fd);
	/* The command line wins, so no input can make this read a file of its own choosing. */
	char *argv[] = { "serve", config, "--cadvisor-config=/dev/null", NULL };
	struct serve_options options;
	struct error err = { 0 };

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	if (serve_options_load(&options, 3, argv, &err) < 0 && !err.text[0])
		abort();
	serve_options_free(&options);
	free(config);
	close(fd);
	return 0;
}
