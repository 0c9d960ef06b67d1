# shellcheck shell=bash
# The tests' own helpers, and the checks that CI runs, must be able to fail.

fails() {
	! ("$@") >/dev/null 2>&1 || fail "'$*' passed"
}

test_assertions_fail_on_missing_and_empty_input() {
	echo text >full
	echo other >other
	mkdir hollow
	touch empty out
	lacks full word
	same full full
	fails lacks full text
	fails lacks missing word
	fails lacks full '('
	fails has missing ''
	fails same empty empty
	fails same full other
	fails same full - <other
	fails same_tree hollow hollow
	fails equal '' ''
	fails is_empty <full
	fails holds 'all(.verdict == "ok")'
}

test_ci_allows_only_skips_that_no_package_can_mend() {
	printf '%s() {\n%s\n}\n' test_passes true test_lacks_avx 'skip_without cpu AVX' \
		test_lacks_a_package 'skip no gdb' >sample.sh
	CI='' expect 0 "$ROOT/tests/run" "$BUILD" '' sample.sh
	has out '^1 passed, 0 failed, 2 skipped$'
	CI=1 expect 1 "$ROOT/tests/run" "$BUILD" '' sample.sh
	has out '^FAIL .*test_lacks_a_package: no gdb'
	has out '^1 passed, 1 failed, 1 skipped$'
}

# breaks RULE FILE TEXT [FILE TEXT]...: a tree with those files is refused.
breaks() {
	local rule=$1
	rm -rf broken && cp -r tree broken
	while shift && [ $# != 0 ]; do
		mkdir -p "broken/${1%/*}" && echo "$2" >"broken/$1"
		shift
	done
	expect 1 "$ROOT/scripts/check-includes" broken
	has err "^$rule"
}

test_the_rules_for_includes() {
	mkdir -p tree/{base,core,verdict,corpus,process,capture,replay,minimize,fuzz,report,cli}
	echo '#include "base/a.h"' | tee tree/base/a.c >tree/core/b.h
	expect 0 "$ROOT/scripts/check-includes" tree
	breaks 'Includes must follow the order' verdict/c.c '#include "corpus/d.h"'
	breaks 'Files must not include each other' core/b.c '#include "core/c.h"' core/c.h '#include "core/d.h"' \
		core/d_x86_64.c '#include "core/b.h"'
	breaks 'A bundled target' replay/targets/t.c '#include "base/a.h"'
	breaks 'A worker links' replay/worker/w.c '#include "corpus/d.h"'
	breaks 'Only process/' capture/c.c 'pid_t pid = fork();'
	touch tree/cli/{1..29}.c
	breaks 'A folder should have'
}
