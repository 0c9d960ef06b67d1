#include "capture/rr/memory.h"

#include "capture/maps_edit.h"
#include "capture/stacks.h"

#include <fcntl.h>

static void forget_layouts(struct uwf_rr_memory *memory)
{
	uwf_layout_unref(UWF_TAKE(memory->layouts[false]));
	uwf_layout_unref(UWF_TAKE(memory->layouts[true]));
}

void uwf_rr_memory_deinit(struct uwf_rr_memory *memory)
{
	uwf_maps_deinit(&memory->maps);
	uwf_stack_walker_destroy(memory->walker);
	forget_layouts(memory);
}

static size_t read_memory(void *memory, uint64_t addr, uint8_t *buf, size_t size)
{
	return uwf_rr_session_read(((struct uwf_rr_memory *)memory)->session, addr, buf, size);
}

static int open_file(void *context, const struct uwf_maps_entry *entry)
{
	const struct uwf_rr_memory *memory = context;
	const struct uwf_rr_file *file =
		uwf_rr_trace_find_file(memory->trace, entry, memory->signal->event);
	return file ? open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

static struct uwf_error *set_layout(struct uwf_rr_memory *memory, bool with_rr,
				    struct uwf_snapshot *snapshot)
{
	if (!memory->maps.count || memory->maps_version != memory->signal->maps_version) {
		forget_layouts(memory);
		memory->maps_version = memory->signal->maps_version;
		UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
		UWF_TRY(uwf_rr_session_maps(memory->session, memory->image->pid, &text));
		uwf_maps_deinit(&memory->maps);
		uwf_maps_add_text(&memory->maps, uwf_bytes_text(&text));
	}
	if (!memory->layouts[with_rr]) {
		UWF_AUTO(uwf_maps_deinit) struct uwf_maps maps = {0};
		uwf_maps_copy(&maps, &memory->maps);
		uwf_rr_trace_tidy_maps(memory->trace, memory->image, with_rr, &maps);
		UWF_TRY(uwf_placer_build(memory->placer, &memory->process, &maps,
					 &memory->layouts[with_rr]));
	}
	uwf_layout_unref(snapshot->layout);
	snapshot->layout = uwf_layout_ref(memory->layouts[with_rr]);
	return NULL;
}

struct outside_search {
	const struct uwf_snapshot *snapshot;
	bool found;
};

static void check_context(void *context, const struct uwf_signal_frame *frame)
{
	struct outside_search *search = context;
	const struct uwf_layout *layout = search->snapshot->layout;
	const struct uwf_arch *arch = search->snapshot->arch;
	search->found |= !uwf_layout_find_mapping(layout, frame->regs.value[arch->pc_reg]) ||
			 !uwf_layout_find_mapping(layout, frame->regs.value[arch->sp_reg]);
}

/** With its syscall buffer, and in place of the vdso, rr runs its own code in the program. */
static bool may_be_inside_rr(const struct uwf_snapshot *snapshot)
{
	struct outside_search search = {snapshot, false};
	check_context(&search, &(struct uwf_signal_frame){.regs = snapshot->regs});
	for (size_t i = 0; i < snapshot->memory.count && !search.found; i++)
		uwf_stacks_each_signal_frame(snapshot->arch, snapshot->memory.regions[i],
					     check_context, &search);
	return search.found;
}

static bool go_on(void *context, uint64_t pc, uint64_t sp)
{
	(void)context, (void)pc, (void)sp;
	return true;
}

static bool unwinds_to_the_end(struct uwf_rr_memory *memory, const struct uwf_snapshot *snapshot)
{
	if (!memory->walker || uwf_id_compare(&memory->walker_layout_id, &snapshot->layout->id)) {
		uwf_stack_walker_destroy(memory->walker);
		memory->walker = uwf_stack_walker_create(snapshot->arch, &memory->process,
							 &memory->maps, snapshot->layout);
		memory->walker_layout_id = snapshot->layout->id;
	}
	return uwf_stack_walk(memory->walker, &snapshot->regs, go_on, NULL);
}

/**
 * rr's library wraps some functions of libc, and so is their caller. Most addresses of it on a
 * stack are left over from finished calls, which shows when the stack unwinds without that library.
 */
static bool may_return_to_rr(struct uwf_rr_memory *memory, const struct uwf_snapshot *snapshot)
{
	UWF_EACH(entry, memory->maps.entries, memory->maps.count)
		if (entry->mapping.flags & UWF_MAP_EXEC && uwf_rr_is_own_library(&entry->mapping) &&
		    uwf_stacks_may_return_to(snapshot, entry->mapping.range))
			return !unwinds_to_the_end(memory, snapshot);
	return false;
}

struct uwf_error *uwf_rr_memory_take(struct uwf_rr_memory *memory,
				     const struct uwf_rr_signal *signal,
				     struct uwf_snapshot *snapshot)
{
	memory->signal = signal;
	memory->image = &memory->trace->images[signal->image];
	memory->process = (struct uwf_process){
		memory, read_memory, open_file, UWF_DEFAULT_STACK_LIMIT, memory->image->initial_sp,
		false};
	UWF_TRY(set_layout(memory, false, snapshot));
	uwf_stacks_capture(snapshot, &memory->process);
	if (!may_be_inside_rr(snapshot) && !may_return_to_rr(memory, snapshot))
		return NULL;
	UWF_TRY(set_layout(memory, true, snapshot));
	uwf_memory_deinit(&snapshot->memory);
	uwf_stacks_capture(snapshot, &memory->process);
	return NULL;
}
