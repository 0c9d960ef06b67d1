# shellcheck shell=bash
# shellcheck disable=SC2016 # jq, sed, awk and gdb have their own dollar signs
LOGS=$ROOT/tests/fixtures/logs

# shown FILE: imports it alone, and leaves `show --json` in `out` and the import's messages in `said`.
shown() {
	rm -rf corpus
	expect 0 unwindfuzz import "$1"
	mv err said
	unwindfuzz ls --json | jq -r .id | while read -r id; do unwindfuzz show "$id" --json; done >out
}

# words: the two words at the corpus's one pc, and the two at its sp, as far as they are captured.
words() {
	{ unwindfuzz replay -t "$PLUGINS/memory_words.so" --json 2>/dev/null || true; } | jq -r '[.frames[].pc] | join(" ")'
}

shared_report() {
	[ -d "$ROOT/../shared/seeds" ] || skip_without shared "there is no shared folder"
	shown "$ROOT"/../shared/seeds/"$1"_*.txt
}

test_pasted_issue_threads_import_as_they_are() {
	shared_report 000
	holds 'length == 1 and (.[0] | .source == "gdb" and .signal == 11 and .tid == 61412
		and .siginfo == {code: 1, addr: "0xfffffffffffffffe"}
		and (.regs | .pc == "0x7f0434c3df6c" and .rcx == "0xdeadbeaf0000001b" and .r14 == "0x112"))'
	shared_report 001
	holds 'length == 1 and (.[0] | .source == "openj9" and .signal == 11 and .siginfo.code == 128
		and (.regs | .pc == "0x7f7cb29fd2e2" and .rax == "0x80000000090300" and .fp == "0x27b9278"))'
	shared_report 002
	holds 'length == 1 and (.[0] | .source == "hs_err" and .pid == 26416 and .tid == 26737 and .siginfo == null
		and (.regs | .pc == "0x7f3af0fe14b4" and .rbx == "0x423" and .r8 == "0x423" and .fs_base == null))'
}

