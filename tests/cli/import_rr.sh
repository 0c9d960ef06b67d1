# shellcheck shell=bash

# rr_record TRACE COMMAND...: the program's output goes to the file `printed`.
rr_record() {
	need_rr
	"$RR" record -n --always-switch -o "$1" "${@:2}" >printed
}

test_signals_equal_rr_dump() {
	rr_record trace sh -c "$PROGRAMS/witness all; true"
	expect 0 unwindfuzz import trace
	"$RR" dump trace | awk '
		/event:`SIGNAL: / {
			gsub(/[:,]/, " ")
			for (i = 1; i <= NF; i++) if ($i == "global_time" || $i == "tid") printf "%s ", $(i + 1)
			getline
			print
		}' | sed 's/ *$//' | sort >dumped
	[ "$(wc -l <dumped)" -ge 25 ] || fail "the program took too few signals"
	expect 0 unwindfuzz ls --json
	jq -r '. as $case | .origins[] | "\(.event) \(.tid) " + (
		"rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip eflags cs ss ds es fs gs orig_rax fs_base gs_base"
		| split(" ") | map("\(.):\($case.regs[.])") | join(" "))' out | sort | diff dumped -
	holds '(map(.pid) | unique | length) == 5 and (map(select(.pid != .tid) | .tid) | unique | length) == 2'
	holds '(map(.signal) | unique) == [5, 10, 11, 12, 14, 17, 27, 36] and all(.source == "rr")'
	for target in libgcc libdw; do
		expect 0 unwindfuzz replay -t "$target" --json
		holds 'all(.verdict == "ok" and (.frames | length) >= 3)'
	done
}

test_frames_equal_backtrace_after_the_program_is_deleted() {
	cp "$PROGRAMS/witness" program
	rr_record trace ./program handled
	rm program
	expect 0 unwindfuzz import trace
	rm -rf trace
	frames_match_witness libgcc printed
	frames_match_witness libdw printed
	jq -se 'any(.delivered_regs.pc)' listing >/dev/null || fail "no system call was restarted"
}

test_takes_siginfo_extended_state_and_signal_stack() {
	rr_record trace "$PROGRAMS/witness" all
	expect 0 unwindfuzz import trace --signal SEGV,usr2
	mapfile -t ids < <(unwindfuzz ls --json | jq -r .id)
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
	rr_record trace "$PROGRAMS/witness" all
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
	rr_record trace "$PROGRAMS/witness" burst 50
	expect 0 unwindfuzz import trace
	unwindfuzz ls --json >first
	"$RR" pack trace >/dev/null
	mkdir elsewhere && mv trace elsewhere/
	expect 0 unwindfuzz import elsewhere/trace
	expect 0 unwindfuzz import elsewhere/trace --max 7
	unwindfuzz ls --json | diff first -
	equal "$(jq -s 'map(.occurrences) | add' first)" 50
}

test_an_rr_of_unknown_version_gives_the_same_snapshots() {
	rr_record trace "$PROGRAMS/witness" handled
	expect 0 unwindfuzz import trace -c direct
	# shellcheck disable=SC2016 # the script expands these
	printf '#!/bin/sh\n[ "$1" != --version ] || exec echo rr version 5.42.0\nexec "%s" "$@"\n' "$RR" >other-rr
	chmod +x other-rr
	UNWINDFUZZ_RR=./other-rr expect 0 unwindfuzz import trace -c by-protocol
	diff -r direct by-protocol
}

test_missing_or_unsuitable_rr() {
	rr_record trace "$PROGRAMS/witness" once
	UNWINDFUZZ_RR=/no/such/rr refuses 'cannot run /no/such/rr' unwindfuzz import trace
	has err 'apt install rr'
	UNWINDFUZZ_RR=true refuses 'is not rr' unwindfuzz import trace
	printf '#!/bin/sh\necho rr version 4.5.0\n' >old-rr
	chmod +x old-rr
	UNWINDFUZZ_RR=./old-rr refuses 'too old' unwindfuzz import trace
	# Without the frozen counter, the real rr fails on this machine.
	[ "$RR" = rr ] || UNWINDFUZZ_RR=rr refuses 'counters|CPU|diverged' unwindfuzz import trace
	[ ! -e corpus ]
}

test_diverging_replay_keeps_what_came_before() {
	rr_record trace sh -c "trap : USR1; kill -USR1 \$\$; exec $PROGRAMS/witness once"
	# Only the second program uses libgcc. Its code becomes `hlt`, with the same size and date.
	copy=$(echo trace/mmap_*_libgcc_s.so.1)
	mv "$copy" original
	read -r offset size < <(readelf -lW original | awk '$1 == "LOAD" && $8 == "E" { print $2, $5 }')
	perl -0777 -pe "substr(\$_, $offset, $size) = qq(\xf4) x $size" original >"$copy"
	touch -r original "$copy"
	refuses 'diverge' unwindfuzz import trace
	has err 'saved 1 snapshot'
	expect 0 unwindfuzz replay -t libgcc --json
	holds 'length == 1 and .[0].frames[0].symbol == "kill"'
}

test_cut_off_trace_keeps_what_is_whole() {
	rr_record trace "$PROGRAMS/witness" burst 1500
	chmod u+w trace/events
	truncate -s -100 trace/events
	refuses "'events' file is cut off" unwindfuzz import trace
	expect 0 unwindfuzz ls --json
	holds 'map(.occurrences) | add | . > 100 and . < 1500'
	head -n "$(jq -s 'map(.occurrences) | add' out)" printed >early
	frames_match_witness libgcc early
}

test_damaged_traces() {
	rr_record good "$PROGRAMS/witness" once
	for file in events tasks mmaps data version; do
		for damage in empty half garble remove; do
			rm -rf trace && cp -a good trace && chmod u+w "trace/$file"
			case $damage in
			empty) : >"trace/$file" ;;
			half) truncate -s "$(($(stat -c %s "trace/$file") / 2))" "trace/$file" ;;
			garble) printf '\377%.0s' {1..40} | dd of="trace/$file" conv=notrunc status=none ;;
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
	has err 'rr trace'
	refuses 'cannot open nothing' unwindfuzz import nothing
}
