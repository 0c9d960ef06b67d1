# shellcheck shell=bash
# Every fault in docs/known-faults.md.
# shellcheck source=tests/faults.sh
. "$ROOT/tests/faults.sh"

test_libgcc_reads_at_a_bad_pc() {
	profiler_corpus
	finds_the_read_at_a_bad_pc
}

test_libunwind_reads_across_a_mappings_end() {
	profiler_corpus
	finds_the_read_across_a_mappings_end libunwind
	finds_the_read_across_a_mappings_end libunwind-backtrace
}

test_every_unwinder_follows_a_cycle() {
	profiler_corpus
	for target in libgcc libdw libunwind llvm-libunwind; do
		finds_a_cycle "$target"
	done
}

test_native_unwinders_run_an_endless_expression() {
	profiler_corpus
	finds_the_endless_expression libgcc libgcc_s
	finds_the_endless_expression libunwind libunwind
	finds_the_endless_expression llvm-libunwind libunwind
}

test_libdw_allocates_for_a_huge_register_number() {
	profiler_corpus
	finds_the_huge_register_number
}

test_broken_tables_crash_libgcc_in_many_places() {
	profiler_corpus
	finds_faults_in_broken_tables libgcc libgcc_s 19
}

test_broken_tables_crash_llvm_libunwind_in_many_places() {
	profiler_corpus
	finds_faults_in_broken_tables llvm-libunwind libunwind 17
}

# DW_OP_deref_size, in a DW_CFA_def_cfa_expression.
test_libdw_follows_a_null_pointer_in_a_cfa_expression() {
	profiler_corpus
	campaign_finds libdw crash 'only_tables and (written | test("0f .*94")) and .fault.addr == "0x10"
		and .fault.module == "libdw.so.1"' --corrupt --runs 100000
}

test_a_signal_frame_at_a_bad_sp_crashes_the_native_unwinders() {
	profiler_corpus
	for target in libgcc libunwind llvm-libunwind; do
		campaign_finds "$target" crash '.grade == "plausible" and .fault.signal == 11
			and any(.edits[]; .class == "G") and .frames[-1].module == "libc.so.6"' --runs 20000
	done
}
