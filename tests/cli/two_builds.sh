# shellcheck shell=bash
# shellcheck disable=SC2016 # The dollars are jq's.

# target.so, and stripped builds of its library: old.so fails on r12 = 101 and 102, new.so on 102 and 103
# at other offsets, and good.so never. On 101, aborts.so aborts and curious.so reads what no case has.
make_builds() {
	local name flags
	cat >walk.c <<-'END'
		__attribute__((noinline)) static void padding(void) { __asm__(".fill " PADDING ", 1, 0x90"); }
		__attribute__((noinline)) static void first(void) { *(volatile char *)8 = 0; }
		__attribute__((noinline)) static void second(void) { *(volatile char *)16 = 0; }
		__attribute__((noinline)) static void third(void) { *(volatile char *)24 = 0; }
		void walk(long r12, volatile char *uncaptured) {
			padding();
			if (r12 == 101 && FAULTS & 8) __builtin_abort();
			if (r12 == 101 && FAULTS & 16) (void)*uncaptured;
			if (r12 == 101 && FAULTS & 1) first();
			if (r12 == 102 && FAULTS & 2) second();
			if (r12 == 103 && FAULTS & 4) third();
		}
	END
	while read -r name flags; do
		# shellcheck disable=SC2086 # two options
		cc -shared -fPIC -s -Wl,-soname,libwalk.so $flags walk.c -o "$name"
	done <<-'END'
		old.so -DFAULTS=3 -DPADDING="1"
		new.so -DFAULTS=6 -DPADDING="300"
		aborts.so -DFAULTS=8 -DPADDING="1"
		curious.so -DFAULTS=16 -DPADDING="1"
		good.so -DFAULTS=0 -DPADDING="1"
	END
	cp old.so libwalk.so
	cc -shared -fPIC -D_GNU_SOURCE -I"$ROOT/include" -x c - -o target.so -L. -lwalk -Wl,-rpath,"$PWD" <<-'END'
		#include "unwindfuzz.h"
		#include <ucontext.h>
		void walk(long, char *);
		static void handler(int signal, siginfo_t *info, void *context) {
			greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
			walk(regs[REG_R12], (char *)regs[REG_R13]);
			uwf_frame_report(regs[REG_RIP], regs[REG_RSP]);
		}
		const struct uwf_target uwf_target = {.size = sizeof(uwf_target), .name = "walker", .library = "libwalk.so", .handler = handler};
	END
	sample_case
	local stack_start
	stack_start=$(unwindfuzz show --json sample.uwf | jq -r '.mappings[] | select(.name == "[stack]").addr')
	for name in 1 2 3; do
		expect 0 unwindfuzz edit sample.uwf --set "r13=$stack_start" --set "r12=10$name" -o "$name.uwf"
	done
}

test_causes_are_fixed_remain_or_are_new() {
	make_builds
	local compare=(unwindfuzz replay -t ./target.so --library ./old.so)
	expect 1 "${compare[@]}" --library ./new.so --json sample.uwf {1,2,3,2}.uwf --sarif r.sarif
	holds 'map([.status, .old.case, .new.case, .cases.failing, .cases.fixed]) ==
		[["new", null, "3.uwf", 1, 0], ["remains", "2.uwf", "2.uwf", 2, 0], ["fixed", "1.uwf", null, 0, 1]] and
		(.[1] | .old.signature != .new.signature and .old.cause.id != .new.cause.id)'
	has err 'causes: 1 fixed, 1 remaining, 1 new'
	equal "$(jq -c '[.runs[0].results[].properties.command | test("--library ./new.so")]' r.sarif)" '[true,true]'
	jq -r 'select(.new) | "\(.new.cause.id) reported"' out >known
	expect 0 "${compare[@]}" --library ./new.so --known known {1,2,3}.uwf
	expect 1 "${compare[@]}" --library ./new.so 2.uwf
	has out '^remains   walker trusts an edited value'
	expect 0 "${compare[@]}" --library ./good.so {1,2,3}.uwf
	equal "$(grep -c '^fixed' out)" 2
	expect 1 "${compare[@]}" --library ./aborts.so --json 1.uwf
	holds 'map(.status) == ["new", "fixed"]'
	refuses '1 cause lack' "${compare[@]}" --library ./curious.so 1.uwf 2.uwf
	has out '^untested '

	expect 1 "${compare[@]}" --library ./libwalk.so 1.uwf
	has err 'both libraries have the build-id'
	refuses 'at most twice' "${compare[@]}" --library ./new.so --library ./good.so 1.uwf
	refuses 'one target' "${compare[@]}" --library ./new.so -t libgcc 1.uwf
	refuses 'none.so' "${compare[@]}" --library ./none.so 1.uwf
}

test_a_saved_finding_tells_a_fix_from_a_move() {
	make_builds
	expect 0 unwindfuzz minimize -t ./target.so --library ./old.so 2.uwf -o saved.uwf
	expect 1 unwindfuzz replay -t ./target.so --library ./new.so saved.uwf
	has err 'and still fails that way, at another place: walker:crash:'
	expect 0 unwindfuzz replay -t ./target.so --library ./good.so saved.uwf
	has err 'and passes now'
}
