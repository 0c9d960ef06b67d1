# shellcheck shell=bash
# shellcheck disable=SC2016 # The dollars are jq's and the scripts' own.
# shellcheck source=tests/traces.sh
. "$ROOT/tests/traces.sh"

planted() {
	PLANTED=$1 unwindfuzz "$2" -t "$PLUGINS/planted_decoder.so" "${@:3}"
}

test_a_bug_that_needs_an_overflow_at_a_call_is_found_and_minimized() {
	record_trace work branchy 20
	expect 0 unwindfuzz ls work.uwf --json
	holds '.[0].records > 2000'
	expect 0 planted overflow replay work.uwf
	expect 1 planted overflow fuzz work.uwf --runs 1000 --seed 1 -o found --json
	holds '.[0] | .grade == "plausible" and (.signature | test(":crash:flush_batch"))'
	expect 0 planted overflow minimize found/crash-*.uwf -o small.uwf --json
	holds '.[0] | .records <= 5 and .errors == 1 and .pt_bytes == 0 and .grade == "plausible" and .bytes < 1024'
	expect 0 unwindfuzz export small.uwf --format perf -o small.txt
	grep -B 1 Overflow small.txt | grep -oE '[0-9]+\.[0-9]{9}' | uniq -c >times.txt
	has times.txt '^ +2 '
	expect 0 unwindfuzz show small.uwf
	has out "record [0-9]+: the error 'Overflow packet' comes before it"
	expect 1 planted overflow replay small.uwf
	unwindfuzz report small.uwf -o report.html || [ $? = 1 ]
	has report.html 'record [0-9]+</td>.*Overflow packet.* comes before it'
	has report.html 'branches: call .* =&gt; '
	expect 0 planted overflow promote found -o regressions
	expect 1 planted overflow replay regressions
	expect 0 planted none replay small.uwf regressions
	expect 1 planted overflow fuzz work.uwf --runs 1000 --seed 2 -j 2 -o found
	has out 'flush_batch'

	need_libipt
	packets_give_the_branches work.uwf
}

test_each_oracle_catches_its_bug() {
	record_trace calls stepped calls
	expect 0 planted none replay calls.uwf
	local bug signature
	while read -r bug signature; do
		expect 1 planted "$bug" replay calls.uwf --json
		holds '.[0].signature | test($wanted)' --arg wanted "^planted_decoder.so:$signature"
	done <<-'END'
		early wrong:not-begun$
		late wrong:not-nested$
		unended wrong:not-nested$
		skips wrong:true-stack$
		misnames wrong:true-stack$
		overreads crash:decode
		babbles loop$
	END
	expect 0 planted skips minimize calls.uwf -o small.uwf --json
	holds '.[0] | .records <= 5 and .grade == "recorded"'
	expect 1 planted skips replay small.uwf
	has out 'frame #0 is really leaf, and its spans have '
	expect 1 planted hoards fuzz calls.uwf --runs 200 --seed 1 -o oom --memory-limit 16
	has out ':oom'
	expect 1 planted hangs fuzz calls.uwf --runs 60 --seed 1 -o hang --timeout 0.05
	has out ':hang$'
}

