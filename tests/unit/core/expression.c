#include "core/cfi/expression.h"
#include "tests/unit/sample.h"

#include <dwarf.h>

enum { CODE = 0x1000, SLOT = 0x1800, UNCAPTURED = 0x1900, SP = 7, CFA = 100 };

static struct uwf_value evaluate(const uint8_t *bytes, size_t size)
{
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = uwf_snapshot_create(&uwf_arch_x86_64);
	struct uwf_range code = {CODE, size};
	snapshot->layout = uwf_layout_create();
	snapshot->gap = &(struct uwf_gap){0};
	assert_true(uwf_layout_add_mapping(
		snapshot->layout,
		&(struct uwf_mapping){{CODE, UWF_PAGE_SIZE}, 0, UWF_MAP_READ, 0, ""}));
	uwf_memory_add(&snapshot->memory, code, bytes);
	uwf_memory_add(&snapshot->memory, (struct uwf_range){SLOT, 8}, (uint8_t[8]){42});
	struct uwf_regs regs = {.known = 1 << SP, .value[SP] = SLOT + 8};
	return uwf_expression_evaluate(snapshot, code, &(uint64_t){CFA}, &regs,
				       uwf_word_reader_of(snapshot));
}

#define EVALUATE(...) evaluate((uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static void assert_value(struct uwf_value value, enum uwf_value_status status, uint64_t number)
{
	assert_int_equal(value.status, status);
	assert_int_equal(value.value, number);
}

static void operations_take_their_operands_in_order(void **state)
{
	(void)state;
	assert_value(EVALUATE(DW_OP_lit3, DW_OP_minus), UWF_VALUE_KNOWN, CFA - 3);
	assert_value(EVALUATE(DW_OP_lit3, DW_OP_swap, DW_OP_minus, DW_OP_neg), UWF_VALUE_KNOWN,
		     CFA - 3);
	assert_value(EVALUATE(DW_OP_const1s, 0xf0, DW_OP_and, DW_OP_lit1, DW_OP_shl),
		     UWF_VALUE_KNOWN, 192);
	assert_value(EVALUATE(DW_OP_const1s, 0xff, DW_OP_ge), UWF_VALUE_KNOWN, 1);
	assert_value(EVALUATE(DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit5), UWF_VALUE_KNOWN, CFA);
	assert_value(EVALUATE(DW_OP_breg7, 0x78, DW_OP_deref, DW_OP_plus_uconst, 8),
		     UWF_VALUE_KNOWN, 50);
}

static void what_is_missing_is_told_from_what_faults(void **state)
{
	(void)state;
	assert_value(EVALUATE(DW_OP_deref, DW_OP_deref), UWF_VALUE_FAULTS, CFA);
	assert_value(EVALUATE(DW_OP_const2u, UNCAPTURED % 256, UNCAPTURED / 256, DW_OP_deref),
		     UWF_VALUE_UNKNOWN, UNCAPTURED);
	assert_int_equal(EVALUATE(DW_OP_breg6, 0).status, UWF_VALUE_UNKNOWN);
}

static void a_broken_expression_ends(void **state)
{
	(void)state;
	assert_int_equal(EVALUATE(DW_OP_skip, 0xfd, 0xff).status, UWF_VALUE_UNKNOWN);
	assert_int_equal(EVALUATE(DW_OP_dup, DW_OP_skip, 0xfc, 0xff).status, UWF_VALUE_UNKNOWN);
	assert_int_equal(EVALUATE(DW_OP_drop, DW_OP_drop).status, UWF_VALUE_UNKNOWN);
	assert_int_equal(EVALUATE(DW_OP_const8u, 1).status, UWF_VALUE_UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operations_take_their_operands_in_order),
		cmocka_unit_test(what_is_missing_is_told_from_what_faults),
		cmocka_unit_test(a_broken_expression_ends),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
