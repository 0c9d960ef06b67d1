#include "corpus/export/minidump_file.h"

#include "base/text.h"
#include "core/view.h"
#include "corpus/export/flatten.h"
#include "corpus/minidump/context.h"
#include "corpus/minidump/format.h"
#include "corpus/minidump/utf16.h"

#include <inttypes.h>
#include <signal.h>

enum { STREAMS_MAX = 7 };

struct writer {
	const struct uwf_snapshot *view;
	const struct uwf_module_files *files;
	struct uwf_bytes *out;
	uint32_t stream_count, tid;
	/** Locations in the file. */
	uint64_t context;
	uint8_t stack[UWF_MINIDUMP_RANGE_SIZE];
};

static uint64_t next_off(struct writer *writer)
{
	while (writer->out->size % UWF_WORD_SIZE)
		uwf_bytes_put_u8(writer->out, 0);
	return writer->out->size;
}

/** Returns the location of the bytes. */
static uint64_t put_data(struct writer *writer, const void *data, size_t size)
{
	uint64_t off = next_off(writer);
	uwf_bytes_put(writer->out, data, size);
	return off << 32 | (uint32_t)size;
}

static uint64_t put_string(struct writer *writer, const char *text)
{
	uint64_t off = next_off(writer);
	uwf_minidump_string_put(text, writer->out);
	return off;
}

static void put_stream(struct writer *writer, enum uwf_minidump_stream type, const void *data,
		       size_t size)
{
	uint64_t location = put_data(writer, data, size);
	uint8_t *entry = writer->out->data + UWF_MINIDUMP_HEADER_SIZE +
			 (size_t)writer->stream_count++ * UWF_MINIDUMP_ENTRY_SIZE;
	uwf_le_store(entry, type, 4);
	uwf_le_store(entry + 4, location, 8);
}

static void put_system(struct writer *writer, uint32_t pid)
{
	uint8_t system[UWF_MINIDUMP_SYSTEM_SIZE] = {0}, misc[UWF_MINIDUMP_MISC_SIZE] = {0};
	bool is_arm = writer->view->arch == &uwf_arch_aarch64;
	uwf_le_store(system, is_arm ? UWF_MINIDUMP_OLD_ARM64 : UWF_MINIDUMP_AMD64, 2);
	uwf_le_store(system + UWF_MINIDUMP_SYSTEM_PLATFORM, UWF_MINIDUMP_LINUX, 4);
	uwf_le_store(system + UWF_MINIDUMP_SYSTEM_VERSION_TEXT, put_string(writer, "Linux"), 4);
	put_stream(writer, UWF_MINIDUMP_SYSTEM, system, sizeof(system));
	uwf_le_store(misc, sizeof(misc), 4);
	uwf_le_store(misc + UWF_MINIDUMP_MISC_FLAGS, 1, 4);
	uwf_le_store(misc + UWF_MINIDUMP_MISC_PID, pid, 4);
	put_stream(writer, UWF_MINIDUMP_MISC, misc, sizeof(misc));
}

static void put_memory(struct writer *writer)
{
	UWF_AUTO(uwf_memory_deinit) struct uwf_memory memory = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes list = {0};
	uwf_flatten(writer->view, &memory);
	uwf_bytes_put_u32(&list, (uint32_t)memory.count);
	UWF_EACH(region, memory.regions, memory.count) {
		uwf_bytes_put_u64(&list, region->range.start);
		uwf_bytes_put_u64(&list, put_data(writer, region->bytes, region->range.size));
		if (uwf_range_has(region->range, uwf_snapshot_sp(writer->view)))
			memcpy(writer->stack, list.data + list.size - sizeof(writer->stack),
			       sizeof(writer->stack));
	}
	put_stream(writer, UWF_MINIDUMP_MEMORY, list.data, list.size);
}

