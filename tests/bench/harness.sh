# shellcheck shell=bash

# cpu_rate RUNS COMMAND...: by its CPU time, with that of the processes that it waited for.
cpu_rate() {
	/usr/bin/time -o used -f '%U + %S' "${@:2}" >out 2>err
	jq -n "$1 / ($(<used)) | round"
}

bench_harness() {
	profiler_corpus
	local runs=500000 campaign
	campaign=$(cpu_rate $runs unwindfuzz fuzz -t frame-pointer --runs $runs --seed 1 -o found)
	for flags in '' -fsanitize=address; do
		CXXFLAGS=$flags expect 0 unwindfuzz harness -t frame-pointer -o fuzzer
		row "frame-pointer harness${flags:+ with ASan}, cases a CPU-second" \
			"$(cpu_rate $runs ./fuzzer -runs=$runs -seed=1)" "a campaign" "$campaign"
	done
}
