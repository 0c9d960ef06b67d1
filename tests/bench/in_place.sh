# shellcheck shell=bash
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

# in_place_rate SECONDS ARGUMENT...: cases a second, with the time to confirm and save findings.
in_place_rate() {
	rm -rf found
	unwindfuzz fuzz --json --seed 1 -o found --time "$@" >out 2>err || [ $? = 1 ]
	grep '^{"execs"' out | jq '.execs / .seconds | round'
}

row_for_jvm_minimizing() {
	local jvm=$BUILD/examples/jvm file
	[ -e "$jvm/agent.so" ] || return 0
	in_place_rate 4 --live -- java -agentpath:"$jvm/agent.so" -cp "$jvm" Workload 2 >/dev/null
	file=$(find found -name '*.uwf' | sort | head -n 1)
	[ -n "$file" ] || return 0
	row "minimizing a JVM finding, seconds" "$(seconds unwindfuzz minimize --run-recorded-code "$file" -o small.uwf)"
	row "  its size afterwards, KB" "$(($(stat -c %s small.uwf) / 1000))" "before" "$(($(stat -c %s "$file") / 1000))"
}

bench_in_place() {
	[ "$(uname -m)" = x86_64 ] || return 0
	local hosted=$PROGRAMS/hosted forks one
	forks=$("$hosted" forks)
	one=$(in_place_rate 4 --live -- "$BUILD/examples/profiler" 100)
	row "--live on the example profiler, cases a second" "$one" "a bare fork for each" "$forks"
	row "--live with -j 2, cases a second" "$(in_place_rate 4 -j 2 --live -- "$BUILD/examples/profiler" 100)" \
		"with -j 1" "$one"
	row "--live on a process of 1 GiB, cases a second" "$(in_place_rate 4 --live -- "$hosted" large)" \
		"a bare fork for each" "$("$hosted" large-forks)"
	if [ -n "$RR" ]; then
		record_trace "$BUILD/examples/profiler" 4
		one=$(in_place_rate 8 --rr trace)
		row "--rr on the example profiler, cases a second" "$one" "a bare fork for each" "$forks"
		row "--rr with -j 2, cases a second" "$(in_place_rate 8 -j 2 --rr trace)" "with -j 1" "$one"
	fi
	row_for_jvm_minimizing
	prepare_gperftools
	row "--live on gzip under gperftools, cases a second" "$(in_place_rate 4 --live --max 2 -- "${profiled[@]}")"
}
