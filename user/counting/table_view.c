#include "counting/table_view.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/mem.h"

struct table_view table_view_open(const struct tables *tables, uint64_t link)
{
	size_t first = (link - 1) / tables->rows * tables->rows;
	size_t start = first * tables->stride, lead = start % sysconf(_SC_PAGESIZE);
	size_t bytes = lead + tables->rows * tables->stride;
	char *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, tables->fd,
			     (off_t)(start - lead));

	/* That such a map can be mapped at all was seen as the program was loaded. */
	if (mapping == MAP_FAILED)
		out_of_memory();
	return (struct table_view){ tables, mapping + lead, first + 1, mapping, bytes };
}

void table_view_close(struct table_view *view)
{
	munmap(view->mapping, view->mapped_bytes);
}
