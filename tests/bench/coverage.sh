# shellcheck shell=bash

# cpu_rate OPTION...: the cases of a campaign for each second of CPU time, in all its processes.
cpu_rate() {
	local TIMEFORMAT='%U + %S' seconds
	seconds=$({ time campaign --seed 1 "$@"; } 2>&1)
	jq -s ".[-1].execs / ($seconds) | round" out
}

bench_coverage() {
	profiler_corpus corpus 100
	local target without
	for target in libgcc libdw; do
		without=$(cpu_rate -t $target --runs 1000000 --no-coverage)
		row "fuzzing $target with coverage, cases a CPU second" "$(cpu_rate -t $target --runs 1000000)" "without" "$without"
		row "  mean frames a case" "$(mean_frames)"
		row "  blocks reached" "$(jq -s '.[-1].reached[0].blocks_reached' out)"
	done
}
