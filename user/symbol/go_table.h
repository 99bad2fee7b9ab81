/* The table of functions that every Go program has, stripped or not: its pclntab. */
#pragma once

#include "symbol/elf_file.h"
#include "unwind_rule.h"

struct go_table;

/* NULL unless it is a Go program with a usable table. The file must outlive the table. */
struct go_table *go_table_open(const struct elf_file *file);
void go_table_close(struct go_table *table);

/* These take an address as the file's symbols count them, and accept a NULL table. */
bool go_table_covers(const struct go_table *table, uint64_t address);

/* The caller frees it. NULL if the address is not in a Go function. */
char *go_table_name(const struct go_table *table, uint64_t address);

/* For an address that the table covers. `interrupted` is false at a return address. */
union unwind_rule go_table_unwind_rule(struct go_table *table, uint64_t address, bool interrupted);
