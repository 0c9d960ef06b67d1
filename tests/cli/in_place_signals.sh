# shellcheck shell=bash
# Which signals a campaign in place takes, how its jobs share them, and programs with a filter.
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

FUZZ=(unwindfuzz fuzz --json --seed 1 --mutations bad-pc -o found)

# Runs a command that cannot suspend a seccomp filter.
without_admin() {
	if [ "$(id -u)" = 0 ]; then setpriv --bounding-set -sys_admin "$@"; else "$@"; fi
}

test_signals_are_spread_over_the_run_and_its_pcs() {
	need_x86_64
	expect 1 "${FUZZ[@]}" --live --max 6 --runs 400 -- "$PROGRAMS/phases" 0.25
	signatures_are crash:crash_early crash:crash_late
	has err '^took 6 signals at [56] distinct pcs'
}

test_after_leaves_out_the_start() {
	need_x86_64
	# shellcheck disable=SC2016
	expect 1 "${FUZZ[@]}" --live --signal PROF --after 1 --max 2 --runs 100 -- \
		sh -c '"$0" backtrace >printed; sleep 1; "$0" state >printed' "$PROGRAMS/hosted"
	signatures_are crash:crash_here,on_state
	refuses 'no signal reached a handler after the first 30 s' \
		"${FUZZ[@]}" --live --after 30 -- "$PROGRAMS/hosted" backtrace
	refuses 'need --rr TRACE or --live' unwindfuzz fuzz -t libgcc --after 1 -o found
}

test_jobs_share_the_runs_and_find_the_same() {
	fuzz_hosted live 1 state --runs 200 -j 2
	signatures_are crash:crash_here,on_state
	holds '.[-1] | .execs == 200 and .verdicts.ok > 50'
	repeats 1 "$(finding crash_here)"
	refuses 'no handler returned' unwindfuzz fuzz --live -j 2 --signal TERM -o none -- "$PROGRAMS/hosted" fatal
	equal "$(grep -c 'leaving out' err)" 1
}

test_a_filter_is_suspended_for_the_fork() {
	need_x86_64
	local admin_bit=21
	if ! grep -q '^Seccomp:.0' /proc/self/status || ((~0x$(sed -n 's/^CapEff:.//p' /proc/self/status) >> admin_bit & 1)); then
		skip_without kernel "suspending a seccomp filter takes CAP_SYS_ADMIN"
	fi
	expect 1 "${FUZZ[@]}" --live --max 2 --runs 100 -- "$PROGRAMS/phases" 0.05 threads
	lacks err 'without a fork'
	finding crash_
	has survived yes
}

test_a_filtered_program_is_copied_from_outside() {
	need_x86_64
	# The handler aborts if another thread ran during the copy.
	expect 1 without_admin "${FUZZ[@]}" --live --max 2 --runs 100 -- "$PROGRAMS/phases" 0.05 threads
	has err 'copied without a fork'
	has survived yes
	holds 'map(.signature // empty) | all(test("crash_(early|late)"))'
	repeats 1 "$(finding crash_)"
}

test_a_filtered_program_that_is_too_large_is_refused() {
	need_x86_64
	refuses 'seccomp filter might kill it.* MiB' without_admin "${FUZZ[@]}" --live -- "$PROGRAMS/phases" 0.02 large
	has survived yes
}

test_a_program_outlives_being_let_go_under_its_filter() {
	need_x86_64
	expect 1 without_admin "${FUZZ[@]}" --live --max 1 --runs 50 -- "$PROGRAMS/phases" 0.05 threads
	has survived yes
}
