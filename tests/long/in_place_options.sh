# shellcheck shell=bash
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

test_a_lost_library_and_a_held_lock_are_found_under_rr() {
	need_x86_64
	record_trace "$PROGRAMS/surrounded" stale
	expect 1 unwindfuzz fuzz --json --seed 1 --runs 30 -o found --mutations module-gone --allow dl_iterate_phdr --rr trace
	signatures_are crash:on_stale
	refuses 'cannot unload a library' unwindfuzz replay --gdb --run-recorded-code "$(finding crash)"
	record_trace "$PROGRAMS/surrounded" locking
	expect 1 unwindfuzz fuzz --json --seed 1 --runs 30 -o locks --mutations lock-held --allow malloc,dl_iterate_phdr --rr trace
	signatures_are unsafe:getenv:on_locking unsafe:pthread_mutex_lock:on_locking
}

test_after_leaves_out_the_start_of_a_trace() {
	need_x86_64
	# shellcheck disable=SC2016
	record_trace sh -c '"$0" backtrace; sleep 3; "$0" state' "$PROGRAMS/hosted"
	expect 1 unwindfuzz fuzz --json --seed 1 --mutations bad-pc -o found --rr trace --signal PROF --after 3 --runs 100
	signatures_are crash:crash_here,on_state
	refuses 'after the first 600 s' unwindfuzz fuzz --json --seed 1 --mutations bad-pc -o found --rr trace --after 600
}

test_gdb_stops_where_a_hang_runs_out_of_time() {
	fuzz_hosted live 1 loop --runs 20 --mutations bad-pc
	printf '%s\n' continue bt >commands
	expect 1 unwindfuzz replay --gdb --run-recorded-code "$(finding hang)" <commands
	has out 'received signal SIGXCPU'
	has out '#[01] .*on_loop '
}

test_jobs_share_a_trace() {
	fuzz_hosted rr 1 state --runs 200 -j 2
	signatures_are crash:crash_here,on_state
	holds '.[-1] | .execs == 200 and .verdicts.ok > 50'
	repeats 1 "$(finding crash_here)"
}
