# shellcheck shell=bash
# shellcheck source=tests/minidumps.sh
. "$ROOT/tests/minidumps.sh"
# shellcheck source=tests/aarch64.sh
. "$ROOT/tests/aarch64.sh"

# crash.dmp, of ./reported. The file `printed` has lldb's registers.
lldb_minidump() {
	cp "$PROGRAMS/reported" .
	SECRET=$(padded open-sesame) run_lldb -O 'settings set target.disable-aslr false' -o run -k 'register read' \
		-k 'process save-core --plugin-name=minidump --style=stack crash.dmp' -k kill ./reported >printed
}

test_lldbs_minidump_has_its_registers_and_unwinds_to_main() {
	lldb_minidump
	expect 0 unwindfuzz import crash.dmp
	expect 0 unwindfuzz ls --json
	holds 'all(.source == "minidump") and (map(.signal) | sort) == [0, 11] and (map(select(.signal == 11))[0] | .pid == .tid)'
	# An older lldb writes neither the flags nor the selectors that it prints.
	jq -r 'select(.signal == 11).regs | del(.pc, .sp, .fp, .eflags, .cs, .ss) | to_entries[] | "\(.key) \(.value)"' out | sort >imported
	sed -nE 's/^ *(r[a-d]x|r[sd]i|r[bsi]p|r[0-9]+) = 0x0*([0-9a-f]+).*/\1 0x\2/p' printed | sort | same - imported
	equal "$(wc -l <imported)" 17
	local id
	id=$(jq -r 'select(.signal == 11).id' out)
	reaches_main libdw
	reaches_main libgcc

	has crash.dmp open-sesame
	expect 0 unwindfuzz export "$id" -o again.dmp
	lacks again.dmp open-sesame

	# Another build of the program must not be used, and the code around the pc is no module.
	mkdir -p "root$PWD"
	mv reported "root$PWD/"
	cp "$PROGRAMS/witness" reported
	expect 0 unwindfuzz import crash.dmp -c lacking
	has err 'reported is the wrong binary'
	unwindfuzz replay -c lacking -t libgcc --json >out || true
	holds 'all(.verdict == "incomplete")'
	rm -r corpus
	expect 0 unwindfuzz import crash.dmp --sysroot root
	reaches_main libdw
}

test_crashpads_form_on_aarch64() {
	write_minidump arm.dmp
	expect 0 unwindfuzz import arm.dmp
	has err 'cannot find libgr.*e.so with build-id 0123456789abcdef'
	expect 0 unwindfuzz ls --json
	holds 'INDEX(.tid) | (.["7"] | .signal == 0 and .regs.pc == "0x5500000700") and (.["8"] | .arch == "aarch64" and .signal == 11
		and (.regs | .pc == "0x5500000100" and .x28 == "0x11c" and .x30 == "0x5500000200" and .pstate == "0x60000000" and .tpidr == "0x7000090000"))'
	expect 0 unwindfuzz export "$(jq -r 'select(.tid == 8).id' out)" -o again.dmp
	# shellcheck disable=SC2016 # lldb expands it
	run_lldb --core again.dmp -o 'thread info' -o 'register read x28 cpsr fpsr fpcr d0 -f hex' -o 'x/2gx $sp' >printed
	has printed 'SIGSEGV'
	has printed 'x28 = 0x0*11c$'
	has printed 'cpsr = 0x60000000'
	has printed 'fpsr = 0x0*10$'
	has printed 'fpcr = 0x0*400000$'
	has printed 'd0 = 0x0*77$'
	has printed ': 0x0* 0x0*5500000300'
}

test_other_systems_minidumps_are_refused_by_name() {
	local row
	for row in 'Win32NT AMD64 Windows' 'MacOSX ARM64 macOS' 'IOS ARM64 iOS' 'Linux ARM 32-bit.ARM' 'Linux X86 32-bit.x86' '0x9999 ARM64 unknown.system'; do
		read -r platform processor name <<<"$row"
		write_minidump other.dmp "$platform" "$processor"
		refuses "minidump of an? $name" unwindfuzz import other.dmp
	done
	[ ! -e corpus ]
}

test_a_cut_minidump_gives_what_is_whole() {
	write_minidump arm.dmp
	head -c -100 arm.dmp >cut.dmp
	refuses 'cut off or damaged' unwindfuzz import cut.dmp
	expect 0 unwindfuzz ls --json
	holds 'any(.tid == 7)'
	head -c 40 arm.dmp >cut.dmp
	refuses 'list of streams is missing' unwindfuzz import cut.dmp
}

# opens_alike CASE: in lldb, and when it is imported again.
opens_alike() {
	unwindfuzz replay -t libdw --json "$1" 2>err | jq -r '.frames[].pc' >frames
	expect 0 unwindfuzz export "$1" --format minidump -o exported
	lldb_frames exported | same frames -
	expect 0 unwindfuzz import exported -c again
	unwindfuzz replay -t libdw --json -c again 2>err | jq -r '.frames[].pc' | same frames -
	rm -r again
}

test_an_exported_minidump_opens_to_the_same_stack() {
	sample_case
	opens_alike sample.uwf
	# lldb does not stop for SIGPROF.
	profiler_corpus corpus 3
	opens_alike "$(unwindfuzz ls --json | jq -rs '.[0].id')"
	expect 0 unwindfuzz record -c arm -- "$GUESTS/witness" once
	only_case arm arm.uwf
	opens_alike arm.uwf
}

test_an_exported_minidump_has_the_edits() {
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set r12=0x1234 --set '[sp]=0x5678' -o edited.uwf
	expect 0 unwindfuzz export edited.uwf -o edited.dmp
	# shellcheck disable=SC2016 # lldb expands it
	expect 1 run_lldb --core edited.dmp -o 'thread info' -o 'register read r12' -o 'x/gx $sp' -o 'x/gx $sp-0x4000'
	has out 'signal SIGUSR1'
	has out 'r12 = 0x0*1234$'
	has out ': 0x0*5678$'
	has err 'error: '
}
