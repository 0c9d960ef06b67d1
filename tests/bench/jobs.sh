# shellcheck shell=bash

# rate_with JOBS SEED
rate_with() {
	mkdir "$1-$2"
	(cd "$1-$2" && campaign -c ../corpus -t libgcc -j "$1" --time 10 --seed "$2" && rate)
}

bench_jobs() {
	profiler_corpus corpus 100
	local one two
	one=$(rate_with 1 1) two=$(rate_with 2 1)
	row "fuzzing libgcc with -j 2, cases a second" "$two" "with -j 1" "$one"
	# What this machine's cores can give at all.
	row "  two separate campaigns at once" "$({ rate_with 1 2 & rate_with 1 3 && wait; } | jq -s add)" "one" "$one"
}
