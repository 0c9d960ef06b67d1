# shellcheck shell=bash disable=SC2016 # the scripts expand their own variables
# shellcheck source=tests/aarch64.sh
. "$ROOT/tests/aarch64.sh"

# script NAME: takes the body from standard input. `pcs CORE` prints what eu-stack finds.
script() {
	{
		echo '#!/bin/bash'
		printf '%s\n' 'pcs() { eu-stack -q --core "$1" 2>/dev/null | sed -n "s/^#[0-9]* *0x0*\([0-9a-f]\)/0x\1/p"; }'
		cat
	} >"$1"
	chmod +x "$1"
}

# agrees_with_libdw TARGET CASE...
agrees_with_libdw() {
	expect 0 unwindfuzz replay -t libdw -t "$@" --json
	holds 'all(.verdict == "ok") and (group_by(.id) | all(length == 2 and (map([.frames[].pc]) | .[0] == .[1] and (.[0] | length) > 2)))'
}

# gives VERDICT SIGNATURE ARGUMENT...
gives() {
	expect "$([ -n "$2" ] && echo 1 || echo 0)" unwindfuzz replay --json "${@:3}"
	holds 'all(.verdict == $verdict and (.signature // "") == $signature)' --arg verdict "$1" --arg signature "$2"
}

# step.uwf: the second instruction of `right`, with its true stack. `corpus` has all the steps.
stepped_case() {
	expect 0 unwindfuzz record --step main --per-pc 1 -- "$PROGRAMS/handwritten"
	expect 0 unwindfuzz export "$(unwindfuzz ls | awk '/ right\+0x1 / { print $1 }')" -o step.uwf
}

test_a_program_gets_a_core_or_a_minidump_and_no_shell() {
	sample_case
	mkdir 'odd $tmp'
	export TMPDIR="$PWD/odd \$tmp"
	script walk <<<'[ "$1" = "a; b" ] && [ -s "${2#--core=}.exe" ] && echo "a remark" && pcs "${2#--core=}"'
	agrees_with_libdw "exec:./walk 'a; b' --core={core}" sample.uwf
	script magic <<<'[ "$(head -c 4 "$1")" = MDMP ] && printf "abc 0x10\r\n0xdef"'
	gives ok '' -t 'exec:./magic {minidump}' sample.uwf
	holds '[.[0].frames[].pc] == ["0xabc", "0xdef"]'
	refuses 'not one plain command' unwindfuzz replay -t 'exec:./walk $(touch ran) {core}' sample.uwf
	refuses 'not one plain command' unwindfuzz replay -t 'exec:./walk {core} | touch ran' sample.uwf
	refuses 'names no program' unwindfuzz replay -t 'exec:{core}.exe' sample.uwf
	refuses 'no program ./absent' unwindfuzz replay -t 'exec:./absent {core}' sample.uwf
	refuses 'has both' unwindfuzz replay -t 'exec:./walk {core} {minidump}' sample.uwf
	refuses 'word of its own' unwindfuzz replay -t 'exec:./walk --x={cores}' sample.uwf
	[ ! -e ran ]
	find "$TMPDIR" -mindepth 1 | is_empty
}

test_each_way_in_which_a_program_fails_is_a_verdict() {
	stepped_case
	script bad <<-'END'
		case $1 in
		right) pcs "$2" ;;
		crash) kill -SEGV $$ ;;
		exit) pcs "$2" | sed -n 1p; echo 'walk.rs:12: no table' >&2; exit 3 ;;
		hang) sleep 100 ;;
		loop) yes '0x1000 0x2000' ;;
		wrong) pcs "$2" | sed 2d ;;
		short) pcs "$2" | sed -n 1p ;;
		says) pcs "$2" | sed -n 1p; echo "$3" ;;
		esac
	END
	gives ok '' -t 'exec:./bad right {core}' step.uwf
	gives crash bad:crash:SIGSEGV -t 'exec:./bad crash {core}' step.uwf
	gives crash bad:crash:exit-3:walk.rs:12 -t 'exec:./bad exit {core}' step.uwf
	gives ok '' -t 'exec:./bad exit {core}' --allow 3 step.uwf
	gives hang bad:hang -t 'exec:./bad hang {core}' --timeout 0.01 step.uwf
	gives loop bad:loop -t 'exec:./bad loop {core}' step.uwf
	gives wrong bad:wrong -t 'exec:./bad wrong {core}' step.uwf
	gives wrong bad:wrong -t 'exec:./bad short {core}' step.uwf
	gives ok '' -t 'exec:./bad says {core} truncated' step.uwf
	# This instruction comes before the function has a frame record.
	gives ok '' -t 'exec:./bad says {core} frame-pointers' step.uwf
	unwindfuzz replay --json -t 'exec:./bad silent {core}' step.uwf >out || true
	holds 'all(.verdict == "incomplete" and (.detail | test("no pc")))'
}

