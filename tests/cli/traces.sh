# shellcheck shell=bash
# shellcheck disable=SC2016 # The dollars are jq's.
# shellcheck source=tests/traces.sh
. "$ROOT/tests/traces.sh"

old_and_new_text() {
	cat <<-'END'
		 7/7  5.000000100:   call   401000 main+0x10 => 402000 old+0x0
		what is this
		  server 7/8 [001] 5.000000200:  1 branches:uH:   tr strt jmp  0 [unknown] ([unknown]) => 403000 new+0x0 (/bin/a b)
		 instruction trace error type 1 time 5.000000300 cpu -1 pid 7 tid 7 ip 0x402004 code 7: Overflow packet
		 7/8  5.000000400:  1 cycles:u:
	END
	printf '\t403004 new+0x4 (/bin/a b)\n\t401015 main+0x15 (/bin/a b)\n\n'
}

test_imported_text_decodes_as_it_did() {
	old_and_new_text >trace.txt
	expect 0 unwindfuzz import trace.txt --json
	has err 'trace.txt: skipped line 2: '
	holds '.[0] | .traces == 1 and .snapshots == 0'
	expect 0 unwindfuzz ls --json
	holds 'length == 1 and (.[0] | .kind == "branch-trace" and .records == 4 and .threads == 2 and .errors == 1 and
		.pid == 7 and .regs == {} and .edits == [] and .true_stacks == false)'
	local id
	id=$(jq -r .id out)
	unwindfuzz decode trace.txt --json >wanted 2>/dev/null
	has wanted '"name":"new"'
	expect 0 unwindfuzz decode "${id:0:6}" --json
	same wanted out
	expect 0 unwindfuzz export "$id" -o trace.uwf
	expect 0 unwindfuzz decode trace.uwf --json
	same wanted out
	refuses 'is the input' unwindfuzz decode trace.uwf -o trace.uwf
	expect 0 unwindfuzz export trace.uwf --format perf -o again.txt
	expect 0 unwindfuzz decode again.txt --json
	same wanted out
	expect 0 unwindfuzz show trace.uwf
	has out '3  instruction trace error .* Overflow packet$'
	refuses 'no Intel PT packets' unwindfuzz export trace.uwf --format pt -o trace.pt

	sed 's/$/\r/' trace.txt | iconv -t UTF-16 >windows.txt
	expect 0 unwindfuzz import windows.txt trace.txt <(cat trace.txt)
	old_and_new_text | expect 0 unwindfuzz import -
	expect 0 unwindfuzz import - <trace.txt
	expect 0 unwindfuzz ls --json
	holds 'length == 1 and .[0].occurrences == 1'
	expect 0 unwindfuzz import trace.txt --pid 8 -c one-thread
	expect 0 unwindfuzz ls -c one-thread
	has out 'branch trace of 2 records$'
}

