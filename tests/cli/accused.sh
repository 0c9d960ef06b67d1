# shellcheck shell=bash
# Correct code is not accused, and a target is named and told apart as its user expects.

test_an_unsafe_call_is_reported_once_and_walks_are_still_judged() {
	expect 0 unwindfuzz record --step forgetful -- "$PROGRAMS/handwritten"
	expect 1 unwindfuzz replay -t "$PLUGINS/curious.so" --json --junit r.xml
	holds 'map(.verdict) == ["unsafe", "ok", "wrong", "ok", "ok"] and all(.judged)'
	holds '.[0].signature == "curious:unsafe:getenv:handler" and .[1].unsafe_call == "getenv"'
	has err '3 of those that are ok made one too'
	has r.xml '<testsuites [^>]* failures="2"'
	expect 0 unwindfuzz edit "$(jq -rs '.[0].id' out)" --set loader_lock=1 -o locked.uwf
	expect 1 unwindfuzz replay -t "$PLUGINS/curious.so" --json locked.uwf
	holds '.[0].detail | test("dl_iterate_phdr, which waits for a lock")'
}

test_a_misspelt_allowed_call_is_refused() {
	sample_case
	refuses "libc has no function 'getnev'" unwindfuzz replay -t "$PLUGINS/curious.so" --allow errno,getnev sample.uwf
	refuses "no function 'maloc'" unwindfuzz fuzz -t libgcc --allow maloc sample.uwf -o found
	refuses "'malloc' is not an exit status" unwindfuzz replay -t exec:true --allow malloc sample.uwf
	expect 0 unwindfuzz replay -t "$PLUGINS/curious.so" --allow errno,getenv,isoc99_sscanf sample.uwf
}

test_a_cxx_handler_is_named_as_in_its_source() {
	sample_case
	cat >profiler.cc <<-'END'
		#include <signal.h>
		namespace prof { struct Sampler {
			static void handle(int, siginfo_t *, void *), handle_more(int), twice(int), twice(long);
		}; }
		void prof::Sampler::handle(int, siginfo_t *, void *) { __builtin_trap(); }
		void prof::Sampler::handle_more(int) {}
		void prof::Sampler::twice(int) {}
		void prof::Sampler::twice(long) {}
	END
	c++ -shared -fPIC profiler.cc -o lib:1.so
	expect 1 unwindfuzz replay -t ./lib:1.so:_ZN4prof7Sampler6handleEiP9siginfo_tPv --json sample.uwf
	mv out mangled
	expect 1 unwindfuzz replay -t ./lib:1.so:prof::Sampler::handle --json sample.uwf
	same out mangled
	refuses "several functions 'prof::Sampler::twice'" unwindfuzz replay -t ./lib:1.so:prof::Sampler::twice sample.uwf
	refuses "lib:1.so has no function 'prof::Sampler'" unwindfuzz replay -t ./lib:1.so:prof::Sampler sample.uwf
}

test_builds_without_a_build_id_are_told_apart() {
	sample_case
	for level in 0 1; do
		cc -O$level -shared -fPIC -Wl,--build-id=none -xc - -o build$level.so <<<'void handle(void) { __builtin_trap(); }'
	done
	expect 1 unwindfuzz fuzz -t ./build0.so:handle sample.uwf --runs 1 -o found
	cp build0.so copy.so
	expect 1 unwindfuzz replay -t ./copy.so:handle found
	lacks err 'another build'
	expect 1 unwindfuzz replay -t ./build1.so:handle found
	has err 'another build of handle \(build-id sha256:'
}
