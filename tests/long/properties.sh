# shellcheck shell=bash
# shellcheck source=tests/properties.sh
. "$ROOT/tests/properties.sh"

test_the_order_of_many_random_cases_changes_no_verdict() {
	for seed in 2 3; do
		order_changes_no_verdict $seed 60 libgcc libdw libunwind libunwind-backtrace llvm-libunwind frame-pointer
	done
}

test_minimizing_keeps_the_signature_of_every_finding() {
	# libdw needs about as long as this timeout to fill the default limit of memory.
	for target in libgcc libdw libunwind llvm-libunwind; do
		minimizing_keeps_the_signature 4 100 -t $target --corrupt --runs 20000 --timeout 0.2 --memory-limit 32
	done
}
