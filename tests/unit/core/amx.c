#include "core/arch/arch_x86_64.h"
#include "tests/unit/sample.h"

enum { WHOLE_SIZE = 11008, SIZE_WITHOUT_TILES = 2816, ENABLED = 0x602e7, TILE_DATA = 1 << 18 };

/** Cleans an area as ptrace gives it, builds a frame with that, and cleans the frame's area. */
static void check_frame(uint64_t in_use, size_t size, uint64_t enabled)
{
	static uint8_t area[WHOLE_SIZE], bytes[UWF_X86_64_FRAME_SIZE + WHOLE_SIZE + 4];
	uwf_le_store(area + UWF_XSAVE_SOFTWARE, ENABLED, 8);
	uwf_le_store(area + UWF_XSAVE_HEADER, in_use, 8);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes clean = {0};
	uwf_arch_x86_64.clean_xstate(uwf_reader_over(area, sizeof(area)), &clean);
	struct uwf_signal_frame frame = {.xstate = uwf_reader_over(clean.data, clean.size)};
	assert_int_equal(uwf_x86_64_signal_frame_size(&frame), UWF_X86_64_FRAME_SIZE + size + 4);

	uwf_x86_64_build_signal_frame(&frame, 0, bytes);
	uint8_t *built = bytes + UWF_X86_64_FRAME_SIZE;
	assert_int_equal(uwf_le_load(built + UWF_XSAVE_SOFTWARE + 8, 8), enabled);
	// A frame keeps its room for the tiles after they have been released.
	uwf_le_store(built + UWF_XSAVE_HEADER, 3, 8);
	clean.size = 0;
	uwf_arch_x86_64.clean_xstate(uwf_reader_over(built, size), &clean);
	assert_int_equal(clean.size, size);
}

static void a_frame_has_no_room_for_unused_tiles(void **state)
{
	(void)state;
	check_frame(3, SIZE_WITHOUT_TILES, ENABLED & ~TILE_DATA);
}

static void a_frame_has_the_tiles_that_are_in_use(void **state)
{
	(void)state;
	check_frame(3 | TILE_DATA, WHOLE_SIZE, ENABLED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_frame_has_no_room_for_unused_tiles),
		cmocka_unit_test(a_frame_has_the_tiles_that_are_in_use),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
