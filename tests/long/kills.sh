# shellcheck shell=bash
# shellcheck source=tests/mishaps.sh
. "$ROOT/tests/mishaps.sh"

test_import_is_killed_many_times() {
	survives_killed_imports 60
}

test_record_is_killed_many_times() {
	survives_killed_recordings 60
}

test_an_attached_tracer_is_killed_many_times() {
	spares_an_attached_program 20
}

test_fuzz_is_killed_many_times() {
	survives_killed_campaigns 60
}

test_prune_is_killed_many_times() {
	survives_killed_prunes 60
}

test_merge_is_killed_many_times() {
	survives_killed_merges 60
}

test_a_campaign_in_place_is_killed_many_times() {
	mark_processes
	local maze=$BUILD/tests/bench/call_maze
	rr_record trace "$maze" 5
	for _ in {1..15}; do
		kill_at_random 900 unwindfuzz fuzz --rr trace -o under-rr
		nothing_is_left
		kill_at_random 500 unwindfuzz fuzz --live -o live -- "$BUILD/examples/profiler" 50
		nothing_is_left
	done
}
