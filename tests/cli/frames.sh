# shellcheck shell=bash
# The frames of a program's own handler, and sweeps of generated code.
# shellcheck source=tests/sweeps.sh
. "$ROOT/tests/sweeps.sh"
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

WALKERS=$PROGRAMS/walkers
IDS=profiler::store:2:1:16:8

# sweep_handler STATUS MODE OPTION...
sweep_handler() {
	need_x86_64
	rm -rf found
	sweep "$1" --handler PROF --only walkers --allow all "${@:3}" -o found -- "$WALKERS" "$2" 0
}

test_known_walkers_are_judged_with_no_flag() {
	for mode in backtrace callback; do
		sweep_handler 0 $mode
		holds '.[-1] | .handler_walks.judged > 30 and .handler_walks.judged > .handler_verdicts.ok / 2'
	done
	# Instructions that ran before the handler was there are visited again, and counted once.
	holds '.[-1] | .instructions == (.modules | map(.instructions) | add)'
	# One that ends its walk on purpose is not wrong, and has not been judged.
	sweep_handler 0 shallow
	holds '.[-1] | .handler_walks.judged == 0 and .handler_verdicts.ok > 30'
	has err 'no walk of the handler was judged'
}

test_frames_are_read_where_the_flag_says() {
	sweep_handler 0 backtrace --frames store:1:2
	holds '.[-1].handler_walks.judged > 30'
	sweep_handler 0 skips
	sweep_handler 1 skips --frames store:1:2
	holds '.[:-1] | all(.verdict == "wrong" and .cause.blame == "unwinder")'
	# The finding remembers where.
	expect 0 unwindfuzz minimize --allow all --run-recorded-code "$(jq -rs '.[0].file' out)" -o small.uwf
	expect 1 unwindfuzz replay --run-recorded-code --json small.uwf
	holds '.[0] | .verdict == "wrong" and .judged and .wrong_frame == 1 and (.frames[0].module | endswith("walkers"))'
}

test_a_walk_of_more_frames_than_the_stack_holds_is_a_loop() {
	need_x86_64
	local options=(fuzz --live --max 2 --mutations cycle --runs 300 --seed 1 --json)
	TIMER=1 expect 1 unwindfuzz "${options[@]}" --frames store:1:2 -o found -- "$WALKERS" deep 0.3
	holds '.[:-1] | all(.signature == "in-place:loop:on_signal")'
	expect 1 unwindfuzz replay --run-recorded-code --json found
	holds 'all(.verdict == "loop")'
	TIMER=1 expect 0 unwindfuzz "${options[@]}" --frames store:1:2 -o none -- "$WALKERS" bounded 0.3
	holds '.[-1].mean_frames > 20'
	TIMER=1 expect 1 unwindfuzz "${options[@]}" -o endless -- "$WALKERS" callback 0.3
	holds 'any(.verdict == "loop") and all(.verdict != "hang")'
}

test_a_missed_root_in_generated_code_is_named() {
	need_x86_64
	NAMES=1 sweep 1 --handler PROF --only jit --frames $IDS -o found -- "$WALKERS" lost 0.1
	rm "$(<printed)"
	holds '.[:-1] | map([.verdict, .cause.blame, .cause.module, .cause.symbol, .occurrences]) == [["wrong", "unwinder", "[jit]", "leaf stub", 3]]'
	holds '.[-1] | .instructions == 11 and .handler_walks.missed_root == 3'
	id=$(jq -rs '.[0].cause.id' out)
	expect 1 unwindfuzz replay --run-recorded-code --json found
	holds ".[0] | .cause.id == \"$id\" and (.frames | map(.pc)) == [\"0x5100\"]"
	expect 0 unwindfuzz minimize --run-recorded-code found/*.uwf -o small.uwf
	expect 1 unwindfuzz replay --run-recorded-code --json small.uwf --html page.html --sarif log.sarif
	holds ".[0].cause.id == \"$id\""
	expect 0 unwindfuzz show --bug-report small.uwf
	has out 'leaf stub'

	sweep 1 --handler PROF --only jit --frames $IDS -o unnamed -- "$WALKERS" lost 0.1
	holds '.[:-1] | map(.cause.symbol) == [null]'
	has err 'some generated code has no name'
}

# Outside the generated code this walker has no frames, and rightly so.
test_a_root_that_has_returned_is_not_missed() {
	need_x86_64
	sweep 0 --handler PROF --only jit --only walkers --frames $IDS -o found -- "$WALKERS" whole 0.1
	holds '.[-1] | .handler_walks.reached_root >= 11 and .handler_walks.missed_root == 0'
	holds '.[-1].modules | map(select(.module == "[jit]").instructions) == [11]'
}

test_a_frames_option_that_reads_nothing_is_refused() {
	need_x86_64
	for option in store store:1 store:1:1 store:0:2 store:1:7 :1:2 store:1:2:4 store:1:2:16:9; do
		expect 2 unwindfuzz sweep --handler PROF --frames $option -o found -- true
		has err 'FUNC:ARRAY:COUNT'
	done
	expect 2 unwindfuzz sweep --frames store:1:2 -o found -- true
	has err 'goes with --handler'
	expect 2 unwindfuzz fuzz -t libgcc --frames store:1:2 -o found
	has err "for a program's own handler"
	sweep_handler 2 backtrace --frames stoer:1:2
	has err 'no module of the program has that function'
	TIMER=1 expect 2 unwindfuzz fuzz --live --max 1 --runs 10 --frames $IDS -o found -- "$WALKERS" bounded 0.1
	has err 'never called that function'
}
