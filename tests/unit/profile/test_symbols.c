/* Symbol tables, demangling, and files that an adversary prepared. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "symbol/confined.h"
#include "symbol/demangle.h"
#include "symbol/elf_file.h"
#include "symbol/symbol_lists.h"
#include "unit/scratch.h"
#include "unit/stacks.h"
#include "unit/unit.h"

static const char *name_at(const struct lookup *lookup, uint64_t address)
{
	const struct symbol *symbol = lookup_find(lookup, address);

	return symbol && symbol->name ? symbol->name : "-";
}

static uint64_t scramble(uint64_t value)
{
	return (value + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 40;
}

TEST(lookup_agrees_with_a_plain_search)
{
	for (uint64_t count = 0; count < 40; count++) {
		struct lookup lookup = { 0 };
		struct symbol symbols[30];

		for (uint64_t i = 0; i < count; i++)
			lookup_add_address(&lookup, scramble(i * count) % 200);
		for (uint64_t i = 0; i < ARRAY_SIZE(symbols); i++) {
			uint64_t start = scramble(i + count) % 200;

			symbols[i] = (struct symbol){ .start = start,
						      .end = start + scramble(i) % 30,
						      .rank = 1 + scramble(start) % 1000 };
			lookup_add(&lookup, &symbols[i]);
		}
		vec_each(address, &lookup.addresses) {
			const struct symbol *found = lookup_find(&lookup, *address);
			uint64_t best = 0;

			for (const struct symbol *s = symbols; s < symbols + ARRAY_SIZE(symbols);
			     s++)
				if (s->start <= *address && *address < s->end && s->rank > best)
					best = s->rank;
			assert_int_equal(found ? found->rank : 0, best);
		}
		lookup_free(&lookup);
	}
}

TEST(perf_maps_as_runtimes_write_them)
{
	char text[] = "\xef\xbb\xbf"
		      "1000 100 old code\n"
		      "0x2000 0X1F void Shop.total(int, long)\r\n"
		      "\nnonsense\n-1 10 signed\n3000 10\n10000000000003000 10 too long\n"
		      "  1080\t10  new code \n"
		      "fffffffffffffff0 100 last";
	static const struct {
		uint64_t address;
		const char *name;
	} cases[] = { { 0, "-" },
		      { 0x1000, "old code" },
		      { 0x1080, "new code" },
		      { 0x1090, "old code" },
		      { 0x1100, "-" },
		      { 0x201e, "void Shop.total(int, long)" },
		      { 0x3000, "-" },
		      { UINT64_MAX - 1, "last" } };
	struct lookup lookup = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		lookup_add_address(&lookup, cases[i].address);
	perf_map_read(text, sizeof(text) - 1, &lookup);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(name_at(&lookup, cases[i].address), cases[i].name);
	lookup_free(&lookup);
}

TEST(kallsyms_with_aliases_data_and_modules)
{
	char text[] = "ffffffff81000000 T _stext\n"
		      "ffffffff81000000 T startup\n"
		      "ffffffff81000080 T __ia32_sys_pause\n"
		      "ffffffff81000080 T __x64_sys_pause\n"
		      "ffffffff81000100 D table\n"
		      "ffffffffc0000200 t later\t[nf_tables]\n"
		      "ffffffffc0000000 t nft_do_chain\t[nf_tables]\n";
	char hidden[] = "0000000000000000 T _stext\n";
	const uint64_t at[] = { 0xffffffff81000010, 0xffffffff81000110, 0xffffffffc00001ff,
				0xffffffffc1000000, 0xffffffff81000080 };
	struct lookup lookup = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(at); i++)
		lookup_add_address(&lookup, at[i]);
	assert_false(kallsyms_read(hidden, sizeof(hidden) - 1, &lookup));
	assert_true(kallsyms_read(text, sizeof(text) - 1, &lookup));
	assert_string_equal(name_at(&lookup, at[0]), "startup");
	assert_string_equal(name_at(&lookup, at[1]), "-");
	assert_string_equal(name_at(&lookup, at[2]), "nft_do_chain");
	assert_string_equal(lookup_find(&lookup, at[2])->dso, "[nf_tables]");
	assert_string_equal(name_at(&lookup, at[3]), "-");
	assert_string_equal(name_at(&lookup, at[4]), "__x64_sys_pause");
	lookup_free(&lookup);
}

TEST(demangling_survives_a_name_that_never_ends)
{
	static const char *const names[][2] = {
		{ "_ZN4shop6Basket5totalEv", "shop::Basket::total" },
		{ "_ZN4shop5total17h0123456789abcdefE", "shop::total" },
		{ "_RNvCs1234_4shop5total", "shop::total" },
		/*
		 * A function type that binds 62 to the tenth lifetimes, where nothing is printed.
		 */
		{ "_RNvC1a1fIC1bFGZZZZZZZZZZ_EuE", NULL },
		{ "_Znot", "_Znot" },
		{ "main", "main" },
	};
	struct stacks stacks;

	stacks_init(&stacks);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		stacks_add(&stacks, "a", "x", names[i][0], 1, 1);
	demangle_frames(&stacks.profile.table);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *symbol = stacks.profile.stacks.at[i]->frames[0]->symbol;

		/* A newer libiberty may give up by itself, and so find the name. */
		if (names[i][1] || strcmp(symbol, "a::f") != 0)
			assert_string_equal(symbol, names[i][1] ?: names[i][0]);
	}
	stacks_free(&stacks);
}

