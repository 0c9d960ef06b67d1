# shellcheck shell=bash

bench_jobs() {
	profiler_corpus corpus 100
	local rates=() jobs
	for jobs in 1 2; do
		unwindfuzz fuzz -t libgcc -j "$jobs" --time 10 --seed 1 -o "found-$jobs" --json >out 2>err || [ $? = 1 ]
		rates+=("$(jq -s '.[-1] | .execs / .seconds | round' out)")
	done
	row "fuzzing libgcc with -j 2, cases a second" "${rates[1]}" "with -j 1" "${rates[0]}"
}
