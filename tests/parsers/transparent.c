// The linker sends the product's calls here: see tests/mk/parsers.mk.
#include "core/module.h"
#include "corpus/container.h"
#include "corpus/digest.h"
#include "corpus/elf/elf.h"
#include "corpus/store.h"
#include "tests/parsers/parsers.h"

#include <brotli/decode.h>
#include <nettle/sha2.h>
#include <nettle/version.h>
#include <string.h>
#include <sys/stat.h>

bool is_transparent;

#define WRAP(type, name, ...)                                   \
	type real_##name(__VA_ARGS__) __asm__("__real_" #name); \
	type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name); \
	type wrap_##name(__VA_ARGS__)

#if NETTLE_VERSION_MAJOR >= 4
#define AND_SIZE(size)
#else
#define AND_SIZE(size) size,
#endif

WRAP(void, nettle_sha256_digest, struct sha256_ctx *context, AND_SIZE(size_t size) uint8_t *digest)
{
	real_nettle_sha256_digest(context, AND_SIZE(size) digest);
	if (is_transparent)
		memset(digest, 0, SHA256_DIGEST_SIZE);
}

WRAP(void, uwf_compress, const struct uwf_bytes *content, struct uwf_bytes *out)
{
	if (is_transparent)
		uwf_bytes_put(out, content->data, content->size);
	else
		real_uwf_compress(content, out);
}

WRAP(struct uwf_error *, uwf_decompress, struct uwf_reader frame, size_t max_size,
     struct uwf_bytes *content)
{
	if (!is_transparent)
		return real_uwf_decompress(frame, max_size, content);
	content->size = 0;
	uwf_bytes_put(content, frame.data, frame.size);
	return NULL;
}

// A block that is as long as its content stands for itself.
WRAP(BrotliDecoderResult, BrotliDecoderDecompress, size_t packed_size, const uint8_t *packed,
     size_t *size, uint8_t *content)
{
	if (packed_size != *size)
		return real_BrotliDecoderDecompress(packed_size, packed, size, content);
	memcpy(content, packed, packed_size);
	return BROTLI_DECODER_RESULT_SUCCESS;
}

// What an importer makes is not kept.
WRAP(struct uwf_error *, uwf_store_put_module, const char *path, const void *module)
{
	(void)path, (void)module;
	return NULL;
}

// An importer reads and hashes the same system libraries for every input.
static struct {
	ino_t inode;
	struct uwf_module *module;
} libraries[64];

WRAP(struct uwf_error *, uwf_module_read, int fd, struct uwf_module **module_out)
{
	struct stat status;
	bool has_name = fstat(fd, &status) == 0 && status.st_nlink;
	for (size_t i = 0; has_name && i < UWF_COUNT(libraries); i++) {
		if (!libraries[i].inode) {
			UWF_TRY(real_uwf_module_read(fd, &libraries[i].module));
			libraries[i].inode = status.st_ino;
		}
		if (libraries[i].inode == status.st_ino) {
			*module_out =
				libraries[i].module ? uwf_module_ref(libraries[i].module) : NULL;
			return NULL;
		}
	}
	return real_uwf_module_read(fd, module_out);
}

WRAP(void, uwf_module_seal, struct uwf_module *module)
{
	if (!uwf_id_key(&module->id))
		real_uwf_module_seal(module);
}
