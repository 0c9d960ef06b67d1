# shellcheck shell=bash
# What the tests of faithful capture share between sources, and between versions of rr.

# ./reloader WAY: loads 200.so and then 1000.so, both as plug.so, and each takes a signal. The two
# differ only in the size of a frame, and have the same date.
build_reloader() {
	cat >plug.c <<-'END'
		#include <signal.h>
		int run(void) { volatile char room[SIZE]; for (int i = 0; i < SIZE; i++) room[i] = 'A'; raise(SIGUSR1); return room[0]; }
	END
	cat >reloader.c <<-'END'
		#include <dlfcn.h>
		#include <fcntl.h>
		#include <signal.h>
		#include <string.h>
		#include <sys/stat.h>
		#include <unistd.h>
		static void load(const char *path, const char *way) {
			static char bytes[1 << 16];
			if (strcmp(way, "overwrite") != 0) unlink("plug.so");
			int from = open(path, O_RDONLY), to = open("plug.so", O_WRONLY | O_CREAT, 0755);
			if (write(to, bytes, read(from, bytes, sizeof(bytes))) <= 0) _exit(1);
			futimens(to, (struct timespec[]){{1}, {1}});
			close(to);
			usleep(30000);
			void *library = dlopen("./plug.so", RTLD_NOW);
			if (strcmp(way, "delete") == 0) unlink("plug.so");
			((int (*)(void))dlsym(library, "run"))();
			dlclose(library);
		}
		static void handle(int signal) {}
		int main(int argc, char **argv) { signal(SIGUSR1, handle); load("200.so", argv[1]); load("1000.so", argv[1]); }
	END
	for size in 200 1000; do
		cc -O1 -shared -fPIC -DSIZE=$size plug.c -o $size.so
	done
	cc reloader.c -o reloader -ldl
}

# has_both_builds CORPUS
has_both_builds() {
	expect 0 unwindfuzz replay -c "$1" -t libgcc --json
	holds 'length == 2 and all(.verdict == "ok" and any(.frames[]; .symbol == "main"))'
	show_all "$1"
	jq -r '.modules[] | select(.path | test("plug")) | .build_id' out |
		same - <(readelf -n 200.so 1000.so | awk '/Build ID/ { print $3 }')
}

# A handler on an alternate stack aborts. That second signal has no frame to tell of the stack.
imports_the_alternate_stack() {
	for place in heap local; do
		rr_record "$place" "$PROGRAMS/aborting" "$place" || true
		expect 0 unwindfuzz import "$place" -c "$place-corpus"
		show_all "$place-corpus"
		holds 'map(.signal) == [11, 6] and all(.signal_stack.size == 32768)'
		unpacked "$place-corpus"
		lacks content 'SECRET-IN-THE-HEAP'
		expect 0 unwindfuzz replay -c "$place-corpus" -t libgcc --json
		holds 'all(.verdict == "ok" and any(.frames[]; .symbol == "main"))'
	done
}

imports_a_caller_inside_rr() {
	rr_record mutex "$PROGRAMS/aborting" mutex || true
	expect 0 unwindfuzz import mutex -c mutex-corpus
	expect 0 unwindfuzz replay -c mutex-corpus -t libgcc --json
	holds 'all(.verdict == "ok" and .frames[0].module == "libc.so.6" and
		any(.frames[]; .module == "librrpreload.so") and any(.frames[]; .symbol == "main"))'
}

imports_a_replaced_library() {
	build_reloader
	for way in replace delete; do
		rr_record "$way" ./reloader "$way"
		expect 0 unwindfuzz import "$way" -c "$way-corpus"
		has_both_builds "$way-corpus"
	done
}

# The stacks come from the replayed process, and are those that rr's protocol gives.
reads_stacks_directly() {
	rr_record burst "$PROGRAMS/witness" burst 20 >printed
	cat >count.c <<-'END'
		#include <dlfcn.h>
		#include <stdlib.h>
		#include <sys/uio.h>
		#include <unistd.h>
		__attribute__((constructor)) static void hide(void) { unsetenv("LD_PRELOAD"); }
		ssize_t process_vm_readv(pid_t pid, const struct iovec *to, unsigned long count, const struct iovec *from, unsigned long n, unsigned long flags) {
			__typeof__(process_vm_readv) *real = dlsym(RTLD_NEXT, "process_vm_readv");
			ssize_t got = getenv("REFUSE") ? -1 : real(pid, to, count, from, n, flags);
			return got > 0 && write(2, "read directly\n", 14) < 0 ? -1 : got;
		}
	END
	cc -D_GNU_SOURCE -shared -fPIC count.c -o count.so -ldl
	# Its version is no guide.
	# shellcheck disable=SC2016 # the script expands these
	printf '#!/bin/sh\n[ "$1" != --version ] || exec echo rr version 5.42.0\nexec "%s" "$@"\n' "$RR" >other-rr
	chmod +x other-rr
	local preload=(env UNWINDFUZZ_RR=./other-rr "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0" LD_PRELOAD=./count.so)
	expect 0 "${preload[@]}" unwindfuzz import burst -c direct
	[ "$(grep -c '^read directly' err)" -ge 20 ] || fail "the stacks came through rr's protocol"
	REFUSE=1 expect 0 "${preload[@]}" unwindfuzz import burst -c by-protocol
	same_tree direct by-protocol
}

# imports_in_one_replay: `trace`, however many processes it has.
imports_in_one_replay() {
	printf '#!/bin/sh\necho "$*" >>rr-calls\nexec "%s" "$@"\n' "$RR" >counted-rr
	chmod +x counted-rr
	UNWINDFUZZ_RR=./counted-rr expect 0 unwindfuzz import trace
	equal "$(grep -c '^replay' rr-calls)" 1
}
