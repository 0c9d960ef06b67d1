#include "core/arch/arch_aarch64.h"
#include "core/arch/xstate.h"
#include "core/view.h"
#include "tests/unit/sample.h"

/** The kernel's `rt_sigframe`, declared so that the compiler works out the offsets. */
struct kernel_frame {
	uint8_t siginfo[128];
	uint64_t flags, link, stack_addr, stack_flags, stack_size;
	uint8_t signal_mask[128];
	_Alignas(16) uint64_t fault_address;
	uint64_t regs[31], sp, pc, pstate;
	_Alignas(16) uint32_t magic;
	uint32_t size, fpsr, fpcr;
	uint64_t vectors[32][2];
	uint64_t terminator[2];
};

static const struct kernel_frame sample = {
	.stack_addr = 0x5000,
	.stack_size = 0x2000,
	.fault_address = 0x17,
	.regs = {[0] = 1, [30] = 2},
	.sp = 3,
	.pc = 4,
	.pstate = 0x60000000,
	.magic = 0x46508001,
	.size = 528,
	.fpsr = 5,
	.fpcr = 6,
	.vectors = {[0] = {7, 0}, [31] = {0, 8}},
};

static bool parse(const struct kernel_frame *bytes, size_t size, struct uwf_signal_frame *frame)
{
	return uwf_arch_aarch64.parse_signal_frame(uwf_reader_over(bytes, size), 0x1000, frame);
}

static void a_frame_gives_its_registers_and_vectors(void **state)
{
	(void)state;
	struct uwf_signal_frame frame;
	assert_true(parse(&sample, sizeof(sample), &frame));
	assert_int_equal(frame.regs.value[UWF_AARCH64_X0], 1);
	assert_int_equal(frame.regs.value[UWF_AARCH64_LR], 2);
	assert_int_equal(frame.regs.value[UWF_AARCH64_SP], 3);
	assert_int_equal(frame.regs.value[UWF_AARCH64_PC], 4);
	assert_int_equal(frame.regs.value[UWF_AARCH64_FAULT_ADDRESS], 0x17);
	assert_false(uwf_regs_has(&frame.regs, UWF_AARCH64_TPIDR));
	assert_int_equal(uwf_range_end(frame.signal_stack), 0x7000);

	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes clean = {0}, again = {0};
	uwf_arch_aarch64.clean_xstate(frame.xstate, &clean);
	assert_int_equal(clean.size, UWF_FPSIMD_SIZE);
	assert_memory_equal(clean.data, sample.vectors, sizeof(sample.vectors));
	assert_int_equal(uwf_le_load(clean.data + UWF_FPSIMD_STATUS, 8), UINT64_C(6) << 32 | 5);
	uwf_arch_aarch64.clean_xstate(uwf_reader_over(clean.data, clean.size), &again);
	assert_memory_equal(again.data, clean.data, UWF_FPSIMD_SIZE);
}

static void other_bytes_are_not_a_frame(void **state)
{
	(void)state;
	struct uwf_signal_frame frame;
	assert_false(parse(&sample, offsetof(struct kernel_frame, terminator) - 1, &frame));
	struct kernel_frame other = sample;
	other.magic++;
	assert_false(parse(&other, sizeof(other), &frame));
	other = sample;
	other.pstate |= 5;
	assert_false(parse(&other, sizeof(other), &frame));
}

static void append_line(void *text, const char *change)
{
	uwf_bytes_printf(text, "%s\n", change);
}

static void sve_state_survives_a_frame_at_every_length(void **state)
{
	(void)state;
	for (size_t size = 32; size <= UWF_SVE_VECTOR_MAX_SIZE; size *= 2) {
		UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes area = {0}, bytes = {0}, again = {0};
		uwf_aarch64_set_vector_size(&area, size);
		uwf_aarch64_set_word(&area, 31, 0, 5);
		uwf_aarch64_set_word(&area, 31, 3, 6);
		assert_int_equal(area.size, uwf_aarch64_xstate_size(size));
		struct uwf_signal_frame frame = {.xstate = uwf_reader_over(area.data, area.size)};
		uwf_bytes_extend(&bytes, uwf_aarch64_signal_frame_size(&frame));
		// The kernel's own room is enough for vectors of up to 512 bits.
		assert_int_equal(bytes.size == 4704, size <= 64);
		uwf_aarch64_build_signal_frame(&frame, 0x1000, bytes.data);
		assert_true(uwf_arch_aarch64.parse_signal_frame(
			uwf_reader_over(bytes.data, bytes.size), 0x1000, &frame));
		uwf_aarch64_clean_xstate(frame.xstate, &again);
		assert_int_equal(again.size, area.size);
		assert_memory_equal(again.data, area.data, area.size);
	}
}

