# shellcheck shell=bash
# For the tests of kills, full disks and hostile targets.
# shellcheck source=tests/sources.sh
. "$ROOT/tests/sources.sh"
RANDOM=1

# Every process that a test starts from here on inherits this, however it is orphaned.
mark_processes() {
	export TEST_MARK=$PWD
}

# Prints the marked processes, other than the test's own shells and what they are running.
marked_processes() {
	local file pid
	while read -r file; do
		pid=${file//[!0-9]/}
		ps -o stat=,comm= -p "$pid" | grep -vE '^Z| (bash|grep)$' || true
	done < <(grep -lsFxz "TEST_MARK=$PWD" /proc/[0-9]*/environ || true)
}

is_nothing_left() {
	[ -z "$(marked_processes)" ]
}

nothing_is_left() {
	(await is_nothing_left) || fail "left behind: $(marked_processes)"
}

# kill_at_random MILLISECONDS COMMAND...: SIGKILLs it within that time, unless it has ended. Its
# output is left in `out`. $RANDOM is seeded, but the moment also depends on the machine.
kill_at_random() {
	local pause=$((RANDOM % $1))
	"${@:2}" >out 2>err &
	local pid=$!
	sleep "$((pause / 1000)).$(printf %03d $((pause % 1000)))"
	kill -KILL $pid 2>/dev/null || true
	wait $pid 2>/dev/null || true
}

# milliseconds COMMAND...: how long it takes here, which is the span to kill it in.
milliseconds() {
	local start=${EPOCHREALTIME/./}
	"$@" >out 2>err || [ $? = 1 ]
	echo $(((${EPOCHREALTIME/./} - start) / 1000 + 1))
}

ids() {
	[ ! -e "$1" ] || unwindfuzz ls -c "$1" --json 2>/dev/null | jq -r .id | sort
}

occurrences() {
	if [ -e "$1" ]; then unwindfuzz ls -c "$1" --json 2>/dev/null; fi | jq -n '[inputs.occurrences] | add // 0'
}

# is_sound CORPUS [IDS]: it verifies, and has every id in that file.
is_sound() {
	[[ ! -e $1/modules && ! -e $1/packs ]] || unwindfuzz verify -c "$1" >verified 2>&1 || fail "$(cat verified)"
	[ $# = 1 ] || ids "$1" | comm -13 - "$2" | is_empty
}

# reported_findings_replay: every finding that the campaign in `out` reported is there, and fails so.
reported_findings_replay() {
	local file signature
	jq -rR 'fromjson? | select(.file) | "\(.file) \(.signature)"' out >reported
	while read -r file signature; do
		expect 1 unwindfuzz replay --json "$file"
		equal "$(jq -r .signature out)" "$signature"
	done <reported
}

# These take a count of rounds.

survives_killed_imports() {
	mark_processes
	rr_record trace "$BUILD/tests/bench/call_maze" 100
	dump_core core "$PROGRAMS/doomed" stale
	local span round
	span=$(milliseconds unwindfuzz import core trace -c whole)
	for ((round = 0; round < $1; round++)); do
		[ $((round % 3)) != 0 ] || rm -rf corpus
		ids corpus >before
		kill_at_random "$span" unwindfuzz import core trace
		nothing_is_left
		is_sound corpus before
	done
	expect 0 unwindfuzz import core trace
	equal "$(ids corpus)" "$(ids whole)"
}

survives_killed_recordings() {
	mark_processes
	local span round count command=(unwindfuzz record --json -- "$BUILD/tests/bench/call_maze" 500)
	span=$(milliseconds "${command[@]}")
	for ((round = 0; round < $1; round++)); do
		[ $((round % 5)) != 0 ] || rm -rf corpus
		ids corpus >before
		count=$(occurrences corpus)
		kill_at_random $((span * 3 / 2)) "${command[@]}"
		nothing_is_left
		is_sound corpus before
		[ "$(occurrences corpus)" -ge $((count + $(jq -n '[inputs.snapshots] | add // 0' out))) ]
	done
}

is_traced() {
	! grep -q '^TracerPid:.0$' "/proc/$1/status"
}

# is_only_one_left PID: it runs untraced, and nothing else is there.
is_only_one_left() {
	! is_traced "$1" && [[ $(marked_processes) =~ ^[RS][^$'\n']*$ ]]
}

spares_an_attached_program() {
	mark_processes
	cc -O2 -D_GNU_SOURCE "$ROOT/tests/bench/call_maze.c" -o maze
	./maze 1000000000000 &
	local program=$! round verb tracer
	for ((round = 0; round < $1; round++)); do
		for verb in 'record' 'record --step room_00 --per-pc 9' 'fuzz --live -o found'; do
			# shellcheck disable=SC2086 # several words
			unwindfuzz $verb -p $program >out 2>err &
			tracer=$!
			await is_traced $program
			sleep "0.0$((RANDOM % 10))"
			kill -KILL $tracer
			wait $tracer 2>/dev/null || true
			await is_only_one_left $program
		done
	done
	is_sound corpus
	kill -TERM $program
	wait $program || equal $? $((128 + $(kill -l TERM)))
}

survives_killed_campaigns() {
	profiler_corpus corpus 10
	mark_processes
	local span round
	span=$(milliseconds unwindfuzz fuzz -t libgcc --runs 3000 --seed 1 -o whole)
	for ((round = 0; round < $1; round++)); do
		[ $((round % 2)) != 0 ] || rm -rf found
		kill_at_random "$span" unwindfuzz fuzz -t libgcc -j $((1 + round / 2 % 2)) --seed "$round" -o found --json
		nothing_is_left
		reported_findings_replay
	done
	expect 1 unwindfuzz fuzz -t libgcc --runs 3000 --seed 1 -o found
	expect 0 unwindfuzz report found -o page.html
}

several_recordings() {
	local count
	for count in 60 70 80 90; do
		expect 0 unwindfuzz record -c "$1" -- "$PROGRAMS/witness" burst $count
	done
}

survives_killed_prunes() {
	several_recordings original
	mark_processes
	cp -r original pruned
	local span round
	span=$(milliseconds unwindfuzz prune -c pruned)
	ids pruned >kept
	for ((round = 0; round < $1; round++)); do
		rm -rf corpus && cp -r original corpus
		kill_at_random "$span" unwindfuzz prune
		nothing_is_left
		is_sound corpus kept
	done
}

survives_killed_merges() {
	several_recordings other
	profiler_corpus own 5
	ids own >before
	cp -r own whole
	local span round
	span=$(milliseconds unwindfuzz merge other -c whole)
	for ((round = 0; round < $1; round++)); do
		rm -rf corpus && cp -r own corpus
		kill_at_random "$span" unwindfuzz merge other
		is_sound corpus before
		expect 0 unwindfuzz merge other
		equal "$(ids corpus)" "$(ids whole)"
	done
}
