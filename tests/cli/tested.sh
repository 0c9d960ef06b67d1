# shellcheck shell=bash

stepped_corpus() {
	expect 0 unwindfuzz record --step right -- "$PROGRAMS/handwritten"
	count=$(unwindfuzz ls --json | wc -l)
}

test_every_output_counts_the_walks_that_were_judged() {
	stepped_corpus
	expect 0 unwindfuzz replay -t libgcc --json
	holds 'all(.judged and .walk == "judged" and .unconfirmed == false)'
	lacks err warning
	sample_case
	expect 0 unwindfuzz merge sample.uwf
	expect 0 unwindfuzz replay -t libgcc --junit r.xml --sarif r.sarif --markdown r.md --html r.html
	has err "^$count walks judged against a true stack, 1 not; 0 candidates failed to confirm"
	has r.xml "name=\"judged\" value=\"$count\"/><property name=\"unjudged\" value=\"1\""
	equal "$(jq -c '.runs[0].invocations[0].properties | [.judged, .unjudged]' r.sarif)" "[$count,1]"
	has r.md "\| $count \| 1 \| 0 \|$"
	has r.html "<td>$count</td><td>1</td><td>0</td></tr>"

	expect 0 unwindfuzz fuzz -t frame-pointer --runs 400 -j 2 --seed 1 -o found --json
	holds '.[-1] | .judged > 0 and .walks.edited > 0 and .judged + .unjudged == 400 and .mutated > 380 and .mutated < 400'
	counts=$(jq -c '[.judged, .unjudged, .unconfirmed]' out)
	expect 0 unwindfuzz report found -o found.md --json
	holds ".[0] | [.judged, .unjudged, .unconfirmed] == $counts"
}

test_a_walk_with_no_true_stack_is_ok_with_a_warning() {
	sample_case
	expect 0 unwindfuzz replay -t libgcc sample.uwf --json
	holds 'all(.verdict == "ok" and .judged == false and .walk == "no_true_stack")'
	has err '^0 walks judged against a true stack, 1 not'
	has err 'warning: .*the cases have no true stack'
	has err 'record --step'
}

test_a_campaign_that_mutates_nothing_does_not_pass() {
	stepped_corpus
	refuses "nothing was mutated: .* $((count - 1)) of the $count" \
		unwindfuzz fuzz -t frame-pointer --runs $((count - 1)) -o short
	has err 'more --runs'
	refuses 'nothing was tested' unwindfuzz report short -o r.md
	expect 0 unwindfuzz fuzz -t frame-pointer --runs $((count + 1)) -o barely
	has err "warning: 1 of the $((count + 1)) runs were mutated"
	expect 0 unwindfuzz fuzz -t frame-pointer --runs 100 -o enough
	lacks err 'mutated'
}

test_a_handler_that_returns_at_once_does_not_pass() {
	sample_case
	refuses 'never_started returns at once' unwindfuzz fuzz -t "$PLUGINS/idle.so:never_started" sample.uwf --runs 200 -o found --junit r.xml
	has r.xml '<error message="nothing was tested'
	refuses 'returns at once' unwindfuzz replay -t "$PLUGINS/idle.so:never_started" sample.uwf
	expect 0 unwindfuzz replay -t "$PLUGINS/idle.so:works_on_its_own" sample.uwf
	has err 'warning: works_on_its_own reads neither its context nor the stack'
	for handler in reads_context checks_then_reads_the_stack; do
		expect 0 unwindfuzz replay -t "$PLUGINS/idle.so:$handler" sample.uwf
		lacks err warning
	done
}

test_a_walker_that_gives_no_frames_does_not_pass() {
	sample_case
	refuses 'idle reported no frame' unwindfuzz replay -t "$PLUGINS/idle.so" sample.uwf
	refuses 'idle reported no frame' unwindfuzz fuzz -t "$PLUGINS/idle.so" sample.uwf --runs 200 -o found
	# To give no frames may be the right answer to an edited case.
	expect 0 unwindfuzz edit sample.uwf --set pc=0x10 -o wild.uwf
	expect 0 unwindfuzz replay -t "$PLUGINS/idle.so" wild.uwf
}

test_candidates_that_do_not_repeat_are_counted() {
	profiler_corpus corpus 5
	cc -D_GNU_SOURCE -DSTALE -shared -fPIC -I"$ROOT/include" "$ROOT/tests/plugins/idle.c" -o stale.so
	expect 0 unwindfuzz fuzz -t ./stale.so --runs 50 --seed 1 -o found --json
	holds '.[-1] | .findings == 0 and .unconfirmed == 49'
	has err '49 candidates failed to confirm'
	has err 'warning: 49 runs of idle failed, but not again in a fresh process'
	expect 0 unwindfuzz replay -t ./stale.so --json
	holds 'all(.verdict == "ok") and any(.unconfirmed)'
	has err 'warning: .* failed, but not again'
}
