# shellcheck shell=bash
# Builds each released commit from git history, and checks that its users lose nothing.
# shellcheck source=tests/sources.sh
. "$ROOT/tests/sources.sh"

RELEASES=(f8160d5)

# True if the input has all that $old has. It may have more keys. `stack_peak` includes the worker's
# own hooks, whose frames change with any build. It is stored, so a compressed size can change too.
# The release mixed up SEGV_MAPERR and SEGV_ACCERR, for some addresses that cannot be read.
# shellcheck disable=SC2016 # jq's variables
KEEPS='def keeps($old):
	. as $new | if ($old | type) == "object" then type == "object" and all($old | keys[]; . as $key | $new | has($key) and
		(.[$key] | if $key == "stack_peak" or $key == "bytes" then (. - $old[$key] | fabs) <= 256
		elif $key == "code" and ($old[$key] | IN(1, 2)) then IN(1, 2) else keeps($old[$key]) end))
	elif ($old | type) == "array" then length == ($old | length) and all(range(length); . as $i | $new[$i] | keeps($old[$i]))
	else . == $old end;'

# Of a new line and an old one. The release blamed LLVM's libunwind for leaving out `bare`, which has no tables.
CORRECTED='def is_corrected: .[0].verdict == "ok" and .[1].signature == "llvm-libunwind:wrong" and
	(.[1].detail | test("stopped short .*(interrupted one,|really) bare"));'

old() {
	release/build/unwindfuzz "$@"
}

