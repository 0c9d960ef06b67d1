# shellcheck shell=bash
# shellcheck source=tests/aarch64.sh
. "$ROOT/tests/aarch64.sh"
# shellcheck source=tests/faults.sh
. "$ROOT/tests/faults.sh"

test_campaigns_find_the_real_faults_of_the_aarch64_libgcc() {
	aarch64_corpus
	campaign_finds libgcc crash '.grade == "plausible" and (.edits | length) == 1 and .fault.signal == 11
		and .fault.module == "libgcc_s.so.1" and within("_Unwind_Backtrace") and .fault.addr == .edits[0].value' --runs 500
	# A return address that is the trampoline's, under bytes that read as a record of size 0.
	campaign_finds libgcc hang '.grade == "plausible" and any(.edits[]; .class == "G")' --runs 15000
}

test_the_guarded_handler_survives_what_kills_the_other() {
	aarch64_corpus
	local handler=$BUILD/examples/aarch64/pprof_handler
	expect 1 unwindfuzz fuzz -t "$handler.so" --runs 300 --seed 1 -o found
	has out 'pprof:crash:'
	expect 0 unwindfuzz replay -t "$handler-guarded.so" found/crash-*.uwf
	expect 0 unwindfuzz fuzz -t "$handler-guarded.so" --runs 20000 --seed 1 -o none --json
	holds '.[0] | .execs == 20000 and .mean_frames > 3'
}

test_a_worker_that_dies_under_the_fuzzer_is_replaced() {
	aarch64_corpus
	expect 1 unwindfuzz fuzz -t "$GUESTS/handlers.so:exits" --runs 300 --seed 1 -o found --json
	holds 'any(.signature == "exits:crash") and .[-1].execs == 300'
}

test_coverage_of_an_emulated_target_reaches_libfuzzer() {
	aarch64_corpus corpus 3
	clang --target=aarch64-linux-gnu -O1 -shared -fPIC -fsanitize-coverage=inline-8bit-counters -I "$ROOT/include" \
		"$ROOT/examples/aarch64/pprof_handler.c" -o counted.so
	expect 1 unwindfuzz fuzz -t ./counted.so --runs 300 --seed 1 -o found
	has found/.campaign/libfuzzer.log 'inline 8-bit counters'
}

test_the_libunwinds_run_from_a_sysroot() {
	need_sysroot
	export QEMU_LD_PREFIX=$SYSROOT
	mkdir -p own/bin own/lib
	cp "$BUILD/bin/unwindfuzz" own/bin
	cp -r "$BUILD/lib/unwindfuzz" own/lib
	rm -f own/lib/unwindfuzz/aarch64/*libunwind*
	export PATH=$PWD/own/bin:$PATH
	expect 0 unwindfuzz record -- "$GUESTS/witness" burst 4
	mv out seen
	refuses 'not built for aarch64' unwindfuzz replay -t libunwind
	local target
	for target in libunwind libunwind-backtrace llvm-libunwind; do
		make -s -C "$ROOT" BUILD="$PWD/own" "$PWD/own/lib/unwindfuzz/aarch64/$target.so"
	done
	frames_match_witness libunwind seen
	frames_match_witness llvm-libunwind seen
	# Here unw_backtrace() gives the byte before each return address.
	while read -r tid signal pc callers; do
		for caller in $callers; do
			pc+=$(printf ' %#x' $((caller - 1)))
		done
		echo "$tid $signal $pc"
	done <seen >before
	frames_match_witness libunwind-backtrace before
}

test_the_whole_project_builds_for_an_aarch64_host() {
	build_for_aarch64
	server_case
	expect 0 qemu-aarch64 -L "$SYSROOT" "$ARM_BUILD/bin/unwindfuzz" show --json server.uwf
	equal "$(cat out)" "$(unwindfuzz show --json server.uwf)"
}
