# shellcheck shell=bash
# shellcheck source=tests/sources.sh
. "$ROOT/tests/sources.sh"

bench_libgcc() {
	profiler_corpus corpus 100
	local memory finding
	memory=$(peak_mb unwindfuzz fuzz -t libgcc --time 10 --seed 1 -o found --json)
	row "fuzzing libgcc, cases a second" "$(rate)" "libgcc alone in a signal loop" "$("$BUILD/tests/bench/signal_loop")"
	row "  mean frames a case" "$(mean_frames)"
	row "  peak memory of all its processes, MB" "$memory"
	for finding in crash loop; do
		row "minimizing a libgcc $finding, seconds" \
			"$(seconds unwindfuzz minimize "$(find found -name "$finding-*.uwf" | sort | head -n 1)" -o "$finding.uwf")"
	done
}

# The harness starts from a core of the same program, which is about as small as a real one gets.
bench_libdw() {
	profiler_corpus corpus 100
	mkdir cores
	# shellcheck disable=SC2016 # the inner shell expands it
	dump_core cores/core sh -c '{ sleep 0.1; kill -ABRT $$; } & exec "$0" 1000' "$BUILD/examples/profiler"
	local memory frames
	frames=$("$BUILD/tests/bench/baselines/core_harness" cores -max_total_time=5 -seed=1 -print_final_stats=1 2>log)
	memory=$(peak_mb unwindfuzz fuzz -t libdw --time 10 --seed 1 -o found --json)
	row "fuzzing libdw, cases a second" "$(rate)" "a harness that loads a core" "$(sed -n 's/^stat::average_exec_per_sec: *//p' log)"
	row "  mean frames a case" "$(mean_frames)" "the harness" "$frames"
	row "  peak memory of all its processes, MB" "$memory"
}

# sample_program COMMAND...: adds 1,000 samples of it, at work on a long input, to the corpus.
sample_program() {
	local files
	mapfile -t files < <(yes words | head -n 1000)
	"$@" "${files[@]}" >/dev/null &
	sleep 0.1
	expect 0 unwindfuzz record -c "$1" --hz 3000 --max 1000 -p $!
	kill $!
	wait $! || true
	expect 0 unwindfuzz merge "$1"
}

# The baseline is the mean time a case over one snapshot of each program, fuzzed alone.
# shellcheck disable=SC2016 # these are the programs' own variables
bench_many_snapshots() {
	head -c 4M /dev/urandom | od -An -v >words
	sample_program gzip -c
	sample_program xz -c -T1
	sample_program zstd -qc -19 --single-thread
	sample_program od -c
	sample_program awk '{ n[$1]++ }'
	sample_program perl -ne '$n{$_}++ for split'
	sample_program jq -R 'split("0")'
	sample_program sed -E 's/(1.)*2/3/'
	sample_program grep -cE '(1.)(2|3.4){3}\1'
	sample_program python3 -c 'import json; [json.loads(json.dumps(list(range(999)))) and 0 for _ in range(10**7)]'
	local program memory
	for program in gzip xz zstd od awk perl jq sed grep python3; do
		first_case $program one.uwf
		campaign -t libgcc one.uwf --time 2 --seed 1
		tail -n 1 out
	done >alone
	memory=$(peak_mb unwindfuzz fuzz -t libgcc --time 20 --seed 1 -o found --json)
	row "fuzzing libgcc from 10 programs, cases a second" "$(rate)" "from one snapshot" \
		"$(jq -s 'length / (map(.seconds / .execs) | add) | round' alone)"
	row "  mean frames a case" "$(mean_frames)" "from one snapshot" "$(jq -s 'map(.mean_frames) | add / length * 10 | round / 10' alone)"
	row "  snapshots that take part" "$(sed -n 's/^fuzzing libgcc from \([0-9]*\).*/\1/p' err)"
	row "  peak memory of all its processes, MB" "$memory"
}
