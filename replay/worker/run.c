#include "replay/worker/run.h"

#include "core/view.h"
#include "replay/diet.h"
#include "replay/worker/clobber.h"
#include "replay/worker/debugger.h"
#include "replay/worker/decoding.h"
#include "replay/worker/faults.h"
#include "replay/worker/frames.h"
#include "replay/worker/heap_hooks.h"
#include "replay/worker/host.h"
#include "replay/worker/link.h"
#include "replay/worker/loader_hooks.h"
#include "replay/worker/patch.h"
#include "replay/worker/sites.h"
#include "replay/worker/space.h"
#include "replay/worker/stack.h"
#include "replay/worker/unsafe.h"
#include "replay/worker/wrong.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { QUICK_LIMIT_MS = 20, EXACT_LIMIT_MS = 50, SET_UP_KEYS_MAX = 4096 };

/** As a pointer, one is not canonical and the other null, and they differ in half their bits. */
static const uint8_t fillers[2] = {0xa5, 0x00};

static struct {
	struct uwf_frame *frames;
	/** libc's sigreturn trampoline, which unwinders recognize. */
	void *restorer;
	bool in_setup;
	uint64_t arguments[UWF_ARGUMENT_COUNT];
	struct uwf_bytes edited_xstate;
	bool is_forked_by_target;
	/** The sets of modules that the target has been set up for, by their keys. */
	uint64_t set_up_keys[SET_UP_KEYS_MAX];
} worker;

static void note_restorer(int signal)
{
	(void)signal;
	worker.restorer = __builtin_return_address(0);
}

static void note_fork(void)
{
	worker.is_forked_by_target = uwf_current.armed;
	// A copy that the target forks must not answer for this worker.
	if (worker.is_forked_by_target &&
	    mmap(uwf_current.control, sizeof(struct uwf_control), PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, UWF_FD_CONTROL, 0) == MAP_FAILED)
		_exit(2);
}

/** Returning would make a real sigreturn into the recorded context, so this jumps back instead. */
static void entry(void)
{
	const struct uwf_target *target = &uwf_current.target;
	uwf_current.armed = true;
	if (worker.in_setup) {
		target->setup();
	} else if (uwf_current.native) {
		uwf_current.handling = true;
		target->handler((int)worker.arguments[0], (siginfo_t *)worker.arguments[1],
				(void *)worker.arguments[2]);
	} else {
		target->unwind(&uwf_current.view);
	}
	uwf_current_leave();
}

struct uwf_control *uwf_run_init(int argc, char **argv)
{
	uwf_current_init(uwf_link_open(argc));
	// ASan's sigaction() would put a frame of its own between the handler and the trampoline.
	int (*install)(int, const struct sigaction *, struct sigaction *) =
		uwf_libc_symbol("sigaction");
	struct sigaction old;
	install(SIGUSR1, &(struct sigaction){.sa_handler = note_restorer}, &old);
	raise(SIGUSR1);
	install(SIGUSR1, &old, NULL);
	worker.frames = uwf_alloc_pages(UWF_FRAMES_MAX * sizeof(*worker.frames));

	uwf_current.target = uwf_link_load_target(argv[1]);
	uwf_current.native = uwf_current.target.handler;
	uwf_sites_init(entry);
	uwf_stack_init();
	uwf_loader_hooks_init();
	uwf_imports_redirect();
	uwf_faults_install();
	pthread_atfork(NULL, NULL, note_fork);
	uwf_debugger_entry = uwf_current.native ? (void *)uwf_current.target.handler
						: uwf_decoding_entry(&uwf_current.target);
	uwf_debugger_ready();
	uwf_link_send(UWF_MESSAGE_READY, 0);
	return uwf_current.control;
}

static void call_target(void *sp, uint64_t limit_ms)
{
	uwf_current.entry_sp = (uint64_t)sp;
	uwf_current.control->beat++;
	uwf_current.control->limit_ms = limit_ms;
	if (!sigsetjmp(uwf_current.exit, 0))
		uwf_host_enter(sp, entry);
	if (worker.is_forked_by_target)
		_exit(0);
	uwf_current.control->limit_ms = 0;
}

static void call_as_function(uint64_t limit_ms)
{
	uwf_patch_apply(&uwf_current.view, uwf_current.native);
	// A null return address ends any walk of this stack.
	call_target(memset(uwf_stack_unlimited() - UWF_WORD_SIZE, 0, UWF_WORD_SIZE), limit_ms);
	uwf_patch_undo(&uwf_current.view, uwf_current.native);
}

/** Returns false if set-up did not finish, which is then the run's outcome. */
static bool set_up(const struct uwf_snapshot *snapshot)
{
	uint64_t key = uwf_current.target.setup ? uwf_snapshot_modules_key(snapshot) : 0;
	uint64_t *known = &worker.set_up_keys[key % SET_UP_KEYS_MAX];
	if (*known == key)
		return true;
	worker.in_setup = true;
	call_as_function(uwf_current.control->timeout_ms);
	worker.in_setup = false;
	if (uwf_current.outcome.abandoned)
		return false;
	*known = key;
	uwf_loader_hooks_init();
	uwf_imports_redirect();
	return true;
}

