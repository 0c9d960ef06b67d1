/** The bytes of an ELF file, of which only some pages may have been kept. */
#pragma once

#include "base/id.h"
#include "base/range.h"
#include "core/record.h"

#define UWF_MODULE_MAX_SIZE (UINT64_C(64) << 30)

struct uwf_symbol {
	/** In the ELF file's own addresses. */
	struct uwf_range range;
	char *name;
};

/** Sorted by address. */
struct uwf_symbols {
	struct uwf_symbol *items;
	size_t count;
};

/** Shared by counting references. */
struct uwf_module {
	struct uwf_id id;
	size_t ref_count;
	uint64_t size;
	/** The file, padded to whole pages. Only `extents` hold its bytes. */
	uint8_t *image;
	/** Sorted runs of whole pages. */
	struct uwf_range *extents;
	size_t extent_count;
	/** Stored with the module, so that names survive when its symbol table's pages do not. */
	struct uwf_symbols kept_symbols;

	/** Derived from `image` on demand by corpus/elf/symbols.h, and never stored. */
	bool indexed;
	struct uwf_symbols symbols;
	/** The procedure linkage tables, in ELF addresses. */
	struct uwf_range *plts;
	size_t plt_count;
};

/** A module with no pages. @size is from 1 to UWF_MODULE_MAX_SIZE. */
struct uwf_module *uwf_module_create(uint64_t size);
struct uwf_module *uwf_module_ref(struct uwf_module *module);
void uwf_module_unref(struct uwf_module *module);
UWF_DEFINE_AUTO(struct uwf_module, uwf_module_unref)

/** Drops a set's reference to each module in it. */
void uwf_module_set_deinit(struct uwf_id_set *modules);

/** Declares that the pages of `image` that hold @range, which lies in the file, are filled in. */
void uwf_module_keep(struct uwf_module *module, struct uwf_range range);

/** The run of kept pages that holds @off, or NULL. */
const struct uwf_range *uwf_module_find_extent(const struct uwf_module *module, uint64_t off);

uint64_t uwf_module_kept_size(const struct uwf_module *module);

/** Whether it is the file and nothing else. */
bool uwf_module_is_whole(const struct uwf_module *module);

/** The body of a UWF_TAG_MODULE record. Decoding leaves the id to the caller. */
void uwf_module_encode(const struct uwf_module *module, struct uwf_bytes *out);
UWF_CHECKED struct uwf_error *uwf_module_decode(struct uwf_reader body,
						struct uwf_module **module_out);

/** Appends a copy of @symbol, unless one that starts at its address is there. */
void uwf_symbols_keep(struct uwf_symbols *kept, const struct uwf_symbol *symbol);
extern const struct uwf_member uwf_symbol_members[];
