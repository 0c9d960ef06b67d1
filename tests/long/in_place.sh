# shellcheck shell=bash
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

check_libgcc_crash() {
	local file
	file=$(finding '^in-place:crash:.*_Unwind_Backtrace')
	repeats 20 "$file"
	holds '.[0].fault.module | test("libgcc_s")'
	expect 0 unwindfuzz minimize --run-recorded-code "$file" -o small.uwf
	repeats 1 small.uwf
	equal "$(unwindfuzz show --json small.uwf | jq '.edits | length')" 1
}

test_the_example_profiler_is_crashed_live() {
	need_x86_64
	# shellcheck disable=SC2016
	expect 1 unwindfuzz fuzz --live --runs 5000 --seed 1 --json -o found -- \
		sh -c 'exec "$0" 100 >printed' "$BUILD/examples/profiler"
	equal "$(grep -c '_start$' printed)" 100
	check_libgcc_crash
	expect 0 unwindfuzz export --scrub --run-recorded-code small.uwf -o scrubbed.uwf
	repeats 1 scrubbed.uwf
}

test_the_example_profiler_is_crashed_under_rr() {
	need_x86_64
	record_trace "$BUILD/examples/profiler" 4
	expect 1 unwindfuzz fuzz --rr trace --runs 1500 --seed 1 --json -o found
	check_libgcc_crash
}

test_the_oracles_under_rr() {
	fuzz_hosted rr 1 oracles --runs 600
	signatures_are clobber:rbx:on_oracles oom:on_oracles stack:use_big_buffer \
		unsafe:errno:on_oracles unsafe:malloc:on_oracles
	fuzz_hosted rr 0 locks --runs 150
	holds '.[-1] | .verdicts.hang == 0 and .incomplete > 25'
	fuzz_hosted rr 1 loop --runs 100
	signatures_are hang:on_loop
	fuzz_hosted rr 1 state --runs 300
	signatures_are crash:crash_here,on_state
	fuzz_hosted rr 0 jump --runs 100
}

test_endless_recursion_is_a_stack_finding() {
	fuzz_hosted live 1 runaway --runs 60
	signatures_are stack:recurse
}

test_gperftools() {
	need_x86_64
	prepare_gperftools
	gzip -9c numbers >expected.gz
	expect 1 unwindfuzz fuzz --live --max 4 --runs 1500 --seed 1 --json -o found -- "${profiled[@]}"
	same expected.gz numbers.gz
	has err '^PROFILE: interrupts'
	holds '.[-1] | .mean_frames > 2 and .verdicts.ok > 500'
	repeats 5 "$(finding '^in-place:crash:.*libprofiler|ProfileHandler')"
}

test_node() {
	need_x86_64
	prepare_node
	expect 1 unwindfuzz fuzz --live --max 4 --runs 1000 --seed 1 --json -o found -- "${profiled[@]}"
	lacks err 'leaving out'
	jq -e '.samples | length > 100' node.cpuprofile
	mv sum fuzzed-sum
	node work.js
	same sum fuzzed-sum
	holds '.[-1].verdicts.ok > 500'
	repeats 2 "$(finding '^in-place:crash')"
}
