# shellcheck shell=bash disable=SC2016
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

# debug FILE COMMAND...
debug() {
	printf '%s\n' "${@:2}" >commands
	expect 1 unwindfuzz replay --gdb --run-recorded-code "$1" <commands
}

test_a_live_finding_runs_contained_under_gdb() {
	fuzz_hosted live 1 leak --runs 100 --mutations bad-pc
	local file
	file=$(finding crash_here)
	cat written shared >before
	refuses 'runs the code of the program' unwindfuzz replay --gdb "$file"
	debug "$file" 'info symbol $pc' 'break send' continue 'bt 2' finish 'call (int)unlink(leak.path)' \
		delete continue 'bt 3' continue
	has out 'on_leak in section'
	has out 'Breakpoint 1, .*send'
	has out '\$[12] = 0$'
	has out 'received signal SIGSEGV'
	has out '#0 .*crash_here '
	has out '#2 +<signal handler called>'
	has err 'stays contained'
	lacks out '^signal'
	cat written shared | same - before
}

test_gdb_stops_at_a_fault_before_the_programs_handler_for_it() {
	fuzz_hosted live 1 recover --runs 100
	debug "$(finding crash_here)" 'break on_fault' continue 'bt 1' continue 'bt 1'
	has out 'received signal SIGSEGV'
	has out '#0 .*on_recover '
	has out '#0 +on_fault '
}

test_an_edited_live_case_needs_no_target() {
	fuzz_hosted live 1 backtrace --runs 30
	expect 0 unwindfuzz edit "$(echo found/unsafe-*.uwf)" --set pc=0x423 -o edited.uwf
	refuses 'runs the code of the program' unwindfuzz replay edited.uwf
	expect 1 unwindfuzz replay --run-recorded-code --json edited.uwf
	holds '.[0] | .target == "in-place" and .verdict == "crash" and .fault.addr == "0x423"'
	debug edited.uwf 'p/x ((long *)$rdx)[21]' continue 'bt 9'
	has out ' = 0x423$'
	has out '_Unwind_Backtrace'
}
