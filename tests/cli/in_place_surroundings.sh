# shellcheck shell=bash
# Held locks and unloaded libraries, for a handler that runs in place.
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

# fuzz_surrounded STATUS MODE OPTION...
fuzz_surrounded() {
	need_x86_64
	rm -rf found
	expect "$1" unwindfuzz fuzz --json --seed 1 --runs 60 -o found "${@:3}" --live -- \
		env LD_PRELOAD="${PRELOAD:-}" "$PROGRAMS/surrounded" "$2"
}

GONE=(--mutations module-gone --allow dl_iterate_phdr)

test_a_held_lock_shows_each_call_that_takes_it() {
	fuzz_surrounded 1 locking --mutations lock-held
	signatures_are unsafe:dl_iterate_phdr:on_locking unsafe:getenv:on_locking unsafe:malloc:on_locking \
		unsafe:pthread_mutex_lock:on_locking
	holds 'map(select(.grade == "plausible").cause.blame) == ["edit", "edit", "edit"]'
	repeats 1 "$(finding malloc)"
	holds '.[0].detail | test("waits for a lock that the interrupted code holds")'
}

test_a_lock_that_is_tried_or_taken_with_the_signal_blocked_passes() {
	fuzz_surrounded 0 trying --mutations lock-held
	holds '.[-1] | .mutated > 50 and .verdicts.ok == .execs'
	fuzz_surrounded 1 masking --mutations lock-held
	signatures_are unsafe:getenv:on_masking
}

test_a_library_that_is_gone_shows_who_still_reads_it() {
	fuzz_surrounded 1 listed "${GONE[@]}"
	signatures_are crash:on_listed
	unwindfuzz show --json "$(finding crash)" | jq -e '.edits | tostring | test("unmap")'
	fuzz_surrounded 1 stale "${GONE[@]}"
	signatures_are crash:on_stale
	expect 0 unwindfuzz minimize --run-recorded-code "$(finding crash)" -o small.uwf
	repeats 2 small.uwf
}

test_a_handler_that_probes_or_needs_the_library_passes() {
	fuzz_surrounded 0 careful "${GONE[@]}"
	holds '.[-1] | .mutated > 50 and .verdicts.ok == .execs'
	for mode in calling reading; do
		fuzz_surrounded 0 "$mode" "${GONE[@]}"
		holds '.[-1].incomplete > 20'
	done
	PRELOAD=libm.so.6 fuzz_surrounded 2 listed "${GONE[@]}"
	has err 'no class of --mutations module-gone fits'
}
