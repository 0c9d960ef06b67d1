# shellcheck shell=bash
# shellcheck source=tests/sources.sh
. "$ROOT/tests/sources.sh"
# shellcheck source=tests/faithful.sh
. "$ROOT/tests/faithful.sh"
# shellcheck source=tests/debian.sh
. "$ROOT/tests/debian.sh"

# use_rr_of SUITE: makes $RR that Debian release's rr, unpacked beside its own libraries.
use_rr_of() {
	need_rr
	need_paranoia_at_most 1
	local apt packages
	use_suite "$1"
	mapfile -t packages < <(apt-cache "${apt[@]}" depends rr | awk '$1 == "Depends:" && $2 ~ /^z?lib/ && $2 !~ /i386/ { print $2 }')
	unpack_packages rr "${packages[@]}"
	local libraries
	libraries=$PWD/tree/usr/lib/$(cc -print-multiarch)
	# rr finds its helpers from its own path, which is now that of the loader.
	cp "$libraries"/ld-linux* tree/usr/bin/loader
	# A script's shell would use up the frozen counter's LD_PRELOAD. A static program does not.
	cc -static -x c - -o unpacked-rr <<-END
		#include <string.h>
		#include <unistd.h>
		int main(int argc, char **argv) {
			char *words[256] = {"$PWD/tree/usr/bin/loader", "--library-path", "$libraries", "$PWD/tree/usr/bin/rr"};
			memcpy(words + 4, argv + 1, (argc - 1) * sizeof(*argv));
			return execv(words[0], words);
		}
	END
	export RR_REAL=$PWD/unpacked-rr
	[[ $RR = */rr-frozen ]] || RR=$RR_REAL
	export RR UNWINDFUZZ_RR=$RR
}

imports_faithfully() {
	imports_the_alternate_stack
	imports_a_caller_inside_rr
	imports_a_replaced_library
	reads_stacks_directly
	rr_record trace --always-switch "$PROGRAMS/witness" handled >printed
	expect 0 unwindfuzz import trace
	frames_match_witness libgcc printed
	rm -r trace corpus
	rr_record trace --always-switch sh -c "$PROGRAMS/witness burst 5 & $PROGRAMS/witness handled; wait" >printed
	imports_in_one_replay
	unwindfuzz ls --json | jq -se 'map(.origins[].pid) | unique | length > 1'
}

test_the_rr_of_debian_13() {
	use_rr_of trixie
	expect 0 "$RR" --version
	has out 'rr version 5\.9\.'
	imports_faithfully
}

test_the_rr_of_debian_testing() {
	use_rr_of testing
	expect 0 "$RR" --version
	lacks out 'rr version 5\.[0-9]\.'
	imports_faithfully
}
