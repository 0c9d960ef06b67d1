# shellcheck shell=bash

test_drops_idle_edits_and_simplifies_the_rest() {
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set rax=5 --set pc=0x97700 --set '[sp+64]=7' -o big.uwf
	expect 0 unwindfuzz minimize -t libgcc big.uwf -o small.uwf
	expect 0 unwindfuzz show --json small.uwf
	holds '.[0] | (.edits | map([.register, .value])) == [["pc", "0x1"]] and .memory == [] and all(.modules[]; .kept == 0)'
	expect 0 unwindfuzz show small.uwf
	has out 'crash in libgcc, grade plausible'
	has out 'now 0x1 +unmapped'
	has out 'SIGSEGV at address 0x1'
	has out 'from _Unwind_Backtrace'
}

test_an_abort_does_not_become_a_fault_in_the_same_function() {
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set r12=0x100f --set r13=0x97700 -o big.uwf
	expect 0 unwindfuzz minimize -t "$PLUGINS/planted.so" big.uwf -o small.uwf
	expect 1 unwindfuzz replay -t "$PLUGINS/planted.so" small.uwf
	has out SIGABRT
}

test_a_stale_argument_does_not_become_one_that_no_handler_survives() {
	sample_case
	local handlers=$BUILD/examples/chained_pc.so
	# At that offset of a ucontext_t is the pc.
	expect 0 unwindfuzz edit sample.uwf --set ucontext_argument=sp --set '[sp+168]=0x423' -o big.uwf
	expect 0 unwindfuzz minimize -t "$handlers:faulty" big.uwf -o small.uwf
	expect 0 unwindfuzz replay -t "$handlers:mended" small.uwf
	has out '^[0-9a-f]+  ok'
}

test_keeps_only_the_pages_that_were_read_and_their_symbols() {
	sample_case
	expect 0 unwindfuzz replay -t libgcc --json sample.uwf
	pc=$(jq -r '[.frames[] | select(.symbol == "descend")][0].pc' out)
	expect 0 unwindfuzz edit sample.uwf --set "pc=$pc" --set fp=0x40 -o big.uwf
	expect 0 unwindfuzz minimize -t libgcc big.uwf -o small.uwf
	expect 0 unwindfuzz show --json small.uwf
	holds '[.[0].modules[].kept] | add | . > 0 and . <= 32768'
	expect 1 unwindfuzz replay --json small.uwf
	holds '.[0] | .verdict == "crash" and all(.frames[]; .symbol == "descend" or .module == "libc.so.6")'
	expect 0 unwindfuzz minimize small.uwf -o again.uwf
	same small.uwf again.uwf
}

test_keeps_the_memory_that_the_failure_needs() {
	expect 0 unwindfuzz record -- "$PROGRAMS/witness" once
	expect 0 unwindfuzz edit "$(unwindfuzz ls --json | jq -r .id)" --set r12=0x100b --set r13=sp+0x48 -o probe.uwf
	# The target follows whatever the stack holds there, so find a word that it faults on.
	for ((offset = 0; offset < 400; offset += 8)); do
		expect 0 unwindfuzz edit probe.uwf --set "r13=sp+$offset" -o big.uwf
		unwindfuzz replay -t "$PLUGINS/planted.so" --json big.uwf >result 2>/dev/null || true
		[ "$(jq -r .verdict result)" != crash ] || break
	done
	expect 0 unwindfuzz minimize -t "$PLUGINS/planted.so" big.uwf -o small.uwf
	expect 1 unwindfuzz replay -t "$PLUGINS/planted.so" --json small.uwf
	equal "$(jq -r .signature out)" "$(jq -r .signature result)"
	expect 0 unwindfuzz show --json small.uwf
	holds '[.[0].memory[].size] | add <= 8'
}

test_minimizes_a_hang() {
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set rax=1 --set r12=0x1003 --set r13=0 -o big.uwf
	expect 0 unwindfuzz minimize -t "$PLUGINS/planted.so" --timeout 0.1 big.uwf -o small.uwf --json
	holds '.[0] | .signature == "planted:hang" and all(.edits[]; .register != "rax")'
}

test_never_overwrites_its_input() {
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set pc=0x423 -o bad.uwf
	cp bad.uwf copy
	ln -s bad.uwf link.uwf
	refuses 'is the input' unwindfuzz minimize -t libgcc bad.uwf -o ./link.uwf
	same bad.uwf copy
	refuses "nothing to minimize.*'ok'" unwindfuzz minimize -t libgcc sample.uwf -o small.uwf
	[ ! -e small.uwf ]
}

test_replay_warns_of_another_build() {
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set r12=0x1002 -o big.uwf
	expect 0 unwindfuzz minimize -t "$PLUGINS/planted.so" big.uwf -o small.uwf
	expect 1 unwindfuzz replay -t "$PLUGINS/planted.so" small.uwf
	lacks err 'another build'
	cc -O1 -D_GNU_SOURCE -shared -fPIC -I"$ROOT/include" "$ROOT/tests/plugins/planted.c" -o rebuilt.so
	expect 1 unwindfuzz replay -t rebuilt.so small.uwf
	has err 'another build of planted'
}
