# shellcheck shell=bash

test_edits_show_as_their_effects() {
	sample_case
	expect 0 unwindfuzz diff --exit-code sample.uwf sample.uwf
	is_empty <out
	expect 0 unwindfuzz edit sample.uwf --set pc=0x423 --set '[sp+8]=0x77' --set '[sp-0x8000]=5' --set rbx=rbx -o edited.uwf
	read -r pc sp < <(unwindfuzz ls --json sample.uwf | jq -r '"\(.regs.pc) \(.regs.sp)"')
	expect 0 unwindfuzz diff --json sample.uwf edited.uwf
	holds "map([.kind, .place]) == [[\"register\", \"pc\"], [\"memory\", \"$(printf '[0x%x]' $((sp - 0x8000)))\"],
		[\"memory\", \"$(printf '[0x%x]' $((sp + 8)))\"], [\"edit\", \"rbx\"]]"
	holds "[.[0].left, .[0].right, .[1].left, .[1].right, .[2].right] == [\"$pc\", \"0x423\", \"uncaptured\", \"0x5\", \"0x77\"]"
	expect 1 unwindfuzz diff --exit-code edited.uwf sample.uwf
	has out "^register +pc +0x423 -> $pc .*libc.so.6\+0x"
	refuses 'nowhere.uwf' unwindfuzz diff sample.uwf nowhere.uwf
}

test_two_recordings_differ_in_lanes_siginfo_and_modules() {
	SECRET=aaaaaaa expect 0 unwindfuzz record -c first -- "$PROGRAMS/secretive"
	SECRET=bbbbbbb expect 0 unwindfuzz record -c second -- "$PROGRAMS/secretive"
	expect 0 unwindfuzz export -c first "$(unwindfuzz ls -c first --json | jq -r .id)" -o first.uwf
	expect 0 unwindfuzz diff --json first.uwf -c second "$(unwindfuzz ls -c second --json | jq -r .id)"
	holds 'any(. == {kind: "vector", place: "xmm5 bits 0-127", left: "0x56616161616161615661616161616161", right: "0x56626262626262625662626262626262"})'
	holds 'any(.place == "siginfo+24" and .right == "0x4962626262626262") and all(.place | startswith("xmm7") | not)'
	holds 'any(.place == "r14" and .left == "0x5261616161616161")'
	sample_case
	expect 0 unwindfuzz diff --json first.uwf sample.uwf
	for kind in module mapping; do
		holds "map(select(.kind == \"$kind\")) | any((tostring | test(\"secretive\")) and .right == null) and any((tostring | test(\"witness\")) and .left == null)"
	done
}

test_what_one_case_lacks_is_one_line_a_stretch() {
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set pc=1 -o bad.uwf
	expect 0 unwindfuzz minimize -t libgcc bad.uwf -o small.uwf
	expect 0 unwindfuzz diff --json bad.uwf small.uwf
	holds 'map(select(.kind == "memory")) | length > 0 and length < 16 and all(.right == "uncaptured")'
	holds '.[0].kind == "finding" and any(.place == "extended state" and .right == "unknown")'
}
