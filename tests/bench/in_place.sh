# shellcheck shell=bash
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

# in_place_rate SECONDS ARGUMENT...: cases a second, with the time to confirm and save findings.
in_place_rate() {
	rm -rf found
	unwindfuzz fuzz --json --seed 1 -o found --time "$@" >out 2>err || [ $? = 1 ]
	grep '^{"execs"' out | jq '.execs / .seconds | round'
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
	prepare_gperftools
	row "--live on gzip under gperftools, cases a second" "$(in_place_rate 4 --live --max 2 -- "${profiled[@]}")"
}
