#include "core/cause/root.h"

#include "base/text.h"

void uwf_root_put(uint64_t root, struct uwf_snapshot *snapshot)
{
	uwf_record_put(&snapshot->unknown_records, UWF_TAG_ROOT, &root, sizeof(root));
}

bool uwf_root_find(const struct uwf_snapshot *snapshot, uint64_t *root_out)
{
	struct uwf_reader body;
	if (!uwf_snapshot_find_record(snapshot, UWF_TAG_ROOT, &body) ||
	    body.size < sizeof(*root_out))
		return false;
	*root_out = uwf_le_load(body.data, sizeof(*root_out));
	return true;
}

bool uwf_result_misses_root(const struct uwf_result *result)
{
	return result->verdict == UWF_VERDICT_WRONG && result->subject &&
	       uwf_text_starts(result->subject, UWF_ROOT_SUBJECT);
}
