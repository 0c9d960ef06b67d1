# shellcheck shell=bash
# What the tests of fuzzing in place share. METHOD is `live` or `rr`.

need_x86_64() {
	[ "$(uname -m)" = x86_64 ] || skip_without cpu "handlers run in place only on an x86-64 CPU"
}

# record_trace COMMAND...: into the folder `trace`.
record_trace() {
	rm -rf trace
	rr_record "$PWD/trace" "$@" >recorded 2>recorded.err </dev/null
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
	equal "$(jq -r '.signature // empty' out | sed 's/^in-place://' | sort -u | xargs)" "$*"
}

# finding REGEX: the file of the first signature in `out` that matches.
finding() {
	jq -rse --arg pattern "$1" 'map(select(.signature // "" | test($pattern)))[0].file' out
}

# repeats COUNT FILE: each time in a new process, as it was saved and with the same fault.
repeats() {
	local i
	for ((i = 0; i < $1; i++)); do
		expect 1 unwindfuzz replay --run-recorded-code --json "$2"
		jq -c '[.verdict, .signature, .fault]' out
	done >repeated
	equal "$(uniq -c repeated | awk '{ print $1 }')" "$1"
	unwindfuzz show "$2" | grep -cF "signature $(jq -r .signature out)" >/dev/null || fail "$2 fails in another way"
}

# The command line of an ordinary program under gperftools' profiler, in the array `profiled`.
prepare_gperftools() {
	[ -e numbers ] || seq 1000000 | rev >numbers
	# shellcheck disable=SC2034
	profiled=(env LD_PRELOAD=libprofiler.so.0 CPUPROFILE=gzip.prof gzip -9kf numbers)
}

# The same for node under its own profiler.
prepare_node() {
	cat >work.js <<-'END'
		const fib = n => (n < 2 ? n : fib(n - 1) + fib(n - 2));
		let sum = 0;
		for (let i = 0; i < 150; i++)
			sum += fib(29) + JSON.stringify(Array.from({length: 999}, (_, j) => ({i, j}))).length;
		require("fs").writeFileSync("sum", `${sum}\n`);
	END
	# shellcheck disable=SC2034
	profiled=(node --cpu-prof --cpu-prof-name=node.cpuprofile work.js)
}

# use_current PACKAGE: conda-forge's build, in the folder `current` and first on the path.
use_current() {
	command -v micromamba >/dev/null || skip "micromamba is not installed"
	expect 0 micromamba create -y -p "$PWD/current" -c conda-forge "$1"
	PATH=$PWD/current/bin:$PATH
}
