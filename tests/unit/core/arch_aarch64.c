#include "core/arch_aarch64.h"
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
	assert_false(parse(&sample, sizeof(sample) - 1, &frame));
	struct kernel_frame other = sample;
	other.magic++;
	assert_false(parse(&other, sizeof(other), &frame));
	other = sample;
	other.pstate |= 5;
	assert_false(parse(&other, sizeof(other), &frame));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_frame_gives_its_registers_and_vectors),
		cmocka_unit_test(other_bytes_are_not_a_frame),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