static void put_thread(struct writer *writer)
{
	const struct uwf_snapshot *view = writer->view;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes edited = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes context = {0};
	const struct uwf_bytes *xstate =
		uwf_view_edit_xstate(view, &edited) ? &edited : &view->xstate;
	uwf_minidump_context_put(view->arch, &view->regs,
				 uwf_reader_over(xstate->data, xstate->size), &context);
	writer->context = put_data(writer, context.data, context.size);
	uint8_t list[4 + UWF_MINIDUMP_THREAD_SIZE] = {1}, *thread = list + 4;
	uwf_le_store(thread, writer->tid, 4);
	uwf_le_store(thread + UWF_MINIDUMP_THREAD_POINTER,
		     view->regs.value[view->arch->thread_pointer_reg], 8);
	memcpy(thread + UWF_MINIDUMP_THREAD_STACK, writer->stack, sizeof(writer->stack));
	uwf_le_store(thread + UWF_MINIDUMP_THREAD_CONTEXT, writer->context, 8);
	put_stream(writer, UWF_MINIDUMP_THREADS, list, sizeof(list));
}

/** lldb tries to resume the process after any other, and waits for ever. */
static bool stops_lldb(uint32_t signal)
{
	return signal && signal <= SIGSYS && signal != SIGALRM && signal != SIGCHLD &&
	       signal != SIGCONT && signal != SIGPROF && signal != SIGWINCH;
}

static void put_exception(struct writer *writer)
{
	const struct uwf_snapshot *view = writer->view;
	uint8_t exception[UWF_MINIDUMP_EXCEPTION_SIZE] = {0};
	uwf_le_store(exception, writer->tid, 4);
	uwf_le_store(exception + UWF_MINIDUMP_EXCEPTION_SIGNAL,
		     stops_lldb(view->signal) ? view->signal : UWF_MINIDUMP_NO_SIGNAL, 4);
	if (view->has_siginfo) {
		memcpy(exception + UWF_MINIDUMP_EXCEPTION_CODE,
		       view->siginfo + UWF_MINIDUMP_SIGINFO_CODE, 4);
		memcpy(exception + UWF_MINIDUMP_EXCEPTION_ADDR,
		       view->siginfo + UWF_MINIDUMP_SIGINFO_ADDR, 8);
	} else {
		unsigned reg = view->arch->fault_addr_reg;
		reg = uwf_regs_has(&view->regs, reg) ? reg : view->arch->pc_reg;
		uwf_le_store(exception + UWF_MINIDUMP_EXCEPTION_ADDR, view->regs.value[reg], 8);
	}
	uwf_le_store(exception + UWF_MINIDUMP_EXCEPTION_CONTEXT, writer->context, 8);
	put_stream(writer, UWF_MINIDUMP_EXCEPTION, exception, sizeof(exception));
}

static const char *path_of(const struct writer *writer, size_t placement)
{
	const char *path = writer->files->items[placement].path;
	return path ? path : writer->view->layout->placements[placement].path;
}

static uint64_t put_build_id(struct writer *writer, const char *build_id)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes record = {0};
	size_t size = strlen(build_id) / 2;
	uwf_bytes_put_text(&record, UWF_MINIDUMP_BUILD_ID_MAGIC);
	return size && uwf_hex_decode(build_id, size, uwf_bytes_extend(&record, size))
		       ? put_data(writer, record.data, record.size)
		       : 0;
}

static void put_modules(struct writer *writer)
{
	const struct uwf_layout *layout = writer->view->layout;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes list = {0};
	uwf_bytes_put_u32(&list, 0);
	for (size_t i = 0; i < layout->placement_count; i++) {
		const struct uwf_placement *placement = &layout->placements[i];
		if (!uwf_view_is_loaded(writer->view, placement))
			continue;
		uint8_t module[UWF_MINIDUMP_MODULE_SIZE] = {0};
		uwf_le_store(module, placement->range.start, 8);
		uwf_le_store(module + UWF_MINIDUMP_MODULE_SPAN,
			     uwf_min(placement->range.size, UINT32_MAX), 4);
		uwf_le_store(module + UWF_MINIDUMP_MODULE_NAME,
			     put_string(writer, path_of(writer, i)), 4);
		uwf_le_store(module + UWF_MINIDUMP_MODULE_CODEVIEW,
			     put_build_id(writer, placement->build_id), 8);
		uwf_bytes_put(&list, module, sizeof(module));
	}
	uwf_le_store(list.data, list.size / UWF_MINIDUMP_MODULE_SIZE, 4);
	put_stream(writer, UWF_MINIDUMP_MODULES, list.data, list.size);
}

