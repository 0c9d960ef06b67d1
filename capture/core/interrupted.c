#include "capture/core/interrupted.h"

#include "base/text.h"
#include "capture/maps_edit.h"
#include "core/arch/arch_aarch64.h"
#include "core/arch/arch_x86_64.h"

enum {
	FRAME_MAX_SIZE = 32 << 10,
	SCAN_MAX_SIZE = 8 << 20,
	// The kernel's siginfo is this long, and it clears the rest of the user's.
	SIGINFO_USED_SIZE = 48,
};

/** What `struct uwf_signal_frame` leaves out, as offsets from the frame's start. */
static const struct frame_shape {
	const struct uwf_arch *arch;
	/** How many bytes are needed to recognize a frame. */
	size_t head_size;
	uint64_t blocked_off, siginfo_off;
} shapes[] = {
	{&uwf_arch_x86_64, UWF_X86_64_FRAME_SIGINFO + 2 * UWF_SIGINFO_SIZE,
	 UWF_X86_64_FRAME_SIGINFO - UWF_WORD_SIZE, UWF_X86_64_FRAME_SIGINFO},
	{&uwf_arch_aarch64, UWF_AARCH64_FRAME_RECORDS + UWF_FPSIMD_SIZE, UWF_AARCH64_FRAME_BLOCKED,
	 0},
};

struct hunt {
	struct uwf_core_search *search;
	const struct frame_shape *shape;
	const struct uwf_core_context *inner;
	/** Unwinding has shown that there is no signal frame below this address. */
	uint64_t sp;
	struct uwf_bytes buffer;
	/** Gets a snapshot when the search succeeds. */
	struct uwf_core_context outer;
};

static struct uwf_reader read_memory(struct hunt *hunt, uint64_t addr, size_t size)
{
	hunt->buffer.size = 0;
	uint8_t *bytes = uwf_bytes_extend(&hunt->buffer, size);
	return uwf_reader_over(bytes, uwf_core_read(hunt->search->core, addr, bytes, size));
}

/** The kernel writes a siginfo only with SA_SIGINFO. Otherwise these are stale stack bytes. */
static bool is_siginfo(struct uwf_reader bytes)
{
	uint64_t signal = uwf_reader_peek(bytes, 0, 4);
	bool valid = signal && signal <= UWF_SIGNAL_MAX && !uwf_reader_peek(bytes, 4, 4) &&
		     !uwf_reader_peek(bytes, 12, 4);
	for (uint64_t off = SIGINFO_USED_SIZE; off < UWF_SIGINFO_SIZE; off += UWF_WORD_SIZE)
		valid &= !uwf_reader_peek(bytes, off, UWF_WORD_SIZE);
	return valid;
}

static void take_signal(struct uwf_snapshot *snapshot, struct uwf_reader siginfo,
			uint64_t newly_blocked)
{
	// A handler runs with its own signal blocked, unless it asks otherwise.
	if (is_siginfo(siginfo)) {
		snapshot->signal = (uint32_t)uwf_reader_peek(siginfo, 0, 4);
		snapshot->has_siginfo = true;
		uwf_reader_copy(&siginfo, snapshot->siginfo, UWF_SIGINFO_SIZE);
	} else if (__builtin_popcountll(newly_blocked) == 1) {
		snapshot->signal = (uint32_t)__builtin_ctzll(newly_blocked) + 1;
	}
}

static void take_frame(struct hunt *hunt, struct uwf_reader bytes,
		       const struct uwf_signal_frame *frame)
{
	const struct uwf_arch *arch = hunt->shape->arch;
	struct uwf_snapshot *snapshot = uwf_snapshot_create(arch);
	uwf_snapshot_take_signal_frame(snapshot, frame);
	if (uwf_regs_has(&hunt->inner->snapshot->regs, arch->thread_pointer_reg))
		uwf_regs_set(&snapshot->regs, arch->thread_pointer_reg,
			     hunt->inner->snapshot->regs.value[arch->thread_pointer_reg]);
	uint64_t blocked = uwf_reader_peek(bytes, hunt->shape->blocked_off, UWF_WORD_SIZE);
	take_signal(snapshot, uwf_reader_slice(bytes, hunt->shape->siginfo_off, UWF_SIGINFO_SIZE),
		    hunt->inner->blocked & ~blocked);
	hunt->outer = (struct uwf_core_context){snapshot, blocked};
}

