# shellcheck shell=bash

flip_byte() {
	perl -e 'open F, "+<", $ARGV[0]; seek F, $ARGV[1], $ARGV[1] < 0 ? 2 : 0; read F, $b, 1; seek F, -1, 1; print F ~$b' -- "$@"
}

test_files_are_zstd_and_modules_are_named_by_sha256() {
	sample_case
	zstd -qt sample.uwf sample-corpus/*/*
	[ -f "sample-corpus/modules/$(sha256sum <"$PROGRAMS/witness" | cut -c 1-64).uwm" ]
	for pack in sample-corpus/packs/*; do
		equal "$(sha256sum <"$pack" | cut -c 1-64).uwp" "${pack##*/}"
	done
}

test_merging_is_a_directory_union() {
	profiler_corpus first 5
	expect 0 unwindfuzz record -c second -- "$PROGRAMS/witness" burst 7
	cp -r second/. first/
	expect 0 unwindfuzz ls -c first --json
	holds 'map(.occurrences) | add >= 12'
	expect 0 unwindfuzz replay -c first -t libgcc
}

test_a_case_keeps_its_id_and_is_found_by_a_prefix() {
	expect 0 unwindfuzz record -- "$PROGRAMS/witness" burst 23
	expect 0 unwindfuzz ls --json
	id=$(jq -rs '.[5].id' out)
	shared=$(jq -rs 'map(.id[:1]) | group_by(.) | map(select(length > 1))[0][0]' out)
	expect 0 unwindfuzz export "${id:0:10}" -o case.uwf
	expect 0 unwindfuzz show --json case.uwf "${id^^}"
	holds ".[0] == .[1] and .[0].id == \"$id\""
	holds '.[0].regs | .pc == .rip and .sp == .rsp and .fp == .rbp and (.pc | test("^0x[1-9a-f][0-9a-f]*$"))'
	refuses 'more than one id' unwindfuzz show "$shared"
	refuses 'no id in corpus starts' unwindfuzz show "${id}0"
}

test_a_damaged_case_is_refused() {
	sample_case
	for offset in 0 5 9 22 30 70 -1; do
		cp sample.uwf bad.uwf
		flip_byte bad.uwf "$offset"
		refuses 'bad.uwf: .*(damaged|cut off)' unwindfuzz show bad.uwf
	done
	for size in 0 10 59 1000; do
		head -c "$size" sample.uwf >bad.uwf
		refuses 'bad.uwf: .*(cut off|empty)' unwindfuzz replay -t libgcc bad.uwf
	done
	cp sample.uwf bad.uwf
	flip_byte bad.uwf 17
	refuses 'format version' unwindfuzz show bad.uwf
	has err 'newer unwindfuzz'
	expect 2 unwindfuzz replay -t libgcc --json bad.uwf sample.uwf
	holds 'length == 1 and .[0].verdict == "ok"'
}

test_a_damaged_pack_or_module_is_named_and_the_rest_works() {
	expect 0 unwindfuzz record -c good -- "$PROGRAMS/witness" once
	pack=$(basename good/packs/*)
	module=$(sha256sum <"$PROGRAMS/witness" | cut -c 1-64).uwm
	expect 0 unwindfuzz record -c good -- "$PROGRAMS/witness-no-pie" once
	for damage in "packs/$pack 100" "packs/$pack -9" "modules/$module -9" "modules/$module"; do
		read -r file offset <<<"$damage"
		rm -rf corpus && cp -r good corpus
		if [ -n "$offset" ]; then flip_byte "corpus/$file" "$offset"; else rm "corpus/$file"; fi
		refuses "$file" unwindfuzz replay -t libgcc --json
		holds 'length == 1 and .[0].verdict == "ok"'
	done
}

test_an_id_that_a_damaged_index_hides_names_the_pack() {
	expect 0 unwindfuzz record -- "$PROGRAMS/witness" once
	local pack id other
	pack=$(echo corpus/packs/*) id=$(unwindfuzz ls --json | jq -r .id)
	expect 0 unwindfuzz record -- "$PROGRAMS/witness-no-pie" once
	other=$(unwindfuzz ls --json | jq -r .id | grep -v "$id")
	flip_byte "$pack" "$(perl -0777 -ne "print index \$_, pack 'H*', '$id'" "$pack")"
	refuses "$pack: .*checksum" unwindfuzz show "$id"
	expect 0 unwindfuzz show "$other"
}

test_names_from_a_case_cannot_control_the_terminal() {
	name=$'evil\e[2J\xff"name'
	cp "$PROGRAMS/witness" "$name"
	expect 0 unwindfuzz record -- "./$name" once
	expect 0 unwindfuzz replay -t libgcc
	has out 'evil\\x1b\[2J\\xff"name'
	expect 0 unwindfuzz show "$(unwindfuzz ls --json | jq -r .id)"
	lacks out $'\e'
}

test_every_stored_format_still_opens() {
	for folder in "$ROOT"/tests/fixtures/format-*/; do
		for target in libgcc libdw; do
			expect 0 unwindfuzz replay -t "$target" -c "$folder/corpus" --json
			jq -r '.id, (.frames[] | "\(.module)+\(.offset) \(.symbol)")' out | same "$folder/frames.txt" -
		done
		expect 1 unwindfuzz replay --json "$folder/finding.uwf"
		holds '.[0] | .target == "libgcc" and .verdict == "crash" and .frames[0].symbol == "leaf"'
	done
}