/** The first address after @addr and before @end at which an edit's hole starts or ends. */
static uint64_t next_boundary(const struct uwf_edits *edits, uint64_t addr, uint64_t end)
{
	UWF_EACH(edit, edits->items, edits->count) {
		struct uwf_range hole = uwf_edit_unmapped(edit);
		uint64_t boundary = hole.start > addr ? hole.start : uwf_range_end(hole);
		if (hole.size && boundary > addr)
			end = uwf_min(end, boundary);
	}
	return end;
}

static void put_maps_lines(const struct writer *writer, const struct uwf_mapping *mapping,
			   struct uwf_bytes *text)
{
	const struct uwf_edits *edits = writer->view->edits;
	bool is_placed = mapping->placement != UWF_NO_PLACEMENT;
	const char *name = is_placed ? path_of(writer, mapping->placement) : mapping->name;
	bool is_file = *name == '/';
	uint64_t end = uwf_range_end(mapping->range);
	for (uint64_t addr = mapping->range.start, next; addr < end; addr = next) {
		next = next_boundary(edits, addr, end);
		if (uwf_edits_unmap(edits, addr))
			continue;
		uwf_bytes_printf(text,
				 "%08" PRIx64 "-%08" PRIx64 " %s %08" PRIx64 " 00:00 %d %.*s\n",
				 addr, next, UWF_ACCESS_TEXT(mapping->flags),
				 is_file ? mapping->file_off + (addr - mapping->range.start) : 0,
				 is_file, (int)strcspn(name, "\n"), name);
	}
}

static void put_maps(struct writer *writer)
{
	const struct uwf_layout *layout = writer->view->layout;
	// A reader would take all that is not listed for unmapped.
	if (layout->partial)
		return;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_EACH(mapping, layout->mappings, layout->mapping_count)
		put_maps_lines(writer, mapping, &text);
	put_stream(writer, UWF_MINIDUMP_PROC_MAPS, text.data, text.size);
}

struct uwf_error *uwf_minidump_file_encode(const struct uwf_case *kase,
					   const struct uwf_module_files *files,
					   struct uwf_bytes *out)
{
	struct uwf_snapshot view;
	uwf_view_init(&view, kase->snapshot, &kase->edits, 0);
	struct uwf_origin origin =
		kase->origins.count ? kase->origins.items[0] : (struct uwf_origin){0};
	uint32_t pid = origin.pid ? origin.pid : 1;
	struct writer writer = {&view, files, out, .tid = origin.tid ? origin.tid : pid};
	uint8_t head[UWF_MINIDUMP_HEADER_SIZE + STREAMS_MAX * UWF_MINIDUMP_ENTRY_SIZE] =
		UWF_MINIDUMP_MAGIC;
	uwf_le_store(head + 4, UWF_MINIDUMP_VERSION, 4);
	uwf_le_store(head + UWF_MINIDUMP_HEADER_DIRECTORY, UWF_MINIDUMP_HEADER_SIZE, 4);
	out->size = 0;
	uwf_bytes_put(out, head, sizeof(head));
	put_system(&writer, pid);
	put_modules(&writer);
	put_maps(&writer);
	put_memory(&writer);
	put_thread(&writer);
	put_exception(&writer);
	uwf_le_store(out->data + UWF_MINIDUMP_HEADER_COUNT, writer.stream_count, 4);
	if (out->size <= UINT32_MAX)
		return NULL;
	return uwf_error_hint(uwf_error_create("the case is over a minidump's limit of 4 GiB"),
			      "Minimize it first, or export it as a core.");
}
