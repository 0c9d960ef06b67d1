#include "fuzz/confirm.h"

#include "fuzz/input.h"
#include "replay/causes/explain.h"

/** Replaces *@kase if it has the same signature with @fewer edits. */
static struct uwf_error *try_fewer(struct uwf_runner *runner, const struct uwf_edits *fewer,
				   struct uwf_case **kase)
{
	if (fewer->count == (*kase)->edits.count)
		return NULL;
	struct uwf_case variant = **kase;
	variant.edits = *fewer;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *milder = NULL;
	enum uwf_verdict verdict;
	UWF_TRY(uwf_runner_confirm(runner, &variant, &milder, &verdict));
	if (uwf_case_has_signature(milder, (*kase)->finding->result.signature)) {
		uwf_case_destroy(*kase);
		*kase = UWF_TAKE(milder);
	}
	return NULL;
}

struct uwf_error *uwf_confirm_mildest(struct uwf_runner *runner, const struct uwf_case *kase,
				      struct uwf_case **copy_out, enum uwf_verdict *verdict_out)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *copy = NULL;
	UWF_TRY(uwf_runner_confirm(runner, kase, &copy, verdict_out));
	if (copy->finding) {
		struct uwf_edits fewer = copy->edits;
		uwf_edits_drop_corrupt(&fewer);
		UWF_TRY(try_fewer(runner, &fewer, &copy));
		fewer = copy->edits;
		uwf_edits_drop_from_role(&fewer, copy->snapshot,
					 uwf_cause_role(&copy->finding->result) + 1);
		UWF_TRY(try_fewer(runner, &fewer, &copy));
	}
	*copy_out = UWF_TAKE(copy);
	return NULL;
}
