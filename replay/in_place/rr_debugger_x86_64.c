#include "replay/in_place/rr_debugger.h"

#include "core/arch_x86_64.h"
#include "core/file.h"
#include "core/text.h"
#include "replay/in_place/delivery.h"

#include <errno.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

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
static void write_script(const struct uwf_edits *edits, const struct uwf_arrival *arrival,
			 struct uwf_bytes *script)
{
	// Reading the siginfo starts a diversion, which lasts until the next `run`.
	uwf_bytes_printf(script, "stepi\nset language c\nset $uwf_signal = $_siginfo.si_signo\n");
	for (size_t i = 0; i < edits->count; i++) {
		uint8_t bytes[UWF_WORD_SIZE];
		uwf_le_store(bytes, edits->items[i].value, sizeof(bytes));
		if (edits->items[i].kind == UWF_EDIT_MEM)
			put_bytes(script, uwf_edit_range(&edits->items[i]), bytes);
	}
	put_bytes(script, (struct uwf_range){arrival->frame_addr, arrival->frame.size},
		  arrival->frame.data);
	for (unsigned reg = 0; reg < UWF_RIP; reg++)
		uwf_bytes_printf(script, "set $%s = 0x%" PRIx64 "\n",
				 uwf_arch_x86_64.reg_names[reg], arrival->regs.value[reg]);
	// Past the handler, the diversion would go on into the program.
	uwf_bytes_printf(script, "tbreak *0x%" PRIx64 "\nset language auto\nframe\n",
			 uwf_le_load(arrival->frame.data, UWF_WORD_SIZE));
}

/** As system() does, leaves it Ctrl-C. */
static struct uwf_error *run_in_foreground(const char *const *argv)
{
	pid_t pid;
	if ((errno = posix_spawnp(&pid, argv[0], NULL, NULL, (char *const *)argv, environ)))
		return uwf_error_from_errno("cannot run %s", argv[0]);
	struct sigaction old;
	int status = 0;
	sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &old);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	sigaction(SIGINT, &old, NULL);
	UWF_AUTO(uwf_freep) char *end = uwf_status_describe(status);
	return WIFSIGNALED(status) ? uwf_error_hint(uwf_error_create("rr or gdb %s", end),
						    "See that gdb is installed: 'apt install gdb'.")
				   : NULL;
}

struct uwf_error *uwf_rr_debug(const struct uwf_rr_source *source, const struct uwf_case *kase,
			       const struct uwf_handler_entry *entry)
{
	const struct uwf_rr_signal *signal = uwf_rr_source_find(source, entry);
	if (!signal)
		return uwf_rr_source_mismatch(source);
	UWF_AUTO(uwf_arrival_deinit) struct uwf_arrival arrival = {0};
	const char *obstacle = uwf_arrival_plan(&arrival, kase->snapshot, &kase->edits, 0, entry);
	if (obstacle)
		return uwf_error_hint(uwf_error_create("the handler cannot be run: %s", obstacle),
				      "'unwindfuzz show' lists the edits.");
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes script = {0};
	write_script(&kase->edits, &arrival, &script);
	UWF_AUTO(uwf_freep) char *folder = NULL;
	UWF_TRY(uwf_scratch_folder_create(&folder));
	UWF_AUTO(uwf_freep) char *path = uwf_alloc_format("%s/edits.gdb", folder);
	UWF_AUTO(uwf_freep) char *event = uwf_alloc_format("%" PRIu64, signal->event - 1);
	UWF_AUTO(uwf_freep)
	char *pid = uwf_alloc_format("%" PRIu32, source->trace.images[signal->image].pid);
	UWF_AUTO(uwf_freep)
	char *handle = uwf_alloc_format("handle %s stop",
					uwf_signal_format(uwf_rr_signal_number(signal)).text);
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
	if (!err)
		err = run_in_foreground(argv);
	uwf_scratch_folder_remove(folder);
	return err;
}
