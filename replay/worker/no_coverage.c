// What code built with -fsanitize=fuzzer-no-link calls, for the worker that has no libFuzzer.
#include "replay/worker/relay.h"

#define IGNORE(name)                                                \
	void ignore_##name(void) __asm__("__sanitizer_cov_" #name); \
	void ignore_##name(void)                                    \
	{                                                           \
	}

void note_counters(uint8_t *start, uint8_t *end) __asm__("__sanitizer_cov_8bit_counters_init");
void note_counters(uint8_t *start, uint8_t *end)
{
	uwf_relay_note_counters(start, end);
}

IGNORE(pcs_init)
IGNORE(trace_pc_indir)
IGNORE(trace_cmp1)
IGNORE(trace_cmp2)
IGNORE(trace_cmp4)
IGNORE(trace_cmp8)
IGNORE(trace_const_cmp1)
IGNORE(trace_const_cmp2)
IGNORE(trace_const_cmp4)
IGNORE(trace_const_cmp8)
IGNORE(trace_switch)
IGNORE(trace_div4)
IGNORE(trace_div8)
IGNORE(trace_gep)

__thread uintptr_t lowest_stack __asm__("__sancov_lowest_stack");