test_each_dialect_gives_the_values_that_it_printed() {
	for log in "$LOGS"/*.txt; do
		name=$(basename "$log" .txt)
		shown "$log"
		equal "$(cat said)" "saved 1 snapshot in corpus"
		holds 'length == 1 and (.[0] | "\(.source)-\(.arch)" == $name and .signal == 11
			and (.siginfo.addr // .regs.cr2) == "0x5a17")' --arg name "$name"
		case $name in
		kernel-*)
			holds '.[0] | .tid == 4107 and .siginfo == null and .mappings[0].name == "libsampler.so"
				and (.regs | .pc == "0x7f1000401230" and .sp == "0x7f10002fe000" and .err == "0x4" and .fp == null)'
			;;
		*-x86_64)
			holds '.[0].regs | [.rax, .rbx, .rcx, .rdx, .rsi, .rdi, .r8, .r15, .fp, .sp, .pc] | join(" ")
				== "0xa0 0xb0 0xc0 0xd0 0x51 0xd1 0x1108 0x110f 0x7f10002fe010 0x7f10002fe000 0x7f1000401230"'
			;;
		*)
			holds '.[0].regs | [.x0, .x8, .x15, .x28, .fp, .x30, .sp, .pc] | join(" ")
				== "0x1100 0x1108 0x110f 0x111c 0xffff802fe010 0xffff80401300 0xffff802fe000 0xffff80401230"'
			;;
		esac
		case $name in
		hs_err-*) equal "$(words)" "0x1716151413121110 0x1f1e1d1c1b1a1918 0x11 0x22" ;;
		kernel-*) equal "$(words)" "0x1716151413121110 0x1f1e1d1c1b1a1918" ;;
		go-* | gdb-* | lldb-* | redis-* | tombstone-*) equal "$(words)" "0x11 0x22" ;;
		esac
	done
}

test_an_aarch64_snapshot_can_be_shown_and_edited() {
	shown "$LOGS/hs_err-aarch64.txt"
	holds '.[0].regs | .pstate == null and .tpidr == null'
	expect 0 unwindfuzz edit "$(jq -r .id out)" --set pc=0x423 --set x30=0x7 -o edited.uwf
	expect 0 unwindfuzz show edited.uwf --json
	holds '.[0].regs | .pc == "0x423" and .x30 == "0x7"'
	expect 0 unwindfuzz show edited.uwf
	has out 'SIGSEGV.*aarch64.*libsampler.so'
}

# damage KIND < LOG
damage() {
	case $1 in
	quoted) sed 's/^/> > /' ;;
	fenced) sed '1s/^/I got this:\n```/; $s/$/```\nAny idea?/' ;;
	prefixed) sed 's/^/[2024-03-05T19:09:50.329Z] LT  stderr /' ;;
	logcat) sed 's/^/07-11 11:18:25.976\t27612\t27612\tF\tDEBUG   : /' ;;
	numbered) cat -n ;;
	crlf) sed 's/$/\r/' ;;
	bom) sed '1s/^/\xef\xbb\xbf/' ;;
	utf16) iconv -f UTF-8 -t UTF-16 ;;
	coloured) sed -E 's/[0-9a-fA-Fx]{4,}/\x1b[1;34m&\x1b[0m/g' ;;
	nbsp) sed 's/ /\xc2\xa0/g' ;;
	collapsed) tr '\t' ' ' | tr -s ' ' ;;
	padded) sed 's/$/   \n/' ;;
	html) sed -E 's/</\&lt;/g; s/>/\&gt;/g; s/[0-9a-fA-Fx]{4,}/<span class="n">&<\/span>/g; s/$/<br>/' ;;
	json) jq -Rs '{message: .}' ;;
	json-lines) jq -Rc '{log: (. + "\n"), stream: "stderr"}' ;;
	one-line) tr '\n' ' ' ;;
	no-last-newline) head -c -1 ;;
	esac
}

test_paste_damage_changes_no_id() {
	expect 0 unwindfuzz import -c clean "$LOGS"/*.txt
	unwindfuzz ls -c clean --json | jq -r .id | sort >wanted
	equal "$(wc -l <wanted)" "$(find "$LOGS" -name '*.txt' | wc -l)"
	for kind in quoted fenced prefixed logcat numbered crlf bom utf16 coloured nbsp collapsed padded html \
		json json-lines one-line no-last-newline; do
		mkdir "$kind"
		for log in "$LOGS"/*.txt; do
			damage "$kind" <"$log" >"$kind/${log##*/}"
		done
		expect 0 unwindfuzz import -c "$kind/corpus" "$kind"/*.txt
		unwindfuzz ls -c "$kind/corpus" --json >out
		jq -r .id out | sort | same wanted - || fail "$kind changed a snapshot: $(cat err)"
	done
	expect 0 unwindfuzz import -c clean quoted/*.txt
	unwindfuzz ls -c clean --json >out
	holds 'all(.occurrences == 1)'
}

test_hard_wraps_change_no_register() {
	for width in 61 72 80; do
		for log in "$LOGS"/*.txt; do
			fold -w "$width" "$log" >"${log##*/}"
			expect 0 unwindfuzz import -c "whole$width" "$log"
			expect 0 unwindfuzz import -c "wrapped$width" "${log##*/}"
		done
		for corpus in whole wrapped; do
			unwindfuzz ls -c "$corpus$width" --json | jq -c '[.source, .signal, .regs]' | sort >"$corpus"
		done
		same whole wrapped
	done
}

