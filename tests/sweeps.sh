# shellcheck shell=bash
# What the tests of `sweep` share.

SWEPT=$PROGRAMS/swept
# shellcheck disable=SC2034 # the tests use it
FAULTS=("$SWEPT" faults "$PROGRAMS/libswept.so")

# sweep STATUS ARGUMENT...: leaves the JSON lines in `out`, and the program's own in `printed`.
sweep() {
	expect "$1" unwindfuzz sweep --json "${@:2}"
	grep -av '^{"' out >printed || true
	grep -a '^{"' out >lines || true
	mv lines out
}

# sweep_any ARGUMENT...: the same, for a program in whose libraries there may be findings.
sweep_any() {
	unwindfuzz sweep --json "$@" >all 2>err || [ $? = 1 ] || fail "$(tail -n 5 err)"$'\n'"cannot sweep: $*"
	grep -av '^{"file":\|^{"instructions":' all >printed || true
	grep -a '^{"file":\|^{"instructions":' all >out
}

# symbol_offset FILE NAME
symbol_offset() {
	printf '0x%x' "0x$(nm "$1" | awk -v name="$2" '$3 == name { print $1 }')"
}

# names_range FILE FUNCTION: `out` blames its tables, from FUNCTION_from up to FUNCTION_to.
names_range() {
	holds "map(.cause // empty | select(.symbol == \"$2\") | [.blame, .module, .start, .end]) ==
		[[\"tables\", \"${1##*/}\", \"$(symbol_offset "$1" "$2_from")\", \"$(symbol_offset "$1" "$2_to")\"]]"
}

# visits_what_stepping_does COMMAND...: at least 99% of it.
visits_what_stepping_does() {
	local stepped
	"$PROGRAMS/count_steps" "$@" >/dev/null 2>counted
	read -r stepped _ < <(tail -n 1 counted)
	sweep_any -o "$(mktemp -d found-XXXXXX)" -- "$@"
	echo "$(jq -s '.[-1].instructions' out) of $stepped instructions: $*"
	holds ".[-1].instructions / $stepped | . >= 0.99 and . <= 1.01"
}

# is_unchanged COMMAND...: a sweep leaves its output and status as they are.
is_unchanged() {
	local status=0
	"$@" >wanted 2>/dev/null || status=$?
	unwindfuzz sweep --json -o "$(mktemp -d found-XXXXXX)" -- "$@" >all 2>err || [ $? = 1 ] || fail "$(tail -n 5 err)"
	head -c "$(stat -c %s wanted)" all >printed
	tail -c "+$(($(stat -c %s wanted) + 1))" all >out
	same wanted printed
	holds ".[-1].program == \"exited with status $status\""
}
