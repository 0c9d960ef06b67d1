# shellcheck shell=bash

# perf_text RECORD...: each is "[TID:]NS KIND TO", or "NS error". A TO that starts with k is kernel.
perf_text() {
	local record head tid addr
	for record in "$@"; do
		head=${record%% *} record=${record#* } tid=1 addr=400000
		[[ $head != *:* ]] || tid=${head%:*}
		[[ ${record##* } != k* ]] || addr=ffffffff81000000
		printf -v head '5.%09d' "${head#*:}"
		if [ "$record" = error ]; then
			echo " instruction trace error type 1 time $head cpu 0 pid 1 tid $tid ip 0 code 8: Lost"
		else
			echo "1/$tid $head: 1 branches:uH: ${record% *} 1000 from+0x1 (a.so) => $addr ${record##* }+0x0 (a.so)"
		fi
	done
}

# spans_are EVENTS: `out` in short, with + for BEGIN, - for END and ? for an inferred start.
spans_are() {
	equal "$(sed 's/\tBEGIN\t/+/; s/\tEND\t/-/; s/ \[inferred start time\]/?/; s/\[decode error: Lost\]/!/' out | paste -sd ' ')" "$1"
}

# decodes_to EVENTS RECORD...
decodes_to() {
	perf_text "${@:2}" >trace
	expect 0 unwindfuzz decode trace
	lacks err skipped
	spans_are "$1"
}

test_the_shared_traces_decode_to_their_spans() {
	local folder=$ROOT/../shared/data/branch-traces trace
	[ -d "$folder" ] || skip_without shared "there is no $folder"
	for trace in "$folder"/*.perf; do
		expect 0 unwindfuzz decode "$trace"
		lacks err skipped
		same out "${trace%.perf}.spans"
	done
}

test_calls_tail_calls_and_equal_timestamps() {
	decodes_to '10+f 20-f 20+g 0+main? 30-g 40-main' '0 jcc main' '10 call f' '20 jmp g' '30 return main' '40 jcc main'
	decodes_to '0+m? 10+a 13+b 16+c 20-c 20-b 20-a 20-m' '0 jcc m' '10 call a' '10 call b' '10 call c' '15 jcc c' '20 jcc c'
	decodes_to '5-f 0+h? 0+g? 0+f? 9-g 9-h' '0 jcc f' '5 return g' '9 return h'
	decodes_to '0+f? 5-f 0+[unknown] 0-[unknown]' '0 return f' '5 jcc f'
}

test_system_calls_interrupts_and_gaps_in_tracing() {
	decodes_to '1+ksys 2+kirq 3+kf 4-kf 4-kirq 0+m? 5-ksys 6-m' \
		'0 jcc m' '1 syscall ksys' '2 hw int kirq' '3 call kf' '4 iret ksys' '5 sysret m' '6 jcc m'
	decodes_to '1+[syscall] 2-[syscall] 3+[untraced] 4-[untraced] 5+[returned] 6-[returned] 7+f 0+m 8-f 9-m' \
		'0 tr strt m' '1 tr end  syscall x' '2 tr strt x' '3 tr end  async x' '4 tr strt jmp x' \
		'5 tr end  return x' '6 tr strt x' '7 tr end  call f' '8 tr strt x' '9 tr strt tr end x'
	decodes_to '2-ka 2+[untraced] 5-[untraced] 5+kb? 0+ka? 8-kb' \
		'0 jcc ka' '2 tr end  sysret x' '5 tr strt kb' '6 jcc kb' '8 jcc kb'
}

test_transactions_count_only_when_they_commit() {
	decodes_to '1+f 0+m? 2-f 3-m' '0 jcc m' '1 call (x) f' '2 return (x) m' '3 jcc m'
	decodes_to '0+m? 3-m' '0 jcc m' '1 call (x) f' '2 tx abrt m' '3 jcc m'
	decodes_to '2+! 2-! 0+m? 2-m' '0 jcc m' '1 call (x) f' '2 error'
}

test_goroutine_switches_unwind_the_scheduler() {
	decodes_to '1+f 2+runtime.mcall 3+gogo 0+m? 4-gogo 4-runtime.mcall 4-f 4+g 6-g 6-m' \
		'0 jcc m' '1 call f' '2 call runtime.mcall' '3 call gogo' '4 jmp g' '6 jcc g'
}

test_damage_is_recovered_from() {
	decodes_to '5+! 5-! 0+m? 5+f 5-f 5-m 6+g 5+m? 9-g 9-m' '0 jcc m' '5 call f' '5 error' '5 tr strt g' '9 return m'
	has err 'perf reported 1 decode error$'
	decodes_to '5+! 5-! 0+m? 5-m 5+g? 5+[unknown] 7-[unknown] 9-g' '0 jcc m' '5 error' '7 return g' '9 jcc g'
	decodes_to '0+m? 8+f 9-f 9-m' '0 jcc m' '8 call f' '3 return m' '9 jcc m'
	has err 'time runs backward at 1 record$'
}

test_sampled_stacks_and_unknown_addresses() {
	printf '%b\n' 'a b 7 1.000000: 9 cpu-clock:u:' '\t20 f+0x1 (a)' '\t10 main+0x1 (a)' '' \
		'a b 7 1.000002: 9 cpu-clock:u:' '\tffffffffffffff00 [unknown] (k)' '\t30 [unknown] (a)' '\t10 main+0x1 (a)' '' \
		'a b 7 1.000004: 9 cpu-clock:u:' '\t10 main+0x1 (a)' >trace
	expect 0 unwindfuzz decode trace
	spans_are '1000+f 2000-f 2000+[unknown @ 0x30 (a)] 3000+[unknown @ -0x100 (k)] 0+main 4000-[unknown @ -0x100 (k)] 4000-[unknown @ 0x30 (a)] 4000-main'
}

test_json_and_chrome_keep_threads_apart() {
	perf_text '0 jcc m' '2:1000 call f' '1500 call g' '2:2005 jcc f' '3000 return m' >trace
	expect 0 unwindfuzz decode --json - <trace
	holds 'map([.tid, .ns, .kind, .name, .inferred]) | sort == [[1, 0, "BEGIN", "m", true], [1, 1500, "BEGIN", "g", false],
		[1, 3000, "END", "g", false], [1, 3000, "END", "m", false], [2, 1001, "BEGIN", "f", false], [2, 2005, "END", "f", false]]'
	mv out lines
	expect 0 unwindfuzz decode trace --format chrome -o chrome.json
	is_empty <out
	equal "$(jq -c '.traceEvents[] | [.pid, .tid, (.ts * 1000 | round), .ph, .name, .args.inferred_start_time // false]' chrome.json)" \
		"$(jq -c '[.pid, .tid, .ns, .kind[:1], .name, .inferred]' lines)"
	echo '1/1 1.0: 1 psb: psb offs: 0' >trace
	expect 0 unwindfuzz decode trace --format chrome
	holds '.[0].traceEvents == []'
}

test_symbols_stay_text() {
	perf_text $'0 call a\e[2J"\\\xff\tb' '1 call é' '2 jcc é' >trace
	expect 0 unwindfuzz decode trace
	spans_are '0+a\x1b[2J"\\xff\x09b 1+é 2-é 2-a\x1b[2J"\\xff\x09b'
	expect 0 unwindfuzz decode trace --json
	lacks out '[^ -~]'
	holds 'map(.name) | unique == ["a\\x1b[2J\"\\\\xff\\x09b", "é"]'
}

test_line_ends_and_encodings_change_nothing() {
	"$PROGRAMS/branch_text" 2000 plain >trace
	unwindfuzz decode trace >wanted
	[ "$(wc -l <wanted)" -gt 500 ]
	sed 's/$/\r/' trace >crlf
	tr '\n' '\r' <trace >lone-cr
	{ printf '\xef\xbb\xbf' && head -c -1 trace; } >bom
	sed 's/  */\t/g; s/$/ \n/' trace >spaced
	iconv -t UTF-16 crlf >utf16
	for file in crlf lone-cr bom spaced utf16; do
		expect 0 unwindfuzz decode $file
		same out wanted
		is_empty <err
	done
}

test_unknown_lines_are_reported_and_skipped() {
	{
		perf_text '0 jcc m' '1 leap f'
		printf 'Warning:\n\0\n'
		head -c 2000000 /dev/zero | tr '\0' x
		echo
		perf_text '2 call f' '3 jcc f'
		seq 200
	} >trace
	expect 0 unwindfuzz decode trace
	spans_are '0+m? 2+f 3-f 3-m'
	has err 'line 2: .*flags'
	has err 'line 3: .*thread id'
	has err 'line 4: .*not text'
	has err 'line 5: .*longer'
	has err 'skipped 204 lines in all'
}

test_what_is_no_trace_is_refused_and_nothing_is_lost() {
	perf_text '0 call f' '1 jcc f' >trace
	echo precious >kept
	echo PERFILE2 >perf.data
	refuses 'cannot open missing' unwindfuzz decode missing
	refuses 'is a folder' unwindfuzz decode .
	refuses 'perf.data file' unwindfuzz decode perf.data -o kept
	refuses 'no branches' unwindfuzz decode - -o kept </dev/null
	refuses 'no branches' unwindfuzz decode kept --format chrome
	is_empty <out
	refuses 'never overwritten' unwindfuzz decode trace -o ./trace
	refuses 'not a regular file' unwindfuzz decode trace -o .
	refuses 'must be text, json or chrome' unwindfuzz decode trace --format xml
	refuses 'not both' unwindfuzz decode trace --format chrome --json
	refuses 'cannot write' bash -c 'unwindfuzz decode trace >/dev/full'
	equal "$(cat kept)" precious
	find . -name '.tmp-*' | is_empty
}

test_spans_stream_out_and_a_signal_ends_them() {
	mkfifo pipe
	unwindfuzz decode - <pipe >out 2>err &
	local pid=$! status=0
	exec 3>pipe
	perf_text '0 jcc m' '1 call f' '2 call g' >&3
	await grep -q BEGIN out
	kill -TERM $pid
	wait $pid || status=$?
	equal $status 2
	has err interrupted
	spans_are '1+f 0+m? 2+g 2-g 2-f 2-m'
}

test_memory_does_not_grow_with_the_trace() {
	# ASan would keep freed memory aside.
	export ASAN_OPTIONS=$ASAN_OPTIONS:quarantine_size_mb=0
	for shape in stripped jit frozen; do
		for lines in 200000 1000000; do
			"$PROGRAMS/branch_text" $lines $shape | command time -f %M -o $lines unwindfuzz decode - | wc -l >count
			[ "$(cat count)" -gt $((lines / 3)) ]
		done
		[ $(($(cat 1000000) - $(cat 200000))) -lt 3000 ] || fail "$shape: from $(cat 200000) KB to $(cat 1000000) KB"
	done
}
