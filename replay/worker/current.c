#include "replay/worker/current.h"

#include "core/random.h"
#include "replay/worker/sites.h"

struct uwf_current uwf_current;

void uwf_current_abandon(enum uwf_verdict verdict, const char *detail, uint64_t pc, uint64_t sp,
			 bool in_handler)
{
	struct uwf_outcome *outcome = &uwf_current.outcome;
	uwf_current.armed = false;
	outcome->verdict = verdict;
	outcome->detail = detail;
	outcome->abandoned = true;
	bool has_site = verdict != UWF_VERDICT_LOOP && verdict != UWF_VERDICT_INCOMPLETE;
	// Two callers of one function nearly always differ in how much stack they use.
	if (has_site && verdict != UWF_VERDICT_HANG)
		outcome->site_key = uwf_mix(pc % UWF_PAGE_SIZE,
					    uwf_min((uint64_t)uwf_current.stack_top - sp, 1 << 20));
	if (has_site && uwf_current.exact)
		uwf_sites_collect(in_handler);
	siglongjmp(uwf_current.exit, 1);
}
