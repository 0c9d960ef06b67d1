# shellcheck shell=bash
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"
# shellcheck source=tests/reproducers.sh
. "$ROOT/tests/reproducers.sh"

# record_case SIGNAL_NUMBER COMMAND...: case.uwf is its snapshot with that signal.
record_case() {
	rm -rf corpus
	expect 0 unwindfuzz record -- "${@:2}"
	cp out printed
	expect 0 unwindfuzz export -o case.uwf \
		"$(unwindfuzz ls --json | jq -rs --argjson signal "$1" 'map(select(.signal == $signal))[0].id')"
}

need_guard_regions() {
	"$PROGRAMS/guarded_stacks" late || skip_without kernel "MADV_GUARD_INSTALL needs Linux 6.13"
}

# fuzz_live STATUS RUNS COMMAND...
fuzz_live() {
	need_x86_64
	rm -rf found
	# shellcheck disable=SC2016
	expect "$1" unwindfuzz fuzz --json --seed 1 --runs "$2" -o found ${OPTIONS:+"${OPTIONS[@]}"} --live -- \
		sh -c 'exec "$@" >printed' sh "${@:3}"
}

test_the_kernel_tells_the_kinds_of_page_apart() {
	need_guard_regions
	"$PROGRAMS/page_probes" sealed,uncaptured >printed
	for answer in 'unmapped mincore 12' 'no_access mincore 0' 'no_access write 14' 'guard_region msync 0' \
		'guard_region load 1101' 'past_end load 702' 'sealed write 0' 'write_only process_vm_readv 14' \
		'own_no_access rt_sigprocmask 14' 'own rt_sigprocmask 22' 'own_guard_region access 14'; do
		has printed " $answer\$"
	done
}

test_probes_agree_with_the_kernel_in_a_worker() {
	record_case 27 "$PROGRAMS/page_probes" sealed
	local target=(-t "$PROGRAMS/page_probes.so:on_probe" --allow all --json)
	for stack in restored alternate; do
		expect 0 unwindfuzz replay "${target[@]}" --stack "$stack" case.uwf
		holds 'all(.verdict == "ok")'
	done
	expect 0 unwindfuzz edit case.uwf --set pc=0x423 -o edited.uwf
	expect 1 unwindfuzz replay "${target[@]}" edited.uwf
	holds '.[0].fault.addr == "0x423"'
	# No answer is made up for a probe that takes bytes which the case lacks.
	record_case 27 "$PROGRAMS/page_probes" uncaptured
	expect 2 unwindfuzz replay "${target[@]}" case.uwf
	holds '.[0].verdict == "incomplete"'
}

# A finding in agree() has also been confirmed in an empty process, from its own pages.
agrees_in_place() {
	OPTIONS=(--allow all --max 1 --signal PROF)
	fuzz_live 1 40 "$PROGRAMS/page_probes" "$1"
	lacks err 'leaving out'
	holds '.[-1].verdicts.ok > 0 and (map(.signature // empty) | all(test(":agree")))'
	# A wrong answer from the cache would be a crash that does not confirm.
	holds '.[-1].unconfirmed == 0'
}

test_probes_agree_with_the_kernel_in_place() {
	agrees_in_place uncaptured
}

# switches_for MODE: how often 2,000 runs and all that goes with them give up the CPU.
switches_for() {
	rm -rf found
	expect 0 env time -o switches -f %w unwindfuzz fuzz --seed 1 --runs 2000 --max 1 -o found --live -- "$PROGRAMS/hosted" "$1"
	cat switches
}

test_probes_that_repeat_do_not_halt_the_handler() {
	need_x86_64
	local plain probing
	plain=$(switches_for no-probes) probing=$(switches_for probes)
	((probing - plain < 2000 * 30 / 4)) || fail "30 probes a run took $probing switches, and none $plain"
}

test_probes_agree_in_a_program_with_sealed_data() {
	agrees_in_place sealed,uncaptured
	grep -q ' sealed ' printed || skip_without kernel "mseal needs Linux 6.10"
}

test_a_sealed_vdso_does_not_stop_a_campaign() {
	export LD_PRELOAD=$PLUGINS/seal_vdso.so ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0
	env true || { unset LD_PRELOAD; skip_without kernel "mseal needs Linux 6.10"; }
	agrees_in_place uncaptured
}

test_mincore_passes_a_guard_page_which_then_faults() {
	record_case 10 "$PROGRAMS/guarded_stacks" classic
	expect 1 unwindfuzz fuzz -t "$PROGRAMS/guarded_stacks.so:trust_mincore" case.uwf --runs 2000 --seed 1 --json -o found
	holds '.[0] | .verdict == "crash" and .grade == "plausible"'
	reproducer -t "$PROGRAMS/guarded_stacks.so:trust_mincore" "$(finding crash)"
	expect 139 ./reproducer "$PROGRAMS/guarded_stacks.so"
}

test_a_reproducer_maps_pages_that_were_not_captured() {
	record_case 10 "$PROGRAMS/guarded_stacks" classic
	local library=$PROGRAMS/guarded_stacks.so
	expect 0 unwindfuzz edit case.uwf --set fp=sp-0x10000 -o edited.uwf
	reproducer -t "$library:crash_if_mapped" edited.uwf
	expect 134 ./reproducer "$library"
}

test_a_frame_record_is_put_across_the_edge_of_a_guard() {
	record_case 10 "$PROGRAMS/guarded_stacks" classic
	expect 1 unwindfuzz fuzz -t "$PROGRAMS/guarded_stacks.so:trust_return_address" case.uwf --runs 3000 --seed 1 --json -o found
	holds '.[0] | .verdict == "crash" and .grade == "plausible"'
	expect 0 unwindfuzz show "$(finding crash)"
	has out 'across the edge of a guard page'
	has out 'SIGSEGV.*ff8'
}

