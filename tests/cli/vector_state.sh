# shellcheck shell=bash

# eaten MODE OPTION...: runs the check in a process that loses its upper halves.
eaten() {
	grep -qw avx /proc/cpuinfo || skip_without cpu "this CPU has no AVX"
	expect 1 env LANE_EATER="$1" LD_PRELOAD="$PLUGINS/lane_eater.so" ASAN_OPTIONS="$ASAN_OPTIONS:verify_asan_link_order=0" \
		unwindfuzz doctor --vector-state "${@:2}"
}

test_a_sound_machine_keeps_its_widest_registers() {
	local widest=xmm
	! grep -qw avx /proc/cpuinfo || widest=ymm
	! grep -qw avx512f /proc/cpuinfo || widest=zmm
	expect 0 unwindfuzz doctor --vector-state --time 0.3 --json
	holds "length == 3 and all(.ok and .events > 0 and .changes == [] and (.registers | startswith(\"$widest\")))"
	refuses 'no effect without --vector-state' unwindfuzz doctor --time 1
}

test_halves_lost_in_a_signal_are_named() {
	eaten handler --time 0.3 --json
	holds 'map([.check, .ok]) == [["vector-signals", false], ["vector-switches", true], ["vector-exits", true]]'
	holds '.[0].changes == [range(16) | "ymm\(.) bits 128-255 zeroed"]'
	eaten handler --time 0.1
	has out '^no +vector-signals .*lost their contents'
	has out 'ymm7 bits 128-255 zeroed'
}

test_halves_lost_at_any_instruction_fail_the_switch_check() {
	eaten timer --time 1.5 --json
	holds '.[1] | .check == "vector-switches" and .lost_rounds > 0 and any(.changes[]; . == "ymm15 bits 128-255 zeroed")'
}
