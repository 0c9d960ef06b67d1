#include "cli/saved.h"

#include "cli/console.h"
#include "core/text.h"

#include <inttypes.h>

void uwf_saved_report(const struct uwf_cli *cli, const struct uwf_capture *capture, json_t *more)
{
	uwf_console.notice("saved %" PRIu64 " snapshot%s in %s", capture->saved_count,
			   uwf_plural(capture->saved_count), cli->corpus_path);
	json_t *object = json_pack("{so sI}", "corpus", uwf_json_text(cli->corpus_path),
				   "snapshots", (json_int_t)capture->saved_count);
	if (more)
		json_object_update_new(object, more);
	if (cli->json)
		uwf_print_json(object);
	else
		json_decref(object);
}
