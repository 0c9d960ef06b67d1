#include "capture/logs/log.h"
#include "core/arch/arch_aarch64.h"
#include "core/arch/arch_x86_64.h"
#include "tests/unit/sample.h"

#include <signal.h>
#include <string.h>

static struct uwf_log parse(const char *text)
{
	struct uwf_log log;
	uwf_log_init(&log, uwf_reader_over(text, strlen(text)));
	return log;
}

static const struct uwf_snapshot *only_snapshot(const struct uwf_log *log, uint32_t signal,
						uint64_t pc)
{
	assert_int_equal(log->count, 1);
	const struct uwf_snapshot *snapshot = log->entries[0].snapshot;
	assert_non_null(snapshot);
	assert_int_equal(snapshot->signal, signal);
	assert_int_equal(uwf_snapshot_pc(snapshot), pc);
	return snapshot;
}

static void an_old_sanitizer_prints_sp_before_bp(void **state)
{
	(void)state;
	UWF_AUTO(uwf_log_deinit)
	struct uwf_log log =
		parse("==7== ERROR: AddressSanitizer: SEGV on unknown address 0x000000000010 "
		      "(pc 0x000000400a10 sp 0x7fff00000100 bp 0x7fff00000200 T0)\n");
	const struct uwf_snapshot *snapshot = only_snapshot(&log, SIGSEGV, 0x400a10);
	assert_int_equal(uwf_snapshot_sp(snapshot), 0x7fff00000100);
	assert_int_equal(uwf_snapshot_fp(snapshot), 0x7fff00000200);
	assert_non_null(strstr(log.entries[0].remark, "taken for x86-64"));
}

static void a_high_stack_means_aarch64(void **state)
{
	(void)state;
	UWF_AUTO(uwf_log_deinit)
	struct uwf_log log =
		parse("==7==ERROR: AddressSanitizer: stack-overflow on address 0xffffc0000ff0 "
		      "(pc 0xaaaa00400a10 bp 0xffffc0001010 sp 0xffffc0001000 T0)\n");
	const struct uwf_snapshot *snapshot = only_snapshot(&log, SIGSEGV, 0xaaaa00400a10);
	assert_ptr_equal(snapshot->arch, &uwf_arch_aarch64);
	assert_int_equal(snapshot->regs.value[UWF_AARCH64_FAULT_ADDRESS], 0xffffc0000ff0);
}

static void a_go_panic_has_a_hex_code_and_only_a_pc(void **state)
{
	(void)state;
	UWF_AUTO(uwf_log_deinit)
	struct uwf_log log =
		parse("[signal SIGSEGV: segmentation violation code=0x80 addr=0x0 pc=0x45e1a2]\n"
		      "\truntime/asm_arm64.s:1 +0x4 fp=0x4000051f00 sp=0x4000051ec0 pc=0x404a54\n");
	const struct uwf_snapshot *snapshot = only_snapshot(&log, SIGSEGV, 0x45e1a2);
	assert_int_equal(snapshot->regs.known, UINT64_C(1) << UWF_AARCH64_PC);
	assert_int_equal(uwf_le_load(snapshot->siginfo + 8, 4), 128);
}

static void a_kernel_trap_line_has_its_own_signal(void **state)
{
	(void)state;
	UWF_AUTO(uwf_log_deinit)
	struct uwf_log log = parse("traps: app[91] trap invalid opcode ip:401136 sp:7ffc00000010 "
				   "error:0 in app[401000+1000]");
	const struct uwf_snapshot *snapshot = only_snapshot(&log, SIGILL, 0x401136);
	assert_int_equal(snapshot->regs.value[UWF_TRAPNO], 6);
	assert_false(uwf_regs_has(&snapshot->regs, UWF_CR2));
	assert_int_equal(log.entries[0].tid, 91);
	assert_true(snapshot->layout->partial);
}

