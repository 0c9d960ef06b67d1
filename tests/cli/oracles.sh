# shellcheck shell=bash

# handler STATUS NAME [SETTING...] [-- OPTION...]: replays tests/plugins/oracles.c's NAME on an edited sample.
handler() {
	local status=$1 name=$2 settings=(--set rax=0) shift_count
	[ -e sample.uwf ] || sample_case
	for ((shift_count = 2; shift_count < $#; shift_count++)); do
		[ "${*:shift_count+1:1}" != -- ] || break
		settings+=(--set "${*:shift_count+1:1}")
	done
	expect 0 unwindfuzz edit sample.uwf "${settings[@]}" -o case.uwf
	expect "$status" unwindfuzz replay -t "$PLUGINS/oracles.so:$name" --json case.uwf "${@:shift_count+2}"
}

build_walker() {
	cc -O1 -shared -fPIC -I"$ROOT/include" "-D$1" "$ROOT/tests/plugins/naive_walker.c" -o "$1.so"
}

test_stack_budget_and_peak() {
	for stack in restored alternate; do
		handler 0 uses_r12_bytes r12=60000 -- --stack "$stack"
		holds '.[0].stack_peak | . >= 60000 and . < 60300'
		handler 1 uses_r12_bytes r12=66000 -- --stack "$stack"
		holds '.[0] | .verdict == "stack" and .stack_peak >= 66000 and (.detail | test("over the budget of 65536"))'
		handler 1 uses_r12_bytes r12=3000000 -- --stack "$stack"
		holds '.[0] | .signature == "uses_r12_bytes:stack:use_stack" and .fault == null'
		handler 0 uses_r12_bytes r12=200000 -- --stack "$stack" --stack-budget 256K
		# The kernel's frame is over 1 KiB, and does not count.
		handler 0 uses_r12_bytes r12=700 -- --stack "$stack" --stack-budget 1K
	done
}

test_stack_room_and_live_memory() {
	handler 1 uses_r12_bytes r12=20000 stack_room=16384
	holds '.[0] | .verdict == "stack" and (.detail | test("overwrote what lies below"))'
	handler 0 uses_r12_bytes r12=8000 stack_room=16384
	handler 1 writes_above_sp
	holds '.[0].signature == "writes_above_sp:stack:live-memory"'
}

test_what_an_empty_handler_shares_is_no_finding() {
	for setting in sp=0x40 sp=pc stack_room=1000; do
		handler 2 uses_r12_bytes r12=100 "$setting"
		holds '.[0].detail | test("no room for any handler")'
	done
	profiler_corpus
	expect 2 unwindfuzz fuzz -t "$PLUGINS/oracles.so:empty" --runs 30000 --corrupt -o found --json
	holds 'length == 1 and .[0].execs == 30000 and .[0].findings == 0'
}

test_a_finding_remembers_its_stack_budget() {
	sample_case
	expect 1 unwindfuzz fuzz -t libgcc --stack-budget 256 sample.uwf --runs 1 -o found
	expect 1 unwindfuzz replay found --json
	holds '.[0].verdict == "stack"'
	expect 0 unwindfuzz replay found --stack-budget 64K
}

test_unsafe_names_the_call_and_its_caller() {
	handler 1 allocates
	holds '.[0].signature == "allocates:unsafe:malloc:remember,allocates"'
	handler 1 locks
	holds '.[0].signature == "locks:unsafe:pthread_mutex_lock:locks"'
	handler 1 formats
	holds '.[0].signature == "formats:unsafe:snprintf:formats"'
	handler 1 changes_errno
	holds '.[0] | .signature == "changes_errno:unsafe:errno" and (.detail | endswith("to 9"))'
	handler 0 makes_safe_calls
	handler 0 allocates -- --allow free,malloc
}

test_a_first_call_is_unsafe_in_every_case() {
	profiler_corpus corpus 5
	expect 1 unwindfuzz replay -t "$PLUGINS/oracles.so:allocates_once" --json
	holds 'length > 1 and all(.verdict == "unsafe")'
}

test_unsafe_does_not_drown_a_crash() {
	sample_case
	expect 1 unwindfuzz fuzz -t "$PLUGINS/oracles.so:allocates_then_faults" sample.uwf --runs 5000 --seed 1 -o found --json
	holds '.[:-1] | map(.verdict) | unique == ["crash", "unsafe"]'
}

test_a_habit_is_unsafe_only_under_its_lock() {
	sample_case
	for lock in loader allocator target; do
		expect 0 unwindfuzz edit sample.uwf --set "${lock}_lock=1" -o "$lock.uwf"
	done
	expect 1 unwindfuzz replay -t libunwind --json sample.uwf loader.uwf allocator.uwf target.uwf
	holds 'map(.verdict) == ["ok", "unsafe", "ok", "ok"] and (.[1].detail | test("dl_iterate_phdr, which waits for a lock"))'
	expect 0 unwindfuzz replay -t libunwind --allow dl_iterate_phdr loader.uwf
	expect 0 unwindfuzz replay -t libgcc loader.uwf allocator.uwf target.uwf
}

test_clobber_names_registers_and_lanes() {
	handler 1 changes_rbx
	holds '.[0].signature == "changes_rbx:clobber:rbx"'
	handler 0 changes_and_restores
	handler 1 drops_avx ymm7.2=5
	holds '.[0].detail | test("ymm7 bits 128-255 zeroed")'
	expect 0 unwindfuzz edit sample.uwf --set zmm0.4=1 --set zmm0.7=1 --set ymm1.3=1 -o wide.uwf
	expect 1 unwindfuzz replay -t "$BUILD/examples/lost_vectors.so:faulty" wide.uwf
	has out 'zmm0 bits 256-511 zeroed'
	lacks out 'ymm1 '
}

test_campaigns_spoil_arguments_and_unmap_modules() {
	sample_case
	expect 1 unwindfuzz fuzz -t "$PLUGINS/oracles.so:reads_siginfo" sample.uwf --runs 5000 --seed 1 -o arguments
	expect 0 unwindfuzz minimize -t "$PLUGINS/oracles.so:reads_siginfo" arguments -o small.uwf --json
	holds '.[0] | .grade == "plausible" and (.edits | map([.place, .value])) == [["siginfo_argument", "0x0"]]'
	options=(-t "$PLUGINS/oracles.so:reads_every_module" --allow dl_iterate_phdr)
	expect 1 unwindfuzz fuzz "${options[@]}" sample.uwf --runs 5000 --seed 1 -o modules --json
	# A library that one case took away is back for the next.
	holds '.[-1] | .verdicts.crash > 50 and .verdicts.crash < .execs / 3'
	expect 0 unwindfuzz minimize "${options[@]}" modules -o small.uwf
	expect 0 unwindfuzz show small.uwf
	has out 'unmap\[.*a module that is being unloaded'
	has out 'bytes from libgcc_s'
}

test_wrong_blames_the_cfi_at_its_instruction() {
	expect 0 unwindfuzz record --step forgetful -- "$PROGRAMS/handwritten"
	for target in libgcc libdw; do
		expect 1 unwindfuzz replay -t "$target" --json
		holds 'map(.verdict) == ["ok", "ok", "wrong", "ok", "ok"]'
		holds ".[2] | .signature == \"$target:wrong:cfi:handwritten:forgetful\" and .likelier_cause == \"cfi\""
		holds '.[2].detail | test("unwound from forgetful\\+0x4 .*really main\\+.*the module.s CFI")'
	done
	expect 1 unwindfuzz fuzz -t libgcc --runs 5 -o found
	expect 0 unwindfuzz minimize found -o small.uwf
	expect 1 unwindfuzz replay small.uwf
	has out 'wrong:cfi:handwritten:forgetful'
}

test_an_undeclared_push_is_wrong_in_every_pointer_encoding() {
	local encoding flags
	# The CIE's DW_EH_PE byte: pcrel sdata4, pcrel sdata8, udata4 and absptr.
	while read -r encoding flags; do
		# shellcheck disable=SC2086 # several words
		gcc -O2 $flags "$ROOT/tests/programs/undeclared_push.c" -o pushes
		readelf --debug-dump=frames pushes >frames
		has frames "Augmentation(:.*\"\"| data: +$encoding)$"
		expect 0 unwindfuzz record -c "corpus-$encoding" --step pushes -- ./pushes
		for target in libgcc libdw; do
			expect 1 unwindfuzz replay -c "corpus-$encoding" -t "$target" --json
			holds "map(.signature) == [null, \"$target:wrong:cfi:pushes:pushes\", null]"
		done
	done <<-END
		1b -fpie -pie
		1c -fpie -pie -mcmodel=large -fno-dwarf2-cfi-asm
		03 -fno-pie -no-pie -fno-dwarf2-cfi-asm
		00 -fno-pie -no-pie -mcmodel=large -fno-dwarf2-cfi-asm
	END
}

test_wrong_blames_the_target_and_spares_correct_ones() {
	expect 0 unwindfuzz record --step outer -- "$PROGRAMS/handwritten"
	for target in libgcc libdw libunwind frame-pointer; do
		expect 0 unwindfuzz replay -t "$target"
	done
	expect 1 unwindfuzz replay -t "$PLUGINS/naive_walker.so" --json
	holds 'map(select(.verdict == "wrong")) | length > 0 and all(.signature == "naive:wrong" and .likelier_cause == "target")'
	# With no CFI, and with its frame record in place, a function is not held against it.
	holds 'map(select(.frames[0].symbol == "bare")) | length == 3 and all(.verdict != "wrong")'
	holds 'any(.frames[0].symbol == "right" and .verdict != "wrong")'
	id=$(jq -rs 'map(select(.verdict == "wrong"))[0].id' out)
	expect 0 unwindfuzz edit "$id" --set rbx=1 -o edited.uwf
	unwindfuzz replay -t "$PLUGINS/naive_walker.so" --json edited.uwf >out || true
	holds '.[0].verdict != "wrong"'
}

test_a_short_stack_is_wrong_only_if_it_is_silent() {
	expect 0 unwindfuzz record --step right -- "$PROGRAMS/handwritten"
	build_walker SHALLOW
	expect 1 unwindfuzz replay -t SHALLOW.so --json
	holds 'all(.verdict == "wrong" and (.detail | startswith("it stopped short")))'
	build_walker HONEST
	expect 0 unwindfuzz replay -t HONEST.so
}

test_several_targets_list_their_disagreements() {
	sample_case
	expect 0 unwindfuzz replay -t libgcc -t libdw -t libunwind -t libunwind-backtrace -t llvm-libunwind --allow getenv --json sample.uwf
	holds 'length == 5 and all(.verdict == "ok" and .disagreements == [])'
	build_walker SHALLOW
	expect 0 unwindfuzz replay -q -t libgcc -t SHALLOW.so sample.uwf
	has out 'libgcc and naive disagree from frame #1 on'
	has err 'disagree on 1 of them'
}
