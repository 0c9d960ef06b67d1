#include "replay/in_place/source/rr_debugger.h"

#include "base/file.h"
#include "base/text.h"
#include "core/arch/arch_x86_64.h"
#include "replay/in_place/copy/delivery.h"

#include <inttypes.h>
#include <sys/wait.h>

static void put_bytes(struct uwf_bytes *script, struct uwf_range range, const uint8_t *bytes)
{
	for (uint64_t off = 0, size; off < range.size; off += size) {
		size = range.size - off < UWF_WORD_SIZE ? 1 : UWF_WORD_SIZE;
		uwf_bytes_printf(script, "set {unsigned %s} 0x%" PRIx64 " = 0x%" PRIx64 "\n",
				 size == 1 ? "char" : "long", range.start + off,
				 uwf_le_load(bytes + off, size));
	}
}

/** Only numbers go into it, so no text of a case becomes a command. */
static void write_script(const struct uwf_edits *edits, const struct uwf_handler_start *start,
			 struct uwf_bytes *script)
{
	// Reading the siginfo starts a diversion, which lasts until the next `run`.
	uwf_bytes_printf(script, "stepi\nset language c\nset $uwf_signal = $_siginfo.si_signo\n");
	UWF_EACH(edit, edits->items, edits->count) {
		uint8_t bytes[UWF_WORD_SIZE];
		uwf_le_store(bytes, edit->value, sizeof(bytes));
		if (edit->kind == UWF_EDIT_MEM)
			put_bytes(script, uwf_edit_range(edit), bytes);
	}
	put_bytes(script, (struct uwf_range){start->frame_addr, start->frame.size},
		  start->frame.data);
	for (unsigned reg = 0; reg < UWF_RIP; reg++)
		uwf_bytes_printf(script, "set $%s = 0x%" PRIx64 "\n",
				 uwf_arch_x86_64.reg_names[reg], start->regs.value[reg]);
	// Past the handler, the diversion would go on into the program.
	uwf_bytes_printf(script, "tbreak *0x%" PRIx64 "\nset language auto\nframe\n",
			 uwf_le_load(start->frame.data, UWF_WORD_SIZE));
}

struct uwf_error *uwf_rr_debug(const struct uwf_rr_source *source, const struct uwf_case *kase,
			       const struct uwf_handler_entry *entry)
{
	const struct uwf_rr_signal *signal = uwf_rr_source_find(source, entry);
	if (!signal)
		return uwf_rr_source_mismatch(source);
	UWF_AUTO(uwf_handler_start_deinit) struct uwf_handler_start start = {0};
	const char *obstacle =
		uwf_handler_start_plan(&start, kase->snapshot, &kase->edits, 0, entry);
	if (UWF_FIND(edit, kase->edits.items, kase->edits.count, uwf_edit_unmapped(edit).size))
		return uwf_error_hint(uwf_error_create("gdb cannot unload a library in a replay"),
				      "Find the same fault with 'fuzz --live', and debug that.");
	if (obstacle)
		return uwf_error_hint(uwf_error_create("the handler cannot be run: %s", obstacle),
				      "'unwindfuzz show' lists the edits.");
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes script = {0};
	write_script(&kase->edits, &start, &script);
	UWF_AUTO(uwf_freep) char *folder = NULL;
	UWF_TRY(uwf_scratch_folder_create(&folder));
	UWF_FORMAT(path, "%s/edits.gdb", folder);
	UWF_FORMAT(event, "%" PRIu64, signal->event - 1);
	UWF_FORMAT(pid, "%" PRIu32, source->trace.images[signal->image].pid);
	UWF_FORMAT(handle, "handle %s stop", uwf_signal_format(uwf_rr_signal_number(signal)).text);
	// rr connects gdb just before the first `continue` among its options.
	const char *argv[] = {source->tool.program,
			      "replay",
			      "-q",
			      "-f",
			      pid,
			      "-g",
			      event,
			      source->trace.path,
			      "--",
			      "-q",
			      "-ex",
			      "set confirm off",
			      "-ex",
			      handle,
			      "-ex",
			      "continue",
			      "-x",
			      path,
			      NULL};
	struct uwf_error *err = uwf_file_write(path, script.data, script.size);
	int status = 0;
	if (!err)
		err = uwf_launch_in_foreground(&(struct uwf_launch){.argv = argv}, &status);
	uwf_scratch_folder_remove(folder);
	UWF_AUTO(uwf_freep) char *end = uwf_status_describe(status);
	return WIFSIGNALED(status) ? uwf_error_hint(uwf_error_create("rr or gdb %s", end),
						    "See that gdb is installed: 'apt install gdb'.")
				   : err;
}
