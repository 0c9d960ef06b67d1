# shellcheck shell=bash disable=SC2016 # the filters have jq's variables
# shellcheck source=tests/aarch64.sh
. "$ROOT/tests/aarch64.sh"

test_a_programs_signals_replay_to_its_own_backtrace() {
	# Threads, forks, alternate stacks and nested handlers.
	expect 0 unwindfuzz record -- "$GUESTS/witness" handled
	mv out seen
	frames_match_witness libgcc seen
	expect 0 unwindfuzz ls --json
	holds 'all(.arch == "aarch64") and (map(.pid) | unique | length) > 1 and (map(.tid) | unique | length) > 3'
}

test_callback_targets_need_no_emulator() {
	expect 0 unwindfuzz record -- "$GUESTS/witness" burst 5
	mv out seen
	export UNWINDFUZZ_QEMU=/nowhere
	frames_match_witness libdw seen
	expect 0 unwindfuzz replay -t "$PLUGINS/naive_walker.so" --json
	# It leaves the signatures on return addresses, which newer builds of libc have.
	holds 'all(.frames | length > 4)'
	expect 0 unwindfuzz fuzz -t frame-pointer --runs 5000 --seed 1 -o none --json
	holds '.[-1] | .execs == 5000 and .mean_frames > 2'
}

test_samples_are_taken_of_dynamic_and_static_programs() {
	local program
	# libgcc really does crash under the lazy resolver, whose unwind table is wrong.
	export LD_BIND_NOW=1
	for program in witness witness-static; do
		expect 0 unwindfuzz record -c "$program" --hz 500 --max 5 -- "$GUESTS/$program" burst 1500
		# The program saw nothing of it, and ran to its end.
		equal "$(wc -l <out)" 1500
		expect 0 unwindfuzz replay -c "$program" -t libgcc --json
		holds 'length > 0 and all(.verdict == "ok") and any(.frames[-1].symbol == "_start")'
		expect 0 unwindfuzz ls -c "$program" --json
		holds 'all(.signal == 27) and (map(.occurrences) | add) == 5'
	done
}

test_a_fatal_signal_is_recorded_and_still_fatal() {
	ulimit -c 0
	expect 0 unwindfuzz record -- "$GUESTS/witness-static" jump
	has err 'killed by SIGSEGV'
	has err 'only the fatal signals of a static program'
	expect 0 unwindfuzz record -c died -- "$GUESTS/witness" die
	has err 'killed by SIGSEGV'
	only_case died died.uwf
	expect 0 unwindfuzz show died.uwf --json
	holds '.[0] | .signal == 11 and .xstate[7 * 32:8 * 32] == "f" * 32'
	refuses 'cannot be single-stepped' unwindfuzz record --step main -- "$GUESTS/witness" once
}

test_signed_return_addresses_are_unwound_as_recorded() {
	expect 0 unwindfuzz record -- "$GUESTS/witness-signed" burst 3
	mv out seen
	frames_match_witness libgcc seen
	unwindfuzz replay -t libdw -t frame-pointer --json >out || true
	# Since 0.192, libdw takes signatures off.
	holds 'any(.target == "libdw" and any(.frames[].pc; length > 14)) == $old' \
		--argjson old "$(pkg-config --atleast-version 0.192 libdw && echo false || echo true)"
	holds 'map(select(.target == "frame-pointer")) | all(.frames[-1].symbol == "_start")'
	QEMU_CPU=cortex-a72 expect 2 unwindfuzz replay -t libgcc --json
	holds 'all(.verdict == "incomplete")'
	has out 'no pointer authentication'
}

test_cores_and_profiles_of_an_arm_server_replay_at_their_own_addresses() {
	server_case
	has seen '^4242 5 0xaaaae073.* 0xffff[0-9a-f]{8} '
	cp -r server-corpus corpus
	frames_match_witness libgcc seen
	expect 0 unwindfuzz show server.uwf --json
	# SVE's record has z7, but for the 16 bytes that v7 holds, and then p3.
	holds '.[0] | (.regs.tpidr | test("^0x(aaaa|ffff)[0-9a-f]{8}$")) and .xstate[7 * 32:8 * 32] == "7" * 32
		and .xstate[2 * (544 + 7 * 64):2 * (544 + 8 * 64)] == "0" * 32 + "7" * 96
		and .xstate[2 * (544 + 32 * 64 + 3 * 8):][:16] == "f" * 16'
	# Other readers agree that these are a core and a profile of that moment.
	read -r _ _ pc _ <seen
	eu-readelf -n core | tr -s ' ' >notes
	has notes "pc: 0x0000${pc#0x}"
	perf script -i - -F ip <perf.data >sampled 2>/dev/null
	has sampled "${pc#0x}"
	rm -r corpus
	expect 0 unwindfuzz import perf.data
	sed -i 's/^4242 5/4242 27/' seen
	frames_match_witness libgcc seen
}

