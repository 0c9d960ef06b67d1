# shellcheck shell=bash

# flip FILE OFFSET
flip() {
	local byte
	byte=$(od -An -tu1 -j "$2" -N1 "$1")
	printf '%b' "\\$(printf %o $((byte ^ 1)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

ids() {
	unwindfuzz ls --json "$@" | jq -r '"\(.id) \(.occurrences)"'
}

# is_named FILE: verify finds that file, and no other, to be damaged.
is_named() {
	refuses "$1" unwindfuzz verify --json
	holds "map(.file // .damaged) == [\"$1\", 1]"
}

test_verify_names_each_damaged_file() {
	profiler_corpus
	expect 0 unwindfuzz verify --json
	holds ".[0] | .damaged == 0 and .snapshots == $(ids | wc -l) and .modules == $(find corpus/modules -type f | wc -l)"
	for file in "$(find corpus/packs -type f | head -n 1)" "$(find corpus/modules -type f -size -40 | head -n 1)"; do
		cp "$file" sound
		size=$(stat -c %s sound)
		for off in 0 9 17 40 70 $((size / 2)) $((size - 1)); do
			flip "$file" "$off"
			is_named "$file"
			cp sound "$file"
		done
		truncate -s -1 "$file"
		is_named "$file"
		{ cat sound && echo; } >"$file"
		is_named "$file"
		cp sound "$file"
		cp sound "${file%/*}/renamed.${file##*.}"
		is_named "${file%/*}/renamed.${file##*.}"
		rm "${file%/*}"/renamed.*
	done
	rm "$file"
	is_named "$file"
	mkdir empty
	refuses 'no cases in empty' unwindfuzz verify empty
	refuses 'no corpus at' unwindfuzz verify -c nowhere
}

test_merge_is_a_union_and_mends_damage() {
	profiler_corpus first
	profiler_corpus second
	sample_case
	{ ids -c first && ids -c second && ids sample.uwf; } | sort >wanted
	for _ in 1 2; do
		expect 0 unwindfuzz merge first second sample.uwf --json
		ids | sort | same wanted -
	done
	holds '.[0] | .packs == 0 and .modules == 0 and .present >= 2'
	expect 0 unwindfuzz replay -t libgcc
	for file in first/*/*; do
		flip "corpus/${file#first/}" 100
	done
	expect 2 unwindfuzz verify
	expect 0 unwindfuzz merge first
	expect 0 unwindfuzz verify
}

test_merge_leaves_out_what_is_damaged_or_edited() {
	profiler_corpus cut
	profiler_corpus bare
	sample_case
	truncate -s -1 cut/packs/*
	rm -r bare/modules
	mkdir empty
	expect 0 unwindfuzz edit sample.uwf --set pc=1 -o edited.uwf
	refuses 'cut/packs/.*cut off' unwindfuzz merge cut bare edited.uwf empty nowhere sample-corpus
	for cause in 'leaving out bare/packs' 'edited.uwf has edits' 'empty has no packs' 'nowhere'; do
		has err "$cause"
	done
	expect 0 unwindfuzz verify
	equal "$(ids)" "$(ids sample.uwf)"
}
