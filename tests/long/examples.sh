# shellcheck shell=bash

test_a_million_cases_on_each_correct_example_find_nothing() {
	profiler_corpus
	expect 0 unwindfuzz record -- "$PROGRAMS/witness" all
	expect 0 unwindfuzz record --step outer -- "$PROGRAMS/handwritten"
	for kind in native callback; do
		cc -O2 -shared -fPIC -I"$ROOT/include" "$ROOT/examples/${kind}_target.c" -o "$kind.so"
	done
	for target in frame-pointer native.so callback.so "$BUILD"/examples/{chained_pc,big_buffer,lost_vectors}.so:mended; do
		expect 0 unwindfuzz fuzz -t "$target" --runs 1000000 -o found --json
		holds '.[0].execs == 1000000 and .[0].incomplete < 700000'
	done
}
