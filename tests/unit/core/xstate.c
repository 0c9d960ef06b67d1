#include "core/arch/xstate.h"
#include "core/arch/arch_x86_64.h"
#include "tests/unit/sample.h"

#include <string.h>

/** What CPUID leaf 0xd gives on each. */
static const struct cpu {
	uint64_t enabled;
	size_t size, opmask, zmm_hi256, hi16_zmm, pkru;
} cpus[] = {
	{0xe7, 2688, 1088, 1152, 1664, 0},	  // Intel, in a guest without MPX and PKRU
	{0x2ff, 2696, 1088, 1152, 1664, 2688},	  // Skylake-SP
	{0x602e7, 11008, 1088, 1152, 1664, 2688}, // Sapphire Rapids
	{0xe7, 2432, 832, 896, 1408, 0},	  // AMD, in a guest without PKRU
	{0x2e7, 2440, 832, 896, 1408, 2432},	  // Zen 4
};
static const struct cpu zen3 = {0x207, 2440, .pkru = 2432};

static uint8_t before[12 << 10], after[sizeof(before)];
static size_t area_size;

static void start(const struct cpu *cpu, bool as_frame)
{
	memset(before, 0x11, sizeof(before));
	memset(before + UWF_XSAVE_SOFTWARE, 0, UWF_XSAVE_YMM - UWF_XSAVE_SOFTWARE);
	uwf_le_store(before + UWF_XSAVE_SOFTWARE + (as_frame ? 8 : 0), cpu->enabled, 8);
	uwf_le_store(before + UWF_XSAVE_HEADER, cpu->enabled, 8);
	area_size = as_frame ? sizeof(before) : cpu->size;
	if (as_frame) {
		uwf_le_store(before + UWF_XSAVE_SOFTWARE, 0x46505853, 4);
		uwf_le_store(before + UWF_XSAVE_SOFTWARE + 16, cpu->size, 4);
	}
	memcpy(after, before, sizeof(after));
}

static void append(void *text, const char *change)
{
	uwf_bytes_printf(text, "%s;", change);
}

static size_t changes(struct uwf_bytes *text)
{
	return uwf_xstate_compare(&uwf_arch_x86_64, uwf_reader_over(before, area_size),
				  uwf_reader_over(after, area_size), text ? append : NULL, text);
}

static void assert_changes(size_t count, const char *expected)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	size_t found = changes(&text);
	assert_string_equal(uwf_bytes_text(&text), expected);
	assert_int_equal(found, count);
}

static void lanes_are_named_in_every_layout(void **state)
{
	(void)state;
	for (size_t i = 0; i < 2 * UWF_COUNT(cpus); i++) {
		const struct cpu *cpu = &cpus[i / 2];
		start(cpu, i % 2);
		memset(after + cpu->zmm_hi256, 0, 32);
		after[UWF_XSAVE_XMM + 3 * 16]++;
		after[UWF_XSAVE_YMM + 7 * 16 + 15]++;
		after[cpu->hi16_zmm + 1023]++;
		after[cpu->opmask + 8]++;
		after[UWF_XSAVE_ST + 2 * 16 + 9]++;
		after[24]++;
		assert_changes(7, "zmm0 bits 256-511 zeroed;xmm3 bits 0-127 changed;"
				  "ymm7 bits 128-255 changed;zmm31 bits 384-511 changed;"
				  "k1 changed;st2 changed;mxcsr changed;");
	}
}

static void only_bytes_of_registers_count(void **state)
{
	(void)state;
	for (size_t i = 0; i <= UWF_COUNT(cpus); i++) {
		const struct cpu *cpu = i < UWF_COUNT(cpus) ? &cpus[i] : &zen3;
		start(cpu, false);
		size_t noticed = 0;
		for (size_t off = 0; off < cpu->size; off++) {
			if (off >= UWF_XSAVE_SOFTWARE && off < UWF_XSAVE_HEADER + 8)
				continue;
			after[off]++;
			noticed += changes(NULL);
			after[off]--;
		}
		size_t x87 = 23 + 8 * 10, vectors = cpu->opmask ? 32 * 64 + 8 * 8 : 16 * 32;
		assert_int_equal(noticed, x87 + 4 + vectors + (cpu->pkru ? 4 : 0));
	}
}

static void a_clear_bit_means_the_initial_state(void **state)
{
	(void)state;
	start(&cpus[4], true);
	memset(before + cpus[4].zmm_hi256 + 32, 0, 15 * 32UL);
	after[UWF_XSAVE_HEADER] &= (uint8_t)~0x40;
	assert_changes(1, "zmm0 bits 256-511 zeroed;");

	start(&zen3, false);
	after[UWF_XSAVE_HEADER] = 0;
	memset(before, 0, 24);
	uwf_le_store(before, 0x37f, 2);
	memset(before + UWF_XSAVE_ST, 0, UWF_XSAVE_RESERVED - UWF_XSAVE_ST);
	memset(before + UWF_XSAVE_YMM, 0, 256);
	assert_changes(0, "");
	after[24]++;
	assert_changes(1, "mxcsr changed;");
}

static void a_frame_without_its_magic_loses_the_upper_halves(void **state)
{
	(void)state;
	start(&(struct cpu){.enabled = 7, .size = 832}, true);
	memset(before + UWF_XSAVE_YMM, 0, 15 * 16UL);
	memset(after + UWF_XSAVE_SOFTWARE, 0, 4);
	assert_changes(1, "ymm15 bits 128-255 zeroed;");
}

static void an_opened_lane_changes_nothing_else(void **state)
{
	(void)state;
	const struct uwf_arch *arch = &uwf_arch_x86_64;
	struct uwf_xstate_lane lane;
	for (size_t i = 0; i < UWF_COUNT(cpus); i++) {
		start(&cpus[i], false);
		before[UWF_XSAVE_HEADER] = after[UWF_XSAVE_HEADER] = 3;
		assert_true(
			uwf_xstate_find_lane(arch, uwf_reader_over(after, area_size), 5, 3, &lane));
		assert_int_equal(lane.off, cpus[i].zmm_hi256 + 5 * 32UL + 16);
		assert_int_equal(lane.component, 0x40);
		*uwf_xstate_open_lane(arch, after, area_size, 17, 1) = 1;
		assert_changes(1, "ymm17 bits 128-255 changed;");
	}
	start(&zen3, false);
	assert_null(uwf_xstate_open_lane(arch, after, area_size, 0, 2));
	assert_null(uwf_xstate_open_lane(arch, after, area_size, 16, 0));
	assert_null(uwf_xstate_open_lane(arch, after, 600, 0, 1));
	assert_null(uwf_xstate_open_lane(arch, after, 100, 0, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lanes_are_named_in_every_layout),
		cmocka_unit_test(only_bytes_of_registers_count),
		cmocka_unit_test(a_clear_bit_means_the_initial_state),
		cmocka_unit_test(a_frame_without_its_magic_loses_the_upper_halves),
		cmocka_unit_test(an_opened_lane_changes_nothing_else),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
