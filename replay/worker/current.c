#include "replay/worker/current.h"

#include "core/random.h"
#include "replay/worker/imports.h"
#include "replay/worker/sites.h"

#include <stdio.h>

struct uwf_current uwf_current;

/** libc's own, since ASan's stand-in complains of the stack that it is called on. */
static void (*jump)(sigjmp_buf buffer, int value) __attribute__((noreturn));

void uwf_current_init(struct uwf_control *control)
{
	uwf_current.control = control;
	jump = uwf_libc_symbol("siglongjmp");
}

void uwf_current_leave(void)
{
	uwf_current.armed = uwf_current.handling = false;
	jump(uwf_current.exit, 1);
}

uint64_t uwf_current_site_key(uint64_t pc, uint64_t sp)
{
	// Two callers of one function nearly always differ in how much stack they use.
	return uwf_mix(pc % UWF_PAGE_SIZE, uwf_min(uwf_current.entry_sp - sp, 1 << 20) << 12);
}

void uwf_current_abandon(enum uwf_verdict verdict, const char *detail, uint64_t pc, uint64_t sp,
			 bool in_handler)
{
	struct uwf_outcome *outcome = &uwf_current.outcome;
	uwf_current.armed = uwf_current.handling = false;
	outcome->verdict = verdict;
	outcome->detail = detail;
	outcome->abandoned = true;
	bool has_site = verdict != UWF_VERDICT_LOOP && verdict != UWF_VERDICT_INCOMPLETE;
	outcome->site_key =
		has_site && verdict != UWF_VERDICT_HANG ? uwf_current_site_key(pc, sp) : 0;
	uwf_sites_forget();
	if (has_site && uwf_current.exact && in_handler)
		uwf_sites_collect_interrupted();
	else if (has_site && uwf_current.exact)
		uwf_sites_collect();
	uwf_current_leave();
}

void uwf_current_judge(enum uwf_verdict verdict, uint64_t site_key, const char *format, ...)
{
	static char words[512];
	uwf_current.outcome.verdict = verdict;
	uwf_current.outcome.site_key = site_key;
	uwf_current.outcome.detail = words;
	if (!uwf_current.exact)
		return;
	va_list args;
	va_start(args, format);
	vsnprintf(words, sizeof(words), format, args);
	va_end(args);
}
