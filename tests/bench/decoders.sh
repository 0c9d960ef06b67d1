# shellcheck shell=bash

# decoder_rate TARGET NAME: cases a second.
decoder_rate() {
	unwindfuzz fuzz -t "$1" --time 3 --seed 1 -o "found-$2" --json >out 2>err || [ $? = 1 ]
	jq -s '.[-1] | .execs / .seconds | round' out
}

bench_decoders() {
	expect 0 unwindfuzz record --step work --branches -- "$PROGRAMS/branchy"
	row "fuzzing branch-trace, cases a second" "$(decoder_rate branch-trace own)" \
		"the same decoder as a program" "$(decoder_rate 'exec:unwindfuzz decode -' program)"
	[ "$(uname -m)" != x86_64 ] || row "fuzzing libipt, cases a second" "$(decoder_rate libipt libipt)"
}
