# shellcheck shell=bash
# shellcheck source=tests/mishaps.sh
. "$ROOT/tests/mishaps.sh"

# costs_a_verdict WAY VERDICT: for the case that provokes it, and for no other.
costs_a_verdict() {
	local target options=(--timeout 0.1 --json)
	[ -e bad.uwf ] || prepare
	export HOSTILE=$1
	for target in ./stateless.so "$PLUGINS/hostile.so"; do
		expect 1 unwindfuzz replay -t "$target" "${options[@]}" sample.uwf bad.uwf sample.uwf
		holds "map(.verdict) == [\"ok\", \"$2\", \"ok\"]"
	done
	expect 1 unwindfuzz fuzz -t ./stateless.so "${options[@]}" sample.uwf bad.uwf --runs "${RUNS:-4}" --seed 1 -o "$1"
	holds "length == 2 and .[0].verdict == \"$2\" and (.[1] | .execs == ${RUNS:-4} and .verdicts.ok > 0)"
	nothing_is_left
}

prepare() {
	cc -D_GNU_SOURCE -DSTATELESS -I"$ROOT/include" -O1 -shared -fPIC "$ROOT/tests/plugins/hostile.c" -o stateless.so
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set pc=1 -o bad.uwf
	mark_processes
}

test_a_target_that_exits_or_leaves_a_daemon() {
	RUNS=300 costs_a_verdict exits crash
	RUNS=300 costs_a_verdict forks crash
}

test_a_target_that_floods_its_output_or_the_workers_socket() {
	costs_a_verdict floods hang
	costs_a_verdict floods-socket hang
}

test_a_target_that_blocks_signals() {
	costs_a_verdict blocks hang
}

test_a_target_that_stops_itself() {
	costs_a_verdict stops hang
}

test_a_target_that_scribbles_on_the_worker() {
	for way in zeroes-control fills-control fills-worker fills-heap; do
		RUNS=300 costs_a_verdict $way crash
	done
}

# A corpus goes to the worker in batches, and a scribble takes the results of the whole batch.
test_a_scribble_in_a_batch_is_laid_to_its_own_case() {
	prepare
	expect 0 unwindfuzz record -- "$PROGRAMS/witness" burst 9
	echo 'int main(void) { ((void (*)(void))1)(); }' | cc -x c - -o witness-jump
	expect 0 unwindfuzz record -- ./witness-jump
	expect 0 unwindfuzz record -- "$PROGRAMS/witness-no-pie" burst 9
	for way in zeroes-control fills-control fills-worker fills-heap; do
		HOSTILE=$way expect 1 unwindfuzz replay -t ./stateless.so --json
		holds 'map(.verdict) | map(select(. != "ok")) == ["crash"] and length == 19 and .[9] == "crash"'
	done
}

test_a_worker_that_leaks_is_replaced() {
	prepare
	HOSTILE=leaks expect 0 unwindfuzz fuzz -t ./stateless.so sample.uwf --runs 120000 --seed 1 -o found --json
	holds '.[0] | .execs == 120000 and .verdicts.crash == 0'
}
