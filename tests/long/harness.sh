# shellcheck shell=bash
# shellcheck source=tests/harnesses.sh
. "$ROOT/tests/harnesses.sh"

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
	same crash-* "queue/$heap"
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

test_a_harness_that_tests_nothing_is_not_green() {
	"$PROGRAMS/branch_text" 20 plain >trace.perf
	expect 0 unwindfuzz import trace.perf
	expect 0 unwindfuzz harness -t libgcc -o fuzzer
	refuses 'nothing was tested' ./fuzzer -runs=20000
}
