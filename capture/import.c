#include "capture/import.h"

#include "capture/core/import.h"
#include "capture/logs/log_import.h"
#include "capture/minidump/import.h"
#include "capture/perf/branch_text.h"
#include "capture/perf/import.h"
#include "capture/rr/import.h"

#include <unistd.h>

static const struct uwf_importer *const importers[] = {
	&uwf_rr_importer,   &uwf_core_importer,	  &uwf_minidump_importer,
	&uwf_perf_importer, &uwf_branch_importer, &uwf_log_importer,
};

struct uwf_error *uwf_import(struct uwf_capture *capture, const char *path)
{
	bool is_stream = uwf_log_is_stream(path);
	if (!is_stream && access(path, R_OK) != 0)
		return uwf_error_from_errno("cannot open %s", path);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes accepted = {0};
	for (size_t i = 0; i < UWF_COUNT(importers); i++) {
		if (is_stream && !importers[i]->reads_streams)
			continue;
		if (importers[i]->recognizes(path)) {
			struct uwf_error *err = importers[i]->import(capture, path);
			err = uwf_error_first(uwf_capture_flush(capture), err);
			return err ? uwf_error_wrap(err, "importing %s", path) : NULL;
		}
		uwf_bytes_printf(&accepted, "%s%s", accepted.size ? "; " : "",
				 importers[i]->description);
	}
	return uwf_error_hint(uwf_error_create("%s is not something that 'import' reads", path),
			      "It accepts %s.", uwf_bytes_text(&accepted));
}
