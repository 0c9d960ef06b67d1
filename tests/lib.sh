# shellcheck shell=bash
# What every shell test can use. tests/run sets ROOT, BUILD, SCRATCH and RR.
set -eEuo pipefail
trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND"' ERR
trap 'jobs -p | xargs -r kill -KILL 2>/dev/null || true' EXIT
export PATH=$BUILD/bin:$PATH PROGRAMS=$BUILD/tests/programs PLUGINS=$BUILD/tests/plugins
export UNWINDFUZZ_RR=$RR LC_ALL=C ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99
# No test may ask a server for debug information.
unset DEBUGINFOD_URLS

fail() {
	echo "$*" >&2
	local i
	for ((i = 1; i < ${#FUNCNAME[@]} - 1; i++)); do
		echo "  in ${FUNCNAME[i]}, line ${BASH_LINENO[i - 1]}" >&2
	done
	exit 1
}

# A skip fails CI, since it usually means that a package is missing.
skip() {
	echo "$*"
	exit 77
}

# skip_without (cpu | kernel | shared) REASON: for what no package can supply. CI allows these.
skip_without() {
	case $1 in
	cpu) skip "missing CPU feature: $2" ;;
	kernel) skip "missing kernel feature: $2" ;;
	shared) skip "missing shared folder: $2" ;;
	esac
	fail "'$1' is no reason to skip"
}

need_rr() {
	[ -n "$RR" ] || { command -v rr >/dev/null && skip_without kernel "rr cannot record here, even on the frozen counter"; } ||
		skip "rr is not installed"
}

# rr_record TRACE [OPTION...] COMMAND...: with rr's default settings, so the syscall buffer is on.
rr_record() {
	need_rr
	"$ROOT/tests/rr/record" "$RR" -o "$@"
}

need_paranoia_at_most() {
	[[ $(id -u) = 0 || $(</proc/sys/kernel/perf_event_paranoid) -le $1 ]] ||
		skip_without kernel "it needs root, or 'sysctl kernel.perf_event_paranoid=$1'"
}

# expect STATUS COMMAND...: leaves the output in the files `out` and `err`.
expect() {
	local wanted=$1 status=0
	shift
	"$@" >out 2>err || status=$?
	[ "$status" = "$wanted" ] || fail "$(head -c 1500 out; tail -c 3000 err)"$'\n'"'$*' exited with $status, not $wanted"
}

# has FILE REGEX, and lacks FILE REGEX
has() {
	grep -qaE -- "$2" "$1" || fail "$(head -c 2000 "$1")"$'\n'"$1 does not match: $2"
}

lacks() {
	local status=0
	grep -aE -- "$2" "$1" >&2 || status=$?
	[ "$status" = 1 ] || fail "$1 cannot be searched, or matches: $2"
}

# padded TEXT: keeps it out of the vector registers with which libc reads the strings beside it.
padded() {
	printf '%256s%s%256s' '' "$1" ''
}

# The comparisons below fail on empty input, which two broken commands would agree on.
equal() {
	[[ $1 = "$2" && -n $1 ]] || fail "got '$1', not '$2'"
}

# same FILE FILE, where one may be - or a pipe.
same() {
	local first
	first=$(mktemp -p "$SCRATCH")
	if [ "$2" = - ]; then set -- - "$1"; fi
	cat -- "$1" >"$first"
	[ -s "$first" ] || fail "$1 is empty"
	diff -- "$first" "$2" >&2 || fail "$1 differs from $2"
	rm "$first"
}

# same_tree FOLDER FOLDER [DIFF_OPTION...]
same_tree() {
	[ -n "$(find "$1/" -type f -size +0 -print -quit)" ] || fail "$1 is empty"
	diff -r "$@" >&2 || fail "$1 differs from $2"
}

# COMMAND | is_empty: the command succeeds, and prints nothing.
is_empty() {
	local text
	text=$(cat)
	[ -z "$text" ] || fail "got '$text', not nothing"
}

# holds FILTER [JQ_OPTION...]: the filter is true of the JSON Lines in `out`, taken as one array.
# Unlike jq's own, all(f) is false of an empty list.
holds() {
	jq -se "${@:2}" "def all(f): length > 0 and all(.[]; f); $1" out >/dev/null || fail "$(head -c 2000 out)"$'\n'"not true: $1"
}

# refuses REGEX COMMAND...: exit status 2, with a cause that matches and a next step after it.
refuses() {
	local cause=$1
	shift
	expect 2 "$@"
	has err "^unwindfuzz: .*($cause)"
	has err '^  [^ ]'
}

# await COMMAND...: for up to 30 seconds.
await() {
	local i
	for ((i = 0; i < 1500; i++)); do
		! "$@" || return 0
		sleep 0.02
	done
	fail "gave up waiting for: $*"
}

# build_release COMMIT: from git's history, as release/build/unwindfuzz.
build_release() {
	mkdir release
	git -C "$ROOT" archive "$1" | tar -x -C release
	expect 0 make -s -C release -j"$(nproc)" BUILD=build
}

# A corpus of the example profiler's own signals.
profiler_corpus() {
	expect 0 unwindfuzz record -c "${1:-corpus}" -- "$BUILD/examples/profiler" "${2:-20}"
}

# sample.uwf: one snapshot, a few frames deep, under a function that has a frame pointer.
sample_case() {
	expect 0 unwindfuzz record -c sample-corpus -- "$PROGRAMS/witness" once
	expect 0 unwindfuzz export -c sample-corpus "$(unwindfuzz ls -c sample-corpus --json | jq -r .id)" -o sample.uwf
}

# frames_match_witness TARGET FILE [OPTION...]: every occurrence in `corpus` gives a stack that FILE lists.
frames_match_witness() {
	unwindfuzz ls --json >listing
	expect 0 unwindfuzz replay -t "$1" --json "${@:3}"
	holds 'length > 0 and all(.verdict == "ok")'
	jq -rn --slurpfile listing listing --slurpfile results out '
		($results | INDEX(.id)) as $by_id | $listing[] | . as $case | .origins[]
		| [.tid, $case.signal] + [$by_id[$case.id].frames[].pc] | map(tostring) | join(" ")' | sort >replayed
	sort "$2" | same - replayed || fail "$1 disagrees with the program's own backtrace()"
}
