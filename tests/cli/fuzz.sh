# shellcheck shell=bash

test_from_an_rr_trace_to_a_crash_that_repeats() {
	need_paranoia_at_most 1
	rr_record trace "$BUILD/examples/profiler" 20 >/dev/null
	"$RR" dump trace >dumped
	has dumped SYSCALLBUF_FLUSH
	expect 0 unwindfuzz import trace -c corpus
	expect 1 unwindfuzz fuzz -t libgcc -c corpus --time 5 -o found --json
	holds '.[-1] | .execs > 0 and .mean_frames > 1 and .seconds >= 5'
	holds '.[-1].findings == length - 1 and (.[:-1] | length == (map(.cause.id) | unique | length))'
	holds '.[:-1] | all(.grade == "plausible") and any(.verdict == "crash")'
	has err 'cases, [0-9]+ a second, [0-9]+ findings?, [0-9]+ s left'
	# On a slow machine, that time may not reach every cause.
	expect 1 unwindfuzz fuzz -t libgcc -c corpus --mutations bad-pc --runs 3000 -o found --json
	# One for each signature, which is that of an edited pc if it is in the unwinder's look at the code.
	jq -rs 'map(select(.verdict == "crash" and (.cause.text | test("signal frame") | not))) | group_by(.signature)[] |
		min_by([(.signature | contains(",")) != (.cause.text | test("edited pc")), .rank]) | "\(.file) \(.signature)"' out >crashes
	rm -rf corpus trace
	bad_pcs=0
	while read -r file signature; do
		sha256sum "$file" >sum
		expect 0 unwindfuzz minimize "$file" -o small.uwf --json
		# A record across a guard's edge also needs the word in its readable half.
		holds '.[0] | (.edits | map(select(.class != "W" or .kind != "memory")) | length) <= 2 and .bytes <= 65536'
		[ "$(zstd -dc small.uwf | wc -c)" -le 65536 ] || fail "over 64 KiB before compression"
		sha256sum --quiet -c sum
		pc=$(jq -r 'if (.edits | length) == 1 then .regs.pc else "other" end' out)
		for _ in {1..100}; do
			unwindfuzz replay small.uwf --json 2>/dev/null || equal $? 1
		done | uniq -c >repeats
		read -r count result <repeats
		equal "$count" 100
		equal "$(jq -r .signature <<<"$result")" "$signature"
		[ "$(jq -r .fault.addr <<<"$result")" != "$pc" ] || bad_pcs=$((bad_pcs + 1))
	done <crashes
	equal "$bad_pcs" 1
}

test_the_same_seed_and_runs_give_the_same_findings() {
	profiler_corpus
	for folder in first second; do
		expect 1 unwindfuzz fuzz -t libgcc --runs 30000 --seed 7 -o "$folder" --json
		holds '.[-1].execs == 30000'
		jq -c 'del(.file, .seconds)' out >"$folder.json"
	done
	same first.json second.json
	same_tree first second -x libfuzzer.log -x history
	expect 1 unwindfuzz fuzz -t libgcc --runs 30000 --seed 8 -o third --json
	! diff -rq first/.campaign/queue third/.campaign/queue >/dev/null || fail "the seed made no difference"
}