static void jdk_7_has_another_siginfo_and_no_usable_tid(void **state)
{
	(void)state;
	UWF_AUTO(uwf_log_deinit)
	struct uwf_log log =
		parse("#  SIGBUS (0x7) at pc=0x00007f0000001000, pid=12, tid=140234567890123\n"
		      "siginfo:si_signo=SIGBUS: si_errno=0, si_code=2 (BUS_ADRERR), "
		      "si_addr=0x00007f0000002000\n");
	const struct uwf_snapshot *snapshot = only_snapshot(&log, SIGBUS, 0x7f0000001000);
	assert_int_equal(uwf_le_load(snapshot->siginfo + 16, 8), 0x7f0000002000);
	assert_int_equal(log.entries[0].tid, 0);
}

static void assert_is_part_of(const struct uwf_snapshot *part, const struct uwf_snapshot *whole)
{
	for (unsigned reg = 0; reg < whole->arch->reg_count; reg++)
		if (uwf_regs_has(&part->regs, reg))
			assert_int_equal(part->regs.value[reg], whole->regs.value[reg]);
	if (part->has_siginfo)
		assert_memory_equal(part->siginfo, whole->siginfo, UWF_SIGINFO_SIZE);
	for (size_t i = 0; i < part->memory.count; i++) {
		const struct uwf_region *region = &part->memory.regions[i];
		uint8_t bytes[64];
		assert_int_equal(
			uwf_snapshot_read(whole, region->range.start, bytes, region->range.size),
			UWF_MEM_PRESENT);
		assert_memory_equal(region->bytes, bytes, region->range.size);
	}
}

static void no_cut_gives_a_wrong_value(void **state)
{
	(void)state;
	static const char *const texts[] = {
		"SIGSEGV (0xb) at pc=0x00007f0000001234, pid=1, tid=2\n"
		"RAX=0x1122334455667788, RSP=0x00007f0000002000\nTop of Stack: "
		"(sp=0x00007f0000002000)\n"
		"0x00007f0000002000: 0102030405060708 1112131415161718\n"
		"Instructions: (pc=0x00007f0000001234)\n"
		"0x00007f0000001234: 01020304 11121314 21222324 31323334\n"
		"0x00007f0000001244: 41424344 51525354 61626364 71727374\n",
		"SIGSEGV: segmentation violation\nPC=0x45e1a2 m=0 sigcode=128 addr=0x1234\n"
		"rax 0x1122\nrsp 0xc000012340\nrip 0x45e1a2\n",
		"rip 0x401136 0x401136 <main+4>\nrsp 0x7ffc00001230 0x7ffc00001230\n"
		"0x7ffc00001230: 0x0102030405060708 0x1112131415161718\n"
		"0x7ffc00001240: 0x2122232425262728 0x3132333435363738\n",
	};
	for (size_t i = 0; i < UWF_COUNT(texts); i++) {
		UWF_AUTO(uwf_log_deinit) struct uwf_log whole = parse(texts[i]);
		assert_int_equal(whole.count, 1);
		for (size_t size = 0; size < strlen(texts[i]); size++) {
			UWF_AUTO(uwf_log_deinit) struct uwf_log cut;
			uwf_log_init(&cut, uwf_reader_over(texts[i], size));
			for (size_t j = 0; j < cut.count; j++)
				if (cut.entries[j].snapshot)
					assert_is_part_of(cut.entries[j].snapshot,
							  whole.entries[0].snapshot);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_old_sanitizer_prints_sp_before_bp),
		cmocka_unit_test(a_high_stack_means_aarch64),
		cmocka_unit_test(a_go_panic_has_a_hex_code_and_only_a_pc),
		cmocka_unit_test(a_kernel_trap_line_has_its_own_signal),
		cmocka_unit_test(jdk_7_has_another_siginfo_and_no_usable_tid),
		cmocka_unit_test(no_cut_gives_a_wrong_value),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
