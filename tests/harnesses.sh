# shellcheck shell=bash
# What the tests of harnesses share.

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
	env -i ASAN_OPTIONS="handle_segv=2:handle_abort=2:detect_leaks=1:detect_stack_use_after_return=1:symbolize=0" \
		UBSAN_OPTIONS=symbolize=0 "$1" "${options[@]}" -seed=1 "${@:2}"
}

# seed_with EDIT...: adds sample.uwf with those edits to `seeds`, and leaves its id in last_seed.
seed_with() {
	expect 0 unwindfuzz edit sample.uwf "${@/#/--set=}" -o "seeds/$(find seeds -name '*.uwf' | wc -l).uwf"
	# shellcheck disable=SC2034 # the caller reads it
	last_seed=$(unwindfuzz ls --json "$(cut -d : -f 1 out)" | jq -r .id)
}
