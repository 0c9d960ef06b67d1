#!/bin/bash
# Runs in the top folder of your project, with the variables of the OSS-Fuzz contract.
set -eu

# unwindfuzz itself is a build tool, so it gets none of the fuzzing flags.
if ! command -v unwindfuzz >/dev/null; then
	env -u CC -u CFLAGS -u CPPFLAGS -u LDFLAGS \
		make -s -j"$(nproc)" -C third_party/unwindfuzz BUILD="$WORK/unwindfuzz" harness-tools
	PATH=$WORK/unwindfuzz/bin:$PATH
fi

# Add your unwinder's sources or libraries here.
# shellcheck disable=SC2086 # CFLAGS has several words
$CC $CFLAGS -shared -fPIC .clusterfuzzlite/target.c -o "$WORK/target.so"

unwindfuzz harness -t "$WORK/target.so" -c .clusterfuzzlite/corpus -o "$OUT/unwind_fuzzer"
