# shellcheck shell=bash
# What campaigns find in the profilers of real runtimes happens there too, with no unwindfuzz.
# shellcheck source=tests/real_edits.sh
. "$ROOT/tests/real_edits.sh"
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

check_go() {
	GOCACHE=$PWD/cache GOPATH=$PWD/path CGO_ENABLED=0 go build -o spin "$ROOT/tests/programs/runtimes/spin.go"
	findings_are_real 'spoilt argument,edited register' GODEBUG=asyncpreemptoff=1 "$PWD/spin"
}

test_debians_go() {
	check_go
}

test_a_current_go() {
	use_current go-nocgo
	check_go
}

# check_node CAUSES NODE
check_node() {
	findings_are_real "$@" --allow-natives-syntax --predictable --random-seed=1 --cpu-prof "$ROOT/tests/programs/runtimes/spin.js"
}

test_debians_node() {
	check_node 'spoilt argument,edited pc' /usr/bin/node
}

test_a_current_node() {
	use_current nodejs
	check_node 'spoilt argument' "$PWD/current/bin/node"
}

test_debians_gperftools() {
	findings_are_real 'spoilt argument,has room,past the end of a readable page' \
		LD_PRELOAD=libprofiler.so.0 CPUPROFILE=spin.prof "$PROGRAMS/spin"
}

test_a_current_gperftools() {
	use_current gperftools
	findings_are_real 'spoilt argument,has room' "LD_PRELOAD=$PWD/current/lib/libprofiler.so" \
		CPUPROFILE=spin.prof TCMALLOC_STACKTRACE_METHOD=libunwind "$PROGRAMS/spin"
}