TEST(a_name_is_cut_just_past_the_limit)
{
	char *name = xasprintf("%*s", SYMBOL_NAME_MAX + 1, "");
	struct profile profile = { 0 };

	assert_int_equal(strlen(frame_table_intern(&profile.table, name)), SYMBOL_NAME_MAX);
	profile_free(&profile);
	free(name);
}

static void expect_text(int fd, const char *expected)
{
	char *text = file_read_fd(fd, 100, NULL);

	assert_string_equal(text, expected);
	free(text);
	close(fd);
}

TEST(paths_stay_within_the_root_and_lead_only_to_files)
{
	char *top = scratch_make(), *inside = xasprintf("%s/root", top);
	char *secret = xasprintf("%s/secret", top);
	int root, host = open("/", O_PATH);

	scratch_write(top, "host", "secret");
	scratch_write(top, "container", "root/secret");
	root = open(inside, O_PATH);
	assert_int_equal(symlinkat("../secret", root, "up"), 0);
	assert_int_equal(symlinkat(secret, root, "absolute"), 0);
	assert_int_equal(symlinkat("loop", root, "loop"), 0);
	assert_int_equal(mkfifoat(root, "fifo", 0600), 0);
	expect_text(confined_open(root, "/up"), "container");
	expect_text(confined_open(root, "/../secret"), "container");
	assert_int_equal(confined_open(root, "/absolute"), -ENOENT);
	assert_int_equal(confined_open(root, "/loop"), -ELOOP);
	assert_int_equal(confined_open(root, "/fifo"), -EINVAL);
	assert_int_equal(confined_open(root, "/"), -EINVAL);
	assert_int_equal(confined_open(host, "/dev/null"), -EINVAL);
	assert_int_equal(confined_open(host, "/proc/self/status"), -EINVAL);
	assert_int_equal(confined_open(host, "/proc/self/exe"), -ELOOP);
	close(root);
	close(host);
	free(inside);
	free(secret);
	scratch_remove(top);
}

/* A sparse file with a table of section names, a symbol table of this size, and empty sections. */
static bool is_accepted(int sections, uint64_t table_size)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[3];
	} start = { .header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, 1 },
				.e_version = 1,
				.e_shoff = sizeof(Elf64_Ehdr),
				.e_shentsize = sizeof(Elf64_Shdr),
				.e_shnum = sections,
				.e_shstrndx = 1 },
		    .sections = { [1] = { .sh_type = SHT_STRTAB, .sh_offset = 9, .sh_size = 1 },
				  [2] = { .sh_type = SHT_SYMTAB, .sh_size = table_size } } };
	int fd = memfd_create("elf", 0);
	struct elf_file *file;

	start.sections[0].sh_size = sections ? 0 : 30000000;
	assert_int_equal(write(fd, &start, sizeof(start)), sizeof(start));
	assert_int_equal(ftruncate(fd, 2L * ELF_MAX_TABLE_BYTES), 0);
	file = elf_file_open(fd);
	elf_file_close(file);
	return file != NULL;
}

TEST(elf_files_are_refused_just_past_the_limits)
{
	assert_true(is_accepted(ELF_MAX_SECTIONS, ELF_MAX_TABLE_BYTES - 1));
	assert_false(is_accepted(ELF_MAX_SECTIONS + 1, 0));
	assert_false(is_accepted(3, ELF_MAX_TABLE_BYTES));
	assert_false(is_accepted(0, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lookup_agrees_with_a_plain_search),
		cmocka_unit_test(perf_maps_as_runtimes_write_them),
		cmocka_unit_test(kallsyms_with_aliases_data_and_modules),
		cmocka_unit_test(demangling_survives_a_name_that_never_ends),
		cmocka_unit_test(a_name_is_cut_just_past_the_limit),
		cmocka_unit_test(paths_stay_within_the_root_and_lead_only_to_files),
		cmocka_unit_test(elf_files_are_refused_just_past_the_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
