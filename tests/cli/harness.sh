# shellcheck shell=bash

# contract SANITIZER_FLAGS: the variables with which OSS-Fuzz runs a build.sh.
contract() {
	export CC=clang CXX=clang++ LIB_FUZZING_ENGINE=-fsanitize=fuzzer OUT=$PWD/fuzzers WORK=$PWD/work
	export CFLAGS="-O1 -fno-omit-frame-pointer -gline-tables-only -D_GNU_SOURCE $1 -fsanitize=fuzzer-no-link"
	export CXXFLAGS=$CFLAGS
	mkdir -p "$OUT" "$WORK"
}

# run_fuzzer PATH ARGUMENT...: as its runner would, with the options file and a bare environment.
# With handle_segv=2, ASan lets no other handler be installed.
run_fuzzer() {
	local options
	mapfile -t options < <(sed -n 's/^\(.*\) = /-\1=/p' "$1.options")
	env -i ASAN_OPTIONS="handle_segv=2:handle_abort=2:detect_leaks=1:detect_stack_use_after_return=1:symbolize=${symbolize:-0}" \
		UBSAN_OPTIONS=symbolize=0 "$1" "${options[@]}" -seed=1 "${@:2}"
}

# seed_with EDIT...: adds sample.uwf with those edits to `seeds`, and leaves its id in last_seed.
seed_with() {
	expect 0 unwindfuzz edit sample.uwf "${@/#/--set=}" -o "seeds/$(find seeds -name '*.uwf' | wc -l).uwf"
	last_seed=$(unwindfuzz ls --json "$(cut -d : -f 1 out)" | jq -r .id)
}

test_the_clusterfuzzlite_recipe_gives_a_harness_that_runs_from_out_alone() {
	for sanitizer in -fsanitize=address ''; do
		rm -rf moved queue
		contract "$sanitizer"
		cp -r "$ROOT/examples/clusterfuzzlite" .clusterfuzzlite
		expect 0 unwindfuzz init .clusterfuzzlite
		profiler_corpus .clusterfuzzlite/corpus 5
		expect 0 .clusterfuzzlite/build.sh
		rm -r .clusterfuzzlite work
		mv fuzzers moved
		equal "$(find moved -type f -perm /111)" moved/unwind_fuzzer
		unzip -qd queue moved/unwind_fuzzer_seed_corpus.zip
		seed_count=$(find queue -type f | wc -l)
		equal "$seed_count" "$(unwindfuzz ls -c moved/unwind_fuzzer.unwindfuzz/corpus --json | wc -l)"
		expect 0 run_fuzzer moved/unwind_fuzzer -runs=5000 queue
		has err '^INFO: Loaded 1 modules'
		has err '^#5000.*DONE +cov: [1-9]'
		[ "$(find queue -type f | wc -l)" -gt "$seed_count" ]
	done
}

test_an_artifact_repeats_and_imports_as_a_case() {
	profiler_corpus corpus 5
	for sanitizer in -fsanitize=address ''; do
		rm -rf crash-* cases
		contract "$sanitizer"
		expect 0 unwindfuzz harness -t libgcc -o "$OUT/libgcc_fuzzer"
		# libgcc can also loop, and either may come first.
		for seed in {1..20}; do
			rm -f crash-*
			run_fuzzer fuzzers/libgcc_fuzzer -runs=100000 -seed="$seed" 2>err || true
			! grep -q '^unwindfuzz: crash in' err || break
		done
		artifact=$(echo crash-*)
		expect 1 run_fuzzer fuzzers/libgcc_fuzzer "$artifact"
		has err 'ERROR: [A-Za-z]+Sanitizer: (SEGV|BUS)'
		has err '#0 .*/libgcc_fuzzer.unwindfuzz/lib/libgcc_s.so.1\+0x'
		offset=$(sed -n 's/^ *#0 .*libgcc_s.so.1+\(0x[0-9a-f]*\).*/\1/p' err)
		expect 1 unwindfuzz replay -t libgcc "$artifact" --json
		mv out direct
		expect 0 unwindfuzz import "$artifact" -c fuzzers/libgcc_fuzzer.unwindfuzz/corpus -o cases
		expect 1 unwindfuzz replay -t libgcc -c nowhere cases --json
		holds ".[0].verdict == \"crash\" and .[0].fault.offset == \"$offset\""
		equal "$(jq .id out)" "$(jq .id direct)"
	done
	sample_case
	refuses 'holds only edits' unwindfuzz import "$artifact" -c sample-corpus
	has err 'NAME.unwindfuzz/corpus'
}

test_asan_reports_an_overflow_in_the_target_or_in_libc() {
	sample_case
	mkdir seeds
	contract -fsanitize=address
	# shellcheck disable=SC2086 # several flags
	$CC $CFLAGS -DWITH_ASAN -shared -fPIC -I"$ROOT/include" "$ROOT/tests/plugins/deep.c" -o deep.so
	seed_with pc=5 && stack=$last_seed
	seed_with fp=1 && heap=$last_seed
	expect 0 unwindfuzz harness -t ./deep.so -o deep seeds
	unzip -q deep_seed_corpus.zip
	expect 1 run_fuzzer ./deep "$stack"
	has err 'AddressSanitizer: stack-buffer-overflow'
	mkdir queue && mv "$heap" queue/
	expect 1 run_fuzzer ./deep -runs=0 queue
	has err 'AddressSanitizer: heap-buffer-overflow'
	cmp crash-* "queue/$heap"
}

