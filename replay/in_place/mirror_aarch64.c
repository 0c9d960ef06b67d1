// A sweep first makes a runner for the handler, and that is refused on this architecture.
#include "replay/in_place/mirror.h"

#include <assert.h>

struct uwf_error *uwf_mirror_create(const struct uwf_target_spec *spec,
				    struct uwf_mirror **mirror_out)
{
	(void)spec, (void)mirror_out;
	return uwf_error_create("handlers can be run in place only on x86-64");
}

void uwf_mirror_destroy(struct uwf_mirror *mirror)
{
	assert(!mirror);
}

struct uwf_error *uwf_mirror_run(struct uwf_mirror *mirror, const struct uwf_process *process,
				 struct uwf_snapshot *snapshot, struct uwf_handler_entry *entry,
				 struct uwf_result *result_out)
{
	(void)process, (void)snapshot, (void)entry, (void)result_out;
	return uwf_mirror_create(NULL, &mirror);
}

struct uwf_error *uwf_mirror_does_work(struct uwf_mirror *mirror, const struct uwf_result *result,
				       bool *works_out)
{
	(void)result, (void)works_out;
	return uwf_mirror_create(NULL, &mirror);
}

struct uwf_error *uwf_mirror_complete(struct uwf_mirror *mirror, struct uwf_snapshot *snapshot)
{
	(void)snapshot;
	return uwf_mirror_create(NULL, &mirror);
}
