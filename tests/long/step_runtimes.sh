# shellcheck shell=bash
# shellcheck disable=SC2016 # The dollars are jq's.
# shellcheck source=tests/stepping.sh
. "$ROOT/tests/stepping.sh"

# Logging and stack traces would take most of the steps.
JAVA_OPTIONS=(-XX:+UnlockDiagnosticVMOptions -XX:-LogEvents -XX:-StackTraceInThrowable -Xbatch -XX:+UseSerialGC -XX:+PreserveFramePointer -XX:CompileCommand=quiet
	"-XX:CompileCommand=dontinline,Calls::"{round,fib,many,fragile,catcher,thrower,unboxed}
	"-XX:CompileCommand=exclude,Calls::interpreted")

# Leaves in `out` the snapshots in generated code, and checks their true stacks. Those in the
# function LEFT_OUT are not among them.
show_generated() {
	unwindfuzz replay -t frame-pointer --json >walks || [ $? = 1 ]
	jq -c --arg name "${LEFT_OUT:-}" '.frames[0] as $top | select($top.module == null and $top.symbol != $name)' walks | show_listed
	agrees_with_frame_pointers
}

test_true_stacks_survive_hotspots_entry_into_java_code() {
	javac -d . "$ROOT/tests/programs/runtimes/Calls.java"
	touch change
	expect 0 unwindfuzz record --step JVM_InvokeMethod --per-pc 1 -- \
		java "${JAVA_OPTIONS[@]}" -XX:+DumpPerfMapAtExit Calls
	equal "$(<out)" 73
	show_generated
	rm "/tmp/perf-$(jq -s '.[0].pid' out).map"
	saw '.*fib.*many.* Interpreter .*round.* StubRoutines .* JVM_InvokeMethod .*'
}

# step_compiled_method OPTION...: Calls.round, in a JVM that is warm and then has to deoptimize it.
step_compiled_method() {
	javac -d . "$ROOT/tests/programs/runtimes/Calls.java"
	java "${JAVA_OPTIONS[@]}" Calls >printed &
	local pid=$! recorder
	await test -e ready
	refuses "no function 'Calls.round'.* JIT code" unwindfuzz record --step Calls.round -p $pid
	jcmd $pid Compiler.perfmap
	unwindfuzz record --step Calls.round --per-pc 1 "$@" -p $pid 2>notices &
	recorder=$!
	await grep -q 'one moment' notices
	touch change
	wait $recorder
	wait $pid
	rm "/tmp/perf-$pid.map"
	equal "$(<printed)" 73
	show_generated
	saw '.*fib.*many.* Interpreter .*round.* Interpreter' 'UncommonTrapBlob .*fragile.*round.* Interpreter'
	lacks stacks '^ExceptionBlob'
}

test_a_compiled_method_by_name_through_an_exception_and_a_trap() {
	# It lets go in the middle of a deoptimization.
	step_compiled_method --max 3000
}

# This takes about 300,000 steps.
test_whole_deoptimizations_are_stepped_through() {
	# C2 gives this leaf its frame pointer in two steps, and between them the chain is broken.
	LEFT_OUT='void java.lang.Object.<init>()' step_compiled_method
	has walks 'Deoptimization13unpack_frames'
}

test_a_goroutine_is_followed_and_the_scheduler_is_not() {
	GOCACHE=$PWD/cache GOPATH=$PWD/path CGO_ENABLED=0 go build -o calls "$ROOT/tests/programs/runtimes/calls.go"
	expect 0 unwindfuzz record --step main.work --per-pc 1 -- ./calls
	./calls | same - out
	show_all
	holds 'all(.true_frames[-2].symbol == "main.work")'
	saw 'main.spin main.work .*' '(main.deep ){31}main.work .*' 'main.last main.work .*'
	lacks stacks 'sighandler|schedule|newstack'
	agrees_with libdw
}

test_a_function_that_node_has_compiled() {
	node --perf-basic-prof --no-concurrent-recompilation --no-turbo-inlining "$ROOT/tests/programs/runtimes/calls.js" >printed &
	local pid=$!
	await test -e ready
	refuses "no function 'ound'.* JIT code" unwindfuzz record --step ound -p $pid
	# libm has a function of this name too.
	expect 0 timeout 60 unwindfuzz record --step round --per-pc 1 --max 150 -p $pid
	touch stop
	wait $pid
	rm "/tmp/perf-$pid.map"
	equal "$(<printed)" 1200000
	show_all
	saw '[^ ]*fib .*fib .*loose .*round .*'
	holds 'length == 150 and (map(select(.true_frames)) | length > 120)'
	agrees_with_frame_pointers
}
