# shellcheck shell=bash

# build_deep NAME COMPILER FLAG...
build_deep() {
	"$2" -O1 -fno-optimize-sibling-calls -g -D_GNU_SOURCE -shared -fPIC -I"$ROOT/include" "${@:3}" "$ROOT/tests/plugins/deep.c" -o "$1.so"
}

test_init_writes_plugins_that_work() {
	profiler_corpus
	expect 0 unwindfuzz record --step outer -- "$PROGRAMS/handwritten"
	for kind in native callback; do
		expect 0 unwindfuzz init --kind "$kind" "$kind"
		[ "$(wc -l <"$kind/target.c")" -lt 30 ]
		(cd "$kind" && eval "$(grep -m 1 '  cc ' ../out)" -Wall -Werror)
		expect 0 unwindfuzz fuzz -t "$kind/target.so" --runs 30000 -o "$kind/found"
		expect 0 unwindfuzz replay -t "$kind/target.so" --json
		holds 'any(.frames | length > 2)'
	done
	refuses 'target.c exists' unwindfuzz init callback
}

test_cxx_and_rust_plugins() {
	sample_case
	c++ -Wall -Werror -shared -fPIC -fvisibility=hidden -I"$ROOT/include" "$ROOT/examples/cxx_target.cc" -o cxx.so
	rustc -O --crate-type cdylib "$ROOT/examples/rust_target.rs" -o rust.so
	expect 0 unwindfuzz replay -t libgcc -t cxx.so -t rust.so --json sample.uwf
	holds 'map(.target) == ["libgcc", "cxx", "rust"] and (map(.frames[0].pc) | unique | length) == 1'
}

test_a_handler_runs_on_the_restored_stack_below_its_thread() {
	expect 0 unwindfuzz record --signal 36 -- "$PROGRAMS/witness" handled
	expect 0 unwindfuzz edit "$(unwindfuzz ls --json | jq -rs '.[0].id')" --set r12=1 -o thread.uwf
	expect 0 unwindfuzz replay -t "$PLUGINS/oracles.so:checks_its_stack" thread.uwf thread.uwf
	expect 1 unwindfuzz replay -t "$PLUGINS/oracles.so:checks_its_stack" --stack alternate thread.uwf
	refuses "no function 'nothing'" unwindfuzz replay -t "$PLUGINS/oracles.so:nothing" thread.uwf
}

test_setup_sees_the_modules_and_own_handlers_get_the_first_try() {
	cp "$PROGRAMS/witness" .
	expect 0 unwindfuzz record -- ./witness once
	rm witness
	id=$(unwindfuzz ls --json | jq -r .id)
	code=$(unwindfuzz show --json "$id" | jq -r 'first(.mappings[] | select(.access == "r-xp")).addr')
	guarded() {
		expect 0 unwindfuzz edit "$id" --set "r12=$2" --set "r13=$3" -o case.uwf
		expect "$1" unwindfuzz replay -t "$PLUGINS/guarded.so" --json case.uwf
	}
	guarded 0 0 sp
	holds ".[0].frames | map(.pc) | .[:3] == [\"$code\", \"0x464c457f\", \"0x1\"] and length == 4"
	guarded 0 0 0x423
	holds '.[0].frames | map(.pc)[2:] == ["0x0"]'
	guarded 1 1 0x423
	holds '.[0] | .signature == "guarded:crash:handler" and .fault.addr == "0x423"'
	# The process could have read this, so neither the pipe nor the handler may say otherwise.
	guarded 2 0 sp-0x200000
	holds '.[0].verdict == "incomplete"'
}

test_coverage_finds_what_black_box_feedback_misses() {
	sample_case
	build_deep plain clang
	build_deep covered clang -fsanitize=fuzzer-no-link
	expect 0 unwindfuzz fuzz -t plain.so sample.uwf --runs 200000 --seed 1 --stack alternate --no-coverage -o missed
	expect 1 unwindfuzz fuzz -t covered.so sample.uwf --runs 200000 --seed 1 --stack alternate -o found
	expect 0 unwindfuzz minimize -t plain.so found -o small.uwf --json
	holds '.[0] | (.signature | startswith("deep:crash:parse_record")) and any(.edits[]; .value == "0x5eedc0de1badf00d")
		and any(.edits[]; .value | endswith("2154494a"))'
}

