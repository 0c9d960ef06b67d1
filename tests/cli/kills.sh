# shellcheck shell=bash
# shellcheck source=tests/mishaps.sh
. "$ROOT/tests/mishaps.sh"

test_import_is_killed() {
	survives_killed_imports 4
}

test_record_is_killed() {
	survives_killed_recordings 4
}

test_an_attached_tracer_is_killed() {
	spares_an_attached_program 2
}

test_fuzz_is_killed() {
	survives_killed_campaigns 4
}

test_prune_is_killed() {
	survives_killed_prunes 4
}

test_merge_is_killed() {
	survives_killed_merges 4
}

test_old_drafts_are_swept_and_new_ones_left_alone() {
	profiler_corpus corpus 2
	mkdir found
	for folder in corpus/packs corpus/modules found; do
		touch -d '2 days ago' $folder/.tmp-OLDOLD
		touch $folder/.tmp-NEWNEW
	done
	expect 0 unwindfuzz verify
	expect 0 unwindfuzz prune
	expect 0 unwindfuzz fuzz -t frame-pointer --runs 10 -o found
	equal "$(find . -name '.tmp-*' -printf '%f ')" '.tmp-NEWNEW .tmp-NEWNEW .tmp-NEWNEW '
}
