# shellcheck shell=bash
# shellcheck source=tests/stepping.sh
. "$ROOT/tests/stepping.sh"

build_measurer() {
	cat >measurer.c <<-'END'
		#include <stdio.h>
		#include <string.h>
		#include <unistd.h>
		static int two(void) { return 2; }
		static void *pick(void) { return two; }
		int chosen(void) __attribute__((ifunc("pick")));
		int measure(char *text) { char copy[8]; return strlen(memcpy(copy, text, 4)) + chosen(); }
		int main(int argc, char **argv)
		{
			int sum = measure("abc");
			for (fclose(fopen("ready", "w")); argc > 1 && access("stop", F_OK);)
				sum = measure("abc"), usleep(1000);
			printf("%d\n", sum);
		}
	END
	cc -fno-builtin "$@" measurer.c -o measurer
}

test_indirect_functions_however_they_are_bound() {
	local flags function
	for flags in -Wl,-z,lazy '-no-pie -Wl,-z,now' -static; do
		# shellcheck disable=SC2086 # They are several words.
		build_measurer $flags
		for function in strlen memcpy chosen; do
			rm -rf corpus
			expect 0 unwindfuzz record --step $function --per-pc 50 -- ./measurer
			equal "$(<out)" 5
			show_all
			saw '[^ ]* measure'
			lacks stacks '^pick'
			agrees_with libgcc
		done
	done
}

test_an_indirect_function_that_was_bound_before_attaching() {
	local function
	build_measurer
	./measurer loops >printed &
	await test -e ready
	for function in memcpy chosen; do
		expect 0 unwindfuzz record --step $function --max 4 -p $!
	done
	touch stop
	wait $!
	equal "$(<printed)" 5
	show_all
	saw 'two measure' 'libc.so.6 measure'
}
