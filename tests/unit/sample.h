/** cmocka, and a small made-up process for unit tests to work on. */
#pragma once

#include "base/observer.h"
#include "core/case.h"

// cmocka.h needs these before it.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

// cmocka 2 deprecates assert_in_range(), and cmocka 1.1 lacks what replaces it.
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>

/** Three pages of a module, of which the second was not kept. Then a guard, and a stack. */
#define SAMPLE_CODE UINT64_C(0x400000)
#define SAMPLE_GUARD UINT64_C(0x500000)
#define SAMPLE_STACK UINT64_C(0x7000000)
#define SAMPLE_STACK_END (SAMPLE_STACK + 0x2000)
/** Eight words are captured from here. Word N holds @seed + N, but for a frame record at 2 and 3.
 */
#define SAMPLE_SP (SAMPLE_STACK + 0x1800)

/** Sealed, with only pc, sp and fp known. */
struct uwf_snapshot *sample_snapshot(uint64_t seed);

#define SAMPLE_LIBC UINT64_C(0x10000000)
/** The same with this machine's C library as its second module, and its pc in hsearch_r(). */
struct uwf_snapshot *sample_in_libc(void);

/** Counts problems in sample_problem_count. */
extern const struct uwf_observer sample_observer;
extern size_t sample_problem_count;

void assert_succeeds(struct uwf_error *err);
void assert_fails_with(struct uwf_error *err, const char *part);
