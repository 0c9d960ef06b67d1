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
#include "replay/worker/relay.h"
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
#include <sys/prctl.h>
#include <unistd.h>

enum { QUICK_LIMIT_MS = 20, EXACT_LIMIT_MS = 50, SET_UP_KEYS_MAX = 4096 };
// An emulator has to translate the target's code: in its first runs, and in each forked copy.
enum { COLD_LIMIT_FACTOR = 5, COLD_RUN_COUNT = 100 };

/** As a pointer, one is not canonical and the other null, and they differ in half their bits. */
static const uint8_t fillers[2] = {0xa5, 0x00};

static struct {
	struct uwf_frame *frames;
	/** libc's sigreturn trampoline, which unwinders recognize. */
	void *restorer;
	bool in_setup, is_emulated, has_target;
	uint64_t run_count;
	uint64_t arguments[UWF_ARGUMENT_COUNT];
	struct uwf_bytes edited_xstate;
	/** On the heap, which holds the cases, to show a target that has written all over it. */
	uint64_t *heap_seal;
	pid_t forking_pid;
	bool is_forked_by_target;
	/** The sets of modules that the target has been set up for, by their keys. */
	uint64_t set_up_keys[SET_UP_KEYS_MAX];
} worker;

static void note_restorer(int signal)
{
	(void)signal;
	worker.restorer = __builtin_return_address(0);
}

static void prepare_fork(void)
{
	worker.forking_pid = getpid();
}

static void note_fork(void)
{
	worker.is_forked_by_target |= uwf_current.armed;
	if (!uwf_current.armed)
		return;
	// A copy that the target forks must not outlive this worker, or answer for it.
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != worker.forking_pid ||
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
	// An ARM worker moves its cases away instead.
	if (uwf_arch_host() != &uwf_arch_aarch64)
		uwf_space_keep_clear();
	struct uwf_control *control = uwf_link_open(argc);
	uwf_current_init(control);
	worker.heap_seal = uwf_alloc_copy(&(uint64_t){UWF_CONTROL_SEAL}, sizeof(uint64_t));
	worker.is_emulated = control->emulated_machine == uwf_arch_host()->machine;
	if (*control->relay && !worker.is_emulated)
		uwf_relay_start();
	// A plug-in that is built for the emulated architecture cannot be loaded here.
	if (!*argv[1]) {
		uwf_link_send(UWF_MESSAGE_READY, 0);
		return control;
	}
	if (getpagesize() != UWF_PAGE_SIZE)
		uwf_link_fail("this kernel has pages of %d bytes, and a worker needs them to be %d",
			      getpagesize(), (int)UWF_PAGE_SIZE);
	// ASan's sigaction() would put a frame of its own between the handler and the trampoline.
	int (*install)(int, const struct sigaction *, struct sigaction *) =
		uwf_libc_symbol("sigaction");
	struct sigaction old;
	install(SIGUSR1, &(struct sigaction){.sa_handler = note_restorer}, &old);
	raise(SIGUSR1);
	install(SIGUSR1, &old, NULL);
	worker.frames = uwf_alloc_pages(UWF_FRAMES_MAX * sizeof(*worker.frames));

	uwf_current.target = uwf_link_load_target(argv[1]);
	worker.has_target = true;
	uwf_current.native = uwf_current.target.handler;
	uwf_sites_init(entry);
	uwf_stack_init();
	uwf_loader_hooks_init();
	uwf_imports_redirect();
	uwf_faults_install();
	pthread_atfork(prepare_fork, NULL, note_fork);
	uwf_debugger_entry = uwf_current.native ? (void *)uwf_current.target.handler
						: uwf_decoding_entry(&uwf_current.target);
	uwf_debugger_ready();
	uwf_link_send(UWF_MESSAGE_READY, 0);
	return control;
}

static void call_target(const struct uwf_delivery *delivery, uint64_t limit_ms)
{
	uwf_current.entry_sp = (uint64_t)delivery->sp;
	uwf_current.control->beat++;
	uwf_current.control->limit_ms = limit_ms;
	uwf_current.control->has_entered = true;
	if (!sigsetjmp(uwf_current.exit, 0))
		uwf_host_enter(delivery, entry);
	if (*worker.heap_seal != UWF_CONTROL_SEAL)
		uwf_current.control->seal = 0;
	if (worker.is_forked_by_target || uwf_current.control->seal != UWF_CONTROL_SEAL)
		_exit(0);
	uwf_current.control->limit_ms = 0;
}