static struct uwf_delivery deliver(const struct uwf_snapshot *view, uint8_t *top)
{
	struct uwf_delivery delivery = uwf_host_build_frame(view, top, worker.restorer);
	if (view->has_siginfo)
		memcpy(delivery.info, view->siginfo, UWF_SIGINFO_SIZE);
	else
		delivery.info->si_code = SI_KERNEL;
	delivery.info->si_signo = view->signal ? (int)view->signal : SIGPROF;
	const uint64_t given[] = {(uint64_t)delivery.info->si_signo, (uint64_t)delivery.info,
				  (uint64_t)delivery.context};
	for (size_t i = 0; i < UWF_ARGUMENT_COUNT; i++) {
		const struct uwf_edit *edit = uwf_edits_find(view->edits, UWF_EDIT_ARGUMENT, i);
		worker.arguments[i] = edit ? edit->value : given[i];
	}
	return delivery;
}

/** Returns false if the worker is in the way of the stack. */
static bool call_as_handler(uint64_t limit_ms, uint8_t filler)
{
	struct uwf_snapshot *view = &uwf_current.view;
	struct uwf_outcome *outcome = &uwf_current.outcome;
	if (uwf_view_edit_xstate(view, &worker.edited_xstate))
		view->xstate = worker.edited_xstate;
	uint8_t *top = NULL;
	enum uwf_stack_status status = uwf_stack_prepare(uwf_host_frame_size(view), filler, &top);
	if (status != UWF_STACK_READY) {
		uwf_current_judge(UWF_VERDICT_INCOMPLETE, 0,
				  "the stack has no room for any handler");
		return status != UWF_STACK_COLLIDED;
	}
	uwf_patch_apply(view, true);
	struct uwf_delivery delivery = deliver(view, top);
	uwf_clobber_begin(uwf_range_between((uint64_t)delivery.sp, (uint64_t)delivery.end));
	uwf_faults_begin();
	uwf_unsafe_begin();
	call_target(delivery.sp, limit_ms);
	uwf_unsafe_end();
	uwf_faults_end();
	if (outcome->verdict == UWF_VERDICT_OK)
		uwf_clobber_judge();
	uwf_patch_undo(view, true);
	if (outcome->verdict != UWF_VERDICT_INCOMPLETE)
		uwf_stack_judge();
	return true;
}

static void settle(struct uwf_outcome *outcome)
{
	if (outcome->verdict == UWF_VERDICT_OK)
		uwf_wrong_judge();
	if (outcome->verdict == UWF_VERDICT_OK && uwf_current.native)
		uwf_unsafe_judge();
	if (outcome->verdict == UWF_VERDICT_LOOP) {
		outcome->frame_count = uwf_min(outcome->frame_count, uwf_frames_before_repeating());
		uwf_sites_forget();
	}
	if (outcome->gap.found) {
		outcome->fault = (struct uwf_fault){0};
		outcome->subject = NULL;
		uwf_current_judge(UWF_VERDICT_INCOMPLETE, 0,
				  "it read memory that was not captured");
	}
	uwf_current.entry_sp = 0;
	if (outcome->abandoned && uwf_current.target.reset)
		uwf_current.target.reset();
}

const struct uwf_outcome *uwf_run(const struct uwf_dealt_case *dealt, const struct uwf_edits *edits,
				  enum uwf_run_mode mode, unsigned filler_index)
{
	struct uwf_current *current = &uwf_current;
	current->exact = mode != UWF_MODE_QUICK;
	current->patient = mode == UWF_MODE_PATIENT;
	uint64_t limit_ms = current->patient ? current->control->timeout_ms
			    : current->exact ? EXACT_LIMIT_MS
					     : QUICK_LIMIT_MS;
	uint64_t addr = uwf_snapshot_sp(dealt->snapshot);
	uint8_t filler = fillers[filler_index];
	current->outcome = (struct uwf_outcome){.frames = worker.frames};
	uwf_view_init(&current->view, dealt->snapshot, edits, filler);
	current->view.gap = &current->outcome.gap;
	uwf_frames_reset();
	uwf_sites_forget();
	uwf_heap_hooks_reset();

	bool placed = true;
	if (!uwf_target_takes((uint32_t)current->target.flags, dealt->snapshot)) {
		uwf_current_judge(UWF_VERDICT_INCOMPLETE, 0, "the target reads only %s",
				  uwf_target_diet((uint32_t)current->target.flags));
	} else if (current->native && dealt->snapshot->arch != uwf_arch_host()) {
		uwf_current_judge(UWF_VERDICT_INCOMPLETE, 0,
				  "a native target cannot run %s cases on this machine",
				  dealt->snapshot->arch->name);
	} else if (current->native && !uwf_space_load(dealt, filler, current->exact, &addr)) {
		placed = false;
	} else if (set_up(dealt->snapshot)) {
		if (current->native)
			placed = call_as_handler(limit_ms, filler);
		else
			call_as_function(limit_ms);
	}
	if (placed) {
		settle(&current->outcome);
		return &current->outcome;
	}
	snprintf(current->control->text, sizeof(current->control->text),
		 "a worker cannot map the recorded address 0x%" PRIx64, addr);
	return NULL;
}
