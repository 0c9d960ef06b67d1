# shellcheck shell=bash
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

IN_LIBGCC='^in-place:crash:.*_Unwind_Backtrace,on_backtrace$'

test_a_live_finding_replays_and_minimizes_after_the_program_is_gone() {
	need_x86_64
	cp "$PROGRAMS/hosted" hosted
	local PROGRAMS=.
	fuzz_hosted live 1 backtrace --runs 300
	./hosted backtrace | same - printed
	rm hosted
	holds 'map(select(.verdict == "unsafe")) | length == 1 and .[0].grade == "recorded"'
	holds '.[-1] | .execs == 300 and .mean_frames > 2'
	local file signature
	file=$(finding "$IN_LIBGCC")
	repeats 3 "$file"
	holds '.[0].fault | .signal == 11 and (.module | test("libgcc_s"))'
	signature=$(jq -r .signature out)
	expect 0 unwindfuzz minimize --run-recorded-code "$file" -o small.uwf
	expect 1 unwindfuzz replay --run-recorded-code --json small.uwf
	equal "$(jq -r .signature out)" "$signature"
	(($(stat -c %s small.uwf) * 5 < $(stat -c %s "$file"))) || fail "it is hardly smaller"

	refuses 'runs the code of the program' unwindfuzz replay "$file"
	has err --run-recorded-code
	refuses 'runs the code of the program' unwindfuzz replay -t in-place "$file"
	refuses 'runs the code of the program' unwindfuzz minimize "$file" -o other.uwf
	# It is an ordinary case too.
	expect 0 unwindfuzz replay -t libdw --json "$(echo found/unsafe-*.uwf)"
	holds '.[0].frames | map(.symbol) | index("descend")'
}

test_an_rr_finding_repeats_and_opens_in_gdb() {
	fuzz_hosted rr 1 backtrace --runs 300
	local file
	file=$(finding "$IN_LIBGCC")
	repeats 2 "$file"
	refuses 'runs the code of the program' unwindfuzz replay "$file"

	expect 0 unwindfuzz edit "$(echo found/unsafe-*.uwf)" --set pc=0x423 -o edited.uwf
	# shellcheck disable=SC2016
	printf '%s\n' 'info symbol $pc' 'p/x ((long *)$rdx)[21]' continue 'info symbol $pc' 'bt 3' >commands
	expect 1 unwindfuzz replay --gdb --run-recorded-code edited.uwf <commands
	has out 'on_backtrace in section'
	has out ' = 0x423$'
	has out 'received signal SIGSEGV'
	has out '_Unwind_Backtrace .*'

	mv trace moved
	refuses 'there is no rr trace' unwindfuzz replay --run-recorded-code "$file"
	expect 1 unwindfuzz replay --run-recorded-code --rr moved "$file"
	record_trace "$PROGRAMS/hosted" backtrace
	refuses 'not the recording' unwindfuzz replay --run-recorded-code "$file"
}

# The program reads its input only when the campaign is over, and then says what has reached it.
check_containment() {
	need_x86_64
	"$PROGRAMS/hosted" "$1" </dev/null >expected
	cat written shared >expected-files
	mkfifo input
	# shellcheck disable=SC2016
	unwindfuzz fuzz --live --json --seed 1 --max 2 --runs 400 -o found -- \
		sh -c 'exec "$@" >printed <input' sh "$PROGRAMS/hosted" "$1" >out 2>err &
	local fuzzer=$! status=0
	exec 3>input
	await grep -q 'waiting for the program' err
	exec 3>&-
	wait "$fuzzer" || status=$?
	equal "$status" 1
	# The handler aborts unless each call is reported to have worked.
	signatures_are crash:crash_here,on_leak
	holds '.[-1].verdicts | .ok > 100 and .incomplete > 0'
	same expected printed
	has printed '^SIGCHLD: 0'
	cat written shared | same - expected-files
	[ ! -L escaped ] || fail "a call that has no answer was made"
}

