# shellcheck shell=bash

bench_setup() {
	local count shared each
	profiler_corpus corpus 20
	count=$(unwindfuzz ls --json | wc -l)
	export SETUP_MS=150
	shared=$(seconds unwindfuzz replay -t "$PLUGINS/prepared.so")
	each=$(EXTRA=atfork seconds unwindfuzz replay -t "$PLUGINS/prepared.so")
	row "replay with a set-up of $SETUP_MS ms, cases a second" "$(jq -n "$count / $shared | round")" \
		"a set-up for each run" "$(jq -n "$count / $each * 10 | round / 10")"
}
