# shellcheck shell=bash

test_spans_nest_in_a_million_damaged_traces() {
	DAMAGED_TRACES=1000000 expect 0 "$BUILD/tests/unit/branch/decoder"
	has out 'OK \] spans_nest_whatever_the_damage'
}
