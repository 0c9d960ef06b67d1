# shellcheck shell=bash

# planted STATUS BEHAVIOUR ARGUMENT [OPTION...]: see tests/plugins/planted.c.
planted() {
	[ -e sample.uwf ] || sample_case
	expect 0 unwindfuzz edit sample.uwf --set "r12=0x1000+$2" --set "r13=$3" -o case.uwf
	expect "$1" unwindfuzz replay -t "$PLUGINS/planted.so" --json case.uwf "${@:4}"
}

test_libgcc_crashes_on_a_bad_pc_and_libdw_does_not() {
	sample_case
	for pc in 0x423 0x97700; do
		expect 0 unwindfuzz edit sample.uwf --set "pc=$pc" -o bad.uwf
		expect 1 unwindfuzz replay -t libgcc --json bad.uwf
		holds ".[0] | .verdict == \"crash\" and (.fault | .signal == 11 and .addr == \"$pc\" and .module == \"libgcc_s.so.1\")"
		holds '.[0].signature | test("^libgcc:crash:libgcc_s.so.1\\+0x[0-9a-f]+,_Unwind_Backtrace$")'
		expect 0 unwindfuzz replay -t libdw --json bad.uwf
		holds ".[0].frames[0] == {pc: \"$pc\", module: null, offset: null, symbol: null}"
	done
	expect 0 unwindfuzz edit sample.uwf --set pc=0 -o null.uwf
	expect 0 unwindfuzz replay -t libgcc null.uwf
}

test_a_cycle_is_a_loop_and_recursion_is_not() {
	sample_case
	expect 0 unwindfuzz replay -t libgcc --json sample.uwf
	holds '[.[0].frames[] | select(.symbol == "descend")] | length == 5'
	pc=$(jq -r '[.frames[] | select(.symbol == "descend")][1].pc' out)
	expect 0 unwindfuzz edit sample.uwf --set "pc=$pc" --set fp=sp --set '[sp]=sp' --set "[sp+8]=$pc" -o cycle.uwf
	for target in libgcc libdw; do
		expect 1 unwindfuzz replay -t "$target" --json cycle.uwf
		holds ".[0].signature == \"$target:loop\""
	done
}

test_a_slow_endless_walk_is_a_loop_without_running_its_course() {
	sample_case
	expect 1 unwindfuzz replay -t "$PLUGINS/slow_loop.so" --timeout 0.4 --json sample.uwf
	holds '.[0].verdict == "loop"'
}

test_a_target_with_a_depth_limit_does_not_loop() {
	planted 0 10 2048
	holds '.[0].frames | length == 2049'
	planted 1 10 -1
	holds '.[0].verdict == "loop"'
}

test_crash_signatures_name_the_targets_functions() {
	planted 1 1 0x18
	holds '.[0] | .signature == "planted:crash:read_at,handler" and .fault.addr == "0x18" and .fault.symbol == "read_at"'
	planted 1 1 0x8000000000000000
	holds '.[0] | .signature == "planted:crash:read_at,handler" and .fault.addr == null'
	planted 1 2 0
	holds '.[0] | .signature == "planted:crash:give_up,handler" and .fault.signal == 6'
	planted 1 9 0
	holds '.[0].signature == "planted:stack:recurse"'
	planted 1 8 0
	holds '.[0] | .verdict == "crash" and .detail == "the process exited with status 7"'
}

test_hangs() {
	planted 1 3 0 --timeout 0.2
	holds '.[0] | .signature == "planted:hang" and any(.target_stack[]; .module == "planted.so")'
	planted 1 3 1 --timeout 0.2
	holds '.[0].signature == "planted:hang"'
	planted 1 4 0 --timeout 0.2
	holds '.[0].signature == "planted:hang"'
}

test_a_slow_run_is_not_a_hang() {
	planted 0 5 150
	holds '.[0].verdict == "ok"'
}

test_oom() {
	planted 1 6 1200000000
	holds '.[0].signature == "planted:oom:handler"'
	planted 0 6 1200000000 --memory-limit 2000
	planted 1 7 0 --memory-limit 16 --timeout 30
	holds '.[0].verdict == "oom"'
}

