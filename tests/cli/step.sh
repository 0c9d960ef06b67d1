# shellcheck shell=bash
# shellcheck disable=SC2016 # The dollars are jq's.
# shellcheck source=tests/stepping.sh
. "$ROOT/tests/stepping.sh"

# step FUNC PROGRAM [ARGUMENT]: the program prints what it does untraced. Leaves `show` in `out`.
step() {
	local function=$1 program=$PROGRAMS/$2
	shift 2
	"$program" "$@" >expected
	expect 0 unwindfuzz record --step "$function" --per-pc "${PER_PC:-1}" -- "$program" "$@"
	same expected out
	lacks err 'the program'
	show_all
}

test_prologues_tail_calls_the_plt_and_the_vdso() {
	PER_PC=4 step calls stepped calls
	holds 'all(.true_frames[0] == .true_frames[0] + {pc, sp, interrupted: true} and .true_frames[-1].symbol == "main")'
	holds '[.[].true_frames[-1].sp] | unique | length == 1'
	saw 'tail calls main' 'leaf calls main' '(recurse ){4}calls main' 'stepped calls main' \
		'ld-linux[^ ]* calls main' '.*(vdso|clock_gettime).* clock_gettime calls main'
	agrees_with libgcc
	# libdw forgets rbx in a function that has not saved it, and the lazy binder's CFI needs it.
	agrees_with libdw '.true_frames[1].module | startswith("ld-") | not'
	expect 0 unwindfuzz show "$(jq -rs 'map(select(.true_frames[0].symbol == "leaf"))[0].id' out)"
	has out '^True call stack'
	has out '#2 .* main\+0x'
}

test_nested_handlers_and_sigreturn() {
	export LD_BIND_NOW=1
	PER_PC=3 step signals stepped signals
	saw 'leaf handler libc.so.6 kill! signals main' 'libc.so.6 kill! signals main' \
		'leaf handler libc.so.6 kill! handler libc.so.6 kill! signals main' \
		'skipper libc.so.6 signals! main' 'tail signals main'
	agrees_with libgcc
	agrees_with libdw
}

test_longjmp_has_no_true_stack_in_its_middle() {
	export LD_BIND_NOW=1
	PER_PC=2 step jumps stepped jumps
	saw 'jumper jumps main' 'jumper libc.so.6 kill! jumps main' 'leaf jumps main'
	holds 'map(select(.true_frames == null)) | length > 0 and length < 60'
	agrees_with libgcc
	agrees_with libdw
}

test_a_longjmp_out_of_the_function_ends_the_stepping() {
	export LD_BIND_NOW=1
	step jumper stepped jumps
	saw 'jumper jumps'
	lacks stacks 'leaf|printf'
	agrees_with libgcc
}

test_the_last_snapshots_before_max_are_not_trusted_early() {
	export LD_BIND_NOW=1
	step jumper stepped jumps
	local count
	count=$(jq -s length out)
	rm -r corpus
	expect 0 unwindfuzz record --step jumper --per-pc 1 --max $((count - 4)) -- "$PROGRAMS/stepped" jumps
	same expected out
	show_all
	holds "length == $count - 4 and any(.true_frames == null)"
	agrees_with libgcc
}

test_coroutines() {
	export LD_BIND_NOW=1
	step coroutines stepped coroutines
	saw 'leaf coroutines main'
	lacks stacks 'recurse|coroutine '
	agrees_with libgcc
}

test_exceptions() {
	step game::play thrower
	saw '_Unwind_RaiseException __cxa_throw .*pitch.* .*play.* main' '.*guard.* .*pitch.* .*play.* main' \
		'[^ ]*score[^ ]* [^ ]*play[^ ]* main' '__cxa_end_catch main'
	holds 'any(.true_frames == null)'
	agrees_with libgcc
}

test_the_program_notices_nothing() {
	export LD_BIND_NOW=1
	PER_PC=2 step notices stepped notices
	equal "$(cat expected)" 104
	saw 'leaf handler libc.so.6 notices! main' 'epoll_wait notices main'
}

test_fork_and_exec() {
	export LD_BIND_NOW=1
	step forks stepped forks
	agrees_with libgcc
	rm -r corpus
	PER_PC=9 step leaf stepped forks
	saw 'leaf forks' 'leaf calls'
}

test_a_library_that_is_loaded_after_the_threads_start() {
	PER_PC=2 step cbrt stepped loads
	saw '[^ ]*cbrt[^ ]* call_loaded'
	holds 'all(.tid != .pid) and (map(.tid) | unique | length == 2)'
	agrees_with libgcc
}

test_snapshots_at_one_pc_are_bounded() {
	PER_PC=3 step recurse stepped calls
	holds 'group_by(.pc) | map(map(.occurrences) | add) | max == 3'
}

test_attaching_and_letting_go() {
	"$PROGRAMS/stepped" spins >printed &
	local pid=$! i
	await test -e ready
	refuses "no function 'cbrt'" unwindfuzz record --step cbrt -p "$pid"
	for ((i = 0; i < 8; i++)); do
		expect 0 unwindfuzz record --step calls --per-pc 1000 --max $((1 + 7 * i)) -p "$pid"
	done
	# Its pcs are soon full, so the threads are in the middle of steps when this one ends.
	timeout --preserve-status -s INT 0.5 unwindfuzz record --step calls -p "$pid"
	show_all
	agrees_with libgcc
	unwindfuzz record -c late --step cbrt --wait -p "$pid" &
	await grep -q 'TracerPid:.[1-9]' "/proc/$pid/status"
	touch stop
	wait $!
	wait "$pid"
	equal "$(cat printed)" 20
	expect 0 unwindfuzz ls -c late
	has out cbrt
}

test_functions_that_cannot_be_stepped() {
	refuses "no function 'absent'" unwindfuzz record --step absent -- "$PROGRAMS/stepped" calls
	has out '^6$'
	[ ! -e corpus ]
	refuses 'does not apply' unwindfuzz record --step main --hz 5 -- true
	refuses 'needs --step' unwindfuzz record --per-pc 5 -- true
	expect 0 unwindfuzz record --step jumps -- "$PROGRAMS/stepped" calls
	has err 'never called'
}