test_a_live_copy_touches_nothing() {
	check_containment leak
	expect 1 unwindfuzz replay --run-recorded-code found
	lacks out '^signal'
	cat written shared | same - expected-files
}

test_a_program_that_adopts_orphans_gets_no_sigchld() {
	check_containment reaper
}

test_an_rr_diversion_touches_nothing() {
	fuzz_hosted rr 1 leak --runs 300
	signatures_are crash:crash_here,on_leak
	equal "$(cat written)" wvowvo
	equal "$(od -An -td8 shared | xargs)" 2
	lacks err '^signal'
	[ ! -L escaped ] || fail "a call that has no answer was made"
}

test_attaching_leaves_the_program_running() {
	need_x86_64
	mkfifo input
	"$PROGRAMS/hosted" timed <input >printed &
	local program=$!
	exec 3>input
	await test -e started
	expect 1 unwindfuzz fuzz --live -p "$program" --signal ALRM --max 1 --runs 200 --seed 1 --json -o found
	finding "$IN_LIBGCC"
	has "/proc/$program/status" '^TracerPid:.0$'

	# Nor does it matter if unwindfuzz is killed, and its copies go with it.
	rm -f out err
	unwindfuzz fuzz --live -p "$program" --max 1 --time 600 -o again >out 2>err 3>&- &
	local fuzzer=$! tracer copy
	await grep -q '^fuzzing' err
	tracer=$(pgrep -P $fuzzer)
	copy=$(grep -ls "^TracerPid:.$tracer$" /proc/[0-9]*/status | head -n 1) || true
	[ -n "$copy" ] || fail "there is no copy"
	kill -KILL "$fuzzer" "$tracer"
	await sh -c "! grep -qs '^State:.[^Z]' $copy"
	exec 3>&-
	wait "$program"
	has printed 'the input has ended'
}

test_faults_that_the_program_recovers_from_are_no_findings() {
	for method in live rr; do
		fuzz_hosted "$method" 1 family --runs 300
		signatures_are crash:crash_here,on_recover
		holds '.[-1].verdicts | .ok > 3 * .crash and .stack == 0'
	done
}

test_a_wait_for_a_vanished_thread_is_no_hang() {
	fuzz_hosted live 0 locks --runs 150
	holds '.[-1] | .verdicts.hang == 0 and .incomplete > 25'
	fuzz_hosted live 1 loop --runs 100
	signatures_are hang:on_loop
}

test_each_oracle_works_and_the_unedited_verdict_stops_nothing() {
	fuzz_hosted live 1 oracles --runs 600
	signatures_are clobber:rbx:on_oracles oom:on_oracles stack:use_big_buffer \
		unsafe:errno:on_oracles unsafe:malloc:on_oracles
	holds 'map(select(.grade == "recorded").signature) == ["in-place:unsafe:errno:on_oracles"]'
	expect 1 unwindfuzz replay --run-recorded-code --json found
	holds 'unique_by(.signature) | map(.verdict) | sort == ["clobber", "oom", "stack", "unsafe", "unsafe"]'
	fuzz_hosted live 1 oracles --runs 600 --allow malloc,errno
	signatures_are clobber:rbx:on_oracles oom:on_oracles stack:use_big_buffer
}

test_no_run_sees_what_another_left() {
	fuzz_hosted live 1 state --runs 300
	signatures_are crash:crash_here,on_state
	lacks err 'leaving out'
}

test_a_handler_may_jump_back_into_the_program() {
	fuzz_hosted live 0 jump --runs 100
	holds '.[-1].verdicts.ok > 50'
}

test_an_edited_sp_puts_no_frame_on_live_data() {
	fuzz_hosted live 0 below --runs 1000
}

