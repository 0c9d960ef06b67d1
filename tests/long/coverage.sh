# shellcheck shell=bash
# shellcheck source=tests/coverage.sh
. "$ROOT/tests/coverage.sh"

test_a_diversion_finds_a_nested_fault_only_with_coverage() {
	build_nested_program -s
	record_trace ./nested
	fuzz_nested 0 6000 --rr trace --no-coverage
	fuzz_nested 1 6000 --rr trace
	has_the_nested_fault
	jq -c 'del(.seconds)' out >first
	fuzz_nested 1 6000 --rr trace
	jq -c 'del(.seconds)' out | same first -
}

test_coverage_in_place_follows_backtrace_into_libgcc() {
	need_x86_64
	# shellcheck disable=SC2016 # the inner shell expands it
	fuzz_nested 1 5000 --live -- sh -c 'exec "$0" 20 >printed' "$BUILD/examples/profiler"
	holds '.[-1].reached | INDEX(.module) | (has("libc.so.6") | not) and (."libgcc_s.so.1"
		| .blocks_reached > 150 and any(.functions[]; .symbol == "_Unwind_Backtrace"))'
}

test_coverage_in_place_reaches_an_unwinder_s_callback() {
	build_nested_program -DUNWINDS -Wl,-z,now
	fuzz_nested 0 1 --allow all --live --max 1 -- ./nested
	holds '[.[-1].reached[].functions[].symbol] | index("count_frame") and index("_Unwind_Backtrace") and index("read_record")'
}

# Its copy starts empty, and gets each page of code at the first touch.
test_a_sealed_program_has_coverage() {
	build_nested_program -s -falign-functions=4096
	local sealed=(env "LD_PRELOAD=$PLUGINS/seal_vdso.so")
	"${sealed[@]}" true || skip_without kernel "mseal needs Linux 6.10"
	fuzz_nested 1 3000 --live --max 1 -- "${sealed[@]}" ./nested
	has_the_nested_fault
}

test_jobs_in_place_add_up_their_coverage() {
	build_nested_program -s
	fuzz_nested 1 6000 -j 2 --live --max 1 -- ./nested
	holds '.[-1].reached | length == 1 and .[0].blocks_reached == .[0].blocks'
}

test_a_seed_repeats_the_coverage_of_each_bundled_unwinder() {
	need_x86_64
	profiler_corpus
	local target round
	for target in libgcc libunwind llvm-libunwind libdw; do
		for round in first second; do
			fuzz_nested 1 10000 -t $target
			holds '.[-1].reached | length == 1 and .[0].blocks_reached > 150'
			jq -c 'del(.seconds)' out >$round
		done
		same first second
	done
}

# A target that ends its process takes libFuzzer's queue and the breakpoints with it.
test_progress_outlives_the_fuzzer() {
	sample_case
	build_nested -s -DEXITS
	fuzz_nested 1 5000 -t ./nested.so:handler sample.uwf
	holds '.[-1].verdicts.crash > 20 and any(.signature // "" | test("nested.so"))'
}
