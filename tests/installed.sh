# shellcheck shell=bash
# What the tests of installed copies share.

# as_user COMMAND...: as an ordinary user, with none of the tests' variables.
as_user() {
	local drop=()
	[ "$(id -u)" != 0 ] || drop=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	"${drop[@]}" env -i HOME="$PWD" PATH="$USER_PATH" PKG_CONFIG_PATH="${PKG_CONFIG_PATH:-}" \
		PKG_CONFIG_SYSROOT_DIR="${PKG_CONFIG_SYSROOT_DIR:-}" "$@"
}

# does_the_main_job PREFIX: from a recording to a minimized crash, then a sweep, a plug-in and a harness.
does_the_main_job() {
	local examples=$1/share/doc/unwindfuzz/examples flags
	USER_PATH=$1/bin:/usr/bin:/bin PKG_CONFIG_PATH=$1/lib/pkgconfig:$1/share/pkgconfig
	mkdir -m 777 home && cd home || exit
	equal "$(as_user sh -c 'command -v unwindfuzz')" "$1/bin/unwindfuzz"
	expect 0 as_user cc -O2 -D_GNU_SOURCE "$examples/profiler.c" -o profiler
	expect 0 as_user unwindfuzz record -- ./profiler 10
	expect 0 as_user unwindfuzz replay -t libgcc
	expect 1 as_user unwindfuzz fuzz -t libgcc --runs 3000 --seed 1 -o found
	expect 0 as_user unwindfuzz minimize "$(find found -name 'crash-*.uwf' | sort | head -n 1)" -o small.uwf
	expect 1 as_user unwindfuzz replay small.uwf
	has out 'libgcc:crash:'
	expect 0 as_user unwindfuzz sweep -t libgcc --only profiler -o sound -- ./profiler 1
	cc -O2 "$ROOT/tests/programs/handwritten.c" -o handwritten
	expect 1 as_user unwindfuzz sweep -t libgcc --only handwritten -o swept --json -- ./handwritten
	holds 'any(.cause | .symbol == "forgetful" and .blame == "tables")'
	read -ra flags < <(as_user pkg-config --cflags --libs unwindfuzz)
	expect 0 as_user cc -O2 -shared -fPIC "${flags[@]}" "$examples/callback_target.c" -o plugin.so
	expect 0 as_user unwindfuzz replay -t ./plugin.so --json
	holds 'any(.verdict == "ok" and (.frames | length) > 0)'
	expect 0 as_user unwindfuzz harness -t ./plugin.so -o fuzzer
	expect 0 as_user ./fuzzer -runs=100
	expect 0 as_user man -M "$1/share/man" unwindfuzz
	has out 'unwindfuzz minimize'
	cd ..
}
