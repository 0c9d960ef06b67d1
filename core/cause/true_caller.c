#include "core/cause/true_caller.h"

void uwf_true_caller_put(const struct uwf_true_caller *caller, struct uwf_snapshot *snapshot)
{
	struct uwf_bytes *out = &snapshot->unknown_records;
	size_t body_off = uwf_record_begin(out, UWF_TAG_TRUE_CALLER);
	uwf_regs_encode(&caller->regs, out);
	uwf_bytes_put(out, &caller->faulty, sizeof(caller->faulty));
	uwf_record_end(out, body_off);
}

void uwf_true_caller_set_faulty(struct uwf_snapshot *snapshot, struct uwf_range faulty)
{
	struct uwf_reader body;
	if (uwf_snapshot_find_record(snapshot, UWF_TAG_TRUE_CALLER, &body) &&
	    body.size >= sizeof(faulty))
		memcpy((uint8_t *)body.data + body.size - sizeof(faulty), &faulty, sizeof(faulty));
	else
		uwf_true_caller_put(&(struct uwf_true_caller){.faulty = faulty}, snapshot);
}

bool uwf_true_caller_find(const struct uwf_snapshot *snapshot, struct uwf_true_caller *caller)
{
	struct uwf_reader body;
	if (!uwf_snapshot_find_record(snapshot, UWF_TAG_TRUE_CALLER, &body))
		return false;
	*caller = (struct uwf_true_caller){0};
	uwf_regs_decode(&body, snapshot->arch, &caller->regs);
	uwf_reader_copy(&body, &caller->faulty, sizeof(caller->faulty));
	return !body.failed && (!caller->faulty.size || uwf_range_is_valid(caller->faulty));
}
