# shellcheck shell=bash
# shellcheck source=tests/mishaps.sh
. "$ROOT/tests/mishaps.sh"
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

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

# gdb kills it at the worst moment, when the program's thread has just made a copy of itself.
test_no_copy_runs_on_after_a_kill_in_the_middle_of_a_fork() {
	need_x86_64
	cc -x c - -o sleeper <<-'END'
		#include <signal.h>
		#include <unistd.h>
		static void handle(int signal) { (void)signal; }
		int main(void) {
			signal(SIGPROF, handle);
			raise(SIGPROF);
			return (int)sleep(100);
		}
	END
	mark_processes
	gdb -nx -batch -ex 'break uwf_fork_create' -ex run -ex 'break uwf_traced_adopt' -ex continue -ex kill \
		--args unwindfuzz fuzz --live -o found -- ./sleeper >seen 2>&1
	has seen 'Breakpoint 2[.0-9]*, '
	nothing_is_left
}
