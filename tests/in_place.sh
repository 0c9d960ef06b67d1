# shellcheck shell=bash
# What the tests of fuzzing in place share. METHOD is `live` or `rr`.

need_x86_64() {
	[ "$(uname -m)" = x86_64 ] || skip "handlers run in place only on an x86-64 CPU"
}

# record_trace COMMAND...: into the folder `trace`.
record_trace() {
	need_rr
	rm -rf trace
	"$RR" record -n -o "$PWD/trace" "$@" >recorded 2>recorded.err </dev/null
}

# fuzz_hosted METHOD STATUS MODE [OPTION...]: findings go to `found`, and the JSON to `out`.
fuzz_hosted() {
	need_x86_64
	local method=$1 status=$2 mode=$3
	shift 3
	rm -rf found
	if [ "$method" = rr ]; then
		record_trace "$PROGRAMS/hosted" "$mode"
		set -- "$@" --rr trace
	else
		# shellcheck disable=SC2016
		set -- "$@" --live -- sh -c 'exec "$@" >printed </dev/null' sh "$PROGRAMS/hosted" "$mode"
	fi
	expect "$status" unwindfuzz fuzz --json --seed 1 --max 1 --timeout 0.1 -o found "$@"
}

# signatures_are SIGNATURE...: exactly these are in `out`, without their prefix.
signatures_are() {
	equal "$(jq -r '.signature // empty' out | sed 's/^in-place://' | sort | xargs)" "$*"
}

# finding REGEX: the file of the first signature in `out` that matches.
finding() {
	jq -rse --arg pattern "$1" 'map(select(.signature // "" | test($pattern)))[0].file' out
}

# repeats COUNT FILE: each time in a new process, with the same signature and fault.
repeats() {
	local i
	for ((i = 0; i < $1; i++)); do
		expect 1 unwindfuzz replay --run-recorded-code --json "$2"
		jq -c '[.verdict, .signature, .fault]' out
	done >repeated
	equal "$(uniq -c repeated | awk '{ print $1 }')" "$1"
	has repeated "$(unwindfuzz show --json "$2" | grep -o '"in-place:[a-z]*:' | head -n 1)"
}