static void call_as_function(uint64_t limit_ms)
{
	uwf_patch_apply(&uwf_current.view, uwf_current.native);
	struct uwf_delivery call = uwf_host_build_call(uwf_stack_unlimited());
	call_target(&call, limit_ms);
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
	call_target(&delivery, limit_ms);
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

static struct uwf_outcome *run_as_dealt(const struct uwf_dealt_case *dealt,
					const struct uwf_edits *edits, enum uwf_run_mode mode,
					unsigned filler_index)
{
	struct uwf_current *current = &uwf_current;
	current->exact = mode != UWF_MODE_QUICK;
	current->patient = mode == UWF_MODE_PATIENT;
	uint64_t limit_ms = current->patient ? current->control->timeout_ms
			    : current->exact ? EXACT_LIMIT_MS
					     : QUICK_LIMIT_MS;
	if (worker.is_emulated && !current->patient &&
	    (current->exact || worker.run_count++ < COLD_RUN_COUNT))
		limit_ms *= COLD_LIMIT_FACTOR;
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
				  "a native target that is built for %s cannot run %s cases",
				  uwf_arch_host()->name, dealt->snapshot->arch->name);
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
		 "a worker cannot map the recorded address 0x%" PRIx64,
		 uwf_rebase_back(current->rebase, addr));
	return NULL;
}

/**
 * An ARM kernel may spread every process over the same 1 GiB, so that a worker would mostly be in
 * the way there too. One with fewer than 48 bits of address has no room to move a case to.
 */
static bool moves_cases(void)
{
	return worker.is_emulated ||
	       (uwf_arch_host() == &uwf_arch_aarch64 && (uint64_t)&worker >> 47);
}

bool uwf_run_has_room(const struct uwf_dealt_case *dealt)
{
	uint64_t addr;
	// A case of another architecture runs in another process, if at all.
	return dealt->snapshot->arch != uwf_arch_host() ||
	       uwf_space_load(moves_cases() ? &uwf_dealt_case_move(dealt)->dealt : dealt, 0, false,
			      &addr);
}

static struct uwf_outcome *run_moved(const struct uwf_dealt_case *dealt,
				     const struct uwf_edits *edits, enum uwf_run_mode mode,
				     unsigned filler_index)
{
	const struct uwf_moved_case *moved = uwf_dealt_case_move(dealt);
	const struct uwf_rebase *rebase = uwf_current.rebase = &moved->rebase;
	static struct uwf_edits moved_edits;
	uwf_rebase_edits(rebase, dealt->snapshot->layout, edits, &moved_edits);
	struct uwf_outcome *outcome = run_as_dealt(&moved->dealt, &moved_edits, mode, filler_index);
	if (!outcome)
		return NULL;
	outcome->fault.addr = uwf_rebase_back(rebase, outcome->fault.addr);
	outcome->gap.addr = uwf_rebase_back(rebase, outcome->gap.addr);
	for (size_t i = 0; i < uwf_min(outcome->frame_count, UWF_FRAMES_MAX); i++) {
		outcome->frames[i].pc = uwf_rebase_back(rebase, outcome->frames[i].pc);
		outcome->frames[i].sp = uwf_rebase_back(rebase, outcome->frames[i].sp);
	}
	return outcome;
}

const struct uwf_outcome *uwf_run(const struct uwf_dealt_case *dealt, const struct uwf_edits *edits,
				  enum uwf_run_mode mode, unsigned filler_index)
{
	static const struct uwf_rebase unmoved;
	const struct uwf_control *control = uwf_current.control;
	if (!worker.is_emulated && *control->relay &&
	    (!worker.has_target || dealt->snapshot->arch->machine == control->emulated_machine))
		return uwf_relay_run(dealt, edits);
	if (moves_cases() && uwf_current.native && dealt->snapshot->arch == uwf_arch_host())
		return run_moved(dealt, edits, mode, filler_index);
	uwf_current.rebase = &unmoved;
	return run_as_dealt(dealt, edits, mode, filler_index);
}
