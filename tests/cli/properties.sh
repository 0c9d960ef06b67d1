# shellcheck shell=bash
# shellcheck source=tests/properties.sh
. "$ROOT/tests/properties.sh"

test_the_order_of_random_cases_changes_no_verdict() {
	order_changes_no_verdict 1 14 libgcc libdw libunwind
}

test_minimizing_keeps_the_signature() {
	minimizing_keeps_the_signature 1 4 -t libgcc --runs 3000
	minimizing_keeps_the_signature 2 4 -t libgcc --corrupt --runs 300 --timeout 0.1
	minimizing_keeps_the_signature 3 3 -t llvm-libunwind --runs 3000
}
