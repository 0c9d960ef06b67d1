# shellcheck shell=bash
# A part of the comparison in docs/guide/any-language.md.

test_gdb_lldb_and_libdw_differ_only_as_the_manual_says() {
	local target
	expect 0 unwindfuzz record --step signals --per-pc 1 -- "$PROGRAMS/stepped" signals
	expect 0 unwindfuzz record --step main --per-pc 1 -- "$PROGRAMS/handwritten"
	for target in libdw gdb lldb; do
		unwindfuzz replay -t $target --json >$target.json 2>$target.log &
	done
	wait
	cat libdw.json gdb.json lldb.json >out
	# shellcheck disable=SC2016 # jq's variables
	local cases='[group_by(.id)[] | INDEX(.target) | . + {top: .libdw.frames[0], same: (map([.frames[].pc]) | unique | length == 1)}]'
	holds "$cases"' | length > 300 and all(has("gdb") and has("lldb"))'
	holds "$cases"' | all(.same or (.top.symbol | IN("bare", "forgetful")) or
		(.top.module | startswith("ld-linux")) and .libdw.verdict == "wrong" and .gdb.verdict == "ok" and .lldb.verdict == "ok")'
	holds 'map(select(.target != "libdw" and .verdict != "ok") | [.target, .verdict, .frames[0].symbol]) ==
		[["gdb", "wrong", "forgetful"], ["lldb", "wrong", "forgetful"]]'
}

# With its caches on, gdb now and then reads the stack of the core before.
test_gdb_reads_each_case_afresh() {
	local id sp value
	expect 0 unwindfuzz record --step bare --max 1 -- "$PROGRAMS/handwritten"
	read -r id sp < <(unwindfuzz ls --json | jq -r '"\(.id) \(.regs.sp)"')
	mkdir cases
	for value in {1000..1299}; do
		expect 0 unwindfuzz edit "$id" --set "[$sp]=0x$value" -o "cases/$value.uwf"
	done
	expect 0 unwindfuzz replay -t gdb --json cases
	holds 'map(.frames[1].pc) == [range(1000; 1300) | "0x\(.)"]'
}

test_a_campaign_on_each_debugger_gives_findings_that_replay() {
	profiler_corpus corpus 5
	local target status
	for target in gdb lldb; do
		status=0
		unwindfuzz fuzz -t $target --corrupt --runs 100 --seed 1 -j 2 -o $target --json >out 2>err || status=$?
		[ $status -le 1 ] || fail "$(<err)"
		holds '.[-1] | .execs == 100 and .mean_frames > 2'
		[ $status = 0 ] || expect 1 unwindfuzz replay $target
	done
}
