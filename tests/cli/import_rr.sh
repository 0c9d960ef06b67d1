# shellcheck shell=bash disable=SC2016 # jq, gdb and perl have variables of their own
# shellcheck source=tests/sources.sh
. "$ROOT/tests/sources.sh"
# shellcheck source=tests/faithful.sh
. "$ROOT/tests/faithful.sh"

NUMBER='def number: reduce (.[2:] | explode[]) as $digit (0; . * 16 + $digit - (if $digit > 96 then 87 else 48 end));'

# record_printing TRACE COMMAND...: the program's output goes to the file `printed`.
record_printing() {
	rr_record "$1" --always-switch "${@:2}" >printed
}

# The corpus has the event number, thread and registers of each signal in `trace`.
signals_match_rr_dump() {
	"$RR" dump trace | awk '
		/event:`SIGNAL: / {
			gsub(/[:,]/, " ")
			for (i = 1; i <= NF; i++) if ($i == "global_time" || $i == "tid") printf "%s ", $(i + 1)
			getline
			print
		}' | sed 's/ st0:.*//; s/ *$//' | sort >dumped
	[ "$(wc -l <dumped)" -ge 25 ] || fail "the program took too few signals"
	expect 0 unwindfuzz ls --json
	jq -r '. as $case | .origins[] | "\(.event) \(.tid) " + (
		"rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip eflags cs ss ds es fs gs orig_rax fs_base gs_base"
		| split(" ") | map("\(.):\($case.regs[.])") | join(" "))' out | sort | same dumped -
}

test_signals_equal_rr_dump() {
	record_printing trace sh -c "$PROGRAMS/witness all; true"
	expect 0 unwindfuzz import trace
	signals_match_rr_dump
	holds '(map(.pid) | unique | length) == 5 and (map(select(.pid != .tid) | .tid) | unique | length) == 2'
	holds '(map(.signal) | unique) == [5, 10, 11, 12, 14, 17, 27, 36] and all(.source == "rr")'
	for target in libgcc libdw; do
		expect 0 unwindfuzz replay -t "$target" --json
		holds 'all(.verdict == "ok" and (.frames | length) >= 3)'
	done
}

test_one_replay_serves_all_processes_as_their_own_would() {
	local pid
	record_printing trace sh -c "$PROGRAMS/witness burst 5 & $PROGRAMS/witness all; wait"
	imports_in_one_replay
	for pid in $(unwindfuzz ls --json | jq '.origins[].pid' | sort -u); do
		expect 0 unwindfuzz import trace --pid "$pid" -c apart
	done
	unwindfuzz ls --json | jq -r '.id as $id | .origins[] | "\(.event) \($id)"' | sort >together
	unwindfuzz ls --json -c apart | jq -r '.id as $id | .origins[] | "\(.event) \($id)"' | sort | same together -
}

test_frames_equal_backtrace_after_the_program_is_deleted() {
	need_paranoia_at_most 1
	cp "$PROGRAMS/witness" program
	record_printing trace ./program handled
	rm program
	expect 0 unwindfuzz import trace
	rm -rf trace
	frames_match_witness libgcc printed
	holds 'any(.frames[0].module == "librrpage.so")'
	jq -se 'any(.delivered_regs.pc)' listing >/dev/null || fail "no system call was restarted"
}

test_a_trace_without_the_syscall_buffer() {
	record_printing trace -n "$PROGRAMS/witness" handled
	"$RR" dump trace >dumped
	lacks dumped SYSCALLBUF_FLUSH
	expect 0 unwindfuzz import trace
	frames_match_witness libgcc printed
	# With the buffer, libdw stops in rr's trampoline, as it does in the real process.
	frames_match_witness libdw printed
}

test_takes_siginfo_extended_state_and_signal_stack() {
	record_printing trace "$PROGRAMS/witness" all
	expect 0 unwindfuzz import trace --signal SEGV,usr2
	# The child's signal goes last. Where it is stored depends on how many replays the import took.
	mapfile -t ids < <(unwindfuzz ls --json | jq -rs '.[0].pid as $parent | sort_by(.pid != $parent)[].id')
	expect 0 unwindfuzz show --json "${ids[@]}"
	holds 'map(select(.signal == 11)) | length == 3 and all(.siginfo == {code: 1, addr: "0x18"})'
	# xmm7, at the fatal fault of the last process
	holds '.[-1] | .xstate[544:576] == "f" * 32 and .signal_stack.size == 0'
	# The ignored signal has no frame, but an earlier handler showed the signal stack.
	holds '.[:3] | all(.signal_stack.size == 131072) and any(.signal == 12)'
	holds '.[0].memory | length == 2'
	holds 'all(any(.modules[]; .path == "[vdso]") and all(.mappings[]; .name | test("librr|rr-shared") | not))'
	holds 'all(.[].mappings[]; .access != "rwxp") and all(.mappings | map(select(.name == "[stack]")) | length == 1)'
}

test_filters() {
	record_printing trace "$PROGRAMS/witness" all
	expect 0 unwindfuzz import trace -c by-signal --signal 36
	expect 0 unwindfuzz ls -c by-signal --json
	holds 'map(.signal) == [36, 36]'
	tid=$(jq -rs '.[0].tid' out)
	expect 0 unwindfuzz import trace -c by-thread --pid "$tid"
	expect 0 unwindfuzz ls -c by-thread --json
	holds "map(.signal) == [10, 36, 5] and all(.tid == $tid)"
	expect 0 unwindfuzz import trace -c by-count --max 4 --json
	holds '.[0].snapshots == 4'
	expect 0 unwindfuzz import trace -c none --signal SIGBUS
	has err 'no signal .* passes the filter'
}

test_importing_twice_changes_nothing() {
	record_printing trace "$PROGRAMS/witness" burst 50
	expect 0 unwindfuzz import trace
	unwindfuzz ls --json >first
	"$RR" pack trace >/dev/null
	mkdir elsewhere && mv trace elsewhere/
	expect 0 unwindfuzz import elsewhere/trace
	expect 0 unwindfuzz import elsewhere/trace --max 7
	unwindfuzz ls --json | same first -
	equal "$(jq -s 'map(.occurrences) | add' first)" 50
}

test_missing_or_unsuitable_rr() {
	record_printing trace "$PROGRAMS/witness" once
	UNWINDFUZZ_RR=/no/such/rr refuses 'cannot run /no/such/rr' unwindfuzz import trace
	has err 'apt install rr.*--no-replay'
	UNWINDFUZZ_RR=true refuses 'is not rr' unwindfuzz import trace
	printf '#!/bin/sh\necho rr version 4.5.0\n' >old-rr
	chmod +x old-rr
	UNWINDFUZZ_RR=./old-rr refuses 'too old' unwindfuzz import trace
	[ ! -e corpus ]
}

test_a_machine_that_cannot_replay_gives_all_but_the_stacks() {
	record_printing trace "$PROGRAMS/witness" once
	UNWINDFUZZ_RR=/no/such/rr expect 0 unwindfuzz import trace --no-replay
	replay_all -t libgcc
	holds 'map(.verdict) == ["incomplete"] and .[0].frames[0].module == "libc.so.6"'
	# shellcheck disable=SC2016 # the script expands these
	printf '#!/bin/sh\n[ "$1" != --version ] || exec rr --version\necho "$SAYS" >&2\nexit 70\n' >unfit-rr
	chmod +x unfit-rr
	for message in '[FATAL PerfCounters_x86.h:112:compute_cpu_microarch()] Intel CPU type 0xf06f0 unknown' \
		'Trace was recorded on a machine with different CPUID values' \
		'Trace was recorded on a machine that defines ticks differently'; do
		rm -rf fallen-back
		SAYS=$message UNWINDFUZZ_RR=./unfit-rr expect 0 unwindfuzz import trace -c fallen-back
		has err 'cannot replay trace on this machine: .*CPU'
		has err 'stacks are uncaptured'
		same_tree corpus fallen-back
	done
	# Without the frozen counter, the real rr fails on this machine.
	if [ "$RR" != rr ]; then
		UNWINDFUZZ_RR=rr expect 0 unwindfuzz import trace -c by-real-rr
		same_tree corpus by-real-rr
	fi
}

test_without_a_replay_all_but_memory_equals_the_replay() {
	record_printing trace sh -c "$PROGRAMS/witness all; $PROGRAMS/doomed remap"
	for corpus in replayed unreplayed; do
		flags=()
		[ "$corpus" = replayed ] || flags=(--no-replay)
		expect 0 unwindfuzz import trace -c "$corpus" "${flags[@]}"
		show_all "$corpus"
		# One line for each run of pages that are alike. The kernel's own code is not in the trace's files.
		jq -r "$NUMBER"'.origins[].event as $event | "\($event) " + (
			([.regs, .siginfo, .signal_stack] | tojson),
			(.modules[] | select(.path != "[vdso]") | tojson),
			(reduce (.mappings[] | select(.name != "[vsyscall]")) as $next ([]; if length > 0 and (.[-1] | (.addr | number) + .size == ($next.addr | number) and .access == $next.access and .name == $next.name)
				then .[-1].size += $next.size else . + [$next] end) | .[] | tojson))' out | sort >"$corpus.lines"
	done
	holds 'length > 25 and all(.memory == [])'
	same replayed.lines unreplayed.lines
}

test_a_trace_with_the_syscall_buffer_imports_without_a_replay() {
	need_rr
	need_paranoia_at_most 1
	cp "$PROGRAMS/doomed" program
	record_printing trace sh -c "./program remap; $PROGRAMS/witness burst 25"
	"$RR" dump -b trace >dumped
	has dumped "syscall:'mprotect'"
	rm program
	expect 0 unwindfuzz import trace --no-replay
	signals_match_rr_dump
	show_all corpus
	holds "$NUMBER"' all((.regs.pc | number) as $pc | any(.mappings[]; .access[2:3] == "x" and (.addr | number) <= $pc and $pc < (.addr | number) + .size))'
	# The page that a buffered mprotect() made read-only
	holds 'map(select(.signal == 12))[0] | any(.mappings[]; .access == "r--p" and .name == "") and any(.modules[]; .path | endswith("/program"))'
	replay_all -t libgcc
	holds 'length > 0 and all(.verdict == "incomplete")'
}

test_diverging_replay_keeps_what_came_before() {
	# rr keeps a link only to a file that the user owns.
	cp "$(cc -print-file-name=libgcc_s.so.1)" .
	LD_LIBRARY_PATH=$PWD record_printing trace sh -c "trap : USR1; kill -USR1 \$\$; exec $PROGRAMS/witness once"
	# Only the second program uses libgcc. Its code becomes `hlt`, with the same size and date.
	copy=$(echo trace/mmap_*_libgcc_s.so.1)
	mv "$copy" original
	read -r offset size < <(readelf -lW original | awk '$1 == "LOAD" && $8 == "E" { print $2, $5 }')
	perl -0777 -pe "substr(\$_, $offset, $size) = qq(\xf4) x $size" original >"$copy"
	touch -r original "$copy"
	refuses 'diverge' unwindfuzz import trace
	has err 'saved 1 snapshot'
	expect 0 unwindfuzz replay -t libgcc --json
	holds 'length == 1 and any(.[0].frames[]; .symbol == "kill")'
}

test_cut_off_trace_keeps_what_is_whole() {
	record_printing trace "$PROGRAMS/witness" burst 1500
	chmod u+w trace/events
	truncate -s -100 trace/events
	refuses "'events' file is cut off" unwindfuzz import trace
	expect 0 unwindfuzz ls --json
	holds 'map(.occurrences) | add | . > 100 and . < 1500'
	head -n "$(jq -s 'map(.occurrences) | add' out)" printed >early
	frames_match_witness libgcc early
}

test_damaged_traces() {
	record_printing good "$PROGRAMS/witness" once
	for file in events tasks mmaps data version; do
		for damage in empty half header garble remove; do
			rm -rf trace && cp -a good trace && chmod u+w "trace/$file"
			case $damage in
			empty) : >"trace/$file" ;;
			half) truncate -s "$(($(stat -c %s "trace/$file") / 2))" "trace/$file" ;;
			header) printf '\377%.0s' {1..8} | dd of="trace/$file" conv=notrunc status=none ;;
			garble) printf '\377%.0s' {1..40} | dd of="trace/$file" bs=1 seek=8 conv=notrunc status=none ;;
			remove) rm "trace/$file" ;;
			esac
			echo "$file $damage"
			refuses "$file" unwindfuzz import trace
		done
	done
	mv good/version good/incomplete
	refuses 'cut off: rr is still recording' unwindfuzz import good
}

test_other_sources_are_refused_with_what_is_accepted() {
	mkdir folder
	refuses "not something that 'import' reads" unwindfuzz import folder
	has err 'rr trace.*core file.*perf.data'
	refuses 'cannot open nothing' unwindfuzz import nothing
}