static void changes_of_vectors_and_predicates_are_named(void **state)
{
	(void)state;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes before = {0}, after = {0}, text = {0};
	uwf_aarch64_set_word(&before, 3, 1, 1);
	assert_int_equal(before.size, UWF_FPSIMD_SIZE);
	uwf_aarch64_set_word(&after, 4, 7, 1);
	after.data[UWF_FPSIMD_STATUS + 4] = 1;
	after.data[UWF_FPSIMD_SIZE + UWF_SVE_HEADER_SIZE + 32 * 64 + 16 * 8] = 1;
	uwf_xstate_compare(&uwf_arch_aarch64, uwf_reader_over(before.data, before.size),
			   uwf_reader_over(after.data, after.size), append_line, &text);
	assert_string_equal(
		uwf_bytes_text(&text),
		"v3 bits 0-127 zeroed\nz4 bits 384-511 changed\nffr changed\nfpcr changed\n");
}

static void damaged_records_are_read_within_their_bounds(void **state)
{
	(void)state;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes whole = {0};
	uwf_aarch64_set_vector_size(&whole, 32);
	for (size_t off = UWF_FPSIMD_SIZE; off < UWF_FPSIMD_SIZE + UWF_SVE_HEADER_SIZE; off++) {
		for (unsigned value = 0; value < 256; value += 8) {
			UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes area = {0}, clean = {0};
			uwf_bytes_put(&area, whole.data, whole.size - value % 24);
			area.data[off] = (uint8_t)value;
			uwf_aarch64_set_word(&area, 31, 7, 9);
			uwf_aarch64_clean_xstate(uwf_reader_over(area.data, area.size), &clean);
			uint64_t size = uwf_le_load(clean.data + UWF_FPSIMD_SIZE + 8, 2);
			assert_int_equal(
				clean.data[UWF_FPSIMD_SIZE + UWF_SVE_HEADER_SIZE + 31 * size + 56],
				9);
		}
	}
}

static void each_form_of_load_gives_its_address(void **state)
{
	(void)state;
	const uint64_t base = 0xffff00001000;
	struct uwf_regs regs = {
		.value = {[1] = base | UINT64_C(0x2a) << 56, [2] = 0xfffffffe, [31] = base}};
	static const struct {
		uint32_t instruction;
		int64_t off;
	} loads[] = {
		{0xf9400c20, 24},	  // ldr x0, [x1, #24]
		{0x39400c20, 3},	  // ldrb w0, [x1, #3]
		{0x3dc00820, 32},	  // ldr q0, [x1, #32]
		{0xf85f8020, -8},	  // ldur x0, [x1, #-8]
		{0xf8408420, 0},	  // ldr x0, [x1], #8
		{0xa9bf7bfd, -16},	  // stp x29, x30, [sp, #-16]!
		{0xad410420, 32},	  // ldp q0, q1, [x1, #32]
		{0xa8c17bfd, 0},	  // ldp x29, x30, [sp], #16
		{0xf862d820, -16},	  // ldr x0, [x1, w2, sxtw #3]
		{0x38626820, 0xfffffffe}, // ldrb w0, [x1, x2]
		{0xc8dffc20, 0},	  // ldar x0, [x1]
	};
	for (size_t i = 0; i < UWF_COUNT(loads); i++)
		assert_int_equal(uwf_aarch64_access_addr(loads[i].instruction, &regs),
				 base + (uint64_t)loads[i].off);
}

static void a_read_ignores_a_tag_but_not_a_signature(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(40);
	uint64_t word, tagged = SAMPLE_SP | UINT64_C(0x2a) << 56;
	assert_int_equal(uwf_snapshot_read(snapshot, tagged, &word, 8), UWF_MEM_UNMAPPED);
	snapshot->arch = &uwf_arch_aarch64;
	assert_int_equal(uwf_snapshot_read(snapshot, tagged, &word, 8), UWF_MEM_PRESENT);
	assert_int_equal(word, 40);
	assert_int_equal(uwf_snapshot_read(snapshot, SAMPLE_SP | UINT64_C(1) << 50, &word, 8),
			 UWF_MEM_UNMAPPED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_frame_gives_its_registers_and_vectors),
		cmocka_unit_test(other_bytes_are_not_a_frame),
		cmocka_unit_test(sve_state_survives_a_frame_at_every_length),
		cmocka_unit_test(changes_of_vectors_and_predicates_are_named),
		cmocka_unit_test(damaged_records_are_read_within_their_bounds),
		cmocka_unit_test(each_form_of_load_gives_its_address),
		cmocka_unit_test(a_read_ignores_a_tag_but_not_a_signature),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
