# shellcheck shell=bash
# shellcheck disable=SC2016 # The dollars are jq's, and the backticks Markdown's.
# shellcheck source=tests/sweeps.sh
. "$ROOT/tests/sweeps.sh"
# shellcheck source=tests/reports.sh
. "$ROOT/tests/reports.sh"

# planted SWEEP_OPTION...: sweeps the planted faults, and leaves the findings in swept.json.
planted() {
	sweep 1 --only swept --only libswept -o found "$@" -- "${FAULTS[@]}" 10
	mv out swept.json
}

# report_on FUNCTION: r.md is the bug report on its finding, whose file is $FILE.
report_on() {
	FILE=$(jq -r --arg name "$1" 'select(.cause.symbol == $name).file' swept.json)
	expect 0 unwindfuzz show --bug-report "$FILE"
	mv out r.md
}

# run_gdb_block COMMAND...: as r.md says to, and with no unwindfuzz in PATH.
run_gdb_block() {
	sed -n '/^```gdb$/,/^```$/{/^```/!p}' r.md >repro.gdb
	has repro.gdb '^break'
	PATH=/usr/bin:/bin timeout 100 gdb -nx -batch -x repro.gdb --args "$@" >out 2>&1 </dev/null || fail "$(<out)"$'\n'"gdb did not end well"
}

# crashes_under FUNCTION: gdb saw a crash in a handler that had interrupted it.
crashes_under() {
	has out 'received signal SIGSEGV'
	grep -A 1 '<signal handler called>' out >interrupted
	has interrupted "$1"
}

# sum, from sum.s, whose tables say nothing of its frame.
make_sum() {
	cat >sum.s <<-'END'
		.globl main
		.type main, @function
		main: .cfi_startproc
		push %rbx
		push %rbp
		sub $24, %rsp
		mov $1, %ebx
		xor %ebp, %ebp
		movq $0x423, (%rsp)
		add $24, %rsp
		pop %rbp
		pop %rbx
		xor %eax, %eax
		ret
		.cfi_endproc
		.size main, . - main
		.section .note.GNU-stack, "", @progbits
	END
	cc -g sum.s -o sum
}

test_the_gdb_commands_make_the_real_program_fail() {
	planted -t libgcc
	report_on rare_branch
	has r.md '^# Wrong unwind tables in `rare_branch` \(swept\)$'
	has r.md "^- Module: .swept., build-id .$(readelf -n "$SWEPT" | awk '/Build ID/ { print $3 }')"
	if dpkg-query -W libgcc-s1 >/dev/null 2>&1; then
		grep -qF -- "- Target: \`libgcc\`, from the package \`libgcc-s1 $(dpkg-query -Wf '${Version}\n' libgcc-s1 | sed -n 1p)\`" r.md
	fi
	run_gdb_block "${FAULTS[@]}" 10
	crashes_under rare_branch

	# This library is loaded long after the start.
	report_on in_library
	run_gdb_block "${FAULTS[@]}" 10
	has out 'Breakpoint [0-9]+, .* in_library '

	# With no tables the walk ends early, and the handler prints it.
	report_on no_tables
	run_gdb_block "${FAULTS[@]}" 10
	grep -E '\[0x[0-9a-f]+\]$' out | tail -n 1 >last
	has last "swept\\(\\+$(jq -r 'select(.cause.symbol == "no_tables").cause.start' swept.json)\\)"
}

test_the_gdb_commands_call_the_unwinder_that_failed() {
	make_sum
	expect 0 unwindfuzz record --step main -- ./sum
	for pair in libunwind:libunwind.so.8 libunwind-backtrace:libunwind.so.8 llvm-libunwind:libunwind.so.1; do
		expect 1 unwindfuzz replay -t "${pair%:*}" --allow all --json
		expect 0 unwindfuzz minimize -t "${pair%:*}" --allow all "$(jq -rs 'map(select(.cause.blame == "tables" and (.cause.text | contains("at sp+48"))))[-1].id' out)" -o small.uwf
		unwindfuzz show --bug-report small.uwf >r.md
		has r.md '^    \+ +.cfi_offset %rbx, -16$'
		has r.md "^- Target: .${pair%:*}."
		run_gdb_block ./sum
		readelf -d sampler.so >needed
		has needed "${pair#*:}"
		has out 'received signal SIGSEGV|^\[0x42[23]\]|sum\(\+0x[0-9a-f]+\)'
		# Only a right walk gets as far as libc's start.
		lacks out '__libc_start_main\+'
	done
}