test_an_asan_error_that_rests_on_an_unknown_register_is_no_finding() {
	# The kernel's line gives no r13.
	expect 0 unwindfuzz import "$ROOT/tests/fixtures/logs/kernel-x86_64.txt"
	contract -fsanitize=address
	# shellcheck disable=SC2086 # several flags
	$CC $CFLAGS -shared -fPIC -x c - -o copier.so <<-END
		#include <string.h>
		#include <ucontext.h>
		char from[256], to[16];
		void copy(int signal, void *info, ucontext_t *context)
		{
			memcpy(to, from, (unsigned char)context->uc_mcontext.gregs[REG_R13]);
		}
	END
	expect 0 unwindfuzz harness -t ./copier.so:copy -o fuzzer
	unzip -qd queue fuzzer_seed_corpus.zip
	expect 0 run_fuzzer ./fuzzer -runs=0 queue
	has err 'stopping early'
	lacks err 'Test unit written'
}

test_a_crash_with_signals_blocked_still_gets_the_sanitizers_report() {
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set pc=0x423 -o bad.uwf
	cc -shared -fPIC -D_GNU_SOURCE -x c - -o reader.so <<-END
		#include <signal.h>
		char peek(int signal, void *info, ucontext_t *context)
		{
			sigset_t all;
			sigfillset(&all);
			sigprocmask(SIG_BLOCK, &all, 0);
			return *(char *)context->uc_mcontext.gregs[REG_RIP];
		}
	END
	expect 0 unwindfuzz harness -t ./reader.so:peek -o fuzzer bad.uwf
	unzip -qd queue fuzzer_seed_corpus.zip
	expect 1 run_fuzzer ./fuzzer -runs=0 queue
	has err 'Sanitizer: SEGV on unknown address 0x0*423 '
}

test_a_harness_agrees_with_replay_on_each_kind_of_result() {
	sample_case
	mkdir seeds
	declare -A wanted
	# The last but one crashes on what was not captured, and the last one calls recorded code.
	for row in ok:0:0 crash:2:0 hang:3:0 hang:4:0 oom:6:0x7000000000 stack:9:0 loop:10:-1 incomplete:11:sp-0x800 incomplete:12:0; do
		IFS=: read -r verdict behaviour argument <<<"$row"
		seed_with "r12=$((0x1000 + behaviour))" "r13=$argument"
		wanted[$last_seed]=$verdict
	done
	expect 0 unwindfuzz harness -t "$PLUGINS/planted.so" --timeout 0.1 -o planted seeds
	unzip -q planted_seed_corpus.zip
	for seed in "${!wanted[@]}"; do
		unwindfuzz replay -t "$PLUGINS/planted.so" --timeout 0.1 -c sample-corpus "./$seed" --json >out 2>err || true
		holds ".[0].verdict == \"${wanted[$seed]}\""
		case ${wanted[$seed]} in
		ok | incomplete) expect 0 run_fuzzer ./planted "$seed" ;;
		*) expect 77 run_fuzzer ./planted "$seed" && has err "^unwindfuzz: ${wanted[$seed]} in planted.so" ;;
		esac
	done
}

test_a_harness_brings_the_libraries_of_its_target() {
	sample_case
	mkdir private
	echo 'int depth(void) { return 1; }' | cc -shared -fPIC -x c - -o private/libinner.so
	echo 'int depth(void); int walk(void) { return depth(); }' |
		cc -shared -fPIC -x c - -Lprivate -linner -Wl,-rpath,"$PWD/private" -o private/libouter.so
	echo 'int walk(void); void on_signal(void) { if (walk()) __builtin_trap(); }' |
		cc -shared -fPIC -x c - -Lprivate -louter -Wl,-rpath,"$PWD/private" -o handler.so
	expect 0 unwindfuzz harness -t ./handler.so:on_signal -o fuzzer sample.uwf
	rm -r private
	expect 77 run_fuzzer ./fuzzer -runs=100
	has err '^unwindfuzz: crash in handler.so: SIGILL'
	refuses 'needs libouter.so, which was not found' unwindfuzz harness -t ./handler.so:on_signal -o fuzzer sample.uwf
	expect 77 run_fuzzer ./fuzzer -runs=100
}

test_harness_refuses_what_cannot_work() {
	sample_case
	local harness=(unwindfuzz harness -c sample-corpus -t libgcc -o)
	echo mine >taken
	refuses 'taken exists' "${harness[@]}" taken
	refuses 'cannot be the name' "${harness[@]}" 'a,b'
	refuses 'cannot be the name' "${harness[@]}" sample-corpus
	CXX=no-such-compiler refuses 'cannot run no-such-compiler' "${harness[@]}" fuzzer
	CXXFLAGS=-fsanitize=memory refuses 'cannot be built with' "${harness[@]}" fuzzer
	refuses "does not define 'uwf_target'" unwindfuzz harness -c sample-corpus -t "$PLUGINS/oracles.so" -o fuzzer
	equal "$(find . -name '*fuzzer*' -o -name '.harness*')$(<taken)" mine

	expect 0 "${harness[@]}" fuzzer
	truncate -s 100 fuzzer.unwindfuzz/deck
	refuses 'deck is damaged' ./fuzzer -runs=1
	rm -r fuzzer.unwindfuzz
	refuses 'cannot open .*fuzzer.unwindfuzz' ./fuzzer -runs=1
}

test_a_harness_that_tests_nothing_is_not_green() {
	expect 0 unwindfuzz import "$ROOT/tests/fixtures/logs/gdb-aarch64.txt"
	expect 0 unwindfuzz harness -t libgcc -o fuzzer
	refuses 'nothing was tested' ./fuzzer -runs=20000
}