test_several_crashes_in_one_text_stay_apart() {
	{
		head -n 5 "$LOGS/hs_err-x86_64.txt"
		cat "$LOGS"/*.txt
		sed 's/a0/a1/; s/401230/401234/' "$LOGS/hs_err-x86_64.txt"
		sed 's/B0/B1/' "$LOGS/openj9-x86_64.txt"
	} >all.txt
	expect 0 unwindfuzz import -c apart "$LOGS"/*.txt
	unwindfuzz ls -c apart --json >apart.json
	shown all.txt
	holds '($apart | map(.id)) - map(.id) == [] and all(.signal == 11)' --slurpfile apart apart.json
	holds 'any(.regs | .rax == "0xa1" and .pc == "0x7f1000401234") and any(.regs | .rbx == "0xb1" and .rdi == "0xd1")'
	expect 0 unwindfuzz import -c filtered --signal SIGBUS all.txt
	has err 'no report in all.txt passes the filter'
}

test_a_cut_log_keeps_what_is_whole_and_says_what_is_lost() {
	log=$LOGS/hs_err-x86_64.txt
	sed '/^RSP/{s/\(RBP=0x00007f10\).*/\1/;q}' "$log" >cut.txt
	shown cut.txt
	holds '.[0].regs | .rdx == "0xd0" and .sp == "0x7f10002fe000" and .fp == null and .pc == "0x7f1000401230"'
	has said 'lacks rsi, rdi, rbp, r8, .*RBP is cut'
	sed '/^0x00007f10002fe010/{s/.....$//;q}' "$log" >cut.txt
	shown cut.txt
	holds '.[0].memory == [{addr: "0x7f10002fe000", size: 24}]'
	has said 'rows of memory are cut'
	for edit in '/r-xp/q' 's/.*r--p.*/.../'; do
		sed "$edit" "$log" >cut.txt
		shown cut.txt
		has said 'list of mappings is not whole'
	done
}

test_what_cannot_be_used_is_refused_with_the_reason() {
	sed 's/000000000000/0000000000ee/' "$LOGS/openj9-x86_64.txt" | paste -d '\n' "$LOGS/openj9-x86_64.txt" - >two.txt
	refuses 'interleaved' unwindfuzz import two.txt
	sed '4a r0 00000000  r1 00000001' "$LOGS/tombstone-aarch64.txt" | head -n 5 >arm.txt
	refuses 'other than x86-64 and AArch64' unwindfuzz import arm.txt
	printf 'r0 0x1 1\nr8 0x2 2\nsp 0x7efff000 0x7efff000\npc 0x10400 0x10400 <main>\n' >arm.txt
	refuses 'other than x86-64 and AArch64' unwindfuzz import arm.txt
	head -n 3 "$LOGS/gdb-aarch64.txt" >backtrace.txt
	refuses 'gdb report has no registers' unwindfuzz import backtrace.txt
	head -n 6 "$LOGS/openj9-x86_64.txt" >cut.txt
	refuses 'lacks the pc' unwindfuzz import cut.txt
	echo 'It died of SIGSEGV: the pc = 0x423, I think.' >prose.txt
	refuses 'is not something' unwindfuzz import prose.txt
	has err 'a crash log with registers'
	refuses 'no crash report' unwindfuzz import - <prose.txt
	[ ! -e corpus ] || fail "something was saved"
}

test_standard_input_and_pipes_are_read() {
	shown "$LOGS/go-aarch64.txt"
	id=$(jq -r .id out)
	expect 0 unwindfuzz import -c piped - <"$LOGS/go-aarch64.txt"
	expect 0 unwindfuzz import -c piped <(cat "$LOGS/go-aarch64.txt")
	unwindfuzz ls -c piped --json >out
	holds 'length == 1 and .[0].id == $id' --arg id "$id"
}

test_replay_is_incomplete_unless_the_log_settles_it() {
	expect 0 unwindfuzz import "$LOGS"/*-x86_64.txt
	for target in libgcc libdw; do
		unwindfuzz replay -t "$target" --json >out 2>err || true
		holds 'length == 7 and all(.verdict == "incomplete")'
	done
	# A kernel line has no frame pointer, so it cannot show that the chain ends at once.
	echo 'app[7]: segfault at 8 ip 000055d0c0de1234 sp 00007ffc12340000 error 4 in app[55d0c0de1000+1000]' >kernel.txt
	expect 0 unwindfuzz import -c kernel kernel.txt
	unwindfuzz replay -c kernel -t frame-pointer --json >out 2>err || true
	holds '.[0].verdict == "incomplete"'
	# Only a whole list of mappings shows that a pc is in no memory.
	sed '/^0x00007f10004/d; s/00007f1000401230/00007f1000100000/' "$LOGS/hs_err-x86_64.txt" >wild.txt
	shown wild.txt
	expect 1 unwindfuzz replay -t libgcc --json
	holds '.[0] | .verdict == "crash" and .fault.addr == "0x7f1000100000"'
	sed -i 's/.*r--p.*/.../' wild.txt
	shown wild.txt
	unwindfuzz replay -t libgcc --json >out 2>err || true
	holds '.[0].verdict == "incomplete"'
}

