# shellcheck shell=bash disable=SC2016 # what starts with a dollar is gdb's
# shellcheck source=tests/reproducers.sh
. "$ROOT/tests/reproducers.sh"

bad_pc_case() {
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set pc=0x423 -o bad.uwf
}

cycle_case() {
	sample_case
	local pc
	pc=$(unwindfuzz replay -t libgcc --json sample.uwf 2>err | jq -r '[.frames[] | select(.symbol == "descend")][1].pc')
	expect 0 unwindfuzz edit sample.uwf --set "pc=$pc" --set fp=sp --set '[sp]=sp' --set "[sp+8]=$pc" -o cycle.uwf
}

test_a_reproducer_crashes_the_library_alone() {
	bad_pc_case
	reproducer bad.uwf -t libgcc
	expect 139 ./reproducer
	expect 0 gdb -nx -batch -ex 'set disable-randomization off' -ex 'handle SIGUSR1 nostop' -ex run -ex bt ./reproducer
	has out '^#1 .* in _Unwind_Backtrace .*libgcc_s'
	sed -i 's/\(REG_RIP\] = \)0x[0-9a-f]*/\10/' reproducer.c
	cc reproducer.c -o mended
	expect 0 ./mended
}

test_a_reproducer_walks_the_recorded_modules_round_a_cycle() {
	cycle_case
	for target in libgcc llvm-libunwind; do
		reproducer cycle.uwf -t "$target"
		expect 1 ./reproducer
		has out 'the walk does not end'
	done
}

# With a pc of 0, libunwind also loops, but only by what its own stack happens to hold.
test_minimizing_a_loop_adds_no_frame() {
	sample_case
	local pc
	pc=$(unwindfuzz replay -t libgcc --json sample.uwf 2>err | jq -r '[.frames[] | select(.symbol == "descend")][1].pc')
	expect 0 unwindfuzz edit sample.uwf --set "pc=$pc" --set fp=sp --set '[sp]=sp+16' --set "[sp+8]=$pc" \
		--set '[sp+16]=sp' --set "[sp+24]=$pc" -o cycle.uwf
	expect 0 unwindfuzz minimize -t libunwind cycle.uwf -o small.uwf
	expect 1 unwindfuzz replay -t libunwind --json cycle.uwf small.uwf
	holds 'all(.verdict == "loop") and (.[1].frames | map(.pc)) - (.[0].frames | map(.pc)) == []'
}

test_a_reproducer_takes_the_users_handler() {
	bad_pc_case
	local library=$BUILD/examples/chained_pc.so
	expect 1 unwindfuzz fuzz -t "$library:faulty" sample.uwf --runs 5000 --seed 1 -o chained
	reproducer chained -t "$library:faulty"
	expect 139 ./reproducer "$library"
	expect 2 ./reproducer
	library=$BUILD/examples/big_buffer.so
	reproducer sample.uwf -t "$library:faulty" --stack-budget 16K
	expect 139 ./reproducer "$library"
	sed -i 's/"faulty"/"mended"/' reproducer.c
	cc reproducer.c -o mended
	expect 0 ./mended "$library"
}

test_what_no_reproducer_can_show_is_refused() {
	cycle_case
	refuses 'not a native target' unwindfuzz export cycle.uwf -t libdw --format c -o r.c
	refuses 'would not notice' unwindfuzz export sample.uwf -t "$PLUGINS/oracles.so:allocates_once" --format c -o r.c
	refuses "verdict of libgcc is 'ok'" unwindfuzz export sample.uwf -t libgcc --format c -o r.c
	[ ! -e r.c ]
}

test_exports_of_a_deleted_program_with_an_odd_name() {
	local name=$'a"b\\ *??) #error \xff'
	cp "$PROGRAMS/witness" "$name"
	expect 0 unwindfuzz record -- "./$name" once
	rm "$name"
	local id
	id=$(unwindfuzz ls --json | jq -r .id)
	expect 0 unwindfuzz edit "$id" --set pc=0x423 -o bad.uwf
	reproducer bad.uwf -t libgcc
	expect 139 ./reproducer

	unwindfuzz replay -t libgcc --json 2>err | jq -r '.frames[].pc' >frames
	expect 0 unwindfuzz export "$id" --format core -o core
	has err 'core.modules has the 1 module'
	expect 0 eu-stack --core core
	sed -n 's/^#[0-9]* *0x0*\([0-9a-f]*\).*/0x\1/p' out | same frames -
	expect 0 gdb -nx -batch -ex bt core.modules/0-* core
	equal "$(grep -c ' in descend ' out)" 5
	has out ' in main '
}

test_the_ending_of_the_output_chooses_the_format() {
	bad_pc_case
	for format in c core; do
		expect 0 unwindfuzz export bad.uwf -o "bad.$format" --format "$format" -t libgcc --scrub
		mv "bad.$format" asked
		expect 0 unwindfuzz export bad.uwf -o "bad.$format" -t libgcc --scrub
		cmp asked "bad.$format"
	done
	has bad.c '^#include'
	expect 0 unwindfuzz export bad.uwf --format case -o case.c
	cmp bad.uwf case.c
}

test_a_core_has_the_edits() {
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set r12=0x1234 --set '[sp]=0x5678' -o edited.uwf
	expect 0 unwindfuzz export edited.uwf --format core -o core
	[ ! -e core.modules ]
	expect 0 gdb -nx -batch -ex 'p/x $r12' -ex 'x/gx $sp' -ex 'p $_siginfo.si_signo' -ex 'p $mxcsr' "$PROGRAMS/witness" core
	has out '^\$1 = 0x1234$'
	has out ':.0x0*5678$'
	has out '^\$2 = 10$'
	has out '^\$3 = \[ .*IM '
	lacks err 'too small'
	# What was not captured is not zeros.
	expect 1 gdb -nx -batch -ex 'x/gx $sp-0x4000' "$PROGRAMS/witness" core
	has err 'Cannot access memory'
}

test_gdb_stops_at_the_fault() {
	bad_pc_case
	expect 1 unwindfuzz replay --gdb -t libgcc bad.uwf <<-'END'
		bt 2
		p $_siginfo._sifields._sigfault.si_addr
	END
	has out '#1 .* in _Unwind_Backtrace'
	has out '= \(void \*\) 0x423$'
	# This one has state, so it runs in a forked copy of the worker.
	expect 1 unwindfuzz replay --gdb -t "$PLUGINS/oracles.so:allocates_once" sample.uwf <<<'bt'
	has out ' in remember '
	has out ' allocates_once '
	has out ' in descend '
	expect 0 unwindfuzz replay --gdb -t libdw sample.uwf <<<'bt 1'
	has out '#0  unwind '
	refuses 'one case' unwindfuzz replay --gdb -t libgcc bad.uwf sample.uwf
	refuses 'cannot run gdb' env PATH=/nonexistent "$BUILD/bin/unwindfuzz" replay --gdb -t libgcc bad.uwf
}
