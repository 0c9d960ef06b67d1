# shellcheck shell=bash

# Several packs from processes at different addresses, which took their signals in the same places.
repetitive_corpus() {
	for _ in 1 2 3; do
		expect 0 unwindfuzz record -- "$PROGRAMS/witness" once
	done
	profiler_corpus corpus "${1:-20}"
}

# coverage CORPUS: the verdicts, places and calls that replay reports.
coverage() {
	unwindfuzz replay -t libgcc -c "$1" --json 2>/dev/null |
		jq -r '.verdict, ([.frames[] | "\(.module)+\(.offset)"] | .[], (range(1; length) as $i | "\(.[$i]) \(.[$i - 1])"))' | sort -u
}

listing() {
	unwindfuzz ls -c "$1" --json | sort
}

files() {
	find "$1" -type f | sort | xargs sha256sum
}

# tripped SIGNAL N: becomes a prune that gets the signal before its Nth change to the corpus.
tripped() {
	TRIP_SIGNAL=$(kill -l "$1") TRIP_AT=$2 LD_PRELOAD=$PLUGINS/tripwire.so \
		ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 exec unwindfuzz prune
}

test_fewer_cases_give_the_same_coverage() {
	repetitive_corpus 100
	coverage corpus >covered
	listing corpus >all
	files corpus >before
	expect 0 unwindfuzz prune --dry-run --json
	holds ".[0] | .cases == $(wc -l <all) and .kept <= .cases - 2"
	kept=$(jq .kept out)
	expect 0 unwindfuzz prune -o copy
	files corpus | same before -
	expect 0 unwindfuzz prune -t libgcc
	for corpus in copy corpus; do
		expect 0 unwindfuzz verify -c "$corpus"
		coverage "$corpus" | same covered -
		equal "$(listing "$corpus" | wc -l)" "$kept"
		listing "$corpus" | comm -23 - all | is_empty
	done
	files corpus >before
	expect 0 unwindfuzz prune
	files corpus | same before -
}

test_a_kill_at_any_step_loses_nothing() {
	repetitive_corpus
	mv corpus original
	expect 0 unwindfuzz prune -c original -o wanted
	coverage original >covered
	for step in 1 2 3 4 5; do
		rm -rf corpus
		cp -r original corpus
		tripped KILL "$step" >/dev/null 2>&1 &
		wait $! && fail "step $step was not reached"
		expect 0 unwindfuzz verify
		listing corpus | comm -13 - <(listing wanted) | is_empty
		expect 0 unwindfuzz prune
		coverage corpus | same covered -
	done
}

is_stopped() {
	[[ $(ps -o stat= -p "$1") == T* ]]
}

test_a_recording_made_meanwhile_stays_whole() {
	repetitive_corpus
	tripped STOP 1 >/dev/null 2>&1 &
	local pruner=$!
	await is_stopped "$pruner"
	refuses 'being pruned already' unwindfuzz prune
	SECRET=1234567 expect 0 unwindfuzz record -- "$PROGRAMS/secretive"
	kill -CONT "$pruner"
	wait "$pruner"
	expect 0 unwindfuzz verify
	expect 0 unwindfuzz replay -t libgcc
	has out hold_secrets
}

test_a_damaged_pack_and_cases_that_cannot_run_stay() {
	SECRET=1234567 expect 0 unwindfuzz record -- "$PROGRAMS/secretive"
	pack=$(echo corpus/packs/*)
	truncate -s -9 "$pack"
	repetitive_corpus
	mv "corpus/modules/$(sha256sum <"$PROGRAMS/witness" | cut -c -64).uwm" witness.uwm
	expect 2 unwindfuzz prune --json -o copy
	holds '.[0].not_run == 3'
	mv witness.uwm "corpus/modules/$(sha256sum <"$PROGRAMS/witness" | cut -c -64).uwm"
	expect 2 unwindfuzz prune
	has err "leaving a pack in place: $pack"
	[ -f "$pack" ]
	expect 0 unwindfuzz ls -c copy --json
	holds 'map(select(.origins[0].name | test("witness"))) | length == 3'
}

test_bad_requests_change_nothing() {
	refuses 'corpus' unwindfuzz prune
	repetitive_corpus
	files corpus >before
	refuses 'the corpus itself' unwindfuzz prune -o corpus/.
	refuses 'nothing-such' unwindfuzz prune -t nothing-such
	files corpus | same before -
}
