# shellcheck shell=bash

bench_prune() {
	local count=${SNAPSHOTS:-100000} replaying
	expect 0 unwindfuzz record -- "$BUILD/tests/bench/call_maze" "$count"
	replaying=$(seconds unwindfuzz replay -q -t libgcc)
	row "pruning $count snapshots, seconds" "$(seconds unwindfuzz prune -o pruned --json)" "replaying them" "$replaying"
	row "  cases kept" "$(jq .kept out)"
	row "  peak memory of all its processes, MB" "$(peak_mb unwindfuzz prune --dry-run)"
	row "verifying them, seconds" "$(seconds unwindfuzz verify)" "zstd -t" "$(seconds zstd -qt corpus/*/*)"
}
