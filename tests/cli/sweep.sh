# shellcheck shell=bash
# shellcheck source=tests/sweeps.sh
. "$ROOT/tests/sweeps.sh"

OURS=(--only swept --only libswept)
PLANTED='["after_exec", "in_child", "in_library", "in_thread", "lost_register", "no_tables", "rare_branch", "rare_case"]'

# shellcheck disable=SC2016 # the backticks are the sentence's
test_faults_that_run_once_are_named_with_their_instructions() {
	sweep 1 "${OURS[@]}" -o found -- "${FAULTS[@]}"
	equal "$(<printed)" 2
	holds "map(.cause.symbol // empty) | sort == $PLANTED"
	holds '.[:-1] | all(.grade == "recorded" and .verdict == "wrong")'
	for name in in_thread in_child after_exec rare_branch rare_case lost_register; do
		names_range "$SWEPT" "$name"
	done
	names_range "$PROGRAMS/libswept.so" in_library
	holds 'any(.cause.text == "`in_thread` pushes rbx at +0x1 and its tables do not say so: at +0x2 they put the CFA at sp+8 where it is at sp+16, so an unwinder takes the saved rbx for a return address")'
	holds 'any(.cause | .symbol == "lost_register" and (.text | test("caller.s rbp as 0x100 .*loses the stack at frame #2")))'
	holds 'any(.cause | .symbol == "no_tables" and .blame == "no-tables" and (.source | test("tables.S:")))'
	holds '.[-1] | .findings == 8 and .stubs > 0 and .program == "exited with status 7" and .stops > 0 and
		(.modules | map([.module, .causes]) == [["swept", 7], ["libswept.so", 1]])'
	has err '^swept: [0-9]+ instructions, [0-9]+ of [0-9]+ functions, 7 causes'
}

# With no target, a thread is not stepped through instructions that cannot change what the rules give.
test_faults_amid_plain_instructions_are_found_as_by_stepping() {
	cc "$ROOT/tests/programs/sweep/blocks.S" -o blocks
	sweep 1 --only blocks -c corpus -o stepped -- ./blocks
	mv out stepped.json
	sweep 1 --only blocks -o found -- ./blocks
	for name in changes_part changes_cfa_reg spoils_slot spoils_slot_then_joins joins_other_frame; do
		names_range blocks "$name"
	done
	# shellcheck disable=SC2016 # jq's variables
	holds '(.[:-1] | map(.cause.id)) == ($stepped[:-1] | map(.cause.id)) and length == 6 and
		.[-1].instructions == $stepped[-1].instructions and .[-1].stops < $stepped[-1].stops - 100' --slurpfile stepped stepped.json
}

test_a_call_within_a_function_does_not_hide_wrong_tables() {
	cc "$ROOT/tests/programs/sweep/local_calls.S" -o local_calls
	sweep 1 --only local_calls -t libgcc -o found -- ./local_calls
	names_range local_calls second_entry
	names_range local_calls over_data
	holds 'any(.cause | .symbol == "second_entry" and (.text | test("CFA at sp.32 where it is at sp.8,")))'
	holds 'any(.cause | .symbol == "over_data" and (.text | test("CFA at sp.16 where it is at sp.24,")))'
	holds '.[-1] | .findings == 2 and .unchecked == 0 and .program == "exited with status 0"'
}