# agree ARGUMENT...: both versions give the same status and JSON, and store the same files in `made`.
# Where a hang is interrupted is a matter of chance. Only what the filter in COMPARED leaves is compared.
agree() {
	local status=0
	rm -rf made made-by-old
	old "$1" --json "${@:2}" >old.json 2>err || status=$?
	[[ $status != 2 && -s old.json ]] || fail "$(cat err)"$'\n'"the release cannot run: $*"
	[ ! -e made ] || mv made made-by-old
	expect "$status" unwindfuzz "$1" --json "${@:2}"
	jq -sc --slurpfile old old.json "$KEEPS $CORRECTED def compared: ${COMPARED:-.};
		[., \$old] | transpose[] | select(is_corrected | not) |
		select(any(. == null) or (.[1] as \$line | .[0] | compared | keeps(\$line | del(select(.verdict == \"hang\").target_stack) | compared) | not))[] |
		del(.frames?, .target_stack?)" out >differing
	[ ! -s differing ] || fail "$(cut -c 1-900 differing | head)"$'\n'"the versions disagree on: $*"
	if [ -d made-by-old ]; then same_tree made-by-old made; fi
	if [ -f made-by-old ]; then same made-by-old made; fi
	echo "$*" >>compared
}

compare_flags() {
	local verb option
	old --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p' >verbs
	has verbs '^fuzz$'
	for verb in '' $(<verbs); do
		unwindfuzz ${verb:+"$verb"} --help >new-help
		old ${verb:+"$verb"} --help | grep -oE -- ' (-., )?--[a-z-]+' >options
		while read -r option; do
			has new-help " $option\\b"
		done <options
	done
}

compare_imports() {
	dump_core core "$PROGRAMS/stand_in" crash
	rr_record trace "$BUILD/examples/profiler" 10 >/dev/null
	perf record -q -e cpu-clock --user-callchains --call-graph dwarf -F 200 -o perf.data "$BUILD/examples/profiler" 20 >/dev/null
	"$PROGRAMS/branch_text" 300 plain >branches.perf
	for source in core trace perf.data branches.perf "$ROOT"/tests/fixtures/logs/{gdb,go,hs_err,openj9,sanitizer,tombstone}-*; do
		# What a log calls its function is stored too, so only the ids are the same.
		if [[ $source = *.txt ]]; then
			expect 0 old import "$source" -c "old-${source##*/}"
			expect 0 unwindfuzz import "$source" -c "new-${source##*/}"
			old ls --json -c "new-${source##*/}" | same <(old ls --json -c "old-${source##*/}") -
		else
			agree import "$source" -c made
		fi
		[[ $source = *aarch64* ]] || expect 0 old import "$source"
	done
	agree decode branches.perf
}

compare_verbs_on_the_corpus() {
	expect 0 old record -- "$BUILD/examples/profiler" 20
	expect 0 old record --step main -- "$PROGRAMS/handwritten"
	expect 0 old record --step outer --branches -- "$PROGRAMS/handwritten"
	expect 0 old record -c arm -- "$BUILD/examples/aarch64/profiler" 5
	agree ls
	agree verify
	old targets --json >old.json
	expect 0 unwindfuzz targets --json
	# The targets that are part of unwindfuzz have another path and build-id.
	holds "$KEEPS map(select(.name | IN(\$old[].name))) | keeps(\$old | map(del(.library, .build_id)))" --slurpfile old old.json
	mapfile -t ids < <(old ls --json | jq -rs 'sort_by(.source != "record" or .kind != "snapshot")[].id')
	agree show "${ids[@]}"
	agree diff "${ids[0]}" "${ids[1]}"
	agree edit "${ids[0]}" --set pc=0x423 --set '[sp]=0' -o made
	agree export "${ids[0]}" -o made
	agree prune -o made
	agree merge corpus arm -c made
	agree replay -c arm -t libgcc -t libdw
	for target in $(old targets --json | jq -r .name); do
		agree replay -t "$target"
	done
}

# compare_findings FUZZ_OPTION... [-- REPLAY_OPTION...]
compare_findings() {
	local fuzzing=() file
	while [[ $# != 0 && $1 != -- ]]; do
		fuzzing+=("$1") && shift
	done
	rm -rf found resumed
	expect 1 old fuzz --json --runs 5000 --seed 1 -o found "${fuzzing[@]}"
	mv out campaign.json
	agree replay "${@:2}" found
	mv out replayed.json
	agree show found
	agree report found -o report.md
	for file in $(find found -maxdepth 1 -name '*.uwf' | sort | head -n 3); do
		# A minimized case now has its cause, and keeps the edits and the code on which that rests.
		COMPARED='map_values(0) + {arch, target, verdict, signature}' agree minimize "${@:2}" "$file" -o small.uwf
		agree replay "${@:2}" small.uwf
	done
	cp -r found resumed
	expect 1 unwindfuzz fuzz --json --runs 100 --seed 2 -o resumed "${fuzzing[@]}"
	# Findings with several signatures and one cause are now kept as one.
	# shellcheck disable=SC2016 # jq's variables
	holds 'map(.cause.id // empty) as $causes | ($replayed | map(select(.cause.id | IN($causes[])).signature)) as $merged |
		($old | map(.signature // empty)) - map(.signature) - $merged == [] and ($old | map(keys[])) - map(keys[]) == []' \
		--slurpfile old campaign.json --slurpfile replayed replayed.json
}

compare_plugins() {
	for kind in native callback decoder; do
		expect 0 old init --kind "$kind" "$kind"
		same "$kind/unwindfuzz.h" release/include/unwindfuzz.h
		cc -O2 -shared -fPIC "$kind/target.c" -o "$kind.so"
		agree replay -t "./$kind.so"
		holds 'any(.verdict == "ok")'
	done
	for handler in chained_pc big_buffer lost_vectors; do
		local target=release/build/examples/$handler.so:faulty
		compare_findings -c plain -t "$target" -- -t "$target"
	done
}

test_users_of_each_release_lose_nothing() {
	need_rr
	for release in "${RELEASES[@]}"; do
		mkdir "$release" && cd "$release" || return
		build_release "$release"
		compare_flags
		compare_imports
		compare_verbs_on_the_corpus
		expect 0 old record -c plain -- "$BUILD/examples/profiler" 20
		for target in libgcc libunwind llvm-libunwind libipt; do
			compare_findings -t "$target"
		done
		compare_findings -t libdw --corrupt -c plain
		compare_findings -t libgcc -c arm
		compare_findings --rr trace -- --run-recorded-code
		while "$BUILD/examples/profiler" 1000 >/dev/null; do :; done &
		compare_findings --live --max 2 -p $! -- --run-recorded-code
		kill $!
		compare_plugins
		[ "$(wc -l <compared)" -ge 80 ]
		cd ..
	done
}
