#include "symbol/mini_debug.h"

#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CHUNK = 16 << 10, DECODER_MAX_BYTES = 128 << 20 };

static bool decompress(int from, const GElf_Shdr *section, int to)
{
	unsigned char packed[CHUNK], plain[CHUNK];
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret ret = lzma_stream_decoder(&stream, DECODER_MAX_BYTES, 0);

	while (ret == LZMA_OK && stream.total_in <= section->sh_size &&
	       stream.total_in + stream.total_out <= MINI_DEBUG_MAX_BYTES) {
		ssize_t len;

		if (!stream.avail_in) {
			len = pread(from, packed, CHUNK,
				    (off_t)(section->sh_offset + stream.total_in));
			stream.next_in = packed;
			stream.avail_in = len > 0 ? len : 0;
		}
		stream.next_out = plain;
		stream.avail_out = CHUNK;
		ret = lzma_code(&stream, LZMA_RUN);
		len = stream.next_out - plain;
		if (write(to, plain, len) != len)
			ret = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return ret == LZMA_STREAM_END;
}

struct elf_file *mini_debug_open(const struct elf_file *file)
{
	GElf_Shdr section;
	int fd;

	if (!elf_file_section(file, ".gnu_debugdata", &section))
		return NULL;
	fd = memfd_create("gnu_debugdata", MFD_CLOEXEC);
	if (fd < 0)
		return NULL;
	if (decompress(elf_file_fd(file), &section, fd))
		return elf_file_open(fd);
	close(fd);
	return NULL;
}