test_an_rr_trace_gives_registers_and_modules() {
	server_case
	expect 0 unwindfuzz import trace
	has err 'cannot replay an aarch64 trace on this machine'
	only_case corpus trace.uwf
	unwindfuzz show --json server.uwf >out
	unwindfuzz show --json trace.uwf >>out
	holds '.[1].signal == 5 and .[1].regs == (.[0].regs | del(.tpidr)) and .[0].modules == .[1].modules'
	# The trace unmaps the stack's lowest page, with a call whose result has replaced its address.
	holds 'map(.mappings[] | select(.name == "[stack]").addr) == ["0xffff8e9c0000", "0xffff8e9c1000"]'
}

test_a_core_that_qemu_wrote_is_imported() {
	# The kernel dumps qemu itself too, which need hold no memory.
	(echo 0 >/proc/self/coredump_filter && ulimit -c unlimited && exec qemu-aarch64 -L /usr/aarch64-linux-gnu "$GUESTS/witness" die) 2>/dev/null || true
	expect 0 unwindfuzz import qemu_witness_*.core
	expect 0 unwindfuzz replay -t libgcc -t libdw --json
	holds 'length == 2 and all(.verdict == "ok" and [.frames[0, -2, -1].symbol] == ["main", "__libc_start_main", "_start"])'
}

test_libgcc_reads_code_at_the_address_of_the_tikv_crash() {
	server_case
	expect 0 unwindfuzz edit server.uwf --set pc=0x97700 -o pc.uwf
	expect 0 unwindfuzz edit server.uwf --set '[fp+8]=0x97700' -o return.uwf
	expect 1 unwindfuzz replay -t libgcc pc.uwf return.uwf --json
	holds 'all(.verdict == "crash" and .fault.signal == 11 and .fault.addr == "0x97700" and .fault.module == "libgcc_s.so.1")
		and .[0].signature == .[1].signature and (.[1].frames[0].pc | startswith("0xaaaae073"))'
	# The faulting load is followed by the comparison with the trampoline's `mov x8, #139`.
	local offset
	offset=$(jq -rs '.[0].fault.offset' out)
	aarch64-linux-gnu-objdump -d --start-address=$((offset - 32)) --stop-address=$((offset + 24)) \
		/usr/aarch64-linux-gnu/lib/libgcc_s.so.1 >code
	has code '#0xd280, lsl #16'
	has code '#0xd400, lsl #16'
	expect 1 unwindfuzz replay -t "$BUILD/examples/aarch64/pprof_handler.so" return.uwf
	has out 'SIGSEGV at address 0x97700'
	expect 0 unwindfuzz replay -t "$BUILD/examples/aarch64/pprof_handler-guarded.so" server.uwf pc.uwf return.uwf
}

test_a_campaign_finds_that_crash_in_a_mixed_corpus() {
	server_case
	profiler_corpus server-corpus 1
	expect 0 unwindfuzz replay -c server-corpus -t libgcc --json
	holds 'length == 2 and all(.frames[-1].symbol == "_start")'
	expect 0 unwindfuzz edit server.uwf --set pc=0x97700 -o known.uwf
	expect 1 unwindfuzz replay -t libgcc known.uwf --json
	local signature file
	signature=$(jq -r .signature out)
	expect 1 unwindfuzz fuzz -c server-corpus -t libgcc --runs 300 --seed 1 -o found --json
	file=$(jq -rs --arg signature "$signature" 'map(select(.signature == $signature))[0].file' out)
	expect 0 unwindfuzz minimize "$file" -o small.uwf
	expect 1 unwindfuzz replay small.uwf --json
	equal "$(jq -r .signature out)" "$signature"
	lacks err 'another build'
}

