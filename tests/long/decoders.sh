# shellcheck shell=bash
# shellcheck source=tests/traces.sh
. "$ROOT/tests/traces.sh"

test_a_million_cases_on_the_bundled_decoder() {
	record_trace work branchy
	local mode
	for mode in signals jumps coroutines forks loads; do
		record_trace $mode stepped $mode
	done
	record_trace main thrower
	expect 0 unwindfuzz fuzz -t branch-trace ./*.uwf --runs 1000000 --seed 1 --corrupt -o found --json
	holds '.[-1] | .execs == 1000000 and .findings == 0 and .incomplete == 0'
}

test_a_long_text_becomes_several_traces() {
	"$PROGRAMS/branch_text" 300000 plain >trace.txt
	expect 0 unwindfuzz import trace.txt
	has err 'became 2 traces'
	expect 0 unwindfuzz ls --json
	holds "map(.records) | add == $(grep -c . trace.txt)"
	expect 0 unwindfuzz replay -t branch-trace
	has err '2 cases: 2 ok'
}
