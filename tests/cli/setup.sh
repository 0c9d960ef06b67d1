# shellcheck shell=bash

# prepared PLUGIN COUNT: every check of tests/plugins/prepared.c passes, after COUNT calls of set-up.
prepared() {
	rm -f setups
	expect 0 unwindfuzz replay -t "$1" --json
	holds 'all([.frames[].pc] == [range(6) | "0x1"])'
	equal "$(wc -l <setups)" "$2"
}

test_setup_runs_once_for_each_process() {
	profiler_corpus corpus 5
	profiler_corpus corpus 5
	prepared "$PLUGINS/prepared.so" 2
	# Once with each fill pattern.
	EXTRA=data prepared "$PLUGINS/prepared.so" 4
}

test_a_setup_that_asks_for_the_stack_runs_for_each_thread() {
	expect 0 unwindfuzz record --signal 36 -- "$PROGRAMS/witness" handled
	local count
	count=$(unwindfuzz ls --json | jq -r .id | xargs unwindfuzz show --json |
		jq -c '[.tid, [.mappings[] | select(.access == "r-xp").addr]]' | sort -u | wc -l)
	EXTRA=stack prepared "$PLUGINS/prepared.so" "$count"
}

test_what_a_fork_would_lose_is_made_for_each_run() {
	local extra count
	profiler_corpus corpus 3
	count=$(unwindfuzz ls --json | wc -l)
	for extra in thread shared atfork memory; do
		EXTRA=$extra prepared "$PLUGINS/prepared.so" $((1 + 2 * count))
	done
	cc -D_GNU_SOURCE -DFLAGS=UWF_TARGET_STATELESS -shared -fPIC -I"$ROOT/include" "$ROOT/tests/plugins/prepared.c" -o stateless.so
	EXTRA=thread prepared ./stateless.so 1
	EXTRA=abort expect 1 unwindfuzz replay -t "$PLUGINS/prepared.so" --json
	holds 'all(.signature | test("^prepared:crash:.*setup"))'
}