test_a_stripped_program_has_the_same_faults() {
	strip "$SWEPT" -o swept
	sweep 1 --only swept -o found -- ./swept faults "$PROGRAMS/libswept.so"
	holds "map(.cause // empty) | length == 7 and all(.symbol == null) and any(.start == \"$(symbol_offset "$SWEPT" in_child_from)\") and
		any(.blame == \"no-tables\" and .start == \"$(symbol_offset "$SWEPT" no_tables)\")"
}

test_stripped_code_with_no_tables_is_told_from_its_neighbours() {
	cc -O2 -s -rdynamic -x c - -o neighbours <<-'END'
		void unsized(void), stripped(void);
		__asm__(".pushsection .text; .globl unsized; .type unsized, @function; unsized: ret; stripped: nop; ret; .popsection");
		volatile int state;
		__attribute__((constructor)) static void begin(void) { state = 1; }
		__attribute__((destructor(101))) static void end(void) { state = 2; }
		static void early(void) { state = 3; }
		__attribute__((used, section(".init_array.00101"))) static void (*const many[])(void) = {[0 ... 19] = early};
		int main(void) { stripped(); }
	END
	sweep 1 -o found -- ./neighbours
	holds 'map(select(.cause.module == "neighbours") | [.cause.blame, .cause.symbol, .occurrences]) == [["no-tables", null, 2]]'
}

# GCC makes both. The first is its own fault, and the second is a switch to a stack that is right.
# shellcheck disable=SC2016 # the backticks are the sentence's
test_realigned_frames_and_builtin_longjmp() {
	gcc -O2 "$ROOT/tests/programs/sweep/gcc_frames.c" -o frames
	sweep 1 --only frames -t llvm-libunwind --allow all -o found -- ./frames
	holds 'map(select(.cause.blame == "tables") | [.verdict, .cause.text]) | length == 1 and .[0][0] == "crash" and
		(.[0][1] | test("^`realigns` has restored rbp, through which .* read the unmapped address 0x.*, so llvm-libunwind, .* crashes"))'
	holds 'map(.cause // empty | select(.blame != "tables").text) | all(test("pc-1|the function before"))'
	sweep 1 --only frames -o tables -- ./frames
	holds 'map(.cause.symbol // empty) == ["realigns"]'
	sweep 1 --only frames -t libunwind --allow all -o zero -- ./frames with zero
	holds 'map(.cause.symbol // empty) == ["realigns"] and length == 2'
	sweep 1 --only frames -t libgcc -o nested -- ./frames nested
	holds 'map(.cause // empty) | all(.blame == "tables") and (.[0] | .symbol == "realigns" and (.text | test("libgcc loses the stack at frame #2")))'
}

# Asks the library itself. LLVM 19 does, and LLVM 22 does not.
llvm_finds_rules_past_the_end() {
	cc -x c - -o asks -l:libunwind.so.1 <<-'END' || fail 'cannot link with libunwind.so.1'
		__asm__(".text; .cfi_startproc; ud2; .cfi_endproc; past_end: nop; nop");
		extern const char past_end[];
		const void *_Unwind_Find_FDE(const void *pc, void *bases);
		int main(void) { void *bases[3]; return !_Unwind_Find_FDE(past_end, bases); }
	END
	./asks
}

test_llvms_libunwind_is_blamed_for_its_own_crashes() {
	cc -x assembler - -o odd <<-'END'
		before: .cfi_startproc
		.cfi_def_cfa %rbp, 16
		ud2
		.cfi_endproc
		bare: nop; nop; nop; ret
		.cfi_startproc
		.cfi_def_cfa %rbp, 16
		ud2
		.cfi_endproc
		outermost: .cfi_startproc; .cfi_undefined %rip
		nop; nop; nop; ret
		.cfi_endproc
		hot: .cfi_startproc
		push %rbx; .cfi_adjust_cfa_offset 8
		jmp cold
		.cfi_endproc
		cold: .cfi_startproc; .cfi_def_cfa_offset 16
		pop %rbx; .cfi_def_cfa_offset 8
		ret
		.cfi_endproc
		.globl main
		main: .cfi_startproc
		push %rbp; .cfi_adjust_cfa_offset 8; .cfi_offset %rbp, -16
		mov $0x423000, %ebp
		call bare; call outermost; call hot
		mov %rsp, %rax; .cfi_def_cfa_register %rax
		nop; nop; .cfi_def_cfa_register %rsp
		pop %rbp; .cfi_adjust_cfa_offset -8
		ret
		.cfi_endproc
		.section .note.GNU-stack
	END
	local mistakes='["general register (rax)", "pc-1"]'
	! llvm_finds_rules_past_the_end || mistakes+=' + ["the function before"]'
	sweep 1 --only odd -t llvm-libunwind --allow all -o found -- ./odd
	holds 'map(select(.verdicts["llvm-libunwind"]).cause) | all(.blame == "unwinder") and
		(map(.text | match("pc-1|the function before|general register .rax.|$").string) | sort) == '"$mistakes"
}

# The signal comes just after a push, and at a function's first instruction. No rules precede the handler.
test_a_lookup_before_pc_is_named_beyond_an_earlier_signal() {
	cc -x assembler - -z now -o interrupted <<-'END'
		.fill 16, 1, 0xcc
		handler: .cfi_startproc
		nop; addq $2, 168(%rdx)
		ret
		.cfi_endproc
		.fill 16, 1, 0xcc
		at_start: .cfi_startproc
		ud2; ret
		.cfi_endproc
		.globl main
		.type main, @function; .type handler, @function
		main: .cfi_startproc
		push %rbx; .cfi_adjust_cfa_offset 8
		mov $4, %edi; lea handler(%rip), %rsi; call signal@plt
		call at_start
		push $0; .cfi_adjust_cfa_offset 8
		ud2
		pop %rax; .cfi_adjust_cfa_offset -8
		pop %rbx; .cfi_adjust_cfa_offset -8
		ret
		.cfi_endproc
		.size main, . - main; .size handler, at_start - handler - 16
		.section .note.GNU-stack
	END
	expect 0 unwindfuzz record --step main --per-pc 4 -- ./interrupted
	expect 1 unwindfuzz replay -t llvm-libunwind --allow all --json
	holds 'map(.cause.text // empty) | all(test("at pc-1"))'
	holds 'map(select(.verdict == "wrong" and .frames[0].symbol == "handler")) | length >= 2'
}

test_a_large_frame_is_not_copied_at_every_instruction() {
	echo 'int first(char *bytes) { return *bytes; }' | cc -shared -nostartfiles -x c - -o libfirst.so
	echo 'int first(char *); int main(void) { char bytes[4 << 20] = {0}; return first(bytes); }' |
		cc -x c - -x none "$PWD/libfirst.so" -o large
	sweep 0 --only libfirst -t libgcc -o passed -- ./large
	holds '.[-1] | .instructions > 5 and .judged == .instructions and .verdicts.ok == .instructions'
	sweep 1 --only libfirst -t "$PLUGINS/mistaken.so:stops_at_once" --allow all -o found -- ./large
	expect 0 unwindfuzz show --json found
	holds 'all(.memory | map(.size) | add < 100000)'
}

test_a_finding_holds_no_large_library_that_its_stack_does_not_use() {
	head -c 9000000 /dev/urandom >noise
	echo '.section .rodata; .incbin "noise"; .section .note.GNU-stack' | cc -shared -x assembler - -o large.so
	sweep 1 --only swept -t libunwind --allow all -o found -- env LD_PRELOAD=./large.so "$SWEPT" profiled
	find found -name '*.uwf' -size +4M | is_empty
	expect 1 unwindfuzz replay -t libgcc --json found
	holds 'any(.verdict == "crash" and .cause.symbol == "rare_branch") and all(.verdict != "incomplete" or (.detail | test("swept")))'
}

test_findings_are_ordinary_cases() {
	sweep 1 "${OURS[@]}" -t libgcc -o found --sarif found.sarif --html found.html --junit found.xml --markdown found.md -- "${FAULTS[@]}"
	mv out swept.json
	for report in found.{sarif,html,xml,md}; do
		has "$report" in_library
	done
	jq -r '.file // empty' swept.json >files
	while read -r file; do
		expect 0 unwindfuzz minimize "$file" -o small.uwf
		[ "$(stat -c %s small.uwf)" -lt 65536 ]
		expect 1 unwindfuzz replay --json "$file" small.uwf
		# shellcheck disable=SC2016 # jq's variables
		holds '($swept[] | select(.file == $file)) as $found | length == 2 and all(.cause == $found.cause and .signature == $found.signature)' \
			--slurpfile swept swept.json --arg file "$file"
	done <files
	cp swept.json out
	holds "map(.cause.symbol // empty) | sort == $PLANTED"
	holds '.[0].verdict == "crash" and any(.cause.symbol == "in_thread" and .verdicts.tables == "wrong" and .verdicts.libgcc != null)'
	holds '.[-1] | .judged > (.instructions - .stubs) * 0.8 and .unconfirmed == 0'

	jq -r 'select(.cause) | "\(.cause.id) planted"' swept.json >known
	sweep 0 "${OURS[@]}" -o again --known known -- "${FAULTS[@]}"
	holds '.[:-1] | length == 8 and all(.known == "planted")'
	file=$(jq -r 'select(.cause.symbol == "lost_register").file' out)
	expect 0 unwindfuzz promote "$file" -o regressions
	expect 1 unwindfuzz replay --json regressions
	holds 'all(.cause.symbol == "lost_register")'
}

test_right_tables_are_not_accused() {
	is_unchanged "$SWEPT" right
	holds 'length == 1 and (.[0] | .unchecked == 0 and .instructions > 10000)'
	# Its only fault is in libgcc's landing.
	is_unchanged "$PROGRAMS/thrower"
	holds '.[:-1] | map(.cause | select(.module | startswith("libgcc_s") | not)) == []'
}

test_it_visits_what_stepping_does() {
	visits_what_stepping_does "$SWEPT" right
}

test_it_finds_every_crash_that_stepping_does() {
	expect 0 unwindfuzz record --step run_libc --per-pc 1 -- "$SWEPT" libc
	unwindfuzz replay -t libgcc --json >stepped.json || true
	sweep_any -t libgcc -o found -- "$SWEPT" libc
	# shellcheck disable=SC2016 # jq's variables
	holds '($stepped | map(select(.verdict == "crash"))) as $crashes | ($stepped | length) > 500 and
		($crashes | map(.cause.id) | unique) == (map(select(.verdict == "crash").cause.id) | sort) and
		($crashes | length) == .[-1].verdicts.crash' --slurpfile stepped stepped.json
}

# It also leaves out the loader's first frame, which has no tables, and that is no fault of its own.
test_an_unwinders_one_mistake_is_one_cause_in_a_whole_program() {
	sweep_any --only ld-linux -t llvm-libunwind --allow all -o found -- "$SWEPT"
	holds 'map(.cause // empty | select(.blame != "no-tables").text | test("at pc-1")) == [true]'
	holds '.[-1] | .unconfirmed == 0 and .verdicts.ok > 5 * .verdicts.wrong'
}

# Most of a sweep's runs share a process, and this target fails only in a process's first.
test_a_target_with_state_is_judged_as_replay_does() {
	cc -shared -fPIC -x c - -o lazy.so <<-'END'
		#include <stdlib.h>
		void *volatile table;
		void handler(void) { table = table ? table : malloc(8); }
	END
	sweep 1 --only swept -t ./lazy.so:handler -o found -- "$SWEPT" right
	holds 'map(.verdict // empty) == ["unsafe"] and (.[-1] | .verdicts.unsafe == .instructions)'
}

test_the_programs_own_traps_masks_and_threads_are_undisturbed() {
	is_unchanged "$SWEPT" traps
	has printed '^2 traps'
	for _ in 1 2 3; do
		is_unchanged "$SWEPT" threads
	done
	# shellcheck disable=SC2016 # the swept shell expands it
	is_unchanged sh -c 'for i in 1 2 3; do echo $i | tr 1-3 a-c; done; exit 5'
}

test_a_second_sweep_skips_what_has_passed() {
	cp "$SWEPT" "$PROGRAMS/libswept.so" .
	sweep 0 --only swept -o found -- ./swept right
	sweep 0 --only swept -o found -- ./swept right
	holds '.[0] | .instructions == 0 and .skipped > 100'
	sweep 1 "${OURS[@]}" -o found -- ./swept faults ./libswept.so
	jq -c '.cause // empty | del(.text)' out >first
	sweep 1 "${OURS[@]}" -o found -- ./swept faults ./libswept.so
	jq -c '.cause // empty | del(.text)' out | same - first
	holds '.[-1] | .findings == 8 and .instructions < 40'
	equal "$(find found -name '*.uwf' | wc -l)" 8
	# Another target, or another build, has not been tried there.
	sweep 0 --only swept -t libgcc -o found -- ./swept right
	holds '.[0].skipped == 0'
	echo >>swept
	sweep 0 --only swept -o found -- ./swept right
	holds '.[0].skipped == 0'
	truncate -s 70 found/.campaign/swept/*
	sweep 0 --only swept -o found -- ./swept right
	has err 'swept anew'
}

test_seeds_are_one_snapshot_for_each_rule() {
	sweep 0 --only swept -o found -c seeds -- "$SWEPT" right
	holds '.[0].seeds | . > 8 and . < 60'
	[ ! -e corpus ]
	expect 0 unwindfuzz replay -c seeds -t libgcc --json
	holds 'any(.frames[0].symbol == "realigned") and all(.verdict == "ok")'
	expect 1 unwindfuzz fuzz -c seeds -t libgcc --runs 2000 --seed 1 -o fuzzed
}

test_the_programs_own_handler_runs_wherever_its_signal_can_come() {
	"$SWEPT" profiled >wanted
	sweep 1 --only swept --handler SIGPROF --allow backtrace,pthread_once -o found -- "$SWEPT" profiled
	same wanted printed
	holds 'map(.cause // empty | .symbol) == ["rare_branch", "in_child"]'
	holds '.[0] | .verdict == "crash" and .cause.blame == "tables" and (.signature | startswith("in-place:"))'
	holds '.[1].verdicts == {tables: "wrong"} and (.[-1].handler_verdicts | .ok > 100 and .incomplete == 0)'
	expect 0 unwindfuzz minimize --allow backtrace,pthread_once --run-recorded-code "$(jq -r 'select(.verdict == "crash").file' out)" -o small.uwf
	expect 1 unwindfuzz replay --run-recorded-code --json small.uwf
	holds '.[0] | .verdict == "crash" and .cause.symbol == "rare_branch"'
}

test_a_sweep_that_tests_nothing_is_refused() {
	refuses 'matches none of the modules' unwindfuzz sweep --only libnone -o found -- "$SWEPT" right
	has err 'libc.so'
	refuses 'no thread could ever take SIGPROF' unwindfuzz sweep --only swept --handler PROF -o found -- "$SWEPT" right
	refuses 'returns at once' unwindfuzz sweep --only swept --handler TRAP -o found -- "$SWEPT" traps
	refuses 'idle reported no frame' unwindfuzz sweep --only swept -t libgcc -t "$PLUGINS/idle.so" -o idle -- "$SWEPT" right
	refuses 'never_started returns at once' unwindfuzz sweep --only swept -t "$PLUGINS/idle.so:never_started" -o idle -- "$SWEPT" right
	refuses 'reads branch traces' unwindfuzz sweep -t branch-trace -o found -- "$SWEPT" right
	refuses 'cannot run ./none' unwindfuzz sweep -o found -- ./none
	refuses 'give one of' unwindfuzz sweep -o found
	touch file
	refuses 'file' unwindfuzz sweep -o file/found -- touch ran
	[ ! -e ran ]
}

start_server() {
	"$SWEPT" server >served &
	server=$!
	await test -e ready
}

server_ends_well() {
	touch stop
	wait "$server"
	{ "$SWEPT" right && echo 1 traps; } | same - served
}

# The function that is about to run has its breakpoint.
is_planted() {
	local base
	base=$(awk -v path="$(readlink -f "$SWEPT")" '$6 == path { sub("-.*", "", $1); print $1; exit }' "/proc/$server/maps")
	[ "$(dd if="/proc/$server/mem" bs=1 count=1 skip=$((0x$base + $(symbol_offset "$SWEPT" realigned))) status=none | od -An -tx1)" = ' cc' ]
}

test_an_attached_program_is_swept_and_let_go() {
	start_server
	unwindfuzz sweep --json -o found -p "$server" >out 2>err &
	local sweeper=$! status=0
	await is_planted
	touch fault
	await test -e faulted
	kill -TERM "$sweeper"
	wait "$sweeper" || status=$?
	equal "$status" 1
	holds 'map(.cause.symbol // empty) == ["in_thread"]'
	has err "process $server will die if its tracer"
	rm fault
	sweep 0 -o timed --time 0.5 -p "$server"
	server_ends_well
}

test_our_lines_follow_the_output_of_a_program_that_seeks() {
	echo 'int main(void) { return puts("header body"), fseek(stdout, 0, SEEK_SET); }' | cc -include stdio.h -x c - -o seeks
	is_unchanged ./seeks
	expect 0 unwindfuzz record --json --step main --max 1 -- ./seeks
	equal "$(head -n 1 out)" "header body"
}

test_a_daemon_does_not_keep_the_sweep() {
	# shellcheck disable=SC2016 # the swept shell expands it
	sweep 0 --only swept -o found -- sh -c '"$0" server >served &' "$SWEPT"
	has err 'letting them go'
	touch stop
	await grep -q traps served
}

test_a_second_mapping_of_code_is_no_module() {
	sweep 0 --only swept -t libgcc -t libunwind -o found -- "$SWEPT" remapped
	equal "$(<printed)" "$("$SWEPT" remapped)"
}

test_an_attached_program_outlives_a_killed_sweep() {
	start_server
	unwindfuzz sweep -o found -p "$server" >out 2>err &
	await is_planted
	kill -KILL $!
	await grep -q '^TracerPid:.0$' "/proc/$server/status"
	server_ends_well
}

test_a_recording_is_swept_like_the_program() {
	expect 7 rr_record trace "${FAULTS[@]}" 100
	sweep 1 "${OURS[@]}" -t libgcc -o found --rr trace
	holds "map(.cause.symbol // empty) | sort == $PLANTED"
	names_range "$SWEPT" in_child
	names_range "$PROGRAMS/libswept.so" in_library
	expect 1 unwindfuzz replay --json found
	holds 'length == 8 and any(.verdict == "crash")'
	refuses 'needs a live program' unwindfuzz sweep --handler PROF -o found --rr trace
}

test_the_program_sees_its_own_cpus() {
	is_unchanged sh -c 'nproc; grep Cpus_allowed_list /proc/self/status'
}