/** On aarch64 it is in the vdso, or in a page of qemu's, and so in no file. */
static bool may_be_trampoline(const struct hunt *hunt, uint64_t pc)
{
	const struct uwf_maps_entry *code = uwf_maps_find(&hunt->search->core->maps, pc);
	return !code || !code->inode;
}

/** A handler returns to the trampoline. On x86-64, that address starts the frame. */
static bool check_frame(void *context, uint64_t pc, uint64_t sp)
{
	struct hunt *hunt = context;
	hunt->sp = sp;
	uint64_t push_size = hunt->shape->arch->call_push_size, addr = sp - push_size;
	struct uwf_signal_frame frame;
	struct uwf_reader bytes = read_memory(hunt, addr, hunt->shape->head_size);
	if ((push_size ? uwf_reader_peek(bytes, 0, UWF_WORD_SIZE) != pc
		       : !may_be_trampoline(hunt, pc)) ||
	    !hunt->shape->arch->parse_signal_frame(bytes, addr, &frame))
		return true;
	bytes = read_memory(hunt, addr, FRAME_MAX_SIZE);
	if (hunt->shape->arch->parse_signal_frame(bytes, addr, &frame))
		take_frame(hunt, bytes, &frame);
	return false;
}

/** Whether the handler of a frame that unwinding could not reach is still running. */
static bool is_running(struct hunt *hunt, struct uwf_reader bytes, uint64_t addr,
		       const struct uwf_signal_frame *frame)
{
	uint64_t sp = frame->regs.value[hunt->shape->arch->sp_reg];
	if (uwf_range_has(frame->signal_stack, addr) && !uwf_range_has(frame->signal_stack, sp))
		// A later switch to the alternate stack would have overwritten this frame.
		return uwf_range_has(frame->signal_stack, hunt->sp);
	uint64_t before = uwf_reader_peek(bytes, hunt->shape->blocked_off, UWF_WORD_SIZE),
		 now = hunt->inner->blocked;
	bool running = sp - addr <= FRAME_MAX_SIZE && now != before && (now & before) == before;
	hunt->search->doubtful_count += !running;
	return running;
}

static void scan(struct hunt *hunt)
{
	const struct uwf_maps_entry *stack = uwf_maps_find(&hunt->search->core->maps, hunt->sp);
	if (!stack)
		return;
	uint64_t addr = hunt->sp - hunt->sp % UWF_WORD_SIZE;
	struct uwf_reader bytes = read_memory(
		hunt, addr, uwf_min(uwf_range_end(stack->mapping.range) - addr, SCAN_MAX_SIZE));
	for (; bytes.size >= UWF_WORD_SIZE; addr += UWF_WORD_SIZE) {
		struct uwf_signal_frame frame;
		if (hunt->shape->arch->parse_signal_frame(bytes, addr, &frame) &&
		    is_running(hunt, bytes, addr, &frame)) {
			take_frame(hunt, bytes, &frame);
			return;
		}
		uwf_reader_take(&bytes, UWF_WORD_SIZE);
	}
}

bool uwf_core_find_interrupted(struct uwf_core_search *search, const struct uwf_core_context *inner,
			       struct uwf_core_context *outer_out)
{
	struct hunt hunt = {
		.search = search, .inner = inner, .sp = uwf_snapshot_sp(inner->snapshot)};
	UWF_EACH(shape, shapes, UWF_COUNT(shapes))
		if (shape->arch == search->core->arch)
			hunt.shape = shape;
	if (!hunt.shape)
		return false;
	uwf_stack_walk(search->walker, &inner->snapshot->regs, check_frame, &hunt);
	if (!hunt.outer.snapshot)
		scan(&hunt);
	uwf_bytes_deinit(&hunt.buffer);
	if (hunt.outer.snapshot)
		*outer_out = hunt.outer;
	return hunt.outer.snapshot;
}