test_the_gdb_commands_use_the_programs_own_handler() {
	sweep 1 --only swept --handler SIGPROF --allow backtrace,pthread_once -o found -- "$SWEPT" profiled
	mv out swept.json
	report_on rare_branch
	lacks r.md LD_PRELOAD
	run_gdb_block "$SWEPT" profiled
	crashes_under rare_branch
	has out ' take_sample '
	# Where the handler survives, the program runs to its end.
	sed -i "s/^break .*/break *(\$base + $(symbol_offset "$SWEPT" rare_branch))/" r.md
	run_gdb_block "$SWEPT" profiled
	has out 'Breakpoint [0-9]+, rare_branch '
	has out 'exited normally'
}

test_the_gdb_commands_crash_glibcs_printf() {
	sweep_any --only libc.so -t libgcc -o found -- "$SWEPT" libc
	jq -r 'select(.verdict == "crash" and .cause.blame == "tables").file' out >files
	# Other versions may have mended their multiplication.
	[ "$(getconf GNU_LIBC_VERSION)" != 'glibc 2.36' ] || has files .
	for file in $(head -n 2 files); do
		unwindfuzz show --bug-report "$file" >r.md
		if dpkg-query -W libc6 >/dev/null 2>&1; then
			has r.md '^- Module: `libc.so.6`, from the package `libc6 2\.'
		fi
		run_gdb_block "$SWEPT" libc
		crashes_under 'libc.so|mpn_'
	done
}

test_the_suggested_directives_mend_the_tables() {
	make_sum
	sweep 1 --only sum -t libgcc -o found -- ./sum
	mv out swept.json
	report_on main
	# Each directive goes after the source line of the instruction above it.
	sed -n '/^## Suggested fix/,/^## To/s/^    //p' r.md | while read -r first rest; do
		if [ "$first" = + ]; then echo "${line}a $rest"; else line=$(addr2line -e sum "$first" | sed 's/.*://'); fi
	done >fix.sed
	has fix.sed '^5a .cfi_offset %rbp, -24$'
	sed -i -f fix.sed sum.s
	cc -g sum.s -o sum
	sweep 0 --only sum -t libgcc -o mended -- ./sum
	holds '.[0].instructions >= 10'
}

test_instructions_stand_beside_their_rules_and_the_truth() {
	planted -t libgcc --html r.html
	report_on in_thread
	expect 0 unwindfuzz show "$FILE"
	for file in out r.md; do
		has $file '^ +0x[0-9a-f]+  push rbx +cfa=rsp\+8 +cfa=rsp\+8$'
		has $file "^ +!>? +$(symbol_offset "$SWEPT" in_thread_from)  mov ebx, 1 +cfa=rsp\\+8 +cfa=rsp\\+16 rbx=\\[cfa-16\\]$"
		has $file '^ +0x[0-9a-f]+  ret +cfa=rsp\+8 +cfa=rsp\+8$'
		has $file '^ +! +return address +0x[0-9a-f]+ +0x[0-9a-f]+$'
		has $file '^ +!? +#1 .* run_in_thread\+0x'
	done
	expect 0 unwindfuzz show "$(jq -r 'select(.cause.symbol == "lost_register").file' swept.json)"
	has out '^ +! +rbp +0x100 +0x[0-9a-f]{5,}$'
	read_html
	page_holds '(at("section.rules.whole") | length == 8) and
		(at("rules.* tr(.here)?") | any(.children[1:] == ["mov ebx, 1", "cfa=rsp+8", "cfa=rsp+16 rbx=[cfa-16]"])) and
		(at("tr.missing") | any(.children[1] == ".cfi_offset %rbx, -16"))'
}