test_the_shared_traces_are_the_same_as_cases() {
	local shared=$ROOT/../shared/data/branch-traces name
	[ -d "$shared" ] || skip_without shared "there is no $shared"
	for name in "$shared"/*.perf; do
		rm -rf corpus
		expect 0 unwindfuzz import "$name"
		expect 0 unwindfuzz decode "$(unwindfuzz ls --json | jq -r .id)"
		same "${name%.perf}.spans" out
		expect 0 unwindfuzz replay -t branch-trace
	done
}

test_a_trace_from_format_1_still_opens() {
	local file=$ROOT/tests/fixtures/format-1/trace.uwf
	expect 0 unwindfuzz ls "$file" --json
	holds '.[0] | (.id | startswith("c23648d46c7b")) and .errors == 1 and .true_stacks and .pt_bytes > 0'
	expect 0 unwindfuzz replay -t branch-trace "$file"
	has out '^  [1-9][0-9]* span events'
}

test_a_recorded_trace_has_the_programs_calls() {
	record_trace calls stepped calls
	expect 0 unwindfuzz decode calls.uwf
	sort -sn out | cut -f 2,3 | sed -n 1,13p | tr '\t\n' '  ' >spans
	equal "$(cat spans)" "BEGIN calls BEGIN tail END tail BEGIN leaf END leaf $(printf 'BEGIN recurse %.0s' 1 2 3 4)$(printf 'END recurse %.0s' 1 2 3 4)"
	expect 0 unwindfuzz show calls.uwf
	has out 'true stack: leaf < calls$'
	has out 'true stack: recurse < recurse < calls$'
	expect 0 unwindfuzz replay -t branch-trace calls.uwf
	has out 'and [1-9][0-9]+ stacks compared'
	refuses '--branches needs --step' unwindfuzz record --branches -- true
	expect 0 unwindfuzz record --step leaf --branches --max 50 -- "$PROGRAMS/stepped" counts
	has out '^15000$'
	expect 0 unwindfuzz ls --json
	holds '.[0].records | . >= 50 and . <= 53'
}

test_signals_jumps_and_coroutines_survive_as_intel_pt() {
	need_libipt
	local mode
	for mode in signals jumps coroutines notices; do
		record_trace $mode stepped $mode
		packets_give_the_branches $mode.uwf
		has trace.perf 'tr end  syscall'
	done
	record_trace descend branchy 3
	packets_give_the_branches descend.uwf
	equal "$(grep -c 'tr end  return' trace.perf)" 3
	expect 0 unwindfuzz replay -t branch-trace -t libipt ./*.uwf
	has err '5 cases: 10 ok'
}

test_threads_of_a_running_program_share_one_trace() {
	"$PROGRAMS/stepped" spins >printed &
	local pid=$!
	await test -e ready
	expect 0 unwindfuzz record -p $pid --step calls --branches --max 600
	touch stop
	wait $pid
	equal "$(cat printed)" 20
	expect 0 unwindfuzz ls --json
	holds 'length == 1 and .[0].threads == 2'
	expect 0 unwindfuzz replay -t branch-trace
	need_libipt
	expect 0 unwindfuzz replay -t libipt
	has out 'and [1-9][0-9]+ of them compared'
}

test_every_verb_takes_a_mixed_corpus() {
	sample_case
	record_trace calls stepped calls
	old_and_new_text >trace.txt
	expect 0 unwindfuzz import trace.txt
	expect 0 unwindfuzz merge sample-corpus corpus-calls
	expect 0 unwindfuzz verify
	expect 0 unwindfuzz ls --json
	holds 'map(.kind) | sort == ["branch-trace", "branch-trace", "snapshot"]'
	expect 0 unwindfuzz replay -t libgcc
	has err 'libgcc reads only snapshots, so 2 cases were left out'
	has err '^1 case: 1 ok'
	expect 0 unwindfuzz replay -t branch-trace --json
	has err 'reads only branch traces, so 1 case was left out'
	holds 'length == 2 and all(.verdict == "ok")'
	expect 0 unwindfuzz fuzz -t branch-trace --runs 300 --seed 1 -o found
	has err 'fuzzing branch-trace from 2 cases'
	expect 0 unwindfuzz fuzz -t frame-pointer --runs 300 --seed 1 -o found
	has err 'fuzzing frame-pointer from 1 case'
	refuses 'nothing was tested: libdw reads only snapshots' unwindfuzz replay -t libdw calls.uwf
	refuses 'reads only branch traces' unwindfuzz fuzz -t branch-trace -o found sample.uwf
	refuses 'reads only snapshots' unwindfuzz minimize -t libgcc calls.uwf -o small.uwf
	refuses 'is a snapshot, not a branch trace' unwindfuzz decode sample.uwf
	refuses 'is a snapshot, not a branch trace' unwindfuzz export sample.uwf --format perf -o x
	refuses 'is a branch trace' unwindfuzz export calls.uwf --format core -o x
	refuses 'is a branch trace' unwindfuzz edit calls.uwf --set pc=1 -o x
	refuses 'cannot be scrubbed' unwindfuzz export calls.uwf --scrub -o x
	expect 1 unwindfuzz diff --exit-code sample.uwf calls.uwf
	has out '^case +kind +snapshot -> branch trace$'

	# This one has all that the first has, and a record more.
	{ cat trace.txt && echo ' 7/7  5.000000500:   return   402008 old+0x8 => 401015 main+0x15'; } >longer.txt
	expect 0 unwindfuzz import longer.txt
	unwindfuzz ls --json | jq -rs 'map(select(.source == "script")) | sort_by(.records)[].id' >ids
	expect 0 unwindfuzz diff --json "$(head -n 1 ids)" "$(tail -n 1 ids)"
	holds 'length == 1 and (.[0] | .kind == "record" and .place == "5" and .left == null and (.right | test("return")))'
	expect 0 unwindfuzz prune -t libgcc --json
	holds '.[0] | .kept == 4 and .not_run == 3'
	expect 0 unwindfuzz prune -t branch-trace --json
	holds '.[0] | .kept == 3 and .not_run == 1'
	expect 0 unwindfuzz ls --json
	holds 'all(.id != $id)' --arg id "$(head -n 1 ids)"
}
