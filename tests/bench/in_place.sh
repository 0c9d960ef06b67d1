# shellcheck shell=bash
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

RELEASE=f8160d5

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
	local fork_loop=$BUILD/tests/bench/fork_loop forks one
	forks=$("$fork_loop")
	one=$(in_place_rate 4 --live -- "$BUILD/examples/profiler" 100)
	row "--live on the example profiler, cases a second" "$one" "a bare fork for each" "$forks"
	row "--live with -j 2, cases a second" "$(in_place_rate 4 -j 2 --live -- "$BUILD/examples/profiler" 100)" \
		"with -j 1" "$one"
	row "--live on a process of 1 GiB, cases a second" "$(in_place_rate 4 --live -- "$PROGRAMS/hosted" large)" \
		"a bare fork for each" "$("$fork_loop" large)"
	if [ -n "$RR" ]; then
		record_trace "$BUILD/examples/profiler" 4
		one=$(in_place_rate 8 --rr trace)
		row "--rr on the example profiler, cases a second" "$one" "a bare fork for each" "$forks"
		row "--rr with -j 2, cases a second" "$(in_place_rate 8 -j 2 --rr trace)" "with -j 1" "$one"
	fi
	row_for_jvm_minimizing
}

bench_in_place_probes() {
	[ "$(uname -m)" = x86_64 ] || return 0
	row "--live with 30 probing calls a run, cases a second" "$(in_place_rate 4 --live -- "$PROGRAMS/hosted" probes)" \
		"with none" "$(in_place_rate 4 --live -- "$PROGRAMS/hosted" no-probes)"
}

# row_beside_release WORK ARGUMENT...: without git's history, there is no baseline.
row_beside_release() {
	local baseline=()
	[ ! -e release ] || baseline=("commit $RELEASE" "$(PATH=$PWD/release/build:$PATH in_place_rate 10 "${@:2}")")
	row "$1, cases a second" "$(in_place_rate 10 "${@:2}")" "${baseline[@]}"
}

bench_in_place_release() {
	[ "$(uname -m)" = x86_64 ] || return 0
	local jvm=$BUILD/examples/jvm
	! git -C "$ROOT" cat-file -e "$RELEASE" 2>/dev/null || build_release "$RELEASE"
	prepare_gperftools
	row_beside_release "--live on gzip under gperftools" --live --max 2 -- "${profiled[@]}"
	[ ! -e "$jvm/agent.so" ] || row_beside_release "--live on a JVM" --live -- java -agentpath:"$jvm/agent.so" -cp "$jvm" Workload 2
	row_beside_release "--live on the example profiler" --live -- "$BUILD/examples/profiler" 100
	[ -n "$RR" ] || return 0
	record_trace "$BUILD/examples/profiler" 4
	row_beside_release "--rr on the example profiler" --rr trace
}
