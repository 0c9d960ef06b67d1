#include "cli/diet.h"

#include "cli/cases.h"
#include "cli/console.h"
#include "core/text.h"
#include "replay/diet.h"

#include <inttypes.h>

bool uwf_diet_admits(struct uwf_diet *diet, const struct uwf_target_info *const *targets,
		     size_t count, const struct uwf_case *kase)
{
	for (size_t i = 0; i < count; i++) {
		if (uwf_target_takes(targets[i]->flags, kase->snapshot)) {
			diet->taken_count++;
			return true;
		}
	}
	diet->left_out_count++;
	diet->flags = targets[0]->flags;
	snprintf(diet->name, sizeof(diet->name), "%s", targets[0]->name);
	return false;
}

struct uwf_error *uwf_diet_report(const struct uwf_diet *diet)
{
	if (!diet->left_out_count)
		return NULL;
	UWF_AUTO(uwf_freep)
	char *words =
		uwf_alloc_format("%s reads only %s, so %" PRIu64 " case%s left out", diet->name,
				 uwf_target_diet(diet->flags), diet->left_out_count,
				 diet->left_out_count == 1 ? " was" : "s were");
	if (diet->taken_count) {
		uwf_console.notice("%s", words);
		return NULL;
	}
	return uwf_error_hint(
		uwf_error_create("nothing was tested: %s", words), "%s",
		uwf_target_is_decoder(diet->flags)
			? "'unwindfuzz record --step FUNC --branches' makes such a trace."
			: "Run a decoder on branch traces, such as -t branch-trace.");
}

struct sieve {
	const struct uwf_target_spec *spec;
	uwf_case_visitor *visit;
	void *context;
	/** Only a target that is loaded can say what it reads. */
	struct uwf_runner *runner;
	struct uwf_diet diet;
};

static struct uwf_error *sift(void *context, struct uwf_case *given)
{
	struct sieve *sieve = context;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = given;
	if (!sieve->runner)
		UWF_TRY(uwf_runner_create(sieve->spec, &sieve->runner));
	const struct uwf_target_info *target = uwf_runner_target(sieve->runner);
	return uwf_diet_admits(&sieve->diet, &target, 1, kase)
		       ? sieve->visit(sieve->context, UWF_TAKE(kase))
		       : NULL;
}

struct uwf_error *uwf_diet_each(struct uwf_cli *cli, const struct uwf_target_spec *spec,
				uwf_case_visitor *visit, void *context)
{
	struct sieve sieve = {.spec = spec, .visit = visit, .context = context};
	struct uwf_error *err = uwf_cases_each(cli, true, sift, &sieve);
	uwf_runner_destroy(sieve.runner);
	return err ? err : uwf_diet_report(&sieve.diet);
}
