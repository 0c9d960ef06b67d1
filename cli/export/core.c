#include "base/text.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "cli/export/export.h"
#include "core/view.h"
#include "corpus/export/core_file.h"

/** A core cannot say that a register is unknown. */
static void warn_of_unknown_regs(const struct uwf_case *kase)
{
	struct uwf_snapshot view;
	uwf_view_init(&view, kase->snapshot, &kase->edits, 0);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes names = {0};
	for (unsigned reg = 0; reg < view.arch->dwarf_reg_count; reg++)
		if (!uwf_regs_has(&view.regs, reg))
			uwf_bytes_printf(&names, " %s", view.arch->reg_names[reg]);
	if (names.size)
		uwf_console.notice("these registers are unknown, and 0 in the core:%s",
				   uwf_bytes_text(&names));
}

struct uwf_error *uwf_export_core(const struct uwf_export *export)
{
	UWF_FORMAT(folder, "%s.modules", export->path);
	UWF_AUTO(uwf_module_files_deinit) struct uwf_module_files files = {0};
	UWF_TRY(uwf_module_files_init(&files, export->kase->snapshot->layout, folder,
				      &uwf_console));
	UWF_TRY(uwf_core_file_write(export->kase, &files, export->path));
	uwf_cases_announce(export->cli, export->kase, export->path, "a core");
	warn_of_unknown_regs(export->kase);
	if (files.copy_count)
		uwf_console.notice("%s has the %zu module%s that this machine lacks", folder,
				   files.copy_count, uwf_plural(files.copy_count));
	if (files.count && files.items[0].path)
		uwf_console.notice("the program to give gdb with it is %s", files.items[0].path);
	return NULL;
}