test_sound_decoders_give_no_finding() {
	record_trace signals stepped signals
	record_trace calls stepped calls
	expect 0 unwindfuzz fuzz -t branch-trace ./*.uwf --runs 8000 --seed 1 --corrupt -o found
	expect 0 unwindfuzz init --kind decoder own
	cc -O2 -g -Wall -Wextra -Werror -shared -fPIC own/target.c -o own/target.so
	expect 0 unwindfuzz replay -t own/target.so calls.uwf
	has out 'and [1-9][0-9]+ stacks compared'
	expect 0 unwindfuzz fuzz -t own/target.so ./*.uwf --runs 4000 --seed 1 -o found
}

# script NAME BODY
script() {
	printf '#!/bin/sh\n%s\n' "$2" >"$1"
	chmod +x "$1"
}

# fails_as SIGNATURE COMMAND [OPTION...]
fails_as() {
	expect 1 unwindfuzz replay -t "exec:$2" calls.uwf --json "${@:3}"
	holds '.[0].signature == $wanted' --arg wanted "$1"
}

test_a_program_reads_a_file_or_standard_input() {
	record_trace calls stepped calls
	local command
	for command in 'unwindfuzz decode @@' 'unwindfuzz decode --json -'; do
		expect 0 unwindfuzz replay -t "exec:$command" calls.uwf
		has out 'and [1-9][0-9]+ stacks compared'
	done
	script renames 'unwindfuzz decode --json - | sed s/leaf/loaf/'
	fails_as renames:wrong:true-stack ./renames
	script stops 'unwindfuzz decode - | grep -v "END.calls"'
	fails_as stops:wrong:not-ended ./stops
	script dies 'echo "decode.c:12: main: Assertion failed" >&2; kill -ABRT $$'
	fails_as dies:crash:SIGABRT:decode.c:12 ./dies
	holds '.[0] | .fault.signal == 6 and (.detail | test("Assertion failed"))'
	fails_as sh:crash:exit-3 'sh -c "exit 3"'
	expect 0 unwindfuzz replay -t 'exec:sh -c "exit 3"' --allow 1,3 calls.uwf
	script waits 'sleep 100 & echo $! >>sleepers; wait'
	fails_as waits:hang ./waits --timeout 0.1
	has sleepers .
	local pid
	while read -r pid; do
		await has_ended "$pid"
	done <sleepers
	fails_as tail:oom 'tail /dev/zero' --memory-limit 8
	refuses 'there is no program ./absent' unwindfuzz replay -t exec:./absent calls.uwf
	refuses 'not one plain command' unwindfuzz replay -t 'exec:cat | wc' calls.uwf
	refuses 'not one plain command' unwindfuzz replay -t exec: calls.uwf
	refuses 'cannot follow a program' unwindfuzz replay --gdb -t exec:cat calls.uwf

	script picky '! grep -q "Lost trace data" "$1"'
	expect 1 unwindfuzz fuzz -t 'exec:./picky @@' calls.uwf --runs 80 --seed 1 -o found
	refuses 'not a bundled target' unwindfuzz replay found
	expect 0 unwindfuzz minimize -t 'exec:./picky @@' found -o small.uwf --json
	holds '.[0] | .signature == "picky:crash:exit-1" and .records <= 2'
}

has_ended() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

test_libipt_and_a_program_on_packets() {
	need_libipt
	record_trace jumps stepped jumps
	expect 0 unwindfuzz replay -t libipt -t "exec:$PROGRAMS/pt_branches @pt@ @code@" jumps.uwf --json
	holds 'length == 2 and all(.detail | test("^([1-9][0-9]+) branches, and \\1 of them"))'
	script skips "\"$PROGRAMS/pt_branches\" \"\$@\" | sed 30d"
	expect 1 unwindfuzz replay -t 'exec:./skips @pt@ @code@' jumps.uwf
	has out 'stop matching the recorded ones at number 30,'
	script adds "\"$PROGRAMS/pt_branches\" \"\$@\" | sed '\$p'"
	expect 1 unwindfuzz replay -t 'exec:./adds @pt@ @code@' jumps.uwf
	has out 'adds:wrong:extra-branches'
	local target="exec:$PROGRAMS/pt_branches @pt@ @code@"
	STOP_AT_OVERFLOW=1 expect 1 unwindfuzz fuzz -t "$target" --allow 1 jumps.uwf --runs 150 --seed 1 -o overflow
	STOP_AT_OVERFLOW=1 expect 0 unwindfuzz minimize -t "$target" --allow 1 overflow/wrong-*.uwf -o small.uwf --json
	holds '.[0] | .signature == "pt_branches:wrong:branches" and .records == 0 and (.edits | map(.kind)) == ["overflow"]'
	expect 0 unwindfuzz replay -t libipt small.uwf
	has out 'and [1-9][0-9]* of them compared'
	# Some versions read past a stream that ends in a PSB, which is the only finding allowed.
	unwindfuzz fuzz -t libipt jumps.uwf --runs 2000 --seed 1 --corrupt -o found --json >out 2>err || [ $? = 1 ]
	holds '.[-1].execs == 2000 and all(.[:-1][]; .signature | test("^libipt:crash:.*sync_forward"))'
}
