#include "replay/worker/run.h"

#include "core/view.h"
#include "replay/worker/faults.h"
#include "replay/worker/frames.h"
#include "replay/worker/heap_hooks.h"
#include "replay/worker/host.h"
#include "replay/worker/link.h"
#include "replay/worker/loader_hooks.h"
#include "replay/worker/patch.h"
#include "replay/worker/sites.h"
#include "replay/worker/space.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	STACK_SIZE = 8 << 20,
	STACK_GUARD_SIZE = 1 << 20,
	// How much of the stack an exact run finds zeroed.
	STACK_CLEAN_SIZE = 32 << 10,
	QUICK_LIMIT_MS = 20,
	EXACT_LIMIT_MS = 50,
};

/** As a pointer, one is not canonical and the other null, and they differ in half their bits. */
static const uint8_t fillers[2] = {0xa5, 0x00};

static struct {
	struct uwf_target target;
	uint8_t *stack_top;
	struct uwf_frame *frames;
	/** libc's sigreturn trampoline, which unwinders recognize. */
	void *restorer;
	struct uwf_delivery delivery;
	bool is_forked_copy;
} worker;

static void note_restorer(int signal)
{
	(void)signal;
	worker.restorer = __builtin_return_address(0);
}

static void note_fork(void)
{
	worker.is_forked_copy = uwf_current.armed;
	// A copy that the target forks must not answer for this worker.
	if (worker.is_forked_copy &&
	    mmap(uwf_current.control, sizeof(struct uwf_control), PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, UWF_FD_CONTROL, 0) == MAP_FAILED)
		_exit(2);
}

struct uwf_control *uwf_run_init(int argc, char **argv)
{
	uwf_current.control = uwf_link_open(argc);
	struct sigaction old;
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_restorer}, &old);
	raise(SIGUSR1);
	sigaction(SIGUSR1, &old, NULL);

	uint8_t *stack = uwf_alloc_pages(STACK_SIZE + 2 * STACK_GUARD_SIZE);
	worker.stack_top = stack + STACK_GUARD_SIZE + STACK_SIZE;
	mprotect(stack, STACK_GUARD_SIZE, PROT_NONE);
	mprotect(worker.stack_top, STACK_GUARD_SIZE, PROT_NONE);
	// A handler may copy a whole ucontext_t, which is larger than the kernel's.
	worker.stack_top -= UWF_PAGE_SIZE;
	worker.frames = uwf_alloc_pages(UWF_FRAMES_MAX * sizeof(*worker.frames));

	worker.target = uwf_link_load_target(argv[1]);
	uwf_current.native = worker.target.handler;
	uwf_loader_hooks_init();
	uwf_faults_install();
	pthread_atfork(NULL, NULL, note_fork);
	uwf_link_send(UWF_MESSAGE_READY, 0);
	return uwf_current.control;
}

/** Returning would make a real sigreturn into the recorded context, so this jumps back instead. */
static void entry(void)
{
	uwf_current.armed = true;
	if (uwf_current.native)
		worker.target.handler(worker.delivery.info->si_signo, worker.delivery.info,
				      worker.delivery.context);
	else
		worker.target.unwind(&uwf_current.view);
	uwf_current.armed = false;
	siglongjmp(uwf_current.exit, 1);
}

static void deliver(const struct uwf_snapshot *view)
{
	if (!uwf_current.native) {
		// A null return address ends any walk of this stack.
		worker.delivery.sp = memset(worker.stack_top - UWF_WORD_SIZE, 0, UWF_WORD_SIZE);
		return;
	}
	worker.delivery = uwf_host_build_frame(view, worker.stack_top, worker.restorer);
	if (view->has_siginfo)
		memcpy(worker.delivery.info, view->siginfo, UWF_SIGINFO_SIZE);
	else
		worker.delivery.info->si_code = SI_KERNEL;
	worker.delivery.info->si_signo = view->signal ? (int)view->signal : SIGPROF;
}

static void call_target(uint64_t limit_ms)
{
	struct uwf_control *control = uwf_current.control;
	uwf_current.stack_top = worker.delivery.sp;
	control->beat++;
	control->limit_ms = limit_ms;
	if (!sigsetjmp(uwf_current.exit, 0))
		uwf_host_enter(worker.delivery.sp, entry);
	if (worker.is_forked_copy)
		_exit(0);
	uwf_current.control->limit_ms = 0;
}

static void settle(struct uwf_outcome *outcome)
{
	if (outcome->verdict == UWF_VERDICT_LOOP)
		outcome->frame_count = uwf_min(outcome->frame_count, uwf_frames_before_repeating());
	if (outcome->gap.found) {
		outcome->verdict = UWF_VERDICT_INCOMPLETE;
		outcome->fault = (struct uwf_fault){0};
		outcome->detail = "it read memory that was not captured";
	}
	if (outcome->abandoned && worker.target.reset)
		worker.target.reset();
}

const struct uwf_outcome *uwf_run(const struct uwf_dealt_case *dealt, const struct uwf_edits *edits,
				  enum uwf_run_mode mode, unsigned filler_index)
{
	struct uwf_current *current = &uwf_current;
	current->exact = mode != UWF_MODE_QUICK;
	current->patient = mode == UWF_MODE_PATIENT;
	uint64_t addr;
	if (current->native &&
	    !uwf_space_load(dealt, fillers[filler_index], current->exact, &addr)) {
		snprintf(current->control->text, sizeof(current->control->text),
			 "a worker cannot map the recorded address 0x%" PRIx64, addr);
		return NULL;
	}
	current->outcome = (struct uwf_outcome){.frames = worker.frames};
	uwf_view_init(&current->view, dealt->snapshot, edits, fillers[filler_index]);
	current->view.gap = &current->outcome.gap;
	if (current->exact)
		memset(worker.stack_top - STACK_CLEAN_SIZE, 0, STACK_CLEAN_SIZE);
	uwf_frames_reset();
	uwf_sites_reset(entry);
	uwf_heap_hooks_reset();
	uwf_patch_apply(&current->view, current->native);
	deliver(&current->view);
	call_target(current->patient ? current->control->timeout_ms
		    : current->exact ? EXACT_LIMIT_MS
				     : QUICK_LIMIT_MS);
	uwf_patch_undo();
	settle(&current->outcome);
	return &current->outcome;
}

bool uwf_run_left_clean(const struct uwf_outcome *outcome)
{
	// A hang may have been interrupted inside libc.
	return !outcome->abandoned ||
	       (worker.target.flags & UWF_TARGET_RECOVERS && outcome->verdict != UWF_VERDICT_HANG);
}
