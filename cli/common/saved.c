#include "cli/common/saved.h"

#include "base/text.h"
#include "cli/common/console.h"

#include <inttypes.h>

void uwf_saved_report(const struct uwf_cli *cli, const struct uwf_capture *capture, json_t *more)
{
	uint64_t trace_count = capture->trace_count, count = capture->saved_count - trace_count;
	if (count || !trace_count)
		uwf_console.notice("saved %" PRIu64 " snapshot%s in %s", UWF_COUNTED(count),
				   cli->corpus_path);
	if (trace_count)
		uwf_console.notice("saved %" PRIu64 " branch trace%s in %s",
				   UWF_COUNTED(trace_count), cli->corpus_path);
	json_t *object =
		json_pack("{so sI sI}", "corpus", uwf_json_text(cli->corpus_path), "snapshots",
			  (json_int_t)count, "traces", (json_int_t)trace_count);
	if (more)
		json_object_update_new(object, more);
	if (cli->json)
		uwf_print_json(object);
	else
		json_decref(object);
}
