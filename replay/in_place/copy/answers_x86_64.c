#include "replay/in_place/copy/answers.h"

#include "base/random.h"
#include "core/arch/arch_x86_64.h"

#include <string.h>

enum { BLOCKS_OWN_SIGNAL = 1, WAS_MISLED = 2 };

/** Of all that an answer may rest on, and only a halt can change. */
static uint64_t key_of_surroundings(const struct uwf_handler_run *run)
{
	const struct uwf_copy *copy = run->copy;
	uint64_t sp = uwf_snapshot_sp(copy->snapshot);
	const uint64_t facts[] = {
		copy->layout_count,
		copy->entry.pid,
		copy->entry.tid,
		copy->entry.mask,
		copy->snapshot->signal,
		uwf_range_has(copy->snapshot->layout->stack_growth, sp) ? uwf_page_floor(sp) : 0,
	};
	uint64_t key = 0;
	UWF_EACH(fact, facts, UWF_COUNT(facts))
		key = uwf_mix(key, *fact);
	UWF_EACH(change, copy->pages.changes, copy->pages.change_count)
		key = uwf_mix(uwf_mix(uwf_mix(key, change->range.start), change->range.size),
			      (uint64_t)change->mask << 32 | change->flags);
	return key;
}

static struct uwf_call_state state_of(const struct uwf_handler_run *run)
{
	return (struct uwf_call_state){run->mask,
				       (run->blocks_own_signal ? BLOCKS_OWN_SIGNAL : 0U) |
					       (run->was_misled ? WAS_MISLED : 0U)};
}

void uwf_answer_init(struct uwf_answer *answer, const struct uwf_handler_run *run,
		     size_t argument_count)
{
	*answer = (struct uwf_answer){
		.is_unique = !run->uses_answers,
		.asked = {.key = key_of_surroundings(run),
			  .state = state_of(run),
			  .sp = uwf_run_reg(run, UWF_RSP),
			  .number = uwf_run_reg(run, UWF_RAX)},
		.argument_count = argument_count,
	};
	uwf_regs_get_arguments(&run->sandbox->regs, answer->asked.arguments);
}

void uwf_answer_note_read(struct uwf_answer *answer, struct uwf_range range, const void *bytes)
{
	// The stub writes only when it has read all.
	answer->is_unique |= answer->written.size || range.size > UWF_ANSWER_READ_MAX_SIZE ||
			     answer->read_count == UWF_ANSWER_READS_MAX;
	if (answer->is_unique || !range.size)
		return;
	struct uwf_answer_read *read = &answer->reads[answer->read_count++];
	read->range = range;
	memcpy(read->bytes, bytes, range.size);
}

void uwf_answer_note_write(struct uwf_answer *answer, struct uwf_range range, const void *bytes)
{
	answer->is_unique |= answer->written.size || range.size > UWF_ANSWER_WRITE_MAX_SIZE;
	if (answer->is_unique)
		return;
	answer->written = range;
	memcpy(answer->written_bytes, bytes, range.size);
}

/** As the stub does. */
static uint64_t mix_bytes(uint64_t key, const void *start, size_t size)
{
	for (const uint8_t *at = start; size;) {
		size_t width = size < UWF_WORD_SIZE ? 1 : UWF_WORD_SIZE;
		key = uwf_mix(key, uwf_le_load(at, width));
		at += width;
		size -= width;
	}
	return key;
}

static void put_step(const struct uwf_sandbox *sandbox, struct uwf_answer_step step)
{
	uint64_t off = UWF_STUBS_ANSWERS + step.key % UWF_ANSWER_STEP_COUNT * sizeof(step);
	uwf_sandbox_write(sandbox, sandbox->stubs_addr + off, &step, sizeof(step));
}

void uwf_answers_add(struct uwf_handler_run *run, const struct uwf_answer *answer)
{
	struct uwf_copy *copy = run->copy;
	struct uwf_sandbox *sandbox = run->sandbox;
	uint64_t number = answer->asked.number;
	if (answer->is_unique || run->over || copy->pages.gap.found ||
	    number >= UWF_ANSWERED_NUMBER_COUNT)
		return;
	bool is_in_stub = uwf_run_reg(run, UWF_RIP) - sandbox->stubs_addr < UWF_STUBS_SIZE;
	if (!is_in_stub && !uwf_call_sites_patch(&copy->call_sites, &copy->pages, number))
		return;
	uwf_sandbox_write(sandbox, sandbox->stubs_addr + UWF_STUBS_ARGUMENT_COUNTS + number,
			  &(uint8_t){(uint8_t)answer->argument_count}, 1);
	uint64_t key = mix_bytes(0, &answer->asked,
				 offsetof(struct uwf_asked_call, arguments) +
					 answer->argument_count * UWF_WORD_SIZE);
	UWF_EACH(read, answer->reads, answer->read_count) {
		put_step(sandbox, (struct uwf_answer_step){.key = key,
							   .addr = read->range.start,
							   .size = (uint32_t)read->range.size});
		key = mix_bytes(key, read->bytes, read->range.size);
	}
	struct uwf_answer_step last = {.key = key,
				       .addr = answer->written.start,
				       .size = (uint32_t)answer->written.size,
				       .is_last = 1,
				       .state = state_of(run),
				       .result = uwf_run_reg(run, UWF_RAX)};
	memcpy(last.bytes, answer->written_bytes, sizeof(last.bytes));
	put_step(sandbox, last);
}

void uwf_answers_begin(struct uwf_handler_run *run)
{
	struct uwf_copy *copy = run->copy;
	// A signal that comes again counts the handler's calls and instructions.
	run->uses_answers = !run->exact && !run->awaits_reentry;
	// In another layout, the program may have mapped something where a trampoline is.
	if (!run->uses_answers || copy->patched_layout_count != copy->layout_count)
		uwf_call_sites_restore(&copy->call_sites, &copy->pages);
	copy->patched_layout_count = copy->layout_count;
}

struct uwf_halt uwf_answers_resume(struct uwf_handler_run *run, enum uwf_sandbox_mode mode)
{
	struct uwf_sandbox *sandbox = run->sandbox;
	if (!run->copy->call_sites.count)
		return sandbox->resume(sandbox, mode);
	uint64_t addr = sandbox->stubs_addr + UWF_STUBS_ASKED;
	struct uwf_asked_call asked = {key_of_surroundings(run), state_of(run), .sp = 0};
	size_t size = offsetof(struct uwf_asked_call, sp);
	if (memcmp(&asked, &run->shared_call, size) != 0)
		uwf_sandbox_write(sandbox, addr, &asked, size);
	struct uwf_halt halt = sandbox->resume(sandbox, mode);
	if (!uwf_sandbox_read(sandbox, addr, &run->shared_call, size))
		return halt;
	run->mask = run->shared_call.state.mask;
	run->blocks_own_signal = run->shared_call.state.flags & BLOCKS_OWN_SIGNAL;
	run->was_misled = run->shared_call.state.flags & WAS_MISLED;
	return halt;
}
