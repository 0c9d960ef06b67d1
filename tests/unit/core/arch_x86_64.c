#include "core/arch/arch_x86_64.h"
#include "tests/unit/sample.h"

#include <string.h>
#include <ucontext.h>

static _Alignas(64) uint8_t copy[32 << 10];
static uint64_t copy_addr, interrupted_pc;

static void copy_own_frame(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	const ucontext_t *saved = context;
	const uint8_t *frame = (const uint8_t *)context - UWF_X86_64_FRAME_UCONTEXT;
	uint64_t size =
		uwf_le_load((const uint8_t *)saved->uc_mcontext.fpregs + UWF_XSAVE_SOFTWARE + 4, 4);
	for (uint64_t i = 0; i < UWF_X86_64_FRAME_SIZE + size; i++)
		copy[i] = frame[i];
	copy_addr = (uint64_t)frame;
	interrupted_pc = (uint64_t)saved->uc_mcontext.gregs[REG_RIP];
}

static void a_built_frame_equals_the_kernels(void **state)
{
	(void)state;
	sigaction(SIGUSR1,
		  &(struct sigaction){.sa_sigaction = copy_own_frame, .sa_flags = SA_SIGINFO},
		  NULL);
	raise(SIGUSR1);
	struct uwf_signal_frame frame;
	assert_true(uwf_arch_x86_64.parse_signal_frame(uwf_reader_over(copy, sizeof(copy)),
						       copy_addr, &frame));
	assert_int_equal(frame.regs.value[UWF_RIP], interrupted_pc);

	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes clean = {0};
	uwf_arch_x86_64.clean_xstate(frame.xstate, &clean);
	frame.xstate = uwf_reader_over(clean.data, clean.size);
	static uint8_t built[sizeof(copy)];
	uwf_x86_64_build_signal_frame(&frame, copy_addr, built);
	const struct uwf_range compared[] = {
		{UWF_X86_64_FRAME_UCONTEXT, 8},
		uwf_range_between(UWF_X86_64_FRAME_REGS, UWF_X86_64_FRAME_FPSTATE + 8),
		{UWF_X86_64_FRAME_SIZE, UWF_XSAVE_RESERVED},
		{UWF_X86_64_FRAME_SIZE + UWF_XSAVE_SOFTWARE, 20},
		{UWF_X86_64_FRAME_SIZE + clean.size, 4},
	};
	for (size_t i = 0; i < UWF_COUNT(compared); i++)
		assert_memory_equal(built + compared[i].start, copy + compared[i].start,
				    compared[i].size);
}

static void other_bytes_are_not_a_frame(void **state)
{
	(void)state;
	struct uwf_signal_frame frame;
	static const uint8_t zeros[1024];
	assert_false(uwf_arch_x86_64.parse_signal_frame(uwf_reader_over(zeros, sizeof(zeros)),
							0x1008, &frame));
	assert_false(
		uwf_arch_x86_64.parse_signal_frame(uwf_reader_over(copy, 300), copy_addr, &frame));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_built_frame_equals_the_kernels),
		cmocka_unit_test(other_bytes_are_not_a_frame),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
