#include "replay/in_place/copy/run.h"

#include "core/arch/arch_x86_64.h"

enum {

	HANDLER_STATE_MAX_SIZE = 1 << 20,
	// No frame is so large that it skips this.
	STACK_MAX_SIZE = 256 << 20,

};

static struct uwf_snapshot *snapshot_handler(const struct uwf_handler_run *run)
{
	const struct uwf_copy *copy = run->copy;
	struct uwf_snapshot *handler_state = uwf_snapshot_create(copy->snapshot->arch);
	handler_state->layout = uwf_layout_ref(copy->snapshot->layout);
	for (unsigned reg = 0; reg <= UWF_RIP; reg++)
		uwf_regs_set(&handler_state->regs, reg, uwf_run_reg(run, reg));
	uint64_t sp = uwf_run_reg(run, UWF_RSP), end = copy->start.frame_addr;
	// A null return address ends the walk at the handler.
	uwf_memory_add(&handler_state->memory, (struct uwf_range){end, UWF_WORD_SIZE},
		       (const uint8_t[UWF_WORD_SIZE]){0});
	if (end - sp > STACK_MAX_SIZE)
		end = sp + HANDLER_STATE_MAX_SIZE / 16;
	// Whatever the handler has stored is in a hot page, and a large frame is mostly in none.
	struct uwf_range stack =
		uwf_range_between(sp - uwf_min(sp, handler_state->arch->red_zone_size), end);
	for (size_t i = copy->pages.hot_count;
	     i-- && uwf_memory_size(&handler_state->memory) < HANDLER_STATE_MAX_SIZE;) {
		uint8_t buf[UWF_PAGE_SIZE];
		struct uwf_range part = uwf_range_overlap(
			stack, (struct uwf_range){copy->pages.hot[i]->addr, UWF_PAGE_SIZE});
		if (part.size && uwf_sandbox_read(run->sandbox, part.start, buf, part.size))
			uwf_memory_add(&handler_state->memory, part, buf);
	}
	return handler_state;
}

void uwf_incident_clear(struct uwf_incident *incident)
{
	uwf_snapshot_unref(incident->handler_state);
	*incident = (struct uwf_incident){0};
}

void uwf_run_note(struct uwf_handler_run *run, struct uwf_incident *incident)
{
	uwf_incident_clear(incident);

	uint64_t depth = run->copy->start.frame_addr - uwf_run_reg(run, UWF_RSP);
	uint64_t pc = uwf_run_reg(run, UWF_RIP);
	bool is_code = uwf_pages_flags(&run->copy->pages, pc) & UWF_MAP_EXEC;
	*incident = (struct uwf_incident){true, uwf_site_key(is_code ? pc : 0, depth),
					  run->exact ? snapshot_handler(run) : NULL};
}

__attribute__((format(printf, 3, 0))) static void
end_with(struct uwf_handler_run *run, enum uwf_run_ending ending, const char *format, va_list args)
{
	if (run->over)
		return;
	run->over = run->seen.abandoned = true;
	run->seen.ending = ending;
	uwf_observation_vdescribe(&run->seen, format, args);
	// Where a hang is interrupted is a matter of chance.
	if (ending != UWF_RUN_UNTESTABLE && ending != UWF_RUN_OVER_TIME)
		uwf_run_note(run, &run->ending_incident);
}

void uwf_run_end(struct uwf_handler_run *run, enum uwf_run_ending ending, const char *format, ...)
{
	UWF_WITH_ARGS(format, end_with(run, ending, format, args));
}

void uwf_run_crash(struct uwf_handler_run *run, struct uwf_fault fault)
{
	if (run->over)
		return;
	if (!run->fault_incident.happened) {
		uwf_run_note(run, &run->fault_incident);
		run->fault = fault;
	}
	run->over = run->seen.abandoned = true;
	run->seen.ending = UWF_RUN_DIED;
	run->seen.fault = run->fault;
	run->ending_incident = run->fault_incident;
	run->fault_incident.handler_state = NULL;
}

void uwf_run_give_up(struct uwf_handler_run *run, enum uwf_run_ending ending, const char *format,
		     ...)
{
	if (run->fault_incident.happened)
		uwf_run_crash(run, run->fault);
	UWF_WITH_ARGS(format, end_with(run, ending, format, args));
}

bool uwf_run_has_switched_stacks(const struct uwf_handler_run *run)
{
	// A stack that is still empty has sp just past its end.
	uint64_t addr = uwf_run_reg(run, UWF_RSP) - 1, frame_addr = run->copy->start.frame_addr;
	const struct uwf_mapping *mapping =
		uwf_layout_find_mapping(run->copy->snapshot->layout, addr);
	if (mapping && mapping->flags & UWF_MAP_WRITE && !uwf_range_has(mapping->range, frame_addr))
		return true;
	return addr - run->sandbox->stubs_addr < UWF_STUBS_SIZE ||
	       (uwf_range_has(run->signal_stack, addr) &&
		!uwf_range_has(run->signal_stack, frame_addr));
}

bool uwf_run_is_stack(const struct uwf_handler_run *run, uint64_t addr)
{
	// A call or a push faults just below sp, and a leaf function works in the red zone.
	uint64_t sp = uwf_run_reg(run, UWF_RSP), frame_addr = run->copy->start.frame_addr;
	uint64_t slack = uwf_arch_x86_64.red_zone_size + UWF_WORD_SIZE;
	return !uwf_run_has_switched_stacks(run) && addr < frame_addr && addr + slack >= sp &&
	       frame_addr - sp <= STACK_MAX_SIZE;
}

uint64_t uwf_run_allowed_size(const struct uwf_handler_run *run)
{
	// A handler that has been entered again has a budget of its own.
	const struct uwf_handler_start *start = &run->copy->start;
	uint64_t outer_size =
		run->nested_frame_addr ? start->frame_addr - run->nested_frame_addr : 0;
	return uwf_min(start->free_size, outer_size + run->limits->stack_budget_size);
}
