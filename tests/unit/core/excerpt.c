#include "core/excerpt.h"

#include "tests/unit/sample.h"

static bool decodes(uint8_t lead_size, uint8_t size, size_t stored_size)
{
	uint8_t bytes[7 + UINT8_MAX] = {62, 0, 0, 0, 1, lead_size, size};
	struct uwf_reader body = uwf_reader_over(bytes, 7 + stored_size);
	UWF_AUTO(uwf_freep) struct uwf_excerpt *excerpt = NULL;
	uwf_excerpt_decode(&body, &excerpt);
	return !body.failed;
}

static void sizes_that_do_not_fit_are_refused(void **state)
{
	(void)state;
	assert_true(decodes(UWF_EXCERPT_LEAD_SIZE, UWF_EXCERPT_MAX_SIZE, UWF_EXCERPT_MAX_SIZE));
	assert_false(decodes(0, UWF_EXCERPT_MAX_SIZE + 1, UINT8_MAX));
	assert_false(decodes(9, 8, 8));
	assert_false(decodes(0, 8, 7));
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(sizes_that_do_not_fit_are_refused)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
