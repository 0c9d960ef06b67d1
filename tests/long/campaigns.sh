# shellcheck shell=bash

test_a_million_cases_on_a_correct_target_find_nothing() {
	profiler_corpus
	expect 0 unwindfuzz record -- "$PROGRAMS/witness" all
	expect 0 unwindfuzz fuzz -t "$PLUGINS/checked_walker.so" --runs 1000000 -o found
}

test_every_libgcc_crash_of_many_campaigns_minimizes_and_repeats() {
	profiler_corpus profiler 100
	expect 0 unwindfuzz record -c witness -- "$PROGRAMS/witness" all
	# shellcheck disable=SC2016 # the recorded shell expands it
	expect 0 unwindfuzz record -c shell --hz 500 -- bash -c 'for ((i = 0; i < 50000; i++)); do x=${i//1/2}; done'
	for corpus in profiler witness shell; do
		for seed in {1..8}; do
			expect 1 unwindfuzz fuzz -t libgcc -c "$corpus" --runs 300000 --seed "$seed" -o "$corpus-$seed" --json
			jq -rs 'map(select(.verdict == "crash")) | group_by(.signature)[] | min_by(.rank).file' out >>crashes
		done
	done
	rm -rf profiler witness shell
	for file in $(<crashes); do
		expect 0 unwindfuzz minimize "$file" -o small.uwf --json
		jq -c '{signature, bytes, edits}' out >brief && mv brief out
		# A record across a guard's edge also needs the word in its readable half.
		holds '.[0] | (.edits | map(select(.class != "W" or .kind != "memory")) | length) <= 2 and .bytes <= 65536'
		expect 1 unwindfuzz replay --json "$file" small.uwf small.uwf
		holds '.[0].signature == .[1].signature and .[1] == .[2]'
		# Each frame may need a page of the index and one of the tables, and each module the start of both.
		holds "$(zstd -dc small.uwf | wc -c) <= ([65536, 8192 * (.[1].frames | length + (map(.module) | unique | length) + 2)] | max)"
	done
}
