# shellcheck shell=bash
# A quick part of tests/long/real_faults.sh.
# shellcheck source=tests/faults.sh
. "$ROOT/tests/faults.sh"

test_libgcc_reads_at_a_bad_pc() {
	profiler_corpus
	finds_the_read_at_a_bad_pc
}
