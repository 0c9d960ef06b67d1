#include "fuzz/engine/breakpoints.h"

#include "core/arch/arch_x86_64.h"
#include "core/view.h"
#include "replay/breakpoints.h"
#include "replay/worker/channel.h"
#include "replay/worker/current.h"
#include "replay/worker/faults.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FRAME_RIP = UWF_X86_64_FRAME_REGS + 16 * 8, FRAME_EFLAGS = FRAME_RIP + 8 };

static struct {
	struct uwf_range code[UWF_COVERED_RANGES_MAX];
	/** The only thread that may talk to the campaign. */
	pid_t tid;
	bool is_stepping;
	uint32_t noted_count;
} fuzzer;

static struct uwf_shared_coverage *shared_coverage_of(struct uwf_control *control)
{
	return uwf_shared_coverage_of(uwf_shared_state_of(control));
}

void uwf_breakpoints_request(struct uwf_control *control, enum uwf_breakpoint_request request)
{
	// Every answer clears these.
	uint64_t limit_ms = control->limit_ms, has_entered = control->has_entered;
	shared_coverage_of(control)->request = request;
	uwf_channel_send(UWF_MESSAGE_BREAKPOINT, 0);
	uwf_channel_receive();
	control->beat++;
	control->limit_ms = limit_ms;
	control->has_entered = has_entered;
}

/** Another thread, or a fork, gets the file's page back. Returns false for the target's own trap.
 */
static bool drop_page(uint64_t addr)
{
	madvise((void *)uwf_page_floor(addr), UWF_PAGE_SIZE, MADV_DONTNEED);
	return *(volatile char *)addr != *uwf_arch_x86_64.breakpoint;
}

static enum uwf_hit report(enum uwf_breakpoint_request request, const uint8_t *frame, uint64_t pc)
{
	// The watchdog must not end the run between a request and its answer.
	sigset_t hang;
	sigemptyset(&hang);
	sigaddset(&hang, UWF_HANG_SIGNAL);
	sigprocmask(SIG_BLOCK, &hang, NULL);
	struct uwf_signal_frame context;
	uwf_arch_x86_64.read_signal_frame(uwf_reader_over(frame, UWF_X86_64_FRAME_SIZE), &context);
	struct uwf_shared_coverage *shared_coverage = shared_coverage_of(uwf_current.control);
	shared_coverage->regs = context.regs;
	shared_coverage->regs.value[UWF_RIP] = pc;
	uwf_breakpoints_request(uwf_current.control, request);
	sigprocmask(SIG_UNBLOCK, &hang, NULL);
	return shared_coverage->hit;
}

static void set_stepping(uint8_t *frame, bool is_stepping)
{
	uint64_t flags =
		uwf_le_load(frame + FRAME_EFLAGS, UWF_WORD_SIZE) & ~(uint64_t)UWF_X86_64_TRAP_FLAG;
	uwf_le_store(frame + FRAME_EFLAGS, flags | (is_stepping ? UWF_X86_64_TRAP_FLAG : 0),
		     UWF_WORD_SIZE);
	fuzzer.is_stepping = is_stepping;
}

static bool take_trap(int code, uint8_t *frame)
{
	uint64_t pc = uwf_le_load(frame + FRAME_RIP, UWF_WORD_SIZE), addr = pc - 1;
	bool is_own_thread = gettid() == fuzzer.tid;
	if (code == TRAP_TRACE && fuzzer.is_stepping && is_own_thread) {
		set_stepping(frame, false);
		report(UWF_BREAKPOINTS_FOLLOW, frame, pc);
		return true;
	}
	if (code != SI_KERNEL ||
	    !UWF_FIND(item, fuzzer.code, UWF_COVERED_RANGES_MAX, uwf_range_has(*item, addr)))
		return false;
	enum uwf_hit hit = is_own_thread     ? report(UWF_BREAKPOINTS_HIT, frame, addr)
			   : drop_page(addr) ? UWF_HIT_RESUME
					     : UWF_HIT_NONE;
	if (hit == UWF_HIT_NONE)
		return false;
	uwf_le_store(frame + FRAME_RIP, addr, UWF_WORD_SIZE);
	if (hit == UWF_HIT_STEP)
		set_stepping(frame, true);
	return true;
}

static bool on_trap(const siginfo_t *info, void *context)
{
	int saved_errno = errno;
	bool is_taken = take_trap(info->si_code, (uint8_t *)context - UWF_X86_64_FRAME_UCONTEXT);
	errno = saved_errno;
	return is_taken;
}

void uwf_breakpoints_start(struct uwf_control *control)
{
	struct uwf_shared_coverage *shared_coverage = shared_coverage_of(control);
	const struct uwf_target *target = &uwf_current.target;
	if (!uwf_shared_state_of(control)->has_breakpoints)
		return;
	fuzzer.tid = gettid();
	uwf_faults_intercept_traps(on_trap);
	shared_coverage->entry_addr =
		target->handler ? (uint64_t)target->handler : (uint64_t)target->unwind;
	uwf_breakpoints_request(control, UWF_BREAKPOINTS_START);
	memcpy(fuzzer.code, shared_coverage->code, sizeof(fuzzer.code));
	// Only now, since a thread of the target's may hit one at once.
	uwf_breakpoints_request(control, UWF_BREAKPOINTS_RESUME);
}

/** A value that is not in the instruction may be, or come from, one of this process's addresses. */
static bool is_repeatable(const struct uwf_branch_comparison *comparison,
			  const struct uwf_snapshot *base)
{
	const struct uwf_operands *operands = &comparison->operands;
	if (comparison->is_constant)
		return true;
	if (operands->size < UWF_WORD_SIZE)
		return operands->size == 1 && operands->seen;
	uint64_t top = operands->wanted >> 47;
	return (top && top != UINT64_MAX >> 47) || uwf_view_is_mapped(base, operands->wanted);
}

void uwf_breakpoints_note_run(struct uwf_shared_coverage *shared_coverage,
			      const struct uwf_snapshot *base, const struct uwf_input *input)
{
	for (; fuzzer.noted_count < uwf_min(shared_coverage->comparison_count, UWF_COMPARISONS_MAX);
	     fuzzer.noted_count++) {
		struct uwf_branch_comparison *comparison =
			&shared_coverage->comparisons[fuzzer.noted_count];
		// One that has an input is left from an earlier fuzzer.
		if (comparison->input_size)
			continue;
		comparison->is_open &= !base->trace && is_repeatable(comparison, base) &&
				       input->edits.count <= UWF_COMPARISON_EDITS_MAX;
		comparison->input_size = (uint32_t)uwf_input_encode(input, comparison->input,
								    sizeof(comparison->input));
	}
}

bool uwf_breakpoints_disturb(struct uwf_control *control, uwf_trial *trial, void *context)
{
	uint64_t planted[2], plain[2];
	for (size_t i = 0; i < 2; i++) {
		planted[i] = trial(context);
		uwf_breakpoints_request(control, UWF_BREAKPOINTS_SUSPEND);
		plain[i] = trial(context);
		uwf_breakpoints_request(control, UWF_BREAKPOINTS_RESUME);
		if (planted[i] == plain[i])
			return false;
	}
	// A target that keeps state may never do the same twice.
	if (planted[0] != planted[1] || plain[0] != plain[1])
		return false;
	uwf_breakpoints_request(control, UWF_BREAKPOINTS_GIVE_UP);
	return true;
}
