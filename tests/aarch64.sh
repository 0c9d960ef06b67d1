# shellcheck shell=bash
# What the tests of aarch64 share.
export GUESTS=$BUILD/tests/aarch64
unset QEMU_CPU QEMU_LD_PREFIX

emulate() {
	qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu max,pauth-impdef=on "$@"
}

# A corpus of the example profiler's own signals.
aarch64_corpus() {
	expect 0 unwindfuzz record -c "${1:-corpus}" -- "$BUILD/examples/aarch64/profiler" "${2:-10}"
}

# only_case CORPUS FILE: exports the one snapshot.
only_case() {
	expect 0 unwindfuzz export -c "$1" "$(unwindfuzz ls -c "$1" --json | jq -r .id)" -o "$2"
}

# server.uwf: a snapshot with an ARM server's addresses and signed return addresses. The file `seen`
# has its backtrace, and `core`, `perf.data` and `trace` are the forger's.
server_case() {
	emulate "$GUESTS/forger" >seen
	expect 0 unwindfuzz import -c server-corpus core
	only_case server-corpus server.uwf
}

# Debian's arm64 packages, and the whole project built against them, are kept between runs.
export SYSROOT=$BUILD-aarch64/sysroot ARM_BUILD=$BUILD-aarch64/host

# Tests run side by side, so one fetches it while the others wait.
need_sysroot() {
	mkdir -p "$SYSROOT"
	{
		flock 9
		[ -e "$SYSROOT/.fetched" ] || "$ROOT/scripts/aarch64-sysroot" "$SYSROOT" >fetched
		touch "$SYSROOT/.fetched"
	} 9>"$SYSROOT.lock"
}

# `make`, as on an aarch64 host.
build_for_aarch64() {
	need_sysroot
	MAKEFLAGS='' make -s -C "$ROOT" all ARCH=aarch64 BUILD="$ARM_BUILD" WERROR=1 CFLAGS=-O1 \
		CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar LD=aarch64-linux-gnu-ld OBJCOPY=aarch64-linux-gnu-objcopy \
		CPPFLAGS="-idirafter $SYSROOT/usr/include -idirafter $SYSROOT/usr/include/aarch64-linux-gnu" \
		LDFLAGS="--sysroot=$SYSROOT -L$SYSROOT/usr/lib/gcc/aarch64-linux-gnu/$(aarch64-linux-gnu-gcc -dumpversion)" \
		LIBFUZZER="$(find "$SYSROOT" -name libclang_rt.fuzzer_no_main-aarch64.a | head -n 1)"
}
