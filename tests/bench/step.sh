# shellcheck shell=bash

bench_step() {
	compare_step 'record --step'
	on_one_cpu compare_step '  with both programs on one CPU'
}

compare_step() {
	local program=("$PROGRAMS/stepped" counts) steps ours bare
	# With no bound for each pc, there is one snapshot for each instruction.
	ours=$(seconds unwindfuzz record -c all --json --step counts --per-pc 1000000000 -- "${program[@]}")
	steps=$(unwindfuzz ls -c all --json | jq -n '[inputs.occurrences] | add')
	bare=$(jq -n "$steps / $(seconds "$BUILD/tests/bench/step_loop" "$steps" "${program[@]}") | round")
	row "$1, instructions a second" \
		"$(jq -n "$steps / $(seconds unwindfuzz record --step counts -- "${program[@]}") | round")" \
		"bare ptrace single-step" "$bare"
	row "  with a snapshot at every one" "$(jq -n "$steps / $ours | round")" "the same" "$bare"
}
