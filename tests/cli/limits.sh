# shellcheck shell=bash
# shellcheck source=tests/sources.sh
. "$ROOT/tests/sources.sh"

FORGER=$BUILD/tests/forge/case_forger

# capped ARGUMENT...: unwindfuzz, with 400 MB of address space and 5 s of CPU time. ASan needs
# terabytes of the first, so it is asked to keep the limit itself.
capped() {
	(
		ulimit -t 5
		[[ $BUILD = *-sanitize ]] || ulimit -v 400000
		ASAN_OPTIONS=$ASAN_OPTIONS:hard_rss_limit_mb=900 exec unwindfuzz "$@"
	)
}

# overwrite FILE OFFSET TEMPLATE VALUE...: as perl's pack.
overwrite() {
	perl -e 'open F, "+<", shift or die; seek F, shift, 0; print F pack shift, @ARGV' -- "$@"
}

test_a_case_over_a_limit_is_refused() {
	sample_case
	cp sample.uwf large.uwf
	truncate -s 3G large.uwf
	refuses 'large.uwf is over the limit of 2048 MiB' capped show large.uwf
	while read -r kind cause; do
		"$FORGER" "$kind" "$kind.uwf"
		refuses "$kind.uwf: .*$cause" capped replay -t libgcc --json "$kind.uwf" sample.uwf
		holds 'map(.verdict) == ["ok"]'
	done <<-'END'
		content decompress to over the limit of 2048 MiB
		records over the limit of 2097152 records
		modules over the limit of 16384 modules
		module-size over the limit of 64 GiB
	END
}

test_a_pack_or_module_over_a_limit_is_named_and_the_rest_works() {
	expect 0 unwindfuzz record -- "$PROGRAMS/witness" once
	cp corpus/packs/* corpus/packs/index.uwp
	overwrite corpus/packs/index.uwp 20 Q $((1 << 40))
	"$FORGER" pack corpus/packs/count.uwp
	expect 0 unwindfuzz record -- "$PROGRAMS/witness-no-pie" once
	truncate -s 3G "corpus/modules/$(sha256sum <"$PROGRAMS/witness-no-pie" | cut -c -64).uwm"
	refuses 'index.uwp: .*over the limit of 256 MiB' capped replay -t libgcc --json
	has err 'count.uwp: .*over the limit of 65536 snapshots'
	has err 'witness-no-pie: .*uwm is over the limit of 2048 MiB'
	holds 'map(.verdict) == ["ok"]'
}

test_a_core_over_a_limit_is_refused() {
	dump_core core "$PROGRAMS/doomed" stale
	# The frame says that it holds a terabyte, and starts with a stored block.
	{ printf '\x28\xb5\x2f\xfd\xc0\x50\0\0\0\0\0\1\0\0\0\x80\0' && head -c 4096 core; } >core.zst
	refuses 'over the limit of 256 GiB' capped import core.zst
	# With PN_XNUM, the count of segments is in the first section's header.
	truncate -s 300M core
	overwrite core 40 Q $((200 << 20))
	overwrite core 56 SSS 65535 64 1
	overwrite core $(((200 << 20) + 44)) L 5000000
	refuses 'over the limit of 4194304 segments' capped import core
}

test_a_profile_or_trace_over_a_limit_is_refused() {
	profile perf.data -- "$PROGRAMS/busy" 20 1
	truncate -s 9G perf.data
	overwrite perf.data 32 Q $((8 << 30))
	refuses 'perf.data.*over the limit of 64 MiB' capped import perf.data
	rr_record whole "$PROGRAMS/witness" once >printed
	for file in events data mmaps tasks; do
		cp -r --no-preserve=mode whole "$file"
		overwrite "$file/$file" 0 LL 4000000000 4000000000
		refuses "'$file' file is .*over the limit of 64 MiB" capped import "$file"
	done
	refuses "'data' file is .*over the limit of 64 MiB" capped fuzz --rr data -o found
}

test_text_over_a_limit_is_refused_or_skipped() {
	cp "$ROOT/tests/fixtures/logs/hs_err-x86_64.txt" log
	truncate -s 3G log
	refuses 'over the limit of 64 MiB' capped import log
	yes 'no end' | refuses 'over the limit of 64 MiB' capped import - || [ "${PIPESTATUS[1]}" = 0 ]
	"$PROGRAMS/branch_text" 12 plain >branches
	capped decode branches >wanted
	{ cat branches && head -c 500M /dev/zero | tr '\0' x; } | capped decode - >out 2>err || true
	has err 'longer than 1 MiB'
	same wanted out
}

# A stack that overflowed with signal frames, each inside the last one's handler.
test_a_deep_core_keeps_its_two_ends() {
	cc -x c - -o nester <<-'END'
		#include <signal.h>
		static void again(int signal) { *(volatile int *)8 = signal; }
		int main(void) { sigaction(SIGSEGV, &(struct sigaction){.sa_handler = again, .sa_flags = SA_NODEFER}, 0); again(1); }
	END
	# shellcheck disable=SC2016 # the inner shell expands it
	dump_core core bash -c 'ulimit -s 2048; exec "$0"' "$PWD/nester"
	expect 0 capped import core --json
	holds '.[0].snapshots == 32'
}

# The paths lead to `outside` from any folder, and nothing may appear there or beside it.
test_no_path_in_an_input_leads_to_a_write() {
	mkdir -p outside work/tmp
	local escape=../../../../../../../../../../../..$PWD/outside/escaped text format
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set pc=0x423 -o bad.uwf
	expect 1 unwindfuzz fuzz -t libgcc bad.uwf --runs 1 -o found
	cp "$PROGRAMS/doomed" "$(printf %0200d 0)"
	dump_core core "$PWD/$(printf %0200d 0)" stale
	FROM=$PWD/$(printf %0200d 0) TO=$escape perl -0777 -pi -e 's{\Q$ENV{FROM}\E}{"/" x (length($ENV{FROM}) - length $ENV{TO}) . $ENV{TO}}ge' core
	has core "$escape"
	sed "s,/opt/my app/libsampler.so,/$escape,g" "$ROOT/tests/fixtures/logs/hs_err-x86_64.txt" >log
	has log "$escape"
	"$PROGRAMS/branch_text" 12 plain | sed "s,(/[^)]*),($escape),g" >branches
	has branches "$escape"
	cd work || exit
	export TMPDIR=$PWD/tmp
	find .. -path ../work -prune -o -printf '%p %T@\n' >before
	for text in "$escape" "${escape##*..}" ..; do
		"$FORGER" path ../found/crash-*.uwf "$text" forged.uwf
		for format in case c core; do
			expect 0 unwindfuzz export forged.uwf --format $format -o "exported.$format"
		done
		expect 0 unwindfuzz promote forged.uwf -o promoted
		expect 1 unwindfuzz fuzz -t libgcc forged.uwf --runs 20 -o found
		expect 0 unwindfuzz report forged.uwf -o page.html
		expect 0 unwindfuzz merge found -o gathered
		"$FORGER" path ../sample.uwf "$text" forged.uwf
		expect 0 unwindfuzz merge forged.uwf
	done
	expect 0 unwindfuzz import ../core ../log ../branches
	expect 0 unwindfuzz prune -o pruned
	find .. -path ../work -prune -o -printf '%p %T@\n' | same before -
	find . -name '*escaped*' ! -path './exported.core*' ! -path './promoted/*' | is_empty
}
