# shellcheck shell=bash
# What the tests of branch traces share.

# record_trace FUNC PROGRAM [ARGUMENT]: the program prints what it does untraced. Leaves FUNC.uwf.
record_trace() {
	local function=$1 program=$PROGRAMS/$2
	shift 2
	"$program" "$@" >expected
	expect 0 unwindfuzz record -c "corpus-$function" --step "$function" --branches -- "$program" "$@"
	same expected out
	has err '^saved 1 branch trace in'
	expect 0 unwindfuzz export -c "corpus-$function" -o "$function.uwf" \
		"$(unwindfuzz ls -c "corpus-$function" --json | jq -r .id)"
}

need_libipt() {
	[ "$(uname -m)" = x86_64 ] || skip_without cpu "this CPU is not one that Intel PT can describe"
}

# packets_give_the_branches CASE: for one thread, libipt finds in the packets what the text has.
packets_give_the_branches() {
	local format
	for format in perf pt pt-code; do
		expect 0 unwindfuzz export "$1" --format $format -o "trace.$format"
	done
	sed -nE 's/.*branches: +(call|return|jmp|jcc) +([0-9a-f]+) .* => +([0-9a-f]+) .*/0x\2 => 0x\3/p' trace.perf >recorded
	has recorded '=>'
	expect 0 "$PROGRAMS/pt_branches" trace.pt trace.pt-code
	same recorded out
}
