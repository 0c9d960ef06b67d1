/** Seeded branch traces of a made-up program, and the damage that the field does to them. */
#pragma once

#include "base/random.h"
#include "core/branch/branch.h"
#include "tests/unit/sample.h"

#include <string.h>

enum { TRACE_MAX_COUNT = 256, TRACE_PLACE_COUNT = 12, TRACE_START_NS = 1000000000 };

struct trace {
	struct uwf_random random;
	struct uwf_names *names;
	struct uwf_branch_location places[TRACE_PLACE_COUNT];
	struct uwf_branch_record records[TRACE_MAX_COUNT];
	size_t count;
};

static inline size_t trace_pick(struct trace *trace, size_t limit)
{
	return uwf_random_below(&trace->random, limit);
}

static inline struct uwf_branch_location trace_place(struct trace *trace)
{
	return trace->places[trace_pick(trace, TRACE_PLACE_COUNT)];
}

/** Odd places are in the kernel, and the last two have no symbol. */
static inline void trace_init(struct trace *trace, struct uwf_names *names, uint64_t seed)
{
	static const char *const symbols[TRACE_PLACE_COUNT] = {
		"main",
		"do_syscall_64",
		"gogo",
		"asm_exc_page_fault",
		"runtime.mcall",
		"operator+(a const&, b (*)(int))",
		"<F as Fn>::{{closure}} => x",
		"f+0x10",
		"caf\xc3\xa9 \xff",
		"memcpy@plt",
	};
	trace->random.state = seed;
	trace->names = names;
	trace->count = 0;
	for (size_t i = 0; i < TRACE_PLACE_COUNT; i++)
		trace->places[i] = (struct uwf_branch_location){
			.addr = (i % 2 ? UINT64_C(0xffffffff81000000) : 0x400000) + i * 0x100,
			.symbol_off = symbols[i] ? uwf_random_next(&trace->random) >> (i * 6) : 0,
			.symbol = symbols[i] ? uwf_names_intern_text(names, symbols[i]) : NULL,
			.dso = uwf_names_intern_text(names,
						     i % 3 ? "/a b/c++.so (deleted)" : "[vdso]"),
		};
}

static inline struct uwf_branch_record trace_branch(struct trace *trace, enum uwf_branch_kind kind,
						    struct uwf_branch_location to)
{
	return (struct uwf_branch_record){.kind = kind, .from = trace_place(trace), .to = to};
}

/** Adds a sound run of one thread, with calls, tail calls, system calls and interrupts. */
static inline void trace_add_run(struct trace *trace, int32_t tid, size_t count)
{
	static const enum uwf_branch_kind entries[] = {UWF_BRANCH_CALL, UWF_BRANCH_CALL,
						       UWF_BRANCH_SYSCALL, UWF_BRANCH_HW_INT};
	static const enum uwf_branch_kind exits[] = {UWF_BRANCH_RETURN, UWF_BRANCH_RETURN,
						     UWF_BRANCH_SYSRET, UWF_BRANCH_IRET};
	struct uwf_branch_location stack[TRACE_MAX_COUNT] = {trace->places[0]};
	size_t ways[TRACE_MAX_COUNT] = {0}, top = 0, step_limit = (size_t)2 << trace_pick(trace, 6);
	for (uint64_t ns = TRACE_START_NS; count--; ns += trace_pick(trace, step_limit)) {
		enum uwf_branch_kind kind = UWF_BRANCH_JCC;
		size_t choice = trace_pick(trace, 8);
		if (choice < 3) {
			stack[++top] = trace_place(trace);
			ways[top] = trace_pick(trace, UWF_COUNT(entries));
			kind = entries[ways[top]];
		} else if (choice < 6 && top) {
			kind = exits[ways[top--]];
		} else if (choice == 6) {
			stack[top] = trace_place(trace);
			kind = UWF_BRANCH_JMP;
		}
		struct uwf_branch_record *record = &trace->records[trace->count++];
		*record = trace_branch(trace, kind, stack[top]);
		record->pid = 7;
		record->tid = tid;
		record->ns = ns;
	}
}