test_what_was_not_captured_is_incomplete() {
	sample_case
	# The stack may grow down to here, so the process would not have faulted.
	planted 2 1 sp-0x100000
	holds '.[0] | .verdict == "incomplete" and .signature == null and (.detail | test("below the stack"))'
	has err 'nothing was tested'
	# Past the red zone. Whether or not that is in a captured page, no fault may rest on it.
	planted 2 11 sp-136
	holds '.[0].verdict == "incomplete"'
	expect 0 unwindfuzz edit sample.uwf --set sp=sp-0x200 -o low.uwf
	for target in libgcc libdw; do
		expect 2 unwindfuzz replay -t "$target" --json low.uwf
		holds '.[0].verdict == "incomplete"'
	done
}

test_recorded_code_is_never_run() {
	planted 2 12 0
	holds '.[0].detail | test("never run")'
}

test_the_handler_gets_the_recorded_signal_and_vector_state() {
	expect 0 unwindfuzz record -- "$PROGRAMS/witness" die
	expect 0 unwindfuzz export "$(unwindfuzz ls --json | jq -r .id)" -o sample.uwf
	planted 0 13 0
	# si_pid shares its place with the fault address.
	holds '.[0].frames[1:] | map(.pc) == ["0xb", "0x18", "0xffffffff"]'
}

test_a_target_that_forks_gets_one_verdict() {
	planted 0 14 0
	holds 'length == 1 and .[0].verdict == "ok"'
}

test_the_order_of_cases_changes_no_result() {
	sample_case
	expect 0 unwindfuzz record -c other -- "$PROGRAMS/witness-no-pie" once
	expect 0 unwindfuzz export -c other "$(unwindfuzz ls -c other --json | jq -r .id)" -o fixed.uwf
	# This pc is mapped in the other case only.
	expect 0 unwindfuzz edit sample.uwf --set pc=0x401000 -o across.uwf
	expect 0 unwindfuzz edit sample.uwf --set sp=0 -o no-stack.uwf
	for target in libgcc libdw; do
		for file in sample fixed across no-stack; do
			unwindfuzz replay -t "$target" --json "$file.uwf" || true
		done 2>/dev/null >alone
		unwindfuzz replay -t "$target" --json sample.uwf fixed.uwf across.uwf no-stack.uwf >together || true
		same alone together
		equal "$(jq -r .verdict together | wc -l)" 4
	done
	expect 1 unwindfuzz replay -t libgcc fixed.uwf across.uwf
}

test_an_edit_of_a_module_is_seen_and_then_undone() {
	sample_case
	expect 0 unwindfuzz show --json sample.uwf
	start=$(jq -r '.modules[0].addr' out)
	header=$(readelf -lW "$PROGRAMS/witness" | awk '$1 == "GNU_EH_FRAME" { print $3 }')
	frames=$(readelf -SW "$PROGRAMS/witness" | sed -n 's/.* \.eh_frame  *[A-Z0-9_]*  *\([0-9a-f]*\).*/0x\1/p')
	expect 0 unwindfuzz edit sample.uwf --set "[$start+$header]=0" --set "[$start+$frames]=0" -o broken.uwf --json
	holds '.[0].grade == "corrupt"'
	expect 0 unwindfuzz replay -t libgcc --json sample.uwf broken.uwf sample.uwf
	holds '.[0] == .[2] and (.[1].frames | length) < (.[0].frames | length)'
}

test_bad_targets() {
	sample_case
	refuses "no target 'libgc'" unwindfuzz replay -t libgc sample.uwf
	refuses 'cannot find the plug-in' unwindfuzz replay -t ./none.so sample.uwf
	refuses "does not define 'uwf_target'" unwindfuzz replay -t "$(cc -print-file-name=libm.so.6)" sample.uwf
	refuses 'names no target' unwindfuzz replay sample.uwf
	refuses '-t TARGET is missing' unwindfuzz replay -c sample-corpus
	mkdir empty
	refuses 'no cases' unwindfuzz replay -t libgcc -c empty
}

test_a_large_corpus_gives_the_same_results_on_one_core_and_on_all() {
	expect 0 unwindfuzz record -- "$BUILD/tests/bench/call_maze" 3500
	expect 0 taskset -c "$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)" unwindfuzz replay -t libdw --json
	holds 'length > 2500 and all(.verdict == "ok")'
	mv out one
	expect 0 unwindfuzz replay -t libdw --json
	same one out
}
