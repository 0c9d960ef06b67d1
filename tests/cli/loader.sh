# shellcheck shell=bash

test_dlopen_and_dladdr_see_a_recorded_library_that_is_gone() {
	local style
	cat >gone.c <<-'END'
		int before(int n) { return n + 1; }
		void trap(void) { __asm__("nop; int3; nop"); }
		int after(int n) { return n + 2; }
	END
	cat >main.c <<-'END'
		#include <signal.h>
		#include <stdio.h>
		void trap(void);
		static void ignore(int signal) {}
		int main(void) { signal(SIGTRAP, ignore); trap(); printf("%p\n", trap); }
	END
	for style in gnu sysv; do
		cc -shared -fPIC -Wl,-soname,libgone.so.1,--hash-style=$style gone.c -o libgone.so.1.2
		ln -s libgone.so.1.2 libgone.so.1
		cc -fPIE -pie main.c libgone.so.1 -Wl,-rpath,"$PWD" -o main
		unwindfuzz record -c $style -- ./main >printed
		rm libgone.so.*
		LIBRARY=libgone.so.1 expect 0 unwindfuzz replay -c $style -t "$PLUGINS/wary.so" --json
		holds "map([.frames[].pc]) == [[\"$(<printed)\", \"$(<printed)\", \"0x0\"]]"
	done
}
