# shellcheck shell=bash
# Finds the pages of the manual, checks the commands that they show, and runs them.
# shellcheck source=tests/sources.sh
. "$ROOT/tests/sources.sh"

all_pages() {
	find "$ROOT/README.md" "$ROOT/docs" "$ROOT/examples" -name '*.md' | sort
}

all_verbs() {
	unwindfuzz --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p'
}

# check_commands FILE...: prints each command that the parser refuses, and last how many it saw.
# A span may leave out values and operands, so only the names in it are checked.
check_commands() {
	local words word count=0 help
	while IFS=$'\037' read -ra words; do
		count=$((count + 1))
		[ "${words[2]}" != --check-usage ] || words=("${words[@]:0:2}" "${words[@]:3}")
		if [[ ${words[0]} = line || ${words[2]} = -* || ${words[2]} = help ]]; then
			help=$(unwindfuzz --check-usage "${words[@]:2}" 2>&1) || echo "${words[1]}: $help"
		elif help=$(unwindfuzz "${words[2]}" --help 2>&1); then
			for word in "${words[@]:3}"; do
				word=${word#[} && word=${word%%[]=]*}
				[ "$word" != -- ] || break
				[[ $word != -[-a-z]* || $help =~ \ ${word}[\ ,] ]] || echo "${words[1]}: ${words[2]} has no $word"
			done
		else
			echo "${words[1]}: $help"
		fi
	done < <(awk -v verbs="$(all_verbs | paste -sd '|')" -f "$ROOT/tests/docs/commands.awk" "$@")
	echo "$count commands"
}

# What the pages take their reader to have. Each is made if the page's commands match its pattern.
# Pages that start from nothing, as a new user does, get no corpus.
FIXTURES=(
	'examples/|third_party/' fixture_sources
	'build/' fixture_build
	'\./(server|app|my-test|program)| (--pid|-p) ' fixture_server
	'^[^#]*unwindfuzz' fixture_corpus
	'(replay|minimize|promote|report|export|show|diff) .*found' fixture_findings
	'(--rr|import) trace' fixture_trace
	'core\.(4321|zst)' fixture_cores
	'crash\.dmp' fixture_minidump
	'hs_err|report\.txt' fixture_logs
	'from-laptop|sample\.uwf' fixture_other_corpora
	'target\.(c|so)|libprofiler\.so|pkg-config' fixture_targets
	'erl ' fixture_erlang
	'[$]TARGET' fixture_ci
	'merge shard-1' fixture_shards
	'exec:\./decoder' fixture_decoder
)

fixture_sources() {
	mkdir third_party && ln -s "$ROOT" third_party/unwindfuzz && ln -s "$ROOT/examples" .
}

fixture_minidump() {
	expect 0 unwindfuzz export "$(unwindfuzz ls --json | jq -rs '.[0].id')" -o crash.dmp
	ln -s / server-image
	sed -i 's|/mnt/server-image|server-image|' .script
}

fixture_build() {
	mkdir build && ln -s "$BUILD"/{examples,tests,lib} "$(cc -print-file-name=libunwind.so.8)" build/
	ln -s "$PWD/.path/unwindfuzz" build/
}

fixture_server() {
	local name
	for name in server app my-test program; do
		ln -s "$PROGRAMS/stand_in" "$name"
	done
	grep -qE 'record.* (-p|--pid) |--live.* -p ' .script || return 0
	(cd .path && exec ../server forever) &
	export SERVER_PID=$!
	await test -s .path/last.pid
}

fixture_corpus() {
	[ -n "${from_nothing:-}" ] || profiler_corpus
}

fixture_findings() {
	! grep -qE 'fuzz .*-o found( |$)' .script || return 0
	expect 1 unwindfuzz fuzz -t libgcc --runs 3000 --seed 1 -o found
	expect 0 unwindfuzz minimize "$(find found -name 'crash-*.uwf' | sort | head -n 1)" -o small.uwf
}

fixture_trace() {
	need_rr
	grep -q 'rr record' .script || expect 0 rr_record trace "$BUILD/examples/profiler" 5
}

fixture_cores() {
	dump_core core.4321 "$PROGRAMS/stand_in" crash
	zstd -q core.4321 -o core.zst
	ln -s / server-image
	sed -i 's|/mnt/server-image|server-image|' .script
}

fixture_logs() {
	cp "$ROOT/tests/fixtures/logs/hs_err-x86_64.txt" hs_err_pid4100.log
	cp "$ROOT/tests/fixtures/logs/sanitizer-x86_64.txt" report.txt
}

fixture_other_corpora() {
	profiler_corpus from-laptop 3
	profiler_corpus from-server 3
	sample_case
}

fixture_targets() {
	cp "$ROOT/examples/native_target.c" target.c && cp "$ROOT/include/unwindfuzz.h" .
	cc -O2 -shared -fPIC target.c -o target.so
	cc -O2 -shared -fPIC -D_GNU_SOURCE -Dfaulty=on_sigprof "$ROOT/examples/handlers/chained_pc.c" -o libprofiler.so
	grep -q pkg-config .script || return 0
	expect 0 make -C "$ROOT" -o all BUILD="$BUILD" install prefix="$PWD/prefix"
	export PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig
	rm unwindfuzz.h
}

fixture_erlang() {
	cat >fib.erl <<-END
		-module(fib).
		-export([main/0]).
		fib(N) when N < 2 -> N;
		fib(N) -> fib(N - 1) + fib(N - 2).
		main() -> fib(36), P = os:getpid(), [file:delete(F) || F <- ["/tmp/perf-" ++ P ++ ".map", "/tmp/jit-" ++ P ++ ".dump"]], halt().
	END
	erlc fib.erl
}

fixture_ci() {
	export TARGET=libgcc
	expect 1 unwindfuzz fuzz -t libgcc --runs 1000 --seed 1 -o findings
	expect 1 unwindfuzz sweep --only handwritten -o swept -- "$PROGRAMS/handwritten"
	mkdir -p fuzz .unwindfuzz && cp -r corpus .unwindfuzz/
}

fixture_shards() {
	for shard in 1 2; do
		expect 1 unwindfuzz fuzz -t libgcc --runs 1000 --seed "$shard" -o "shard-$shard"
	done
}

# It crashes where the tracer lost track.
fixture_decoder() {
	"$PROGRAMS/branch_text" 50 plain >trace.perf
	printf '#!/bin/sh\n! grep -q "trace error" || kill -SEGV $$\n' >decoder
	chmod +x decoder
}

# run_page PAGE: runs its `sh` blocks in order, in the current folder. Each command must succeed,
# where unwindfuzz may also have findings. `.log` gets "STATUS COMMAND" for each of its runs.
run_page() {
	local i name
	awk '/^```/ { in_block = $0 == "```sh"; next } in_block' "$1" >.script
	mkdir .path && touch .log && git init -q .
	for name in unwindfuzz make sudo rr perf dmesg apt apt-get ssh scp curl docker gh; do
		ln -s "$ROOT/tests/docs/stand-in" ".path/$name"
	done
	export SERVER_PID=none
	for ((i = 0; i < ${#FIXTURES[@]}; i += 2)); do
		! grep -qE -- "${FIXTURES[i]}" .script || "${FIXTURES[i + 1]}"
	done
	rm -f out err
	local status=0
	env REAL_PATH="$PATH" PATH="$PWD/.path:$PATH" LOG="$PWD/.log" PAGE_FOLDER="$PWD" HOME="$PWD" \
		bash -ex .script >.output 2>&1 || status=$?
	[ "$SERVER_PID" = none ] || kill "$SERVER_PID" 2>/dev/null || true
	[ "$status" = 0 ] || fail "$(tail -n 8 .output)"$'\n'"a command of ${1#"$ROOT/"} failed"
	# The shell does not stop for a command that fails before a pipe or &&.
	lacks .log '^([2-9]|[0-9]{2,}) '
}
