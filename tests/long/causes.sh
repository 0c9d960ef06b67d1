# shellcheck shell=bash

test_minimize_keeps_each_crash_of_gos_profiler() {
	cat >profiled.go <<-'END'
		package main

		import (
			"io"
			"runtime/pprof"
			"time"
		)

		//go:noinline
		func count(depth int) int {
			if depth < 2 {
				return 1
			}
			return count(depth-1) + count(depth-2)
		}

		func main() {
			pprof.StartCPUProfile(io.Discard)
			for start := time.Now(); time.Since(start) < 5*time.Second; {
				count(25)
			}
		}
	END
	GOCACHE=$PWD/cache GOPATH=$PWD/path CGO_ENABLED=0 go build -o profiled profiled.go
	expect 1 unwindfuzz fuzz --live --signal PROF --max 2 --runs 3000 --seed 1 -o found --json -- ./profiled
	holds 'map(select(.verdict == "crash").signature) | (unique | length) > 1 and all(test("runtime\\.[^,]"))'
	jq -r 'select(.verdict == "crash") | "\(.file) \(.signature) \(.cause.id)"' out | sed -n 1,6p >crashes
	while read -r file wanted; do
		expect 0 unwindfuzz minimize --run-recorded-code "$file" -o small.uwf
		expect 1 unwindfuzz replay --run-recorded-code --json small.uwf
		equal "$(jq -r '"\(.signature) \(.cause.id)"' out)" "$wanted"
	done <crashes
}