test_asan_findings_come_with_the_report() {
	sample_case
	for compiler in gcc clang; do
		build_deep "$compiler" "$compiler" -DWITH_ASAN -fsanitize=address
		expect 0 unwindfuzz replay -t "$compiler.so" sample.uwf
		expect 1 unwindfuzz fuzz -t "$compiler.so" sample.uwf --runs 1500 --seed 1 -o "$compiler" --json
		holds 'any(.signature == "deep:crash:store_frame,handler")'
		expect 0 unwindfuzz show "$compiler"
		has out 'AddressSanitizer: stack-buffer-overflow'
		expect 0 unwindfuzz edit sample.uwf --set fp=1 --set rax=1 -o heap.uwf
		expect 0 unwindfuzz minimize -t "$compiler.so" heap.uwf -o small.uwf --json
		holds '.[0] | .signature == "deep:crash:copy_name,handler" and (.edits | length) == 1'
		expect 1 unwindfuzz replay -t "$compiler.so" --json small.uwf
		holds '.[0].report | test("heap-buffer-overflow") and test("allocated by thread")'
	done
}

test_ubsan_findings_come_with_the_report() {
	sample_case
	for compiler in gcc clang; do
		build_deep "$compiler" "$compiler" -DWITH_UBSAN -fsanitize=undefined
		expect 1 unwindfuzz fuzz -t "$compiler.so" sample.uwf --runs 3000 --seed 1 -o "$compiler" --json
		holds 'any(.signature == "deep:crash:scale,handler")'
		expect 0 unwindfuzz show "$compiler"
		has out 'runtime error: signed integer overflow'
	done
}

test_bundled_targets_give_the_programs_own_frames() {
	unwindfuzz record -- "$PROGRAMS/witness" burst 23 >printed
	for target in libunwind libunwind-backtrace llvm-libunwind; do
		# Debian builds newer versions of LLVM with a trace that an environment variable turns on.
		frames_match_witness "$target" printed --allow getenv
	done
}

test_a_users_own_build_of_the_library() {
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set pc=0x423 -o bad.uwf
	for pair in libgcc:libgcc_s.so.1 libunwind:libunwind.so.8 llvm-libunwind:libunwind.so.1 libdw:libdw.so.1; do
		cp "$(cc -print-file-name="${pair#*:}")" "own-${pair%:*}.so"
		expect 0 unwindfuzz replay -t "${pair%:*}" --allow getenv --library "own-${pair%:*}.so" sample.uwf
	done
	expect 1 unwindfuzz replay -t libgcc --library own-libgcc.so --json bad.uwf
	holds '.[0].fault.module == "own-libgcc.so"'
	refuses 'calls no function of' unwindfuzz replay -t libgcc --library own-libdw.so sample.uwf
}

# Runs the commands of examples/README.md. A comment says which verdict a command gives.
test_the_examples_guide() {
	ln -s "$BUILD" build
	# shellcheck disable=SC2016 # The backticks are Markdown's.
	sed -n '/^```sh/,/^```$/{/^unwindfuzz/p}' "$ROOT/examples/README.md" >commands
	[ "$(wc -l <commands)" -ge 13 ]
	while read -r command; do
		case $command in
		*' fuzz '* | *'# crash' | *'# stack' | *'# clobber') status=1 ;;
		*) status=0 ;;
		esac
		expect "$status" bash -c "$command" </dev/null
		[[ $command != *'# '* ]] || has out "^[0-9a-f]+  ${command##*# }"
	done <commands
	for example in chained_pc big_buffer lost_vectors; do
		expect 0 unwindfuzz fuzz -t "build/examples/$example.so:mended" --runs 30000 -o none
	done
}

test_a_call_through_an_address_that_a_constructor_kept_is_watched() {
	cat >keeper.c <<-'END'
		#include <stdlib.h>
		#include <sys/mman.h>
		static char *(*volatile kept)(const char *);
		static _Alignas(4096) char guard[4096];
		__attribute__((constructor)) static void keep(void)
		{
			kept = getenv;
			mprotect(guard, sizeof(guard), PROT_NONE);
		}
		void handler(void) { kept("HOME"); }
	END
	cc -shared -fPIC keeper.c -o keeper.so
	sample_case
	expect 1 unwindfuzz replay -t ./keeper.so:handler sample.uwf
	has out 'unsafe:getenv'
}

test_asan_leaves_room_for_libraries_at_any_address() {
	build_deep gcc gcc -DWITH_ASAN -fsanitize=address
	for _ in {1..40}; do
		expect 0 unwindfuzz record -- "$PROGRAMS/witness" once
	done
	expect 0 unwindfuzz replay -t gcc.so --json
	holds 'length == 40 and all(.verdict == "ok")'
}
