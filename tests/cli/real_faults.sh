# shellcheck shell=bash
# A quick part of tests/long/real_faults.sh.
# shellcheck source=tests/faults.sh
. "$ROOT/tests/faults.sh"

test_libgcc_reads_at_a_bad_pc() {
	profiler_corpus
	finds_the_read_at_a_bad_pc
}

test_libdw_allocates_for_a_huge_register_number() {
	profiler_corpus
	finds_the_huge_register_number
}

test_libgcc_runs_an_endless_expression() {
	profiler_corpus
	finds_the_endless_expression libgcc libgcc_s 2000
}
