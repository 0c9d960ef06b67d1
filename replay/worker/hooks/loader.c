#include "replay/worker/hooks/loader.h"

#include "core/view.h"
#include "replay/worker/current.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

typedef int phdr_visitor(struct dl_phdr_info *info, size_t size, void *data);

/** The worker's own modules. libc's list has a lock, which an abandoned run would leave held. */
static struct dl_phdr_info *own_modules;
static size_t own_module_count;

static int (*real_find_object)(void *addr, struct dl_find_object *result);

static int note_own_module(struct dl_phdr_info *info, size_t size, void *data)
{
	(void)data;
	memcpy(UWF_APPEND(own_modules, own_module_count), info, uwf_min(size, sizeof(*info)));
	return 0;
}

void uwf_loader_hooks_init(void)
{
	own_module_count = 0;
	struct dl_find_object unused;
	_dl_find_object(NULL, &unused);
	dl_iterate_phdr(note_own_module, NULL);
}

/**
 * A static executable has no .eh_frame_hdr, and hands its .eh_frame to its own copy of libgcc at
 * start-up. A header with no table leads the copy under test to the same place.
 */
static void *tableless_header(uint64_t eh_frame_addr)
{
	enum { VERSION = 1, ABSOLUTE = 0x00, OMITTED = 0xff };
	static _Alignas(4)
		uint8_t header[4 + UWF_WORD_SIZE] = {VERSION, ABSOLUTE, OMITTED, OMITTED};
	uwf_le_store(header + 4, eh_frame_addr, UWF_WORD_SIZE);
	return eh_frame_addr ? header : NULL;
}

int _dl_find_object(void *address, struct dl_find_object *result)
{
	const struct uwf_placement *placement =
		uwf_current_is_replaying()
			? uwf_layout_find_placement(uwf_current.view.layout, (uint64_t)address)
			: NULL;
	if (!placement || !uwf_view_is_loaded(&uwf_current.view, placement)) {
		if (!real_find_object)
			real_find_object = dlsym(RTLD_NEXT, "_dl_find_object");
		int status = real_find_object(address, result);
		if (status != 0 && uwf_current_is_replaying())
			uwf_view_note_module_gap(&uwf_current.view, (uint64_t)address);
		return status;
	}
	static struct link_map map;
	map = (struct link_map){.l_addr = placement->bias, .l_name = placement->path};
	result->dlfo_flags = 0;
	result->dlfo_map_start = (void *)placement->range.start;
	result->dlfo_map_end = (void *)uwf_range_end(placement->range);
	result->dlfo_link_map = &map;
	result->dlfo_eh_frame = placement->eh_frame_hdr_addr
					? (void *)placement->eh_frame_hdr_addr
					: tableless_header(placement->eh_frame_addr);
	return 0;
}

int dl_iterate_phdr(phdr_visitor *callback, void *data)
{
	if (!uwf_current_is_replaying()) {
		int (*real)(phdr_visitor *, void *) = dlsym(RTLD_NEXT, "dl_iterate_phdr");
		return real(callback, data);
	}
	const struct uwf_layout *layout = uwf_current.view.layout;
	// Unwinders drop their caches when these counts change.
	uint64_t key = uwf_snapshot_modules_key(&uwf_current.view);
	// The worker's modules follow the program. Looking one of them up then reads no recorded
	// library's headers, which LLVM would do or not as address randomization had it.
	size_t own_start = uwf_min(layout->placement_count, 1);
	int status = 0;
	for (size_t i = 0; !status && i < layout->placement_count + own_module_count; i++) {
		struct dl_phdr_info info;
		if (i < own_start || i >= own_start + own_module_count) {
			const struct uwf_placement *placement =
				&layout->placements[i < own_start ? i : i - own_module_count];
			if (!uwf_view_is_loaded(&uwf_current.view, placement))
				continue;
			info = (struct dl_phdr_info){
				.dlpi_addr = placement->bias,
				.dlpi_name = placement->path,
				.dlpi_phdr = (const void *)placement->phdr_addr,
				.dlpi_phnum =
					placement->phdr_addr ? (uint16_t)placement->phdr_count : 0,
			};
		} else {
			info = own_modules[i - own_start];
		}
		info.dlpi_adds = info.dlpi_subs = key;
		status = callback(&info, sizeof(info), data);
	}
	return status;
}
