# shellcheck shell=bash

record_witness() {
	cp "$PROGRAMS/$1" program
	unwindfuzz record -- ./program handled >printed
	rm program
	frames_match_witness libgcc printed
	frames_match_witness libdw printed
}

test_frames_equal_backtrace() {
	record_witness witness
}

test_frames_of_a_fixed_address_program() {
	record_witness witness-no-pie
}

test_frames_of_a_static_program() {
	record_witness witness-static
}

test_frames_without_address_randomization() {
	setarch -R unwindfuzz record -- "$PROGRAMS/witness" handled >printed
	frames_match_witness libgcc printed
	expect 0 setarch -R unwindfuzz replay -t libgcc
}

test_ignored_and_fatal_signals_through_a_shell() {
	expect 0 unwindfuzz record --signal SIGSEGV --signal SIGUSR2 -- sh -c "$PROGRAMS/witness all; exit 3"
	has err 'exited with status 3'
	mapfile -t ids < <(unwindfuzz ls --json | jq -r .id)
	expect 0 unwindfuzz show --json "${ids[@]}"
	holds 'map(.signal) == [11, 12, 11, 11] and all(.source == "record")'
	holds '.[2] | .siginfo.addr == "0x18" and .xstate[544:576] == "f" * 32'
	holds '.[0].signal_stack.size == 131072'
	expect 0 unwindfuzz record -- "$PROGRAMS/witness" die
	has err 'killed by SIGSEGV'
}

test_the_program_keeps_its_input_output_and_signal_settings() {
	script='cat; grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/self/fd; echo to-stderr >&2'
	echo hello | (trap '' HUP && sh -c "$script") >plain 2>/dev/null
	echo hello | (trap '' HUP && unwindfuzz record -- sh -c "$script") >traced 2>err
	same plain traced
	has err to-stderr
}

test_waits_are_not_interrupted() {
	expect 0 unwindfuzz record --json -- "$PROGRAMS/sensitive" epoll
	holds '.[0] | .snapshots == 1 and .program == "exited with status 0"'
	expect 0 unwindfuzz record --json --hz 5000 -- "$PROGRAMS/sensitive" epoll
	holds '.[0] | .snapshots > 0 and .program == "exited with status 0"'
}

test_writes_are_not_cut_short() {
	expect 0 unwindfuzz record --json --hz 2000 -- "$PROGRAMS/sensitive" write
	holds '.[0] | .snapshots > 0 and .program == "exited with status 0"'
}

is_stopped() {
	grep -q '^State:.[tT]' "/proc/$1/status"
}

test_job_control_still_stops_the_program() {
	# shellcheck disable=SC2016 # the recorded shell expands it
	unwindfuzz record -- sh -c 'echo $$ >pid; kill -STOP $$; echo continued' >printed &
	await test -s pid
	await is_stopped "$(cat pid)"
	sleep 0.3
	lacks printed continued
	kill -CONT "$(cat pid)"
	wait $!
	has printed continued
}

test_attaches_samples_every_thread_and_lets_go() {
	"$PROGRAMS/sensitive" spin >ready &
	program=$!
	await test -s ready
	expect 0 unwindfuzz record -p "$program" --hz 200 --max 40
	has "/proc/$program/status" '^TracerPid:.0$'
	touch stop
	wait "$program"
	expect 0 unwindfuzz ls --json
	holds '(map(.occurrences) | add) == 40 and (map(.tid) | unique | length) == 2'
	expect 0 unwindfuzz replay -t libgcc --json
	holds 'all(.verdict == "ok" and any(.frames[]; .symbol == "spin"))'
}

test_sigterm_saves_and_leaves_an_attached_program_running() {
	"$PROGRAMS/sensitive" spin >ready &
	program=$!
	await test -s ready
	unwindfuzz record -p "$program" --hz 100 2>err &
	await test -d corpus/modules
	sleep 0.3
	kill -TERM $!
	wait $!
	has err 'saved [1-9]'
	touch stop
	wait "$program"
}

test_max_lets_the_program_run_to_its_end() {
	expect 0 unwindfuzz record --max 3 -- "$PROGRAMS/witness" burst 200
	equal "$(wc -l <out)" 200
	has err 'saved 3 snapshots'
}

test_needs_no_root_and_survives_a_deleted_library() {
	mkdir -m 777 home home/lib
	cp -r "$BUILD/bin" "$BUILD/lib" .
	cp "$(cc -print-file-name=libc.so.6)" home/lib/
	as_user=()
	[ "$(id -u)" != 0 ] || as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	cd home || exit
	# The shell deletes its own libc, and then takes a signal.
	# shellcheck disable=SC2016 # the recorded shell expands it
	expect 0 "${as_user[@]}" ../bin/unwindfuzz record --signal USR1 -- \
		env LD_LIBRARY_PATH=lib sh -c 'rm -f lib/libc.so.6; trap : USR1; kill -USR1 $$'
	for target in libgcc libdw; do
		expect 0 "${as_user[@]}" ../bin/unwindfuzz replay -t "$target" --json
		holds '.[0] | .verdict == "ok" and (.frames | length) > 5 and .frames[0].module == "libc.so.6 (deleted)"'
	done
}

test_the_environment_is_left_out() {
	SECRET=$(padded planted-secret-value) expect 0 unwindfuzz record -- "$PROGRAMS/witness" once "$(padded planted-secret-argument)"
	zstd -dc corpus/packs/* >content
	has content witness
	lacks content planted-secret
}

test_bad_requests() {
	refuses 'cannot run no-such-program' unwindfuzz record -- no-such-program
	refuses 'either -p PID or' unwindfuzz record
	refuses "put '--' before" unwindfuzz record true
	refuses 'no process' unwindfuzz record -p 2147483647
	touch file
	refuses 'not a folder' unwindfuzz record -c file -- "$PROGRAMS/witness" once
}
