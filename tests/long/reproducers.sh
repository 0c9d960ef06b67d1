# shellcheck shell=bash
# shellcheck source=tests/reproducers.sh
. "$ROOT/tests/reproducers.sh"

test_every_crash_and_loop_of_a_campaign_repeats_in_c() {
	profiler_corpus
	local target file verdict signal wanted status
	for target in libgcc libunwind llvm-libunwind; do
		expect 1 unwindfuzz fuzz -t "$target" --corrupt --runs 10000 --seed 1 -o "$target" --json
		jq -r 'select(.verdict == "crash" or .verdict == "loop") | "\(.file) \(.verdict)"' out >files
		while read -r file verdict; do
			reproducer "$file"
			signal=$(unwindfuzz show --json "$file" | jq '.fault.signal // 0')
			wanted=$((signal ? 128 + signal : 1)) status=0
			./reproducer >printed 2>&1 || status=$?
			# LLVM lets a corrupt expression pop the variables of its own function, which hold
			# other values in another process. So it may die of another signal.
			if [[ $target = llvm-libunwind && $signal != 0 && $status -gt 128 ]] &&
				unwindfuzz show --json "$file" | jq -e '.grade == "corrupt"' >/dev/null; then
				wanted=$status
			fi
			echo "$file $verdict $status $wanted" >>results
		done <files
	done
	[ "$(wc -l <results)" -ge 20 ] || fail "only $(wc -l <results) findings"
	! awk '$3 != $4' results | grep . || fail "of $(wc -l <results), these end in another way"
}
