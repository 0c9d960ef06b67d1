# shellcheck shell=bash

# swept FIELD: from the summary in `out`.
swept() {
	tail -n 1 out | jq "$1"
}

bench_sweep() {
	local workload=(/usr/bin/python3 "$ROOT/tests/programs/sweep/workload.py" 24) native tables libgcc
	native=$(seconds "${workload[@]}")
	tables=$(seconds unwindfuzz sweep --json -o tables -- "${workload[@]}")
	row "sweep of Python, $(swept .instructions) instructions, seconds" "$tables" native "$native"
	libgcc=$(peak_mb unwindfuzz sweep --json -t libgcc -o libgcc -- "${workload[@]}")
	row "  with -t libgcc, in $libgcc MB" "$(swept '.seconds * 1000 | round / 1000')" native "$native"
}

# sweep_wide FUNCTIONS THREADS: prints the instructions, the seconds and the peak megabytes.
sweep_wide() {
	cc -O2 "-DFUNCTION_COUNT=$1" "$ROOT/tests/programs/sweep/wide.c" -o wide
	/usr/bin/time -qf %M -o kilobytes unwindfuzz sweep --json -o "found-$1-$2" -- ./wide "$2" >out 2>err || [ $? = 1 ]
	swept "\"\(.instructions) \(.seconds * 100 | round / 100) \($(<kilobytes) / 1024 | round)\"" | tr -d '"'
}

bench_sweep_growth() {
	local small large threaded i units=(instructions seconds MB)
	read -ra small < <(sweep_wide 4000 1)
	read -ra large < <(sweep_wide 40000 1)
	read -ra threaded < <(sweep_wide 4000 200)
	for i in 0 1 2; do
		row "sweep of 40,000 functions, ${units[i]}" "${large[i]}" "4,000" "${small[i]}"
	done
	for i in 0 1 2; do
		row "sweep of 4,000 functions in 200 threads, ${units[i]}" "${threaded[i]}" "in one" "${small[i]}"
	done
}

bench_sweep_against_stepping() {
	local program=(awk 'BEGIN { for (i = 0; i < 2000; i++) sum += i }')
	row "sweep of a short awk loop, seconds" "$(seconds unwindfuzz sweep -o found -- "${program[@]}")" \
		"bare ptrace single-step" "$(seconds "$PROGRAMS/count_steps" "${program[@]}")"
}

# The handler is there from before main, and calls backtrace().
bench_sweep_handler() {
	local program=(env "LD_PRELOAD=$PROGRAMS/libsampler.so" /usr/bin/python3 -c 'import json, re') libgcc
	seconds unwindfuzz sweep --json -t libgcc -o libgcc -- "${program[@]}" >/dev/null
	libgcc=$(swept '(.verdicts | add) / .seconds | round')
	seconds unwindfuzz sweep --json --handler PROF --allow backtrace,pthread_once -o handler -- "${program[@]}" >/dev/null
	row "sweep --handler, instructions a second" "$(swept '(.handler_verdicts | add) / .seconds | round')" "-t libgcc" "$libgcc"
}

# The example's agent counts the instructions at which its own samples had no stack.
bench_sweep_jvm() {
	local jvm=$BUILD/examples/jvm sampled
	local java=(/usr/lib/jvm/default-java/bin/java "-agentpath:$jvm/agent.so" -cp "$jvm" Workload 60)
	sampled=$("${java[@]}" 2>&1 | sed -n 's/^agent: .* at \([0-9]*\) instructions$/\1/p')
	seconds unwindfuzz sweep --json --handler PROF --only jit -o found -- "${java[@]}" >/dev/null
	row "60 s of a JVM, $(swept .instructions) instructions: those with no root" \
		"$(swept .handler_walks.missed_root)" "sampling at 100 Hz" "$sampled"
}