test_reports_have_an_entry_for_each_cause() {
	planted -t libgcc
	expect 0 unwindfuzz report found "${ALL_FORMATS[@]}"
	read_sarif
	holds '.[0].results | length == 8 and (map(.partialFingerprints["signature/v1"]) | unique | length < 8) and
		(map(.partialFingerprints.primaryLocationLineHash) | unique | length == 8) and
		(map(.partialFingerprints["cause/v1"]) | sort) == ($swept | map(.cause.id // empty) | sort)' --slurpfile swept swept.json
	holds '.[0].results[] | select(.properties.cause.symbol == "rare_branch").locations[0].physicalLocation |
		(.artifactLocation.uri | endswith("/tables.S")) and .region.startLine == $line' \
		--argjson line "$(grep -n 'movq $0x423' "$ROOT/tests/programs/sweep/tables.S" | cut -d: -f1)"
	read_junit r.xml
	holds '(map(.name) | unique | length == 8) and any(.name | startswith("No unwind tables in no_tables (swept) [")) and
		any((.name | startswith("Wrong unwind tables in in_library (libswept.so) [")) and (.text | test("pushes rbx.*\nat .*tables.S:")))'
	has r.md '^\| \*\*new\*\* .* `Wrong unwind tables in rare_case \(swept\)`'
}

test_reports_put_spoilt_arguments_last() {
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set ucontext_argument=0 -o argument.uwf
	expect 0 unwindfuzz edit sample.uwf --set r12=100000 -o register.uwf
	expect 1 unwindfuzz replay -t "$PLUGINS/oracles.so:uses_r12_bytes" argument.uwf register.uwf --sarif r.sarif
	read_sarif
	holds '.[0].results | map([.ruleId, .properties.cause.blame]) == [["stack", "edit"], ["crash", "edit"]]'
}

test_names_from_a_case_stay_text_in_a_bug_report() {
	local program=./p$NASTY'@someone #1 www.example.com'
	objcopy --redefine-sym "rare_branch=\`\`\` $NASTY"$'\n# `x` @y' "$SWEPT" "$program"
	sweep 1 --only "${program#./}" -t libgcc -o found -- "$program" profiled
	expect 0 unwindfuzz show --bug-report "$(jq -r 'select(.cause.text | tostring | test("moves sp|6d6f766573207370")).file' out)"
	mv out r.md
	iconv -f UTF-8 -t UTF-8 r.md >/dev/null
	lacks r.md $'[\x01-\x08\x0b-\x1f\x7f]|\xe2\x80\xae'
	read_markdown
	page_holds '(map(.tag) | unique) - ["html", "head", "body", "h1", "h2", "p", "ul", "li", "code", "pre"] == [] and (at("h1") | length == 1)'
	run_gdb_block "$program" profiled
	has out 'received signal SIGSEGV'
	test ! -e pwned
}

test_a_finding_that_a_signal_cannot_repeat_has_no_gdb_commands() {
	sample_case
	refuses 'not a finding' unwindfuzz show --bug-report sample.uwf
	refuses 'one case' unwindfuzz show --bug-report --json sample.uwf
	expect 0 unwindfuzz edit sample.uwf --set pc=0x423 -o wild.uwf
	expect 0 unwindfuzz minimize -t libgcc wild.uwf -o small.uwf
	expect 0 unwindfuzz show --bug-report small.uwf
	has out '^    pc: 0x[0-9a-f]+ unmapped, was '
	has out '^    unwindfuzz replay case.uwf$'
	lacks out gdb
	expect 0 unwindfuzz show --bug-report "$ROOT/tests/fixtures/format-1/finding.uwf"
	has out '^# `[a-z]+:crash:'
}
