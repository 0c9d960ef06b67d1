# shellcheck shell=bash

# secrets_in FILE: the letters of the places whose secret is anywhere in the file's content.
secrets_in() {
	zstd -dc "$1" >content
	{ grep -aoE 'hunter2[A-Z]?' content || true; } | sed 's/^hunter2$/E/; s/^hunter2//' | sort -u | tr -d '\n'
}

secret_case() {
	SECRET=hunter2 expect 0 unwindfuzz record -- "$PROGRAMS/secretive"
	expect 0 unwindfuzz export "$(unwindfuzz ls --json | jq -r .id)" -o whole.uwf
	[[ $(secrets_in whole.uwf) =~ ^CE?FIRV$ ]] || fail "the recording has only $(secrets_in whole.uwf)"
}

# scrubs STATUS FILE TARGET: scrubbed.uwf has no secret, and replays as FILE does.
scrubs() {
	expect 0 unwindfuzz export --scrub -t "$3" "$2" -o scrubbed.uwf
	cp err notices
	secrets_in scrubbed.uwf | is_empty
	expect "$1" unwindfuzz replay -t "$3" --json "$2" scrubbed.uwf
	holds 'map([.verdict, .signature, .frames, .fault]) | length == 2 and .[0] == .[1]'
}

test_an_ok_case_keeps_its_frames_and_no_secret() {
	secret_case
	for target in libgcc libdw; do
		scrubs 0 whole.uwf "$target"
		holds '.[1] | .verdict == "ok" and any(.frames[]; .symbol == "hold_secrets")'
	done
	has notices 'overwrote [1-9][0-9]* of those bytes'
	expect 0 unwindfuzz export --scrub whole.uwf -o default.uwf
	has err "libgcc needs to give 'ok'"
	expect 0 unwindfuzz show --json default.uwf
	holds '.[0] | .grade == "recorded" and .occurrences == 1 and .siginfo == null and .regs.r14 == null'
}

test_a_crash_stays_a_finding() {
	secret_case
	expect 0 unwindfuzz edit whole.uwf --set pc=0x423 -o bad.uwf
	scrubs 1 bad.uwf libgcc
	expect 0 unwindfuzz export --scrub scrubbed.uwf -o again.uwf
	same scrubbed.uwf again.uwf
}

test_a_lane_that_matters_stays_and_the_others_go() {
	secret_case
	expect 0 unwindfuzz edit whole.uwf --set r12=0x100d -o reader.uwf
	scrubs 0 reader.uwf "$PLUGINS/planted.so"
	holds '.[1].frames[-1].pc == "0x12345678"'
	has notices 'part of the extended state'
}

test_a_secret_that_only_has_to_be_nonzero_is_replaced() {
	secret_case
	for victim in 1 2; do
		expect 0 unwindfuzz edit whole.uwf --set "r12=$victim" -o victim.uwf
		scrubs 1 victim.uwf "$PLUGINS/secret_wiper.so"
		holds '.[1].verdict == "clobber"'
	done
	has notices 'and 1 of those registers'
}

test_a_hang_and_an_incomplete_run_are_scrubbed_too() {
	secret_case
	expect 0 unwindfuzz edit whole.uwf --set r12=0x1003 --set r13=0 -o hang.uwf
	expect 0 unwindfuzz export --scrub -t "$PLUGINS/planted.so" --timeout 0.2 hang.uwf -o scrubbed.uwf --json
	holds '.[0].verdict == "hang"'
	secrets_in scrubbed.uwf | is_empty
	refuses 'not a bundled target' unwindfuzz export --scrub scrubbed.uwf -o again.uwf
	expect 0 unwindfuzz edit whole.uwf --set sp=sp-0x10000 -o lost.uwf
	scrubs 2 lost.uwf libdw
	holds '.[1].verdict == "incomplete"'
}

test_a_promoted_file_has_no_secret_and_still_walks() {
	secret_case
	expect 0 unwindfuzz replay -t libgcc --json whole.uwf
	mv out walk
	expect 0 unwindfuzz edit whole.uwf --set pc=0x423 -o bad.uwf
	expect 0 unwindfuzz promote -t libgcc bad.uwf -o promoted.uwf
	lacks err warning
	secrets_in promoted.uwf | is_empty
	expect 1 unwindfuzz replay promoted.uwf
	expect 0 unwindfuzz edit promoted.uwf --set "pc=$(jq -r '.frames[0].pc' walk)" -o mended.uwf
	expect 0 unwindfuzz replay -t libgcc --json mended.uwf
	equal "$(jq -c .frames out)" "$(jq -c .frames walk)"
	# A failure that needs a lane to be in use does not need the secret in it.
	expect 0 unwindfuzz edit whole.uwf --set r12=1 -o victim.uwf
	expect 0 unwindfuzz promote -t "$PLUGINS/secret_wiper.so" victim.uwf -o wiped.uwf
	secrets_in wiped.uwf | is_empty
}

# libc's string functions leave what they have read in vector registers, and the loader spills those.
test_no_variable_or_argument_is_promoted_or_scrubbed() {
	cat >reader.c <<-'END'
		#include <fcntl.h>
		#include <signal.h>
		#include <stdlib.h>
		#include <string.h>
		#include <sys/mman.h>
		int main(int argc, char **argv) {
			char copies[2][128];
			mmap(0, 1, PROT_READ, MAP_PRIVATE, open(argv[1], O_RDONLY), 0);
			strcpy(copies[0] + 3, argv[1]);
			strcpy(copies[1], getenv("TOKEN"));
			if (__builtin_cpu_supports("avx")) __asm__ volatile("vmovups %0, %%ymm14" :: "m"(copies[1]));
			if (__builtin_cpu_supports("avx512f")) __asm__ volatile("vmovups %0, %%zmm29" :: "m"(copies[1]));
			return raise(SIGWINCH);
		}
	END
	cc reader.c -o reader
	local argument token
	argument=$(printf 'Arg%.0s' {1..30}) token=$(printf 'Tok%.0s' {1..30})
	echo data >"$argument"
	TOKEN=$token expect 0 unwindfuzz record -- ./reader "$argument"
	expect 0 unwindfuzz edit "$(unwindfuzz ls --json | jq -r .id)" --set pc=0x423 -o bad.uwf
	expect 0 unwindfuzz show --json bad.uwf
	holds '.[0] | (.xstate | test("546f6b546f6b")) and any(.mappings[]; .name | test("ArgArg"))'
	expect 0 unwindfuzz promote -t libgcc bad.uwf -o promoted.uwf
	expect 0 unwindfuzz export --scrub -t libgcc bad.uwf -o scrubbed.uwf
	for file in promoted.uwf scrubbed.uwf; do
		zstd -dc "$file" >content
		lacks content 'ArgA|rgAr|TokT|okTo'
		expect 1 unwindfuzz replay "$file"
	done
}

test_bad_requests_write_nothing() {
	sample_case
	refuses 'no effect without --scrub' unwindfuzz export -t libgcc sample.uwf -o copy.uwf
	refuses 'nothing-such' unwindfuzz export --scrub -t nothing-such sample.uwf -o copy.uwf
	[ ! -e copy.uwf ]
}
