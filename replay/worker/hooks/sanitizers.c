#include "replay/worker/hooks/sanitizers.h"

#include "base/text.h"
#include "replay/worker/current.h"
#include "replay/worker/host.h"
#include "replay/worker/sites.h"

#include <unistd.h>

void asan_unpoison(const void *start, size_t size) __asm__("__asan_unpoison_memory_region")
	__attribute__((weak));
void asan_on_error(void) __asm__("__asan_on_error");

#define DETAIL "a sanitizer reported an error"

bool uwf_sanitizers_have_asan(void)
{
	return asan_unpoison;
}

void uwf_sanitizers_clean_stack(uint64_t start_addr, uint64_t end_addr)
{
	if (asan_unpoison)
		asan_unpoison((const void *)start_addr, end_addr - start_addr);
}

/** The runtime goes on to print its report and abort, and the handler of that ends the run. */
static void let_report(void)
{
	struct uwf_observation *seen = &uwf_current.seen;
	uwf_current.armed = uwf_current.handling = false;
	seen->ending = UWF_RUN_DIED;
	seen->detail = DETAIL;
	seen->subject = UWF_SANITIZER_SUBJECT;
	seen->abandoned = true;
	uwf_current.control->limit_ms = 0;
	uwf_sites_collect();
	// The report's own walk must not go on into the case, which may be anything.
	uwf_host_end_walks_at(uwf_current.entry_sp);
}

/** A report takes long and spoils the runtime, so only a confirming run waits for it. */
static void on_report(const struct uwf_import *import, uint64_t caller_pc, uint64_t caller_sp)
{
	(void)import;
	if (uwf_current.armed && !uwf_current.patient)
		uwf_current_abandon(UWF_RUN_DIED, DETAIL, caller_pc, caller_sp, false);
	if (uwf_current.armed)
		let_report();
}

bool uwf_sanitizers_watch(struct uwf_import *import)
{
	// A miss in UBSan's cache of types is not yet an error.
	bool reports = uwf_text_starts(import->name, "__asan_report_") ||
		       (uwf_text_starts(import->name, "__ubsan_handle_") &&
			!uwf_text_starts(import->name, "__ubsan_handle_dynamic_type"));
	if (reports)
		import->watch = on_report;
	return reports;
}

/** For errors that the runtime finds itself, as in memcpy(). It holds a lock here. */
void asan_on_error(void)
{
	if (!uwf_current.armed)
		return;
	// The campaign tells deaths apart by their status.
	if (!uwf_current.exact)
		_exit((int)(1 + (uwf_current.entry_sp - (uint64_t)__builtin_frame_address(0)) / 16 %
					251));
	if (!uwf_current.patient)
		UWF_ABANDON_CALLER(UWF_RUN_DIED, DETAIL);
	let_report();
}
