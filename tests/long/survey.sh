# shellcheck shell=bash

# shellcheck disable=SC2016 # the backticks are Markdown's
test_the_survey_proves_glibcs_crash_in_a_tree_of_debian_12() {
	[ "$(id -u)" = 0 ] || skip "debootstrap needs root"
	cp "$ROOT/docs/known-faults.md" before.md
	expect 0 make -s -C "$ROOT" BUILD="$BUILD" survey SUITES=bookworm ONLY='^printf$'
	has out '^\| libc6 2\.36[^|]* \| `__mpn_addmul_1`, `__mpn_submul_1` \| pushes rbx [^|]* \| libgcc \| libunwind, '
	same before.md "$ROOT/docs/known-faults.md"
}
