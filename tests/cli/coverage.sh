# shellcheck shell=bash
# shellcheck source=tests/coverage.sh
. "$ROOT/tests/coverage.sh"

PLUGIN=(-t ./nested.so:handler sample.uwf)
FUNCTIONS='(.[-1].reached[0].functions | INDEX(.symbol))'

test_a_worker_finds_a_nested_fault_only_with_coverage() {
	sample_case
	build_nested -s
	fuzz_nested 0 5000 "${PLUGIN[@]}" --no-coverage
	holds '.[0].execs == 5000 and .[0].reached == []'
	lacks err 'reached in'
	fuzz_nested 1 5000 "${PLUGIN[@]}"
	has_the_nested_fault
	has err '^reached in nested.so: 3 of [0-9]+ functions, and [0-9]+ of their [0-9]+ blocks$'
	jq -c 'del(.seconds)' out >first
	fuzz_nested 1 5000 "${PLUGIN[@]}"
	jq -c 'del(.seconds)' out | same first -
	expect 1 unwindfuzz replay -t ./nested.so:handler found --json
	holds ".[0] | [.signature, .cause.id] == $(jq -sc '.[0] | [.signature, .cause.id]' first)"
}

test_a_fork_finds_a_nested_fault_only_with_coverage() {
	build_nested_program -s
	fuzz_nested 0 3000 --no-coverage --live --max 1 -- ./nested
	holds '.[0].execs == 3000'
	fuzz_nested 1 3000 --live --max 1 -- ./nested
	has_the_nested_fault
	# One of the three is reached only through a pointer, and the program's own code never.
	holds '.[1].reached | length == 1 and (.[0].functions | length) == 3'
	repeats 1 found/*.uwf
}

test_reports_list_the_functions_and_blocks_that_ran() {
	sample_case
	build_nested
	fuzz_nested 0 1 "${PLUGIN[@]}"
	holds "$FUNCTIONS"' | keys == ["dispatch", "handler", "read_record"] and (.read_record.missed | length) >= 3'
	jq -r '.reached[0].functions[] | .reached[], .missed[]' out | sort >blocks
	objdump -d nested.so | sed -n 's/^ *\([0-9a-f]*\):\t.*\t.*/0x\1/p' | sort | comm -13 - blocks | is_empty
	local missed
	missed=$(jq -rs "$FUNCTIONS.read_record.missed[-1][2:]" out)
	expect 0 unwindfuzz report found -o page.html --markdown page.md
	has page.html "read_record .*<s>$missed</s>"
	lacks page.html never_called
	# shellcheck disable=SC2016 # Markdown's code spans
	has page.md '^\| `handler` \| `nested.so` \| 3 of [0-9]+ functions'

	# Jobs add up, and so do the campaigns in a folder.
	expect 1 unwindfuzz fuzz "${PLUGIN[@]}" --json --seed 1 --runs 10000 -j 2 -o found
	holds "$FUNCTIONS"' | .read_record.missed == [] and .dispatch.missed == [] and (.dispatch.reached | length) >= 9'
	expect 0 unwindfuzz report found -o page.html
	has page.html "read_record .*<b>$missed</b>"
	sed -i 's/"missed":\[/&1,/' found/.campaign/history/*.json
	refuses "'reached' is missing or wrong" unwindfuzz report found -o page.html
}

test_a_target_that_reads_its_own_code_gives_no_finding() {
	sample_case
	local reaction
	for reaction in 'abort()' '((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX]++'; do
		build_nested "-DCHECKS_CODE=$reaction"
		fuzz_nested 0 300 "${PLUGIN[@]}"
		has err 'going on without coverage, since .* read its own code'
		holds '.[0] | .verdicts.ok > 250 and .verdicts.crash + .verdicts.clobber == 1 and .unconfirmed == 0 and .reached == []'
	done
	build_nested_program '-DCHECKS_CODE=__builtin_trap()'
	fuzz_nested 0 300 --live --max 1 -- ./nested
	has err 'going on without coverage'
	holds '.[0].verdicts.crash == 1 and .[0].unconfirmed == 0'
}

test_breakpoints_spare_threads_forks_and_a_target_that_blocks_them() {
	sample_case
	local oddity
	for oddity in USES_THREAD FORKS; do
		build_nested -D$oddity
		fuzz_nested 0 30 "${PLUGIN[@]}" --allow all
		holds '.[0] | .verdicts.ok > 20 and .verdicts.crash == 0 and (.reached | length) == 1'
	done
	build_nested -DBLOCKS_SIGNALS
	fuzz_nested 0 300 "${PLUGIN[@]}"
	has err 'going on without coverage, since the target blocks SIGTRAP'
	holds '.[0].verdicts | .ok > 250 and .crash == 1'
}