test_a_program_that_stays_costs_no_process_and_a_failure_gets_a_fresh_one() {
	profiler_corpus corpus 4
	script stay <<<'echo $# >>starts; while read -r core; do pcs "$core"; echo end; done'
	agrees_with_libdw 'exec:./stay {cores}'
	equal "$(<starts)" 0
	# This one fails only because of the case before.
	script tired <<<'read -r core; pcs "$core"; echo end; read -r core; kill -ABRT $$'
	agrees_with_libdw 'exec:./tired {cores}'
}

test_what_a_case_lacks_is_not_the_programs_fault() {
	stepped_case
	script walk <<<'pcs "$1"'
	expect 0 unwindfuzz edit step.uwf --set sp=sp-0x400 --set pc=pc-1 -o below.uwf
	expect 0 unwindfuzz export step.uwf --scrub -t libdw -o scrubbed.uwf
	unwindfuzz replay --json -t 'exec:./walk {core}' below.uwf scrubbed.uwf >out || true
	holds 'length == 2 and all(.verdict == "incomplete") and any(.detail | test("part of a module")) and any(.detail | test("not captured"))'
}

test_a_programs_crash_is_found_and_minimized() {
	sample_case
	script frail <<-'END'
		while read -r core; do
			pc=$(eu-readelf -n "$core" | sed -n 's/.* rip: *\(0x[0-9a-f]*\).*/\1/p')
			((pc < 0 || pc >= 0x10000)) || kill -SEGV $$
			printf '%s\nend\n' "$pc"
		done
	END
	local target='exec:./frail {cores}'
	expect 1 unwindfuzz fuzz -t "$target" sample.uwf --runs 100 --seed 1 -o found --json
	holds '.[-1].execs == 100 and (.[:-1] | map(.signature)) == ["frail:crash:SIGSEGV"]'
	expect 0 unwindfuzz minimize -t "$target" found -o small.uwf
	gives crash frail:crash:SIGSEGV -t "$target" small.uwf
	expect 0 unwindfuzz ls small.uwf --json
	holds 'all(.edits | length == 1)'
	# A case cannot supply the command.
	refuses 'not a bundled target' unwindfuzz replay small.uwf
}

test_gdb_and_lldb_unwind_both_architectures() {
	sample_case
	expect 0 unwindfuzz record -c arm -- "$GUESTS/witness" once
	only_case arm arm.uwf
	agrees_with_libdw gdb sample.uwf arm.uwf
	agrees_with_libdw lldb sample.uwf arm.uwf
	refuses 'lldb is not installed' env PATH=/nonexistent "$BUILD/bin/unwindfuzz" replay -t lldb sample.uwf
}

test_debuggers_read_the_cases_own_tables_with_their_edits() {
	cp "$PROGRAMS/witness" .
	expect 0 unwindfuzz record -- ./witness once
	only_case corpus sample.uwf
	local frames bias
	frames=0x$(readelf -SW witness | sed -n 's/.* \.eh_frame  *PROGBITS *\([0-9a-f]*\).*/\1/p')
	bias=$(($(unwindfuzz replay -t libdw --json 2>err | jq -r 'first(.frames[] | select(.symbol == "main")) | "\(.pc) - \(.offset)"')))
	# In the CIE of main, the rule "the CFA is sp + 8" becomes "rbx + 8".
	local cie
	cie=0x$(readelf -wf witness | sed -n "s/.* FDE cie=\([0-9a-f]*\) pc=$(nm witness | awk '$3 == "main" { print $1 }').*/\1/p")
	expect 0 unwindfuzz edit sample.uwf --set "[$((bias + frames + cie + 16))]=0x0000019008030c1b" -o bent.uwf
	# The program on this machine is the same build, but lacks the edit.
	expect 0 unwindfuzz export bent.uwf -o bent.core
	readelf -wf bent.core.modules/*-witness >tables
	has tables 'DW_CFA_def_cfa: r3 '
	rm witness
	agrees_with_libdw gdb sample.uwf
	local target
	for target in gdb lldb; do
		unwindfuzz replay -t $target --json sample.uwf bent.uwf sample.uwf >out || true
		holds 'map([.frames[].pc]) | .[0] != .[1] and .[0][:3] == .[1][:3] and .[0] == .[2]'
	done
}

test_the_drgn_example_unwinds() {
	sample_case
	agrees_with_libdw "exec:'$ROOT/examples/drgn_unwinder.py' {cores}" sample.uwf
}
