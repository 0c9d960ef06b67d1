#include "cli/export/export.h"

#include "cli/common/console.h"
#include "corpus/digest.h"
#include "report/describe/json.h"

#include <inttypes.h>
#include <sys/stat.h>

void uwf_export_announce(const struct uwf_export *export, const struct uwf_case *kase,
			 const char *what)
{
	struct stat status = {0};
	stat(export->path, &status);
	if (!export->cli->json) {
		uwf_print_line("%s: %s of case %s, %" PRId64 " bytes", export->path, what,
			       uwf_case_short_id(kase).text, (int64_t)status.st_size);
		return;
	}
	json_t *object = uwf_describe_case_json(kase);
	json_object_set_new(object, "file", uwf_json_text(export->path));
	json_object_set_new(object, "bytes", json_integer(status.st_size));
	uwf_print_json(object);
}