test_the_oracles_work_in_an_aarch64_worker() {
	server_case
	local handlers=$GUESTS/handlers.so
	expect 1 unwindfuzz replay --json server.uwf -t "$handlers:harmless" -t "$handlers:formats"
	holds 'map(.signature) == [null, "formats:unsafe:snprintf:formats"]'
	expect 1 unwindfuzz replay --json server.uwf -t "$handlers:overflows" -t "$handlers:clobbers_x19" -t "$handlers:clobbers_z7"
	holds 'map(.signature) == ["overflows:stack:overflows", "clobbers_x19:clobber:x19", "clobbers_z7:clobber:vectors"]'
	has out 'z7 bits 128-255 changed'
}

test_faults_have_their_recorded_addresses() {
	server_case
	local addr
	# Moved with the program, beyond what the host can address, and tagged.
	for addr in 0xaaaae0700000 0xc00000000000 0x2a00aaaae0700000; do
		expect 0 unwindfuzz edit server.uwf --set "x19=$addr" -o "$addr.uwf"
	done
	expect 0 unwindfuzz edit server.uwf --set x19=sp+0x2a00000000000000 -o tagged.uwf
	expect 1 unwindfuzz replay --json -t "$GUESTS/handlers.so:reads" 0xaaaae0700000.uwf 0xc00000000000.uwf 0x2a00aaaae0700000.uwf tagged.uwf
	holds 'map(.fault.addr) == ["0xaaaae0700018", "0xc00000000018", "0xaaaae0700018", null] and .[3].verdict == "ok"'
}

test_vectors_and_the_link_register_can_be_edited() {
	server_case
	expect 0 unwindfuzz edit server.uwf --set v2.1=5 --set z7.2=0 --set lr=pc -o edited.uwf
	unwindfuzz diff server.uwf edited.uwf >out || true
	has out 'v2 bits 0-127'
	has out 'z7 bits 128-255'
	has out 'x30'
	refuses 'neither a register' unwindfuzz edit server.uwf --set v2.2=5 -o other.uwf
}

test_what_is_missing_is_named() {
	server_case
	UNWINDFUZZ_QEMU=/nowhere refuses qemu-aarch64 unwindfuzz replay -t libgcc server.uwf
	has err 'apt install qemu-user'
	UNWINDFUZZ_QEMU=/nowhere refuses qemu-aarch64 unwindfuzz fuzz -t libgcc -c server-corpus --runs 10 -o found
	UNWINDFUZZ_QEMU=/nowhere refuses qemu-aarch64 unwindfuzz record -- "$GUESTS/witness" once
	refuses 'under qemu' unwindfuzz harness -t libgcc -c server-corpus -o harness
	mkdir empty
	[ -e /lib/ld-linux-aarch64.so.1 ] ||
		QEMU_LD_PREFIX=empty refuses 'no aarch64 C library' unwindfuzz replay -t libgcc server.uwf
	# As built without a cross compiler.
	mkdir -p bare/bin bare/lib/unwindfuzz
	cp "$BUILD/bin/unwindfuzz" bare/bin
	ln -s "$BUILD/lib/unwindfuzz/$(uname -m)" bare/lib/unwindfuzz
	refuses 'cannot run aarch64 code' bare/bin/unwindfuzz replay -t libgcc server.uwf
	has err 'qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross'
	expect 2 unwindfuzz replay -t "$PLUGINS/guarded.so" server.uwf
}

test_the_library_under_test_comes_from_the_prefix() {
	server_case
	mkdir -p 'my root/lib'
	cp /usr/aarch64-linux-gnu/lib/{ld-linux-aarch64.so.1,libc.so.6} 'my root/lib'
	aarch64-linux-gnu-gcc -shared -x c - -o 'my root/lib/libgcc_s.so.1' -Wl,--version-script=<(
		echo 'GCC_3.3 { _Unwind_Backtrace; _Unwind_GetCFA; }; GCC_4.2.0 { _Unwind_GetIPInfo; };') <<-'EOF'
		void _Unwind_GetCFA(void) {}
		void _Unwind_GetIPInfo(void) {}
		static void planted(void) { *(volatile int *)24 = 0; }
		void _Unwind_Backtrace(void) { planted(); }
	EOF
	QEMU_LD_PREFIX='my root' expect 1 unwindfuzz replay -t libgcc server.uwf
	has out 'libgcc:crash:planted,_Unwind_Backtrace'
}