test_a_handler_overflows_into_a_guard_region() {
	need_guard_regions
	record_case 10 "$PROGRAMS/guarded_stacks" near
	expect 1 unwindfuzz replay -t "$PROGRAMS/guarded_stacks.so:use_12000_bytes" --json case.uwf
	holds '.[0].verdict == "stack"'
	# The kernel lists the stacks and their guards as one mapping.
	expect 1 unwindfuzz replay -t "$PROGRAMS/guarded_stacks.so:crash_if_listed_whole" --allow all --json case.uwf
	holds '.[0].verdict == "crash"'
}

test_a_thread_that_overflows_into_a_guard_region_keeps_its_stack() {
	need_guard_regions
	record_case 11 "$PROGRAMS/guarded_stacks" overflow
	expect 0 unwindfuzz replay -t libgcc --json case.uwf
	holds '.[0].frames | length > 400 and any(.symbol == "run")'
}

test_a_guard_region_is_seen_although_the_maps_stay_the_same() {
	need_guard_regions
	record_case 10 "$PROGRAMS/guarded_stacks" late
	unwindfuzz ls --json | jq -rs 'sort_by(-.signal)[].id' | xargs -n 1 unwindfuzz show --json >out
	holds 'map(.mappings | map(select(.access == "---p")) | length) | .[1] == .[0] + 3'
}

test_a_handler_is_entered_again_where_its_signal_is_not_blocked() {
	fuzz_live 1 600 "$PROGRAMS/own_handlers" table nodefer
	signatures_are crash:on_table
	holds '.[0].grade == "plausible"'
	local file
	file=$(finding crash)
	repeats 3 "$file"
	expect 0 unwindfuzz show --json "$file"
	holds '.[0].edits | any(.kind == "reentry")'
	# The last such edit counts, and the handler makes no ninth call.
	expect 0 unwindfuzz edit "$file" --set reentry_steps_after_call_9=0 -o late.uwf
	expect 0 unwindfuzz replay -t in-place --run-recorded-code late.uwf
	refuses 'too large' unwindfuzz edit "$file" --set reentry_steps_after_call_0=65537 -o far.uwf
}

test_a_signal_that_cannot_come_again_does_not() {
	fuzz_live 0 400 "$PROGRAMS/own_handlers" table blocked
	fuzz_live 0 400 "$PROGRAMS/own_handlers" table resethand
}

test_a_blocked_signal_comes_again_once_it_is_unblocked() {
	fuzz_live 1 2500 "$PROGRAMS/own_handlers" table unblocks
	signatures_are crash:on_table
}

test_a_handler_that_is_entered_again_gets_its_registers_back() {
	fuzz_live 0 600 "$PROGRAMS/own_handlers" vectors nodefer
}

test_damage_to_a_runtimes_data_is_corrupt() {
	fuzz_live 0 2500 "$PROGRAMS/own_handlers" runtime blocked
	OPTIONS=(--corrupt)
	fuzz_live 1 2500 "$PROGRAMS/own_handlers" runtime blocked
	holds 'map(.grade // empty) | all(. == "corrupt")'
}

test_an_edit_that_cannot_happen_is_graded_corrupt() {
	record_case 10 "$PROGRAMS/guarded_stacks" classic
	grade() {
		expect 0 unwindfuzz edit case.uwf --set "$1" -o edited.uwf
		unwindfuzz show --json edited.uwf | jq -r .grade
	}
	equal "$(grade '[sp+8]=0') $(grade signal_argument=26) $(grade signal_argument=11)" 'plausible plausible corrupt'
	[ "$(uname -m)" != x86_64 ] || equal "$(grade '[fs_base-16]=0')" corrupt
}

test_a_walk_after_a_wild_call_is_judged() {
	need_x86_64
	expect 0 unwindfuzz record --step dispatch --max 20 -- "$PROGRAMS/own_handlers" wild blocked
	# libunwind 1.6 loses the caller, and 1.8 finds it.
	unwindfuzz replay -t libunwind --json >out || equal $? 1
	holds 'map(select(.frames[0].pc == "0x4d0")) | all(.judged and (.verdict == "wrong" or (.frames[1:4] | map(.symbol)) == ["fire", "dispatch", "main"]))'
	holds 'map(select(.frames | any(.pc == "0x4d0") | not)) | all(.verdict == "ok")'
	expect 1 unwindfuzz replay -t libdw --json
	holds 'map(select(.frames[0].pc == "0x4d0")) | all(.verdict == "wrong")'
	lacks out 'wrong:cfi'
	# A walk by frame pointers cannot be expected to find that caller.
	unwindfuzz replay -t frame-pointer --json >out || equal $? 2
	holds 'all(.verdict != "wrong")'
}

test_a_sample_has_as_much_extended_state_as_a_real_signal_frame() {
	need_x86_64
	record_case 10 "$PROGRAMS/guarded_stacks" classic
	expect 0 unwindfuzz record -c sampled --step dispatch --max 1 -- "$PROGRAMS/own_handlers" wild blocked
	size() {
		unwindfuzz show "$@" | grep -o '[0-9]* bytes of extended state'
	}
	equal "$(size -c sampled "$(unwindfuzz ls -c sampled --json | jq -rs '.[0].id')")" "$(size case.uwf)"
}

test_a_handler_is_entered_again_under_rr() {
	need_x86_64
	record_trace "$PROGRAMS/own_handlers" table nodefer
	expect 1 unwindfuzz fuzz --rr trace --json --seed 1 --runs 200 -o found
	signatures_are crash:on_table
}