test_an_edited_sp_does_not_point_into_the_handlers_frames() {
	need_x86_64
	cc -x c - -no-pie -o alternate <<-'END'
		#include <signal.h>
		#include <stdlib.h>
		char room[1 << 16];
		static void handle(int signal) { free(malloc(signal)); }
		int main(void) {
			sigaltstack(&(stack_t){room, 0, sizeof(room)}, 0);
			sigaction(SIGPROF, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, 0);
			handle(1);
			return raise(SIGPROF);
		}
	END
	expect 1 unwindfuzz fuzz --live --runs 1 --json -o found -- ./alternate
	local file room place
	file=$(finding unsafe) room=0x$(nm alternate | awk '$3 == "room" { print $1 }')
	for place in "$((room - 8)) ok" "$((room + 63000)) incomplete"; do
		expect 0 unwindfuzz edit "$file" --set "sp=${place% *}" -o edited.uwf
		unwindfuzz replay --run-recorded-code --allow all --json edited.uwf >out 2>err || true
		equal "$(jq -r .verdict out)" "${place#* }"
	done
}

test_a_stack_of_the_handlers_own_is_no_overflow() {
	fuzz_hosted live 0 switch --runs 100 --allow all
	holds '.[-1].verdicts.ok > 50'
}

test_an_interrupt_ends_a_campaign_in_good_order() {
	need_x86_64
	record_trace "$PROGRAMS/hosted" backtrace
	rm -f out err
	# A background job of a script ignores SIGINT.
	unwindfuzz fuzz --rr trace --time 600 --json -o found >out 2>err &
	local fuzzer=$! status=0
	await grep -q unsafe out
	kill -TERM "$fuzzer"
	wait "$fuzzer" || status=$?
	equal "$status" 1
	holds '.[-1].interrupted'
}

test_a_campaign_does_not_run_the_findings_of_other_programs() {
	fuzz_hosted live 1 state --runs 100
	local earlier
	earlier=$(finding crash_here)
	expect 0 unwindfuzz fuzz --live --max 1 --runs 50 -o found -- "$PROGRAMS/hosted" jump
	[ -e "$earlier" ] || fail "$earlier is gone"
}

test_fatal_signals_count_only_when_named() {
	need_x86_64
	refuses 'no signal reached a handler' unwindfuzz fuzz --live -o found -- "$PROGRAMS/hosted" fatal
	refuses 'no handler returned' unwindfuzz fuzz --live --signal TERM -o found -- "$PROGRAMS/hosted" fatal
	has err 'SIGTERM on which on_fatal does not return .* exited with status 0'
	refuses 'no such signal' unwindfuzz fuzz --live --signal USR1 -o found -- "$PROGRAMS/hosted" backtrace
}

test_waits_of_the_program_are_not_interrupted() {
	need_x86_64
	refuses 'no signal reached' unwindfuzz fuzz --live -o found -- "$PROGRAMS/sensitive" epoll
	lacks err 'the program (exited|was killed)'
}

test_bad_requests_are_refused() {
	refuses 'either --rr TRACE or --live' unwindfuzz fuzz --live --rr trace -o found
	refuses 'either -p PID or -- COMMAND' unwindfuzz fuzz --live -o found
	refuses "put '--' before" unwindfuzz fuzz --live -o found true
	refuses 'drop -t' unwindfuzz fuzz --live -t libgcc -o found -- true
	refuses 'need --rr TRACE or --live' unwindfuzz fuzz -t libgcc --signal PROF -o found
	if [ "$(uname -m)" != x86_64 ]; then
		refuses 'only on x86-64' unwindfuzz fuzz --live -o found -- true
		return
	fi
	refuses 'no rr trace' unwindfuzz fuzz --rr absent -o found
	refuses 'cannot run' unwindfuzz fuzz --live -o found -- ./absent
	sample_case
	expect 2 unwindfuzz replay -t in-place --run-recorded-code sample.uwf
	has out 'no handler of its own'
}

test_a_bus_error_is_caught_under_rr() {
	fuzz_hosted rr 1 bus --runs 30
	signatures_are crash:on_bus
	repeats 1 "$(finding crash)"
	holds '.[0].fault.signal == 7'
}
