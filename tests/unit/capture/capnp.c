#include "capture/rr/capnp.h"
#include "tests/unit/sample.h"

/** A stream whose one block is already decompressed. */
#define STREAM_OF(bytes) \
	((struct uwf_rr_stream){.fd = -1, .rest = uwf_reader_over(bytes, sizeof(bytes))})

static void follows_a_far_pointer_to_packed_bytes(void **state)
{
	(void)state;
	// Two segments of 3 and 2 words. The root has the number 7, and a far pointer to "abc".
	static const uint8_t packed[] = {0x11, 1, 3, 0x01, 2, 0x50, 1,	  1,   0x01, 7,
					 0x11, 2, 1, 0x11, 1, 0x1a, 0x07, 'a', 'b',  'c'};
	struct uwf_rr_stream stream = STREAM_OF(packed);
	UWF_AUTO(uwf_capnp_message_deinit) struct uwf_capnp_message message = {0};
	struct uwf_capnp_struct root;
	assert_true(uwf_capnp_read(&stream, &message, &root));
	assert_int_equal(uwf_capnp_number(root, 0, 4), 7);
	assert_int_equal(uwf_capnp_number(root, 8, 4), 0);
	assert_int_equal(uwf_capnp_bytes(root, 0).size, 3);
	assert_memory_equal(uwf_capnp_bytes(root, 0).data, "abc", 3);
	assert_int_equal(uwf_capnp_bytes(root, 1).size, 0);
	assert_false(uwf_capnp_read(&stream, &message, &root));
	assert_null(stream.damage);
}

static void a_pointer_out_of_bounds_reads_as_empty(void **state)
{
	(void)state;
	static const uint8_t packed[] = {0x10, 1, 0x51, 0x40, 1, 1};
	struct uwf_rr_stream stream = STREAM_OF(packed);
	UWF_AUTO(uwf_capnp_message_deinit) struct uwf_capnp_message message = {0};
	struct uwf_capnp_struct root;
	assert_true(uwf_capnp_read(&stream, &message, &root));
	assert_int_equal(root.count, 0);
}

static void a_huge_message_is_damage(void **state)
{
	(void)state;
	static const uint8_t packed[] = {0xf0, 0xff, 0xff, 0xff, 0xff};
	struct uwf_rr_stream stream = STREAM_OF(packed);
	UWF_AUTO(uwf_capnp_message_deinit) struct uwf_capnp_message message = {0};
	struct uwf_capnp_struct root;
	assert_false(uwf_capnp_read(&stream, &message, &root));
	assert_string_equal(stream.damage, "damaged");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(follows_a_far_pointer_to_packed_bytes),
		cmocka_unit_test(a_pointer_out_of_bounds_reads_as_empty),
		cmocka_unit_test(a_huge_message_is_damage),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
