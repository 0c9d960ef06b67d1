// No stage can be made here, so nothing else is ever called with one.
#include "replay/in_place/stage.h"

static struct uwf_error *refuse(void)
{
	return uwf_error_hint(uwf_error_create("handlers can be run in place only on x86-64"),
			      "'record' and 'fuzz -t TARGET' work on this machine.");
}

struct uwf_error *uwf_stage_create(const struct uwf_target_spec *spec, struct uwf_stage **stage_out)
{
	(void)spec, (void)stage_out;
	return refuse();
}

void uwf_stage_destroy(struct uwf_stage *stage)
{
	(void)stage;
}

struct uwf_error *uwf_stage_collect(struct uwf_stage *stage, const struct uwf_stage_source *source,
				    struct uwf_record_end *end_out)
{
	(void)stage, (void)source, (void)end_out;
	return refuse();
}

bool uwf_stage_may_run(const struct uwf_stage *stage, const struct uwf_case *kase)
{
	(void)stage, (void)kase;
	return false;
}

struct uwf_error *uwf_stage_judge(struct uwf_stage *stage, struct uwf_case *const *cases,
				  size_t count, enum uwf_rigor rigor,
				  struct uwf_result *results_out)
{
	(void)stage, (void)cases, (void)count, (void)rigor, (void)results_out;
	return refuse();
}

void uwf_stage_serve(struct uwf_stage *stage, struct uwf_control *control)
{
	(void)stage, (void)control;
}

struct uwf_error *uwf_stage_take_failure(struct uwf_stage *stage)
{
	(void)stage;
	return refuse();
}

struct uwf_error *uwf_stage_debug(struct uwf_stage *stage, const struct uwf_case *kase)
{
	(void)stage, (void)kase;
	return refuse();
}
