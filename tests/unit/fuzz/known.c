#include "fuzz/known.h"
#include "base/file.h"
#include "tests/unit/sample.h"

#include <string.h>

static struct uwf_error *load(const char *text, struct uwf_known *known)
{
	assert_succeeds(uwf_file_write("known.txt", text, strlen(text)));
	return uwf_known_load("known.txt", known);
}

static void reads_a_line_as_editors_and_people_write_it(void **state)
{
	(void)state;
	static const char *const texts[] = {
		"t:crash:f,g why not",
		"\ufefft:crash:f,g\twhy not\r\n",
		"# title\r\r  t:crash:f,g   # why not  \r",
		"t:crash:f,g:\u00a0why not\n\n\x1a",
		"\"t:crash:f,g\", why not\n",
		"t:crash:\\x66,g why not\n",
	};
	for (size_t i = 0; i < UWF_COUNT(texts); i++) {
		UWF_AUTO(uwf_known_deinit) struct uwf_known known = {0};
		assert_succeeds(load(texts[i], &known));
		assert_int_equal(known.count, 1);
		assert_string_equal(known.items[0].signature, "t:crash:f,g");
		assert_string_equal(known.items[0].reason, "why not");
	}
}

static void refuses_a_line_that_could_never_match(void **state)
{
	(void)state;
	static const char *const texts[] = {"\nt:crash",  "\nt:crash #",  "\nt:crush why",
					    "\nt:ok why", "\n:crash why", "\nwhy t:crash",
					    "\n* why",	  "\n, why"};
	for (size_t i = 0; i < UWF_COUNT(texts); i++) {
		UWF_AUTO(uwf_known_deinit) struct uwf_known known = {0};
		UWF_AUTO(uwf_error_destroyp) struct uwf_error *err = load(texts[i], &known);
		assert_non_null(err);
		assert_non_null(strstr(err->message, "known.txt:2: "));
	}
}

static void only_a_star_stands_for_other_text(void **state)
{
	(void)state;
	UWF_AUTO(uwf_known_deinit) struct uwf_known known = {0};
	assert_succeeds(
		load("t:crash:f a\nt:crash:m+0x*,[g]? b\nu:loop c\nt:crash:f* d\n", &known));
	assert_null(uwf_known_find(&known, "t:crash"));
	assert_null(uwf_known_find(&known, "u:loop:f"));
	assert_null(uwf_known_find(&known, "t:crash:m+0x10,gh"));
	assert_string_equal(uwf_known_find(&known, "t:crash:m+0x10,[g]?")->reason, "b");
	uwf_known_note_target(&known, "t");
	assert_string_equal(uwf_known_meet(&known, &(struct uwf_result){.signature = "t:crash:f"}),
			    "a");
	for (size_t i = 0; i < known.count; i++)
		assert_int_equal(uwf_known_is_stale(&known.items[i]), i == 1);
}

static void an_odd_signature_stays_one_entry(void **state)
{
	(void)state;
	static const char signature[] = "#my so:f:crash:\\x41\n*:* \xff";
	assert_succeeds(uwf_known_append("new.txt", signature, "two\nlines"));
	UWF_AUTO(uwf_known_deinit) struct uwf_known known = {0};
	assert_succeeds(uwf_known_load("new.txt", &known));
	assert_int_equal(known.count, 1);
	assert_string_equal(known.items[0].signature, signature);
	assert_string_equal(known.items[0].reason, "two lines");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_a_line_as_editors_and_people_write_it),
		cmocka_unit_test(refuses_a_line_that_could_never_match),
		cmocka_unit_test(only_a_star_stands_for_other_text),
		cmocka_unit_test(an_odd_signature_stays_one_entry),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
