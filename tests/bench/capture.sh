# shellcheck shell=bash

# take_with_gdb COUNT GDB_ARGUMENT...
take_with_gdb() {
	DEBUGINFOD_URLS='' gdb -nx -batch -iex 'set auto-load off' -ex "set \$wanted = $1" "${@:2}"
}

TAKE_SIGNALS=$ROOT/tests/bench/baselines/take_signals.py

bench_record() {
	compare_record record
	on_one_cpu compare_record '  with both programs on one CPU'
}

compare_record() {
	local count=20000 ours baseline maze=$BUILD/tests/bench/call_maze
	baseline=$(seconds take_with_gdb $count -x "$TAKE_SIGNALS" --args "$maze" $count)
	has out "^taken $count"
	ours=$(seconds unwindfuzz record --json -- "$maze" $count)
	holds ".[0].snapshots == $count"
	row "$1, signals a second" "$(jq -n "$count / $ours | round")" "a gdb Python script" "$(jq -n "$count / $baseline | round")"
	row "  only its two stops and reading the mappings" \
		"$(jq -n "$count / $(seconds "$BUILD/tests/bench/signal_stops" "$maze" $count) | round")" \
		"that script" "$(jq -n "$count / $baseline | round")"
}

# take_from_replay COUNT TRACE PROGRAM
take_from_replay() {
	"$RR" replay -q -h 127.0.0.1 -s 0 "$2" >server 2>&1 &
	await grep -q '127.0.0.1:[0-9]' server
	take_with_gdb "$1" -ex 'set sysroot /' -ex "target extended-remote $(grep -om1 '127.0.0.1:[0-9]*' server)" -x "$TAKE_SIGNALS" "$3"
	wait $!
}

bench_import_rr() {
	local count=2000 ours baseline maze=$BUILD/tests/bench/call_maze
	[ -n "$RR" ] || return 0
	rr_record trace "$maze" $count
	baseline=$(seconds take_from_replay $count trace "$maze")
	has out "^taken $count"
	ours=$(seconds unwindfuzz import trace --json)
	holds ".[0].snapshots == $count"
	row "importing an rr trace, signals a second" "$(jq -n "$count / $ours | round")" "a gdb Python script" "$(jq -n "$count / $baseline | round")"
	baseline=$(taskset -pc "$("$RR" traceinfo trace | sed -n 's/.*"bindToCpu":\([0-9]*\).*/\1/p')" $BASHPID >/dev/null &&
		seconds take_from_replay $count trace "$maze")
	row "  the same" "$(jq -n "$count / $ours | round")" "that script, bound to rr's CPU too" "$(jq -n "$count / $baseline | round")"
}

# compare_import WORK SIGNAL_COUNT COMMAND...
compare_import() (
	cd "$(mktemp -d -p .)" || exit
	local ours baseline
	rr_record trace "${@:3}"
	baseline=$(seconds "$RR" replay -a trace)
	ours=$(seconds unwindfuzz import trace --signal USR1 --json)
	holds ".[0].snapshots == $2"
	row "$1, seconds" "$ours" "rr replay -a" "$baseline"
)

# shellcheck disable=SC2016 # the recorded shell expands these
bench_import_rr_against_replay() {
	local maze=$BUILD/tests/bench/call_maze
	[ -n "$RR" ] || return 0
	compare_import "importing 4,000 signals of one process" 4000 "$maze" 4000
	compare_import "  of 16 processes in turn" 4000 sh -c 'for i in $(seq 16); do "$0" 250; done' "$maze"
	compare_import "  of 16 processes at once" 4000 --always-switch sh -c 'for i in $(seq 16); do "$0" 250 & done; wait' "$maze"
	compare_import "  of 100 processes with one signal each" 100 sh -c 'for i in $(seq 100); do "$0" 1; done' "$maze"
}
