# shellcheck shell=bash

bench_fuzz() {
	profiler_corpus corpus 100
	local memory rate frames
	for target in libgcc libdw; do
		memory=$(peak_mb unwindfuzz fuzz -t "$target" --time 10 --seed 1 -o "$target" --json)
		read -r rate frames < <(jq -rs '.[-1] | "\(.execs / .seconds | round) \(.mean_frames * 10 | round / 10)"' out)
		if [ "$target" = libgcc ]; then
			row "fuzzing libgcc, cases a second" "$rate" "libgcc alone in a signal loop" "$("$BUILD/tests/bench/signal_loop")"
		else
			row "fuzzing $target, cases a second" "$rate"
		fi
		row "  mean frames a case" "$frames"
		row "  peak memory of all its processes, MB" "$memory"
	done
	row "minimizing a libgcc crash, seconds" "$(seconds unwindfuzz minimize "$(find libgcc -name 'crash-*.uwf' | sort | head -n 1)" -o small.uwf)"
}
