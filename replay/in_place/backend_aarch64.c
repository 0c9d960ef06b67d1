#include "replay/in_place/backend.h"

#include "replay/backend.h"

static bool claims(const char *name)
{
	return strcmp(name, UWF_IN_PLACE_TARGET) == 0;
}

static struct uwf_error *refuse(const struct uwf_target_spec *spec, struct uwf_runner **runner_out)
{
	(void)spec, (void)runner_out;
	return uwf_error_hint(uwf_error_create("handlers can be run in place only on x86-64"),
			      "'record' and 'fuzz -t TARGET' work on this machine.");
}

struct uwf_error *uwf_in_place_collect(struct uwf_runner *runner,
				       const struct uwf_signal_selection *selection,
				       struct uwf_program_end *end_out)
{
	(void)selection, (void)end_out;
	return refuse(NULL, &runner);
}

struct uwf_error *uwf_in_place_join(struct uwf_runner *runner, const struct uwf_runner *campaign,
				    uint64_t job_index)
{
	(void)campaign, (void)job_index;
	return refuse(NULL, &runner);
}

struct uwf_error *uwf_in_place_find_touched(struct uwf_runner *runner, struct uwf_case *kase,
					    struct uwf_touched_pages *pages)
{
	(void)kase, (void)pages;
	return refuse(NULL, &runner);
}

/** No runner can be made here, so nothing else is ever called. */
const struct uwf_backend uwf_backend_in_place = {
	.claims = claims, .runs_recorded_code = true, .create = refuse};
