# shellcheck shell=bash
# Sweeps and campaigns with the profilers of real runtimes, in Debian's builds and in current ones.
# shellcheck source=tests/sweeps.sh
. "$ROOT/tests/sweeps.sh"
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

# Each saved case fails again for its cause, with no runtime.
findings_repeat() {
	jq -r '.cause.id // empty' out | sort >found.causes
	unwindfuzz replay --run-recorded-code --json "$1" | jq -r .cause.id | sort >replayed.causes || true
	same found.causes replayed.causes
}

test_the_jvms_walker_misses_the_root_in_named_stubs_and_methods() {
	need_x86_64
	local jvm=$BUILD/examples/jvm
	local java=(/usr/lib/jvm/default-java/bin/java "-agentpath:$jvm/agent.so" -cp "$jvm" Workload)
	"${java[@]}" 0 >wanted
	sweep 1 --handler PROF --only jit -o found -- "${java[@]}" 60
	same wanted printed
	holds '.[-1] | .instructions > 5000 and .handler_walks.reached_root > .instructions / 2 and .program == "exited with status 0"'
	holds '.[:-1] | map(select(.signature == "in-place:wrong:root:on_sample" and .cause.blame == "unwinder").cause.symbol // empty) |
		any(startswith("I2C/C2I adapters")) and any(startswith("java.util.")) and any(. == "Interpreter")'
	findings_repeat found
}

# sample_go_at ADDRESS: `shown` ends in the outermost frame that the profiler gets from a real signal there.
sample_go_at() {
	timeout -k 2 20 gdb -nx -batch -ex 'handle SIGPROF SIGURG nostop noprint nopass' -ex "tbreak 'main.round'" -ex run \
		-ex "tbreak *$1" -ex continue -ex 'set scheduler-locking on' -ex "break *'runtime.(*cpuProfile).add'" \
		-ex 'signal SIGPROF' -ex 'set language c' -ex "info symbol ((long *)\$rcx)[\$rdi - 1]" ./profiled >shown 2>&1 </dev/null || true
}

check_go() {
	need_x86_64
	GOCACHE=$PWD/cache GOPATH=$PWD/path CGO_ENABLED=0 go build -o profiled "$ROOT/tests/programs/sweep/profiled.go"
	./profiled >wanted
	sweep 1 --handler PROF -o found -- ./profiled
	holds '.[-1].program == "exited with status 0"' || fail "$(<err)"
	same wanted printed
	holds '.[-1].handler_walks | .reached_root > 10000 and .missed_root < .reached_root / 50'
	holds '.[:-1] | all(.verdict == "wrong")'
	cp out swept.json
	findings_repeat found
	# Go's walker stops at each function that writes sp, and where a goroutine is half scheduled.
	# With no unwindfuzz, a real signal shows it.
	local start
	jq -r 'select(.signature // "" | startswith("in-place:")).cause.start' swept.json >starts
	has starts .
	while read -r start; do
		sample_go_at "$start"
		# In parts of the scheduler, it depends on timing whether a run comes there and is sampled.
		grep -q 'hit Breakpoint 3' shown || continue
		has shown ' in section .text'
		lacks shown '^runtime.goexit'
		echo "$start" >>proved
	done <starts
	[ $((2 * $(wc -l <proved))) -gt "$(wc -l <starts)" ] || fail "gdb sampled only these of the causes: $(<proved)"
	sample_go_at "'encoding/json.Marshal'"
	has shown '^runtime.goexit'
	# Go ignores the signals of its process-wide timer on a thread that has one of its own.
	unwindfuzz fuzz --live --signal PROF --max 12 --runs 3000 --seed 1 --json -o fuzzed -- ./profiled >out 2>err || equal $? 1
	grep -a '^{' out >lines && mv lines out
	holds '.[-1] | .verdicts.ok > 500 and .with_frames > 100 and .mean_frames * .execs / .with_frames > 2'
	holds 'map(select(.grade == "recorded")) == []'
}

test_debians_go() {
	check_go
}

test_a_current_go() {
	use_current go-nocgo
	check_go
}

check_node() {
	need_x86_64
	prepare_node
	node work.js && mv sum wanted
	sweep 0 --handler PROF --only jit -o found -- node --perf-basic-prof "${profiled[@]:1}"
	same wanted sum
	holds '.[-1].handler_verdicts.ok > 50'
	unwindfuzz fuzz --live --max 4 --runs 1000 --seed 1 --json -o fuzzed -- "${profiled[@]}" >out 2>err || equal $? 1
	holds '.[-1].verdicts.ok > 300 and map(select(.grade == "recorded")) == []'
}

test_debians_node() {
	PATH=/usr/bin:$PATH
	check_node
}

test_a_current_node() {
	use_current nodejs
	check_node
}

# check_gperftools LIBRARY
check_gperftools() {
	need_x86_64
	seq 20000 >numbers
	gzip -9c numbers >wanted.gz
	sweep_any --handler PROF --allow all --only gzip -o found -- env "LD_PRELOAD=$1" CPUPROFILE=gzip.prof gzip -9kf numbers
	same wanted.gz numbers.gz
	holds '.[-1] | .handler_walks.judged > 1000 and .handler_verdicts.crash == 0'
	holds 'map(select(.cause.blame | IN("unknown", "unwinder"))) == []'
	prepare_gperftools
	seq 1000000 | rev >numbers
	unwindfuzz fuzz --live --allow all --max 4 --runs 1000 --seed 1 --json -o fuzzed -- \
		env "LD_PRELOAD=$1" "${profiled[@]:2}" >out 2>err || equal $? 1
	holds '.[-1].verdicts.ok > 300 and map(select(.grade == "recorded")) == []'
}

test_debians_gperftools() {
	check_gperftools libprofiler.so.0
}

test_a_current_gperftools() {
	use_current gperftools
	# Its default follows frame pointers, which gzip does not keep.
	export TCMALLOC_STACKTRACE_METHOD=libunwind
	check_gperftools "$PWD/current/lib/libprofiler.so"
}
