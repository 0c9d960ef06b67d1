# shellcheck shell=bash disable=SC2016 # jq and perl have variables of their own
# shellcheck source=tests/sources.sh
. "$ROOT/tests/sources.sh"
# shellcheck source=tests/faithful.sh
. "$ROOT/tests/faithful.sh"

test_a_library_that_is_replaced_gives_its_new_bytes() {
	build_reloader
	for way in overwrite replace delete; do
		unwindfuzz record -c "$way" --signal USR1 -- ./reloader "$way"
		has_both_builds "$way"
	done
}

# Only root can open a deleted file through /proc.
test_a_deleted_library_that_is_replaced_is_read_from_memory_again() {
	build_reloader
	cp -r "$BUILD/bin" "$BUILD/lib" .
	chmod 777 .
	local as_user=()
	[ "$(id -u)" != 0 ] || as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	"${as_user[@]}" bin/unwindfuzz record --signal USR1 -- ./reloader delete
	has_both_builds corpus
}

# frames_of CORPUS TARGET: one line for each case.
frames_of() {
	expect 0 unwindfuzz replay -c "$1" -t "$2" --json
	holds 'all(.verdict == "ok" and (.frames | length) > 3)'
	jq -c '[.frames[].pc]' out
}

test_a_core_may_list_its_segments_in_any_order() {
	dump_core core "$PROGRAMS/doomed" nested
	expect 0 unwindfuzz import core -c plain
	for order in 'unpack("x40 Q", $a) <=> unpack("x40 Q", $b)' 'unpack("x16 Q", $b) <=> unpack("x16 Q", $a)'; do
		perl -0777 -pe 'my ($off, $count) = unpack "x32 Q x16 S", $_;
			my @headers = unpack "x$off (a56)$count", $_;
			substr($_, $off, 56 * $count) = join "", sort { '"$order"' } @headers' core >sorted
		if cmp -s core sorted; then continue; fi
		rm -rf corpus
		expect 0 unwindfuzz import sorted
		same <(unwindfuzz ls -c plain --json | jq -r .id) <(unwindfuzz ls --json | jq -r .id)
	done
	frames_of corpus libgcc
}

test_an_exported_core_imports_with_its_stacks() {
	expect 0 unwindfuzz record -c taken --signal SEGV -- "$PROGRAMS/witness" all
	cat >deep.c <<-'END'
		#include <signal.h>
		static int descend(int depth) { volatile char room[4000] = {0}; return depth ? descend(depth - 1) + room[0] : raise(SIGWINCH); }
		int main(void) { return descend(50); }
	END
	cc deep.c -o deep
	expect 0 unwindfuzz record -c taken -- ./deep
	for id in $(unwindfuzz ls -c taken --json | jq -r .id); do
		rm -rf corpus
		expect 0 unwindfuzz export -c taken "$id" -o exported.core
		expect 0 unwindfuzz import exported.core --max 1
		for target in libgcc libdw; do
			frames_of corpus "$target" | same - <(unwindfuzz replay -c taken -t "$target" --json "$id" | jq -c '[.frames[].pc]')
		done
		show_all corpus
		jq -c .memory out | same - <(unwindfuzz show -c taken --json "$id" | jq -c .memory)
	done
}

test_a_sample_in_c_code_keeps_the_stack_of_its_goroutine() {
	cat >main.go <<-'END'
		package main

		// #cgo CFLAGS: -O0
		// #include <signal.h>
		// #include <sys/syscall.h>
		// #include <unistd.h>
		// void in_c(void) { syscall(SYS_tkill, syscall(SYS_gettid), SIGWINCH); }
		import "C"

		//go:noinline
		func descend(depth int) {
			if depth == 0 {
				C.in_c()
			} else {
				descend(depth - 1)
			}
		}

		func main() {
			done := make(chan bool)
			descend(20)
			go func() { descend(20); done <- true }()
			<-done
		}
	END
	GOCACHE=$PWD/cache GOPATH=$PWD/path go build -o program main.go
	expect 0 unwindfuzz record --signal WINCH -- ./program
	expect 0 unwindfuzz replay -t libdw --json
	holds 'length == 2 and all(.verdict == "ok")'
	printf '%s\n' 'set language c' 'set $at = (long *)$rbp' 'while $at' 'info symbol $at[1]' 'set $at = (long *)*$at' end >chain.gdb
	for id in $(unwindfuzz ls --json | jq -r .id); do
		expect 0 unwindfuzz export "$id" -o sample.core
		expect 0 gdb -nx -batch -x chain.gdb program sample.core
		equal "$(grep -c '^main.descend' out)" 21
		has out '^runtime.goexit'
	done
	# Its frames are taken, and not the heap around them.
	show_all corpus
	holds 'all([.memory[].size] | length >= 2 and add < 20000)'
}

test_an_edit_of_an_uncaptured_word_is_refused_or_warned_of() {
	sample_case
	expect 0 unwindfuzz edit sample.uwf --set '[sp+8]=1' -o edited.uwf
	lacks err warning
	expect 0 unwindfuzz edit sample.uwf --set '[sp-0x8000]=1' -o edited.uwf
	has err '^warning: the word at 0x[0-9a-f]+ was not captured'
	expect 0 unwindfuzz edit sample.uwf --set pc=0x423 -o bad.uwf
	expect 0 unwindfuzz minimize -t libgcc bad.uwf -o small.uwf
	refuses 'lacks the page of .*libc' unwindfuzz edit small.uwf -o refused.uwf \
		--set "[$(unwindfuzz ls --json sample.uwf | jq -r .regs.pc)]=0"
	[ ! -e refused.uwf ]
}

test_rr_alternate_stacks_and_callers_inside_rr() {
	need_paranoia_at_most 1
	imports_the_alternate_stack
	imports_a_caller_inside_rr
}

test_rr_a_replaced_library() {
	imports_a_replaced_library
}

test_rr_stacks_are_read_directly() {
	reads_stacks_directly
}
