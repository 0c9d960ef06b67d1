# shellcheck shell=bash
# shellcheck source=tests/debian.sh
. "$ROOT/tests/debian.sh"

test_a_build_with_nettle_4_makes_the_same_digests() {
	local apt libraries input
	use_suite experimental
	unpack_packages nettle4-dev libnettle9
	libraries=$PWD/tree/usr/lib/$(cc -print-multiarch)
	expect 0 make -s -j"$(nproc)" -C "$ROOT" BUILD="$PWD/made" WERROR=1 CFLAGS=-O0 CPPFLAGS="-isystem $PWD/tree/usr/include" \
		LDFLAGS="-L$libraries -Wl,-rpath,$libraries" "$PWD/made/unwindfuzz"
	# The workers and the targets do not use Nettle.
	ln -s "$BUILD/lib" made/lib
	expect 0 readelf -d made/unwindfuzz
	has out 'libnettle\.so\.9'

	expect 0 made/unwindfuzz record -- "$BUILD/examples/profiler" 5
	[ -f "corpus/modules/$(sha256sum <"$BUILD/examples/profiler" | cut -d ' ' -f 1).uwm" ]
	expect 0 unwindfuzz verify

	# An input is kept only if its name is its SHA-1.
	expect 1 unwindfuzz fuzz -t libgcc --runs 3000 --seed 1 -o found
	input=$(find found -regex '.*/[0-9a-f]+' -name "$(printf '?%.0s' {1..40})" -print -quit)
	cp "$input" "${input%/*}/$(printf '%040d' 0)"
	expect 1 made/unwindfuzz fuzz -t libgcc --runs 1 --seed 1 -o found
	[[ -e $input && ! -e ${input%/*}/$(printf '%040d' 0) ]]

	expect 0 unwindfuzz report found -o usual.html
	expect 0 made/unwindfuzz report found -o new.html
	equal "$(grep Content-Security-Policy new.html)" "$(grep Content-Security-Policy usual.html)"
}
