# shellcheck shell=bash
# shellcheck source=tests/faults.sh
. "$ROOT/tests/faults.sh"

test_libunwind_1_8_mends_the_straddling_read_and_not_the_signal_frame() {
	command -v micromamba >/dev/null || skip "micromamba is not installed"
	expect 0 micromamba create -y -p "$PWD/new" -c conda-forge --no-deps libunwind=1.8
	profiler_corpus
	finds_the_read_across_a_mappings_end libunwind
	mv small.uwf straddle.uwf
	campaign_finds libunwind crash '.grade == "plausible" and .fault.signal == 11
		and any(.edits[]; .class == "G") and .frames[-1].module == "libc.so.6"' --runs 20000
	mv small.uwf sigreturn.uwf
	expect 1 unwindfuzz replay --library "$(cc -print-file-name=libunwind.so.8)" --library new/lib/libunwind.so.8 \
		--json straddle.uwf sigreturn.uwf
	holds 'map([.status, .old.case]) == [["remains", "sigreturn.uwf"], ["fixed", "straddle.uwf"]] and
		(.[0] | .old.signature != .new.signature) and (.[1].old.cause.text | test("past the end of a readable page"))'
}
