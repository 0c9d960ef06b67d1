#include "base/file.h"
#include "base/text.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "cli/export/export.h"
#include "core/view.h"
#include "corpus/export/core_file.h"
#include "corpus/export/minidump_file.h"

/** Neither format can say that a register is unknown. */
static void warn_of_unknown_regs(const struct uwf_case *kase, const char *format)
{
	struct uwf_snapshot view;
	uwf_view_init(&view, kase->snapshot, &kase->edits, 0);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes names = {0};
	for (unsigned reg = 0; reg < view.arch->dwarf_reg_count; reg++)
		if (!uwf_regs_has(&view.regs, reg))
			uwf_bytes_printf(&names, " %s", view.arch->reg_names[reg]);
	if (names.size)
		uwf_console.notice("these registers are unknown, and 0 in the %s:%s", format,
				   uwf_bytes_text(&names));
}

static struct uwf_error *export_dump(const struct uwf_export *export, uwf_dump_encoder *encode,
				     const char *format, const char *debugger)
{
	UWF_FORMAT(folder, "%s.modules", export->path);
	UWF_AUTO(uwf_module_files_deinit) struct uwf_module_files files = {0};
	UWF_TRY(uwf_module_files_init(&files, export->kase, folder, &uwf_console));
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	UWF_TRY(encode(export->kase, &files, &file));
	UWF_TRY(uwf_file_write(export->path, file.data, file.size));
	UWF_FORMAT(what, "a %s", format);
	uwf_cases_announce(export->cli, export->kase, export->path, what);
	warn_of_unknown_regs(export->kase, format);
	if (files.copy_count)
		uwf_console.notice(
			"%s has the %zu module%s that this machine lacks, or that the case edits",
			folder, files.copy_count, uwf_plural(files.copy_count));
	if (files.count && files.items[files.program_index].path)
		uwf_console.notice("the program to give %s with it is %s", debugger,
				   files.items[files.program_index].path);
	return NULL;
}

struct uwf_error *uwf_export_core(const struct uwf_export *export)
{
	return export_dump(export, uwf_core_file_encode, "core", "gdb");
}

struct uwf_error *uwf_export_minidump(const struct uwf_export *export)
{
	return export_dump(export, uwf_minidump_file_encode, "minidump", "lldb");
}