test_a_logged_value_steers_the_campaign() {
	export FATAL_VALUE=0x5a17c0ffee5a17
	sample_case
	fuzz=(unwindfuzz fuzz -t "$PLUGINS/logged_value.so" -c sample-corpus --runs 20000 --seed 1 --json)
	expect 0 "${fuzz[@]}" --no-coverage -o blind
	# Many logs and one ordinary snapshot. The value is in a register that no walk reads.
	for i in {10..29}; do
		sed "s/R9 =0x0000000000001109/R9 =0x005a17c0ffee5a17/; s/401230/4012$i/" "$LOGS/hs_err-x86_64.txt"
	done >logs.txt
	expect 0 unwindfuzz import -c sample-corpus logs.txt
	has err 'saved 20 snapshots'
	expect 1 "${fuzz[@]}" -o steered
	holds '.[:-1] | (map(.verdict) | sort) == ["crash", "loop"] and all(.grade == "plausible")'
	# The target reports a frame only for the ordinary snapshot.
	holds '.[-1].mean_frames > 0.8'
}

test_ls_shows_the_function_that_a_log_names() {
	sed 's/^Module=.*/&\nSymbol=walk/' "$LOGS/openj9-x86_64.txt" >openj9.txt
	sed 's/^runtime.cgocall(/main.(*T).walk(/; s/pc=0x404a54/pc=0xffff80401230/' "$LOGS/go-aarch64.txt" >go.txt
	expect 0 unwindfuzz import "$LOGS"/{gdb,hs_err-x86,lldb,redis,ruby,sanitizer,stackwalk,tombstone}*.txt openj9.txt go.txt
	expect 0 unwindfuzz ls
	has out 'hs_err .* Sampler::walk\(void\*\) \(in libsampler.so\)$'
	has out ' go .* main.\(\*T\).walk$'
	equal "$(grep -cE '  walk( \(in libsampler.so\))?$' out)" 8
	# Go's first frame is not at the pc, and the name says nothing of another pc.
	expect 0 unwindfuzz edit "$(awk '$2 == "lldb" { print $1 }' out)" --set pc=0x400000 -o edited.uwf
	expect 0 unwindfuzz import -c unnamed "$LOGS/go-aarch64.txt"
	{ unwindfuzz ls edited.uwf && unwindfuzz ls -c unnamed; } >out
	equal "$(grep -c 'in unknown memory$' out)" 2
	while IFS='|' read -r frame name; do
		sed "s|^# C  .*|# $frame|" "$LOGS/hs_err-x86_64.txt" >named.txt
		shown named.txt
		holds '(.[0].logged_function // "") == $name' --arg name "$name"
	done <<-'END'
		C  [libsampler.so+0x1230]|
		C  0x00007f1000401230|
		V  [libjvm.so+0x1230]  unsigned long Table<int, 3>::operator<<(int) const+0x30|unsigned long Table<int, 3>::operator<<(int)
		J 431 c2 demo.Main.run([I)V (88 bytes) @ 0x00007f1000401230 [0x00007f1000401200+0x30]|demo.Main.run([I)V
		j  demo.Main.run()V+3|demo.Main.run()V
	END
}

test_the_kernels_file_offset_is_that_of_the_ip() {
	sed 's/\[1230,/[6230,/' "$LOGS/kernel-x86_64.txt" >moved.txt
	shown moved.txt
	holds '.[0].mappings | length == 1 and (.[0] | .addr == "0x7f1000401000" and .offset == "0x6000")'
	sed 's/\[1230,/[6000,/' "$LOGS/kernel-x86_64.txt" >garbled.txt
	shown garbled.txt
	holds '.[0].mappings == []'
	has said 'mappings is not whole'
}

test_hs_err_from_macos_gives_every_register() {
	sed -E 's/^R29=/ fp=/; s/^R30=/ lr=/; s/^R([0-9]+)=/ x\1=/' "$LOGS/hs_err-aarch64.txt" >apple.txt
	lacks apple.txt '^R[0-9]'
	shown "$LOGS/hs_err-aarch64.txt"
	mv out linux
	shown apple.txt
	holds '.[0].regs | .x28 == "0x111c" and . == $linux[0].regs' --slurpfile linux linux
	equal "$(cat said)" "saved 1 snapshot in corpus"
}

test_hs_err_without_a_signal_is_refused_as_such() {
	printf '#\n#  Internal Error (safepoint.cpp:91), pid=7, tid=8\n#  fatal error: stuck\n' >internal.txt
	refuses 'hs_err report is of an internal error, and has no signal or registers' unwindfuzz import internal.txt
	sed 's/Internal/Out of Memory/' internal.txt >memory.txt
	refuses 'lack of memory' unwindfuzz import memory.txt
	# A failed assertion may come with its registers.
	sed -n '/^Registers:/,$p' "$LOGS/hs_err-x86_64.txt" >>internal.txt
	shown internal.txt
	holds 'length == 1 and (.[0] | .signal == 0 and .pid == 7 and .regs.rbx == "0xb0")'
}

test_registers_that_were_not_read_get_a_notice() {
	{
		sed '/Register values/,$d' "$LOGS/sanitizer-x86_64.txt"
		echo 'rax:0xa0 rbx:0xb0 rsp:0x7f10002fe000 R12 -> 0x1 r13 000000000000110d'
	} >odd.txt
	shown odd.txt
	has said 'states values of rax, rbx, r13 that were not read'
	{ cat "$LOGS/sanitizer-x86_64.txt" && printf 'Note that rax=0xa0, at pc=0x1 sp=0x2.\n0x10 <f>: test rsi,rsi\n0x13 <f+3>: ret\n'; } >repeated.txt
	shown repeated.txt
	equal "$(cat said)" "saved 1 snapshot in corpus"
}

test_stackwalk_gives_the_signal_to_the_crashed_thread_alone() {
	log=$LOGS/stackwalk-x86_64.txt
	sed -n 's/a0/a1/; s/ (crashed)//; /^Thread/,$p' "$log" >other.txt
	cat "$log" other.txt >both.txt
	shown both.txt
	holds 'map([.regs.rax, .regs.rbx, .signal]) | sort == [["0xa0", "0xb0", 11], ["0xa1", "0xb0", 0]]'
	{ head -n 3 "$log" && cat other.txt; } >cut.txt
	shown cut.txt
	holds 'map(.signal) == [0]'
	sed 1d other.txt >bare.txt
	shown bare.txt
	holds 'map(.regs.rax) == ["0xa1"]'
}

test_a_cut_redis_stack_gets_a_notice() {
	head -n -3 "$LOGS/redis-x86_64.txt" >cut.txt
	shown cut.txt
	holds '.[0].memory == [{addr: "0x7f10002fe018", size: 104}]'
	has said 'rows of memory are cut'
}

test_branch_text_survives_the_same_damage() {
	"$PROGRAMS/branch_text" 40 plain >clean.perf
	# Names that look like markup, and a sample whose stack is told by its indent.
	printf '%s\n' ' 7/7 9000.1: 1 branches:u: call 10 main+0x1 (/a) => 20 App\name\run+0x0 (/a)' \
		' 7/7 9000.2: 1 branches:u: call 21 App\name\run+0x1 (/a) => 30 max<b>+0x0 (/a)' \
		' 8/8 9000.3: 1 cycles:u:' $'\t30 inner+0x0 (/a)' $'\t11 outer+0x1 (/a)' '' \
		' 7/7 9000.4: 1 branches:u: return 31 max<b>+0x1 (/a) => 22 App\name\run+0x2 (/a)' >>clean.perf
	unwindfuzz decode --json clean.perf >out
	holds 'map(.name) | contains(["App\\name\\run", "max<b>", "inner", "outer"])'
	mv out wanted
	expect 0 unwindfuzz import clean.perf
	for kind in quoted fenced crlf bom utf16 coloured nbsp collapsed html json json-lines no-last-newline; do
		damage "$kind" <clean.perf >damaged.perf
		unwindfuzz decode --json damaged.perf | same wanted - || fail "$kind changed the spans"
		expect 0 unwindfuzz import damaged.perf
	done
	unwindfuzz ls --json >out
	holds 'length == 1'
}
