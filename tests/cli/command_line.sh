# shellcheck shell=bash

test_every_verb_has_help_and_takes_the_common_options() {
	expect 0 unwindfuzz --help
	mapfile -t verbs < <(sed -n 's/^  \([a-z]*\) .*/\1/p' out)
	[ "${#verbs[@]}" -ge 11 ]
	for verb in "${verbs[@]}"; do
		expect 0 unwindfuzz "$verb" --json -c nowhere --help
		has out "^Example: unwindfuzz $verb"
		refuses 'no option --nonsense' unwindfuzz "$verb" --nonsense
	done
	expect 2 unwindfuzz
	refuses "no verb 'frob'" unwindfuzz frob
	[ ! -e nowhere ]
}

test_options_stand_anywhere() {
	sample_case
	unwindfuzz replay -t libgcc --json sample.uwf >before
	POSIXLY_CORRECT=1 unwindfuzz --json replay sample.uwf --target=libgcc | same before -
	unwindfuzz -c sample-corpus replay --json -tlibgcc | same before -
}

test_edit() {
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set RIP=0x423 --set ' rax = -1 ' --set pc=010 --set '[sp+8]=sp-16' -o new.uwf
	expect 0 unwindfuzz show --json sample.uwf new.uwf
	holds '.[1] | .regs.pc == "0xa" and .regs.rax == "0xffffffffffffffff" and (.edits | length) == 3'
	holds '.[0].id != .[1].id and .[1].edits[1].original == .[0].regs.pc'
	equal "$(($(jq -rs '.[1].edits[2] | "\(.addr) - \(.value)"' out)))" 24
	refuses "'xyz' is neither" unwindfuzz edit sample.uwf --set xyz=1 -o bad.uwf
	refuses '64-bit number' unwindfuzz edit sample.uwf --set pc=0x10000000000000000 -o bad.uwf
	refuses "no '='" unwindfuzz edit sample.uwf --set pc -o bad.uwf
	refuses 'no memory at 0x10' unwindfuzz edit sample.uwf --set '[0x10]=1' -o bad.uwf
	refuses 'cannot write none/bad.uwf' unwindfuzz edit sample.uwf --set pc=1 -o none/bad.uwf
	[ ! -e bad.uwf ]
}

test_targets_names_the_systems_libraries() {
	expect 0 unwindfuzz targets --json
	holds 'INDEX(.name) | .libgcc.kind == "native" and .libdw.kind == "callback" and .libdw.available'
	library=$(jq -r 'select(.name == "libgcc").library' out)
	[ "$library" -ef "$(cc -print-file-name=libgcc_s.so.1)" ]
	equal "$(jq -r 'select(.name == "libgcc").build_id' out)" "$(readelf -n "$library" | sed -n 's/.*Build ID: //p')"
}

test_doctor_says_what_works_and_how_to_mend_the_rest() {
	UNWINDFUZZ_RR=/no/such/rr expect 0 unwindfuzz doctor --json
	holds 'INDEX(.check) | .record.ok and .libgcc.ok and .libdw.ok and .fuzz.ok and (.rr.ok | not) and (.rr.fix | test("apt install rr"))'
	holds 'all(.ok or .check == "rr" or .check == "attach")'
	need_rr
	expect 0 unwindfuzz doctor
	has out '^ok +rr'
	mkdir bin && cp "$BUILD/bin/unwindfuzz" bin/
	refuses 'cannot replay' bin/unwindfuzz doctor
	has out "Run 'make' again"
}

test_a_full_standard_output_is_an_error() {
	unwindfuzz targets >/dev/full 2>err || equal $? 2
	has err 'cannot write to standard output'
}

test_demo() {
	expect 0 "$ROOT/examples/demo" "$BUILD" "$PWD/demo"
	has out 'blame tables: .* pushes .* and its tables do not say so'
	has out '^Using '
	has out 'crash in libgcc'
}

test_demo_without_rr_and_with_a_mended_libc() {
	mkdir path && ln -s /bin/false path/rr
	# A printf that runs none of libc's faulty code.
	ln -s /bin/true path/printf
	PATH=$PWD/path:$PATH expect 0 "$ROOT/examples/demo" "$BUILD" "$PWD/demo"
	has out 'libc has been mended'
	has out 'blame tables: .add_limbs. pushes rdi'
	has out "^Using 'unwindfuzz record'"
	has out 'crash in libgcc'
}
