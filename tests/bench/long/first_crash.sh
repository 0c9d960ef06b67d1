# shellcheck shell=bash

CASES_MAX=524288

# crashes_within RUNS ARGUMENT...
crashes_within() {
	campaign --timeout 0.1 --runs "$@" || has err 'nothing was tested'
	grep -q '"verdict": *"crash"' out
}

# cases_to_crash ARGUMENT...: to within a tenth. A campaign repeats, so a longer one has a shorter
# one's cases first. The runs that probe a snapshot count too. Prints CASES_MAX if there is no crash.
cases_to_crash() {
	local low=1 high=8 middle
	until crashes_within $high "$@"; do
		[ $high -lt $CASES_MAX ] || { echo $CASES_MAX && return; }
		low=$high high=$((high * 4))
	done
	cp out found
	while [ $((high - low)) -gt $((1 + high / 10)) ]; do
		middle=$(jq -n "[$low * $high | sqrt | floor, $low + 1] | max")
		if crashes_within "$middle" "$@"; then high=$middle && cp out found; else low=$middle; fi
	done
	jq -s '.[-1] | .execs + .probes' found
}

# Each seed has a snapshot of its own, since the count depends more on that than on the seed.
median_to_crash() {
	for seed in $(seq 9); do
		cases_to_crash "snapshot-$seed.uwf" --seed "$seed" "$@"
	done | sort -n | sed -n 5p
}

bench_first_crash() {
	for seed in $(seq 9); do
		profiler_corpus "corpus-$seed" 1
		first_case "corpus-$seed" "snapshot-$seed.uwf"
	done
	mkdir blind
	cp -r "$BUILD/bin" "$BUILD/lib" blind
	cp "$BUILD/tests/bench/baselines/blind_flips" "blind/lib/unwindfuzz/$(uname -m)/fuzzer"
	echo "$CASES_MAX stands for no crash in that many cases"
	local target ours
	for target in libgcc libunwind libunwind-backtrace llvm-libunwind 'libdw --corrupt'; do
		# shellcheck disable=SC2086 # libdw has an option
		set -- -t $target
		ours=$(median_to_crash "$@")
		[[ $target = libdw* ]] ||
			row "cases to a crash of $target, by blind flips" "$(PATH=$PWD/blind/bin:$PATH median_to_crash "$@")" "by a campaign" "$ours"
		row "cases to a crash of ${target% *}, flips in modules too" "$(FLIP_MODULES=1 PATH=$PWD/blind/bin:$PATH median_to_crash "$@")" "by a campaign" "$ours"
	done
}
