# shellcheck shell=bash
# shellcheck source=tests/sources.sh
. "$ROOT/tests/sources.sh"

# measure NAME COMMAND...: leaves its seconds and its peak memory in the file NAME.
measure() {
	rm -f out
	local start=$EPOCHREALTIME memory
	memory=$(peak_mb "${@:2}")
	echo "$(jq -n "($EPOCHREALTIME - $start) * 100 | round / 100") $memory" >"$1"
}

# Each sample of the maze has a stack of its own, which is what costs `prune` most.
bench_growth() {
	local count work small large memory id
	profile perf.data -z -F 20000 --call-graph dwarf,2048 -- timeout 70 "$BUILD/tests/bench/call_maze" 1000000000000 quietly || true
	for count in 100000 1000000; do
		measure "import-$count" unwindfuzz import perf.data --max $count -c $count
		measure "ls-$count" unwindfuzz ls -c $count
		row "snapshots" $(($(wc -l <out) - 1))
		id=$(sed -n "$((count / 2))s/ .*//p" out)
		measure "replay-$count" unwindfuzz replay -t libgcc -c $count
		row "  show of one id, seconds" "$(seconds unwindfuzz show -c $count "$id")"
		measure "verify-$count" unwindfuzz verify -c $count
		measure "prune-$count" unwindfuzz prune -c $count
	done
	for work in import ls replay verify prune; do
		read -r small _ <"$work-100000"
		read -r large memory <"$work-1000000"
		row "$work of 1,000,000 snapshots, seconds" "$large" "of 100,000" "$small"
		row "  peak memory of all its processes, MB" "$memory"
	done
}
