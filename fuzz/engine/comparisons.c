#include "fuzz/engine/comparisons.h"

// One for each offset in a page, which address randomization leaves alone.
enum { SLOT_COUNT = 4096 };

static struct uwf_operands slots[SLOT_COUNT];
static uint16_t used[SLOT_COUNT];
static size_t used_count;

static void note(const void *pc, struct uwf_operands comparison)
{
	uint16_t slot = (uintptr_t)pc % SLOT_COUNT;
	if (comparison.seen == comparison.wanted)
		return;
	if (!slots[slot].size)
		used[used_count++] = slot;
	slots[slot] = comparison;
}

// The first operand is the constant.
#define WATCH(name, type)                                                                      \
	void libfuzzer_##name(type wanted, type seen) __asm__("__sanitizer_cov_trace_" #name); \
	static void name(type wanted, type seen)                                               \
	{                                                                                      \
		note(__builtin_return_address(0),                                              \
		     (struct uwf_operands){sizeof(type), seen, wanted});                       \
		libfuzzer_##name(wanted, seen);                                                \
	}

WATCH(const_cmp1, uint8_t)
WATCH(const_cmp2, uint16_t)
WATCH(const_cmp4, uint32_t)
WATCH(const_cmp8, uint64_t)

const struct uwf_hook uwf_comparison_hooks[] = {
	{"__sanitizer_cov_trace_const_cmp1", const_cmp1},
	{"__sanitizer_cov_trace_const_cmp2", const_cmp2},
	{"__sanitizer_cov_trace_const_cmp4", const_cmp4},
	{"__sanitizer_cov_trace_const_cmp8", const_cmp8},
	{0},
};

bool uwf_comparisons_pick(struct uwf_random *random, struct uwf_operands *comparison_out)
{
	if (used_count)
		*comparison_out = slots[used[uwf_random_below(random, used_count)]];
	return used_count;
}
