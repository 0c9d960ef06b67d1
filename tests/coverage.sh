# shellcheck shell=bash
# What the tests of coverage by breakpoints share. See tests/plugins/nested.c.
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

# build_nested [FLAG...]: writes the plug-in nested.so.
build_nested() {
	need_x86_64
	cc -D_GNU_SOURCE -O2 -shared -fPIC "$@" "$ROOT/tests/plugins/nested.c" -o nested.so
}

# build_nested_program [FLAG...]: writes the program `nested`.
build_nested_program() {
	need_x86_64
	cc -D_GNU_SOURCE -O2 -DPROGRAM "$@" "$ROOT/tests/plugins/nested.c" -o nested
}

# fuzz_nested STATUS RUNS OPTION...: findings go to `found`, and the JSON to `out`.
fuzz_nested() {
	rm -rf found
	expect "$1" unwindfuzz fuzz --json --seed 1 --runs "$2" -o found "${@:3}"
}

# has_the_nested_fault: the one finding has all three values.
has_the_nested_fault() {
	holds 'length == 2 and .[0].verdict == "crash" and .[1].unconfirmed == 0'
	unwindfuzz show found --json | jq -r '.regs | "\(.r14) \(.rbx) \(.r12)"' >values
	has values '^0x[0-9a-f]*2154494a 0x5eedc0de1badf00d 0x[0-9a-f]*cafe[0-9a-f]{4}$'
}
