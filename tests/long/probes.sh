# shellcheck shell=bash
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

# The handler follows frame pointers, and probes each address first, in five ways between them.

test_a_million_cases_on_a_handler_that_probes_memory_find_nothing() {
	expect 0 unwindfuzz record -- "$PROGRAMS/own_handlers" walker blocked
	expect 0 unwindfuzz record -- "$PROGRAMS/guarded_stacks" classic
	# This fails on a kernel that has no guard regions.
	unwindfuzz record -- "$PROGRAMS/guarded_stacks" late || true
	profiler_corpus
	expect 0 unwindfuzz fuzz -t "$PROGRAMS/own_handlers.so:on_walker" --runs 1000000 --seed 1 --json -o found
	holds '.[-1] | .execs == 1000000 and .findings == 0 and .verdicts.ok > 800000'
}

test_a_million_cases_in_place_find_nothing() {
	need_x86_64
	expect 0 unwindfuzz fuzz --live --runs 950000 --seed 1 --json -o found -- "$PROGRAMS/own_handlers" walker blocked
	holds '.[-1] | .execs == 950000 and .verdicts.ok > 800000'
	expect 0 unwindfuzz fuzz --live --runs 50000 --seed 1 --json -o reentered -- "$PROGRAMS/own_handlers" walker nodefer
	holds '.[-1] | .execs == 50000 and .verdicts.ok > 40000'
}

test_a_finding_of_reentry_minimizes_to_that_edit() {
	need_x86_64
	expect 1 unwindfuzz fuzz --live --runs 600 --seed 1 --json -o found -- "$PROGRAMS/own_handlers" table nodefer
	expect 0 unwindfuzz minimize --run-recorded-code "$(finding crash)" -o small.uwf
	repeats 20 small.uwf
	expect 0 unwindfuzz show --json small.uwf
	holds '.[0].edits | map(.kind) == ["reentry"]'
}
