# shellcheck shell=bash
# shellcheck source=tests/mishaps.sh
. "$ROOT/tests/mishaps.sh"

# with_own_mounts FUNCTION: runs it in a mount namespace, with a file system in memory at `disk`.
with_own_mounts() {
	mkdir disk
	# shellcheck disable=SC2016 # the inner shell expands these
	unshare -rm bash -c '. "$ROOT/tests/lib.sh"; . "$0"; mount -t tmpfs disk disk; "$1"' "${BASH_SOURCE[0]}" "$1"
}

# leave_room KIB
leave_room() {
	mount --options-mode ignore -o remount,size=$(($(df -k --output=used disk | tail -n 1) + $1))k disk
}

# fills_the_disk VERB ARGUMENT...: with little room, and then with more until it succeeds.
fills_the_disk() {
	local room status refusals=0
	for room in 4 24 160 700 1100 9000; do
		ids disk/corpus >before
		leave_room $room
		status=0
		unwindfuzz -c disk/corpus --json "$@" >out 2>err || status=$?
		is_sound disk/corpus before
		[ "$(occurrences disk/corpus)" -ge "$(jq -n '[inputs.snapshots] | add // 0' out)" ]
		find disk -name '.tmp-*' | is_empty
		[ $status != 0 ] || break
		equal $status 2
		has err '^unwindfuzz: .*No space left on device'
		has err '^  Free some space'
		lacks err 'no-replay'
		refusals=$((refusals + 1))
	done
	equal $status 0
	[ $refusals -ge 2 ]
	rm -r disk/corpus
}

capture_on_a_small_disk() {
	fills_the_disk record -- "$BUILD/tests/bench/call_maze" 300
	fills_the_disk import core
	fills_the_disk import trace
	fills_the_disk merge sample-corpus
	fills_the_disk merge sample.uwf sample.uwf
}

test_a_full_disk_during_capture_or_merge() {
	sample_case
	dump_core core "$PROGRAMS/doomed" nested
	# Two processes, so that the import goes on after a module could not be written.
	rr_record trace sh -c "'$PROGRAMS/witness' once; '$PROGRAMS/witness' once" >printed
	with_own_mounts capture_on_a_small_disk
}

prune_and_fuzz_on_a_small_disk() {
	cp -r corpus disk
	ids corpus >before
	leave_room 0
	refuses 'No space left' unwindfuzz prune -c disk/corpus
	is_sound disk/corpus before
	for room in 0 40 1800; do
		leave_room $room
		refuses 'No space left' unwindfuzz fuzz -t libgcc --runs 20000 --seed 1 -o disk/found --json
		reported_findings_replay
	done
	[ -s reported ]
	leave_room 50000
	expect 1 unwindfuzz fuzz -t libgcc --runs 2000 --seed 1 -o disk/found
	expect 0 unwindfuzz report disk/found -o page.html
	find disk -name '.tmp-*' | is_empty
}

test_a_full_disk_during_prune_or_fuzz() {
	several_recordings corpus
	with_own_mounts prune_and_fuzz_on_a_small_disk
}

use_a_read_only_corpus() {
	cp -r corpus disk
	mount --options-mode ignore -o remount,ro disk
	local verb id
	id=$(ids corpus | sed -n 1p)
	for verb in ls verify "show $id" 'replay -t libgcc' "export $id -o case.uwf" 'prune -o copy' 'prune --dry-run' \
		'fuzz -t frame-pointer --runs 400 -o found'; do
		# shellcheck disable=SC2086 # several words
		expect 0 unwindfuzz $verb -c disk/corpus
	done
	refuses 'disk/corpus.*Read-only file system' unwindfuzz import -c disk/corpus "$ROOT/tests/fixtures/logs/hs_err-x86_64.txt"
	refuses 'disk/corpus.*Read-only file system' unwindfuzz merge -c disk/corpus sample-corpus
	refuses 'disk/corpus.*Read-only file system' unwindfuzz prune -c disk/corpus
	refuses 'disk/found.*Read-only file system' unwindfuzz fuzz -t libgcc --runs 10 -o disk/found
	mark_processes
	refuses 'disk/corpus.*Read-only file system' unwindfuzz record -c disk/corpus -- "$PROGRAMS/witness" once
	lacks err saved
	nothing_is_left
	same_tree corpus disk/corpus
}

test_a_read_only_corpus() {
	several_recordings corpus
	sample_case
	with_own_mounts use_a_read_only_corpus
}

test_several_writers_make_one_corpus() {
	sample_case
	dump_core core "$PROGRAMS/doomed" stale
	local pids=() writer
	for writer in 1 2 3; do
		unwindfuzz record --json -- "$BUILD/tests/bench/call_maze" 300 >"$writer.json" &
		pids+=($!)
	done
	unwindfuzz import core --json >4.json &
	pids+=($!)
	expect 0 unwindfuzz merge sample-corpus
	for writer in "${pids[@]}"; do
		wait "$writer"
	done
	is_sound corpus
	equal "$(occurrences corpus)" "$(jq -n '[inputs.snapshots] | add + 1' ./?.json)"
	expect 0 unwindfuzz replay -q -t libgcc
}

test_two_campaigns_share_one_folder() {
	profiler_corpus corpus 10
	unwindfuzz fuzz -t libgcc --runs 5000 --seed 1 -o found --json >other 2>other-err &
	expect 1 unwindfuzz fuzz -t libgcc --runs 5000 --seed 2 -o found --json
	wait $! || equal $? 1
	cat other >>out
	reported_findings_replay
	[ -s reported ]
	expect 0 unwindfuzz report found -o page.html
}
