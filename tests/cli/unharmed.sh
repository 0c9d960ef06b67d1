# shellcheck shell=bash disable=SC2016 # the recorded shells expand these

# runs_to_success OPTION... -- COMMAND...
runs_to_success() {
	expect 0 unwindfuzz record --json "$@"
	holds '.[0] | .snapshots > 0 and .program == "exited with status 0"' || fail "$*"
}

test_sockets_move_all_their_bytes() {
	for call in recv recvmsg peek writev sendmsg sendfile; do
		runs_to_success --signal WINCH -- "$PROGRAMS/transfers" "$call"
		runs_to_success --hz 2000 -- "$PROGRAMS/transfers" "$call"
	done
}

test_large_reads_are_whole_and_short_ones_stay_short() {
	for call in getrandom read readv copy short-read datagram; do
		runs_to_success --hz 2000 -- "$PROGRAMS/transfers" "$call"
	done
}

test_a_signal_at_popf_leaves_no_trap_flag() {
	local program=$PROGRAMS/signal_at_popf
	runs_to_success -- "$program"
	runs_to_success --step unblock_at_popf -- "$program"
	expect 0 unwindfuzz sweep --only signal_at_popf --json -o found -- "$program"
	holds '.[-1].program == "exited with status 0"'
}

test_the_program_keeps_its_cpus() {
	expect 0 unwindfuzz record -- perl -e '
		$SIG{USR1} = sub { open my $status, "/proc/self/status"; print grep /^Cpus_allowed:/, <$status> };
		kill USR1 => $$ for 1 .. 300'
	equal "$(grep -c ^Cpus out)" 300
	equal "$(grep ^Cpus out | sort -u)" "$(grep ^Cpus_allowed: /proc/self/status)"
}

test_letting_go_waits_for_a_call_that_has_begun() {
	unwindfuzz record --json --max 1 -- "$PROGRAMS/transfers" slow >out 2>err &
	await grep -q 'waiting for thread' err
	touch go
	wait $!
	holds '.[0] | .snapshots == 1 and .program == "exited with status 0"'
}

# at_a_terminal OPTIONS SCRIPT: records the script, which `press` then types to. It prints to `screen`.
at_a_terminal() {
	printf '%s\n' "$2" >program.sh
	mkfifo keys
	# A background job of a script ignores these signals.
	SHELL=/bin/sh env --default-signal=INT,QUIT \
		script -qec "ulimit -c 0; exec unwindfuzz record $1 -- bash program.sh" /dev/null <keys >screen &
	exec 8>keys
}

# press TEXT KEYS: once the screen shows the text.
press() {
	await grep -q "$1" screen
	printf '%b' "$2" >&8
}

REPL='trap "echo handled \$((++count))" INT; trap : USR1; kill -USR1 $$; echo ready
	until [ -e quit ]; do read -rt 0.02 || true; done; kill -USR1 $$; echo finished'

test_ctrl_c_goes_to_a_program_that_handles_it() {
	at_a_terminal '--signal INT,USR1' "$REPL"
	press ready '\003'
	press 'handled 1' '\003'
	press 'handled 2' ''
	touch quit
	wait $!
	has screen 'saved 4 snapshots'
}

test_ctrl_c_leaves_the_terminal_to_a_program_that_was_let_go() {
	at_a_terminal '--signal USR1 --max 1' "$REPL; exit 7"
	await test -d corpus/packs
	press ready '\003'
	press 'handled 1' ''
	touch quit
	wait $!
	has screen 'exited with status 7'
}

test_a_key_that_ends_the_program_ends_the_recording() {
	# The child ignores the key, and lasts until the test ends.
	at_a_terminal '--signal INT' '(trap "" INT; echo ready; while [ -e program.sh ]; do sleep 0.1; done) & exec sleep 100'
	press ready '\003'
	wait $!
	rm program.sh
	has screen 'killed by SIGINT'
	rm keys screen
	at_a_terminal '--signal QUIT' 'exec perl -e "\$| = 1; print qq(ready); sleep 100"'
	press ready '\034'
	wait $!
	has screen 'killed by SIGQUIT'
	has screen 'saved 1 snapshot'
}

test_an_unusable_corpus_is_refused_before_the_program_starts() {
	touch file
	mkdir half
	touch half/modules
	ln -s nowhere/at/all dangling
	for corpus in file file/below half dangling /proc/corpus "$(printf '%0300d' 0)"; do
		refuses 'the corpus ' unwindfuzz record -c "$corpus" -- touch started
		[ ! -e started ] || fail "$corpus was refused too late"
	done
	expect 0 unwindfuzz record -c new/corpus -- touch started
	[[ -e started && ! -e new ]]
	find . -name '.tmp-*' | is_empty
}