/** A record of any type, kind and flags. */
static inline struct uwf_branch_record trace_stray(struct trace *trace)
{
	struct uwf_branch_record record = {0};
	size_t choice = trace_pick(trace, 16);
	if (choice < 3) {
		record.type = UWF_BRANCH_TYPE_ERROR;
		record.text = uwf_names_intern_text(trace->names, "Overflow packet");
		record.untimed = choice == 0;
		record.from.addr = choice == 1 ? 0 : trace_place(trace).addr;
		record.error_type = 1, record.error_code = 7, record.error_cpu = -1;
	} else if (choice == 3) {
		record.type = UWF_BRANCH_TYPE_SAMPLE;
		record.event = uwf_names_intern_text(trace->names, "cycles:u");
		record.period = trace_pick(trace, 100000);
		record.stack_count = trace_pick(trace, 6);
		record.stack = &trace->places[trace_pick(trace, 3) + 6 - record.stack_count];
	} else if (choice == 4) {
		bool is_sync = trace_pick(trace, 2);
		record.type = is_sync ? UWF_BRANCH_TYPE_SYNC : UWF_BRANCH_TYPE_EVENT;
		record.event = uwf_names_intern_text(trace->names, is_sync ? "psb" : "cbr");
		record.text = uwf_names_intern_text(trace->names, "cbr: 46 freq: 4606 MHz (159%)");
	} else {
		static const enum uwf_branch_kind unmatched[] = {UWF_BRANCH_RETURN,
								 UWF_BRANCH_IRET};
		size_t kind = choice < 9 ? unmatched[choice % 2]
					 : trace_pick(trace, UWF_BRANCH_KIND_COUNT);
		record = trace_branch(trace, (enum uwf_branch_kind)kind, trace_place(trace));
		if (choice % 3 == 0 || !kind)
			record.flags = 1 + (uint32_t)trace_pick(trace, 3);
		if (choice > 13)
			record.flags |= (uint32_t)trace_pick(trace, 32) * UWF_BRANCH_IN_TRANSACTION;
	}
	return record;
}

static inline void trace_insert_stray(struct trace *trace, size_t index)
{
	if (trace->count == TRACE_MAX_COUNT)
		return;
	struct uwf_branch_record *at = &trace->records[index], stray = trace_stray(trace);
	stray.pid = at->pid;
	stray.tid = at->tid;
	stray.ns = stray.untimed ? 0 : at->ns;
	memmove(at + 1, at, (trace->count++ - index) * sizeof(*at));
	*at = stray;
}

static inline void trace_remove(struct trace *trace, size_t index, size_t count)
{
	if (count == trace->count)
		return;
	trace->count -= count;
	memmove(&trace->records[index], &trace->records[index + count],
		(trace->count - index) * sizeof(*trace->records));
}

/** Does one kind of damage to a trace that is not empty, and leaves it so. */
static inline void trace_damage(struct trace *trace)
{
	size_t index = trace_pick(trace, trace->count);
	size_t count = 1 + trace_pick(trace, trace->count - index);
	struct uwf_branch_record *at = &trace->records[index];
	uint64_t ns = at->ns, shift = trace_pick(trace, 40);
	size_t choice = trace_pick(trace, 24);
	if (choice == 0)
		trace_remove(trace, index, count);
	else if (choice == 1)
		trace_remove(trace, 0, index);
	else if (choice > 8)
		trace_insert_stray(trace, index);
	for (size_t i = 0; i < count && choice >= 2 && choice <= 8; i++) {
		if (choice == 2 && trace_pick(trace, 2))
			at[i].tid = (int32_t)trace_pick(trace, 4) - 1;
		else if (choice == 3 && i < 5 && at[i].type == UWF_BRANCH_TYPE_BRANCH)
			at[i].flags |= UWF_BRANCH_IN_TRANSACTION;
		else if (at[i].untimed)
			continue;
		else if (choice == 4 || choice == 5)
			at[i].ns = ns;
		else if (choice == 6)
			at[i].ns -= shift;
		else if (choice == 7 && i == 0)
			at[i].ns = shift % 8 ? ns + shift : UINT64_MAX - shift;
		else if (choice == 8)
			at[i].ns += shift;
	}
}

static inline void trace_make_damaged(struct trace *trace, struct uwf_names *names, uint64_t seed)
{
	trace_init(trace, names, seed);
	for (size_t runs = 1 + trace_pick(trace, 2); runs; runs--)
		trace_add_run(trace, (int32_t)runs,
			      1 + trace_pick(trace, 2U << trace_pick(trace, 6)));
	for (size_t left = 1 + trace_pick(trace, 40); left; left--)
		trace_damage(trace);
}
