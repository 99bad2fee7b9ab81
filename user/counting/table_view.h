/*
 * One table of rows of a BPF array, in memory while it is drained. The kernel makes all of a
 * mapping resident at once, so mapping every CPU's tables for good would count them all.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Tables of equal size, one after another in a map. */
struct tables {
	int fd;
	size_t stride; /* bytes in a row */
	size_t rows;   /* in each table */
	size_t count;
};

struct table_view {
	const struct tables *tables;
	char *rows;
	uint64_t first_link;
	void *mapping;
	size_t mapped_bytes;
};

static inline size_t tables_bytes(const struct tables *tables)
{
	return tables->stride * tables->rows * tables->count;
}

/* A link is a value of a list of rows, and not 0. This maps the table that it leads into. */
struct table_view table_view_open(const struct tables *tables, uint64_t link);
void table_view_close(struct table_view *view);

static inline void *table_view_row(const struct table_view *view, uint64_t link)
{
	return view->rows + (link - view->first_link) * view->tables->stride;
}
