#include "replay/vectors/probe.h"
#include "tests/unit/sample.h"

#include <string.h>

static void append_line(void *text, const char *change)
{
	uwf_bytes_printf(text, "%s\n", change);
}

static void avx512_losses_are_named(void **state)
{
	(void)state;
	struct uwf_vector_file before, after;
	memset(&before, 0x33, sizeof(before));
	after = before;
	memset(after.vectors[20] + 32, 0, 32);
	after.masks[1]++;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	uwf_vector_file_compare(&before, &after, append_line, &text);
	assert_string_equal(uwf_bytes_text(&text), "zmm20 bits 256-511 zeroed\nk1 changed\n");
}

static void the_probe_carries_every_register_that_it_names(void **state)
{
	(void)state;
	const struct uwf_vector_probe *probe = uwf_vector_probe_host();
	struct uwf_vector_file before, after = {0};
	for (size_t reg = 0; reg < UWF_XSTATE_VECTOR_COUNT; reg++)
		memset(before.vectors[reg], (int)reg + 1, UWF_VECTOR_SIZE);
	for (size_t reg = 0; reg < UWF_MASK_COUNT; reg++)
		before.masks[reg] = reg + 1;
	probe->hold(&before, &after, &(struct uwf_disturbance){.syscall_number = -1, .exits = 1});
	size_t size = 16U << (probe->registers[0] - 'x');
	for (size_t reg = 0; reg < 16; reg++)
		assert_memory_equal(before.vectors[reg], after.vectors[reg], size);
	if (size == UWF_VECTOR_SIZE)
		assert_memory_equal(&before, &after, sizeof(before));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(avx512_losses_are_named),
		cmocka_unit_test(the_probe_carries_every_register_that_it_names),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