# copy_settled_maps PID: of its fuzzer and its worker. Each new finding replaces the worker.
copy_settled_maps() {
	local children child
	read -ra children < <(ps -o pid= --ppid "$1" | xargs)
	[ ${#children[@]} = 2 ] || return
	sleep 0.3
	rm -f maps-*
	for child in "${children[@]}"; do
		cp "/proc/$child/maps" "maps-$child" && grep -q '\[stack\]' "maps-$child" || return
	done
}

# There, they would make a wild pointer's verdict depend on the worker's random addresses.
test_workers_keep_their_large_areas_away_from_libraries() {
	profiler_corpus
	rm -f out
	unwindfuzz fuzz -t libgcc -o found --json >out 2>err &
	await grep -q signature out
	local worker range access start libc near
	local campaign=$!
	await copy_settled_maps $campaign
	kill $campaign
	wait $campaign || true
	for worker in maps-*; do
		libc=0x$(sed -n '/libc\.so/{s/-.*//p;q}' "$worker") near=0
		while read -r range access _; do
			start=0x${range%-*}
			[[ $access != r* ]] || ((start >> 41 != libc >> 41)) || near=$((near + 0x${range#*-} - start))
		done <"$worker"
		[ $near -lt $((64 << 20)) ] || fail "$((near >> 20)) MB are near libc"
	done
}

test_finds_stack_cycles() {
	sample_case
	for target in libgcc libdw; do
		expect 1 unwindfuzz fuzz -t "$target" sample.uwf --runs 20000 --seed 1 -o "$target" --json
		holds "any(.signature == \"$target:loop\")"
		expect 0 unwindfuzz minimize "$(jq -rs 'map(select(.verdict == "loop")) | min_by(.rank).file' out)" -o small.uwf
		expect 1 unwindfuzz replay small.uwf
		has out "$target:loop"
	done
}

test_nested_signal_frames_lead_back_to_the_recorded_stack() {
	for program in witness witness-static; do
		expect 0 unwindfuzz record -c "$program" -- "$PROGRAMS/$program" once
		expect 1 unwindfuzz fuzz -t "$PLUGINS/nesting_walker.so" -c "$program" --runs 20000 --seed 1 -o "$program.found" --json
		holds 'any(.grade == "plausible" and (.signature | test("refuse_nesting")))'
		expect 0 unwindfuzz show --json "$(jq -rs 'map(select(.signature // "" | test("refuse_nesting")))[0].file' out)"
		holds 'any(.[0].edits[]; .class == "G")'
	done
}

test_mutants_walk_at_least_half_as_far_as_their_base() {
	sample_case
	depth=$(unwindfuzz replay -t libgcc sample.uwf --json | jq '.frames | length')
	expect 1 unwindfuzz fuzz -t libgcc sample.uwf --runs 30000 --seed 1 -o found --json
	holds ".[-1].mean_frames * 2 >= $depth"
}

# Prints the number $1 as $2 little-endian bytes.
little_endian() {
	local i
	for ((i = 0; i < $2; i++)); do
		printf '%b' "\\x$(printf %02x $(($1 >> 8 * i & 255)))"
	done
}

test_corrupt_edits_run_only_when_asked_for() {
	sample_case
	# Each recording has other addresses, so a fault that needs only corrupt edits may take a few seeds.
	for seed in {1..8}; do
		rm -rf first small.uwf
		expect 1 unwindfuzz fuzz -t libdw sample.uwf --corrupt --runs 3000 --seed "$seed" -o first --json
		oom=$(jq -rs 'map(select(.verdict == "oom"))[0].file // empty' out)
		[ -n "$oom" ] || continue
		holds 'any(.verdict == "oom" and .grade == "corrupt")'
		holds '.[-1].findings == length - 1 and (.[:-1] | length == (map(.cause.id) | unique | length))'
		expect 0 unwindfuzz minimize "$oom" -o small.uwf
		expect 0 unwindfuzz show small.uwf --json
		! jq -e 'all(.edits[]; .class == "!")' out >/dev/null || break
	done
	holds '.[0].edits | length > 0 and all(.class == "!")'

	# The same edits as an input in libFuzzer's queue.
	mkdir -p queued/.campaign/queue
	{
		little_endian "0x$(unwindfuzz show sample.uwf --json | jq -r '.id[:16]')" 8
		unwindfuzz show small.uwf --json | jq -r '.edits[] | "\(.size) \(.addr) \(.value)"' |
			while read -r size addr value; do
				printf '\2!' && little_endian "$size" 1 && little_endian "$addr" 8 && little_endian "$value" 8
			done
	} >queued/.campaign/queue/input
	cp -r queued allowed
	expect 1 unwindfuzz fuzz -t libdw sample.uwf --corrupt --runs 2 -o allowed --json
	holds '.[0].verdict == "oom"'
	for arguments in 'sample.uwf -o queued' 'sample.uwf -o first' "$oom -o based"; do
		# shellcheck disable=SC2086 # several words
		expect 1 unwindfuzz fuzz -t libdw $arguments --runs 10000 --seed 1 --json
		holds '.[:-1] | all(.grade == "plausible" and .verdict != "oom")'
	done
	has err 'leaving out the corrupt edits of 1 case: --corrupt'
}

test_a_corrupt_edit_with_no_part_in_a_failure_is_dropped() {
	sample_case
	expect 1 unwindfuzz fuzz -t libgcc sample.uwf --runs 20000 --seed 1 -o plain --json
	loop=$(jq -rs 'map(select(.verdict == "loop"))[0].file' out)
	code=$(unwindfuzz show sample.uwf --json | jq -r .regs.pc)
	expect 0 unwindfuzz edit "$loop" --set "[$code+64]=0" -o marked.uwf
	expect 1 unwindfuzz fuzz -t libgcc marked.uwf --corrupt --runs 1 -o found --json
	holds '.[0] | .verdict == "loop" and .grade == "plausible"'
}

test_a_correct_target_has_no_finding() {
	profiler_corpus
	expect 0 unwindfuzz fuzz -t "$PLUGINS/checked_walker.so" --runs 100000 -o found --json
	holds 'length == 1 and .[0].execs == 100000 and .[0].findings == 0'
	expect 0 unwindfuzz fuzz -t "$PLUGINS/checked_walker.so" --corrupt --runs 20000 -o found
}

test_carries_on_when_the_target_ends_its_process() {
	sample_case
	expect 1 unwindfuzz fuzz -t "$PLUGINS/quitter.so" sample.uwf --runs 3000 --seed 1 -o found --json
	holds 'length == 2 and .[0].signature == "quitter:crash" and .[1].execs == 3000'
	refuses 'not a bundled target' unwindfuzz replay found
	expect 1 unwindfuzz replay found -t "$PLUGINS/quitter.so"
}

test_a_failure_with_no_edits_is_graded_recorded() {
	expect 0 unwindfuzz record -- "$PROGRAMS/witness" jump
	expect 1 unwindfuzz fuzz -t libgcc --runs 10 -o found --json
	holds '.[0] | .grade == "recorded" and .verdict == "crash"'
}

test_sigterm_ends_a_campaign_cleanly() {
	sample_case
	rm out
	unwindfuzz fuzz -t libgcc sample.uwf --time 200 -o found --json >out &
	await test -s out
	kill -TERM $!
	wait $! || equal $? 1
	holds '.[-1] | .seconds < 100 and .findings > 0'
}

test_flags_reach_libfuzzer() {
	sample_case
	expect 0 unwindfuzz fuzz -t "$PLUGINS/checked_walker.so" sample.uwf -o found --json -- -runs=500 -print_final_stats=1
	holds '.[0].execs < 600'
	has found/.campaign/libfuzzer.log 'number_of_executed_units: 500'
}

test_libfuzzer_keeps_what_is_new_among_the_runs_that_it_does_not_see() {
	sample_case
	expect 0 unwindfuzz fuzz -t "$PLUGINS/seldom_deeper.so" sample.uwf -o found --seed 1 --runs 104000
	# Each of the 19 deeper walks after the first comes when thousands of runs have shown nothing.
	awk '$3 == "ft:" { print "[" substr($1, 2) ", " $4 "]" }' found/.campaign/libfuzzer.log >out
	holds '.[-1][1] - (map(select(.[0] < 6000))[-1][1]) >= 19 and .[-1][0] < 90000'
	expect 0 unwindfuzz fuzz -t "$PLUGINS/seldom_deeper.so" sample.uwf -o counted --json -- -runs=20000
	holds '.[0].execs | . > 19900 and . < 20100'
}

test_bad_requests() {
	refuses 'no corpus' unwindfuzz fuzz -t libgcc -o found
	refuses '-o DIR is missing' unwindfuzz fuzz -t libgcc
	refuses 'seconds above 0' unwindfuzz fuzz -t libgcc -o found --time 5s
	[ ! -e found ]
}
