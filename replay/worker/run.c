#include "replay/worker/run.h"

#include "core/view.h"
#include "replay/input_kind.h"
#include "replay/worker/channel.h"
#include "replay/worker/debugger.h"
#include "replay/worker/decoder/decoding.h"
#include "replay/worker/faults.h"
#include "replay/worker/hooks/files.h"
#include "replay/worker/hooks/heap.h"
#include "replay/worker/hooks/identity.h"
#include "replay/worker/hooks/link_maps.h"
#include "replay/worker/hooks/loader.h"
#include "replay/worker/hooks/probes.h"
#include "replay/worker/hooks/sanitizers.h"
#include "replay/worker/hooks/unsafe.h"
#include "replay/worker/host.h"
#include "replay/worker/load.h"
#include "replay/worker/memory/patch.h"
#include "replay/worker/memory/space.h"
#include "replay/worker/memory/stack.h"
#include "replay/worker/setup/inputs.h"
#include "replay/worker/sites.h"
#include "verdict/confirm.h"
#include "verdict/judge.h"

#include <errno.h>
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

static struct {
	struct uwf_frame *frames;
	/** libc's sigreturn trampoline, which unwinders recognize. */
	void *restorer;
	bool is_emulated;
	uint64_t run_count;
	uint64_t arguments[UWF_ARGUMENT_COUNT];
	struct uwf_bytes edited_xstate;
	/** Copies of the signal frame: as the handler got it, and as it left it if that differs. */
	struct uwf_bytes frame_before, frame_after;
	/** How the current case has been moved from its recorded addresses. */
	const struct uwf_rebase *rebase;
	struct uwf_result result;
	struct uwf_site sites[UWF_SITES_MAX];
	/** On the heap, which holds the cases, to show a target that has written all over it. */
	uint64_t *heap_canary;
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
	if (!uwf_current.armed) {
		uwf_identity_note_fork();
		return;
	}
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
	if (uwf_current.setup.is_running) {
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

static bool choose_watcher(struct uwf_import *import)
{
	return uwf_sanitizers_watch(import) || uwf_unsafe_watch(import);
}

struct uwf_control *uwf_run_open(int argc)
{
	// An ARM worker moves its cases away instead.
	if (uwf_arch_host() != &uwf_arch_aarch64)
		uwf_space_keep_clear();
	struct uwf_control *control = uwf_channel_open(argc);
	uwf_current_init(control);
	worker.heap_canary = uwf_alloc_copy(&(uint64_t){UWF_CONTROL_CANARY}, sizeof(uint64_t));
	worker.is_emulated = control->emulated_machine == uwf_arch_host()->machine;
	return control;
}

void uwf_run_load(const char *path)
{
	if (getpagesize() != UWF_PAGE_SIZE)
		uwf_channel_fail(
			"this kernel has pages of %d bytes, and a worker needs them to be %d",
			getpagesize(), (int)UWF_PAGE_SIZE);
	// ASan's sigaction() would put a frame of its own between the handler and the trampoline.
	int (*install)(int, const struct sigaction *, struct sigaction *) =
		uwf_libc_symbol("sigaction");
	struct sigaction old;
	install(SIGUSR1, &(struct sigaction){.sa_handler = note_restorer}, &old);
	raise(SIGUSR1);
	install(SIGUSR1, &old, NULL);
	worker.frames = uwf_alloc_pages(UWF_FRAMES_MAX * sizeof(*worker.frames));

	uwf_current.target = uwf_target_load(uwf_current.control, path);
	uwf_current.native = uwf_current.target.handler;
	uwf_sites_init(entry, &uwf_current.armed);
	uwf_stack_init();
	uwf_loader_hooks_init();
	uwf_link_maps_init();
	const struct uwf_hook *const hooks[] = {uwf_heap_hooks,	  uwf_signal_hooks,
						uwf_probe_hooks,  uwf_file_hooks,
						uwf_thread_hooks, uwf_identity_hooks};
	for (size_t i = 0; i < UWF_COUNT(hooks); i++)
		uwf_imports_add_hooks(hooks[i]);
	uwf_imports_redirect(choose_watcher);
	uwf_faults_install();
	pthread_atfork(prepare_fork, NULL, note_fork);
	uwf_debugger_entry = uwf_current.native ? (void *)uwf_current.target.handler
						: uwf_decoding_entry(&uwf_current.target);
	uwf_debugger_ready();
}

static void call_target(const struct uwf_delivery *delivery, uint64_t limit_ms)
{
	uwf_current.entry_sp = (uint64_t)delivery->sp;
	uwf_current.control->beat++;
	uwf_current.control->limit_ms = limit_ms;
	uwf_current.control->has_entered = true;
	if (!sigsetjmp(uwf_current.exit, 0))
		uwf_host_enter(delivery, entry);
	if (*worker.heap_canary != UWF_CONTROL_CANARY)
		uwf_current.control->canary = 0;
	if (worker.is_forked_by_target || uwf_current.control->canary != UWF_CONTROL_CANARY)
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

/** Returns false if set-up did not finish, which is then the run's result. */
static bool set_up(const struct uwf_snapshot *snapshot)
{
	uint64_t key = uwf_current.target.setup ? uwf_snapshot_modules_key(snapshot) : 0;
	uint64_t *known = &worker.set_up_keys[key % SET_UP_KEYS_MAX];
	if (*known == key)
		return true;
	uwf_current.setup.is_running = true;
	call_as_function(uwf_current.control->timeout_ms);
	uwf_current.setup.is_running = false;
	if (uwf_current.seen.abandoned)
		return false;
	*known = key;
	// The target may keep the modules' names, which belong to the layout.
	uwf_layout_ref(snapshot->layout);
	uwf_loader_hooks_init();
	uwf_imports_redirect(choose_watcher);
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

static struct uwf_reader copy_frame(const struct uwf_delivery *delivery, struct uwf_bytes *copy)
{
	copy->size = 0;
	uwf_bytes_put(copy, delivery->sp, (size_t)(delivery->end - (uint8_t *)delivery->sp));
	return uwf_reader_over(copy->data, copy->size);
}

/** Returns false if the worker is in the way of the stack. */
static bool call_as_handler(uint64_t limit_ms, uint8_t filler)
{
	struct uwf_snapshot *view = &uwf_current.view;
	struct uwf_observation *seen = &uwf_current.seen;
	if (uwf_view_edit_xstate(view, &worker.edited_xstate))
		view->xstate = worker.edited_xstate;
	uint8_t *top = NULL;
	enum uwf_stack_status status = uwf_stack_prepare(uwf_host_frame_size(view), filler, &top);
	if (status != UWF_STACK_READY) {
		seen->ending = UWF_RUN_UNTESTABLE;
		seen->detail = "the stack has no room for any handler";
		return status != UWF_STACK_COLLIDED;
	}
	uwf_patch_apply(view, true);
	struct uwf_delivery delivery = deliver(view, top);
	seen->frame_arch = view->arch;
	seen->frame_before = copy_frame(&delivery, &worker.frame_before);
	uwf_faults_begin();
	errno = UWF_ERRNO_MARK;
	call_target(&delivery, limit_ms);
	seen->errno_after = errno;
	seen->changed_errno = errno != UWF_ERRNO_MARK;
	uwf_faults_end();
	// Undoing an edit may write into the frame.
	if (!seen->ending &&
	    memcmp(delivery.sp, seen->frame_before.data, seen->frame_before.size) != 0)
		seen->frame_after = copy_frame(&delivery, &worker.frame_after);
	uwf_patch_undo(view, true);
	uwf_stack_observe();
	seen->stack.overwritten_addr = uwf_rebase_back(worker.rebase, seen->stack.overwritten_addr);
	return true;
}

static void begin_observing(const struct uwf_snapshot *snapshot, const struct uwf_edits *edits,
			    uint8_t filler)
{
	struct uwf_observation *seen = &uwf_current.seen;
	uwf_view_init(&uwf_current.view, snapshot, edits, filler);
	uwf_current.view.gap = &seen->gap;
	uwf_observation_init(seen);
	seen->view = &uwf_current.view;
	seen->target_flags = uwf_current.target.flags;
	seen->habits = uwf_current.target.habits;
	seen->allowed_calls = uwf_current.control->allowed_calls;
	seen->is_brief = !uwf_current.exact;
	uwf_walk_init(&seen->walk, seen->view, worker.frames, uwf_current.patient);
	uwf_sites_forget();
	uwf_heap_hooks_reset();
}

static struct uwf_result *conclude(void)
{
	struct uwf_result *result = &worker.result;
	enum uwf_failure_moment moment = uwf_judge(&uwf_current.seen, result);
	if (moment == UWF_MOMENT_DEEPEST)
		uwf_sites_start_at_largest();
	result->sites = worker.sites;
	result->site_count = moment == UWF_MOMENT_NONE ? 0 : uwf_sites_resolve(worker.sites);
	uwf_current.entry_sp = 0;
	if (result->abandoned && uwf_current.target.reset)
		uwf_current.target.reset();
	return result;
}

static struct uwf_result *run_unmoved(const struct uwf_loaded_case *loaded,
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
	uint64_t addr = uwf_snapshot_sp(loaded->snapshot);
	uint8_t filler = uwf_fillers[filler_index];
	begin_observing(loaded->snapshot, edits, filler);

	bool placed = true;
	if (!uwf_target_takes((uint32_t)current->target.flags, loaded->snapshot)) {
		current->seen.ending = UWF_RUN_UNTESTABLE;
		uwf_observation_describe(&current->seen, "the target reads only %s",
					 uwf_target_input_name((uint32_t)current->target.flags));
	} else if (current->native && loaded->snapshot->arch != uwf_arch_host()) {
		current->seen.ending = UWF_RUN_UNTESTABLE;
		uwf_observation_describe(&current->seen,
					 "a native target that is built for %s cannot run %s cases",
					 uwf_arch_host()->name, loaded->snapshot->arch->name);
	} else if (current->native && !uwf_space_load(loaded, filler, current->exact, &addr)) {
		placed = false;
	} else if (set_up(loaded->snapshot)) {
		if (current->native)
			placed = call_as_handler(limit_ms, filler);
		else
			call_as_function(limit_ms);
	}
	if (placed)
		return conclude();
	snprintf(current->control->text, sizeof(current->control->text),
		 "a worker cannot map the recorded address 0x%" PRIx64,
		 uwf_rebase_back(worker.rebase, addr));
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

bool uwf_run_has_room(const struct uwf_loaded_case *loaded)
{
	uint64_t addr;
	// A case of another architecture runs in another process, if at all.
	return loaded->snapshot->arch != uwf_arch_host() ||
	       uwf_space_load(moves_cases() ? &uwf_loaded_case_move(loaded)->loaded : loaded, 0,
			      false, &addr);
}

static struct uwf_result *run_moved(const struct uwf_loaded_case *loaded,
				    const struct uwf_edits *edits, enum uwf_run_mode mode,
				    unsigned filler_index)
{
	const struct uwf_moved_case *moved = uwf_loaded_case_move(loaded);
	const struct uwf_rebase *rebase = worker.rebase = &moved->rebase;
	static struct uwf_edits moved_edits;
	uwf_rebase_edits(rebase, loaded->snapshot->layout, edits, &moved_edits);
	struct uwf_result *result = run_unmoved(&moved->loaded, &moved_edits, mode, filler_index);
	if (!result)
		return NULL;
	result->fault.addr = uwf_rebase_back(rebase, result->fault.addr);
	result->gap.addr = uwf_rebase_back(rebase, result->gap.addr);
	UWF_EACH(frame, result->frames, result->frame_count) {
		frame->pc = uwf_rebase_back(rebase, frame->pc);
		frame->sp = uwf_rebase_back(rebase, frame->sp);
	}
	return result;
}

static bool must_move(const struct uwf_loaded_case *loaded)
{
	return moves_cases() && uwf_current.native && loaded->snapshot->arch == uwf_arch_host();
}

/** The case at the addresses where it will run. It fills in its @edits for those. */
static const struct uwf_loaded_case *place(const struct uwf_loaded_case *loaded,
					   struct uwf_edits *edits)
{
	uwf_loaded_case_edits(loaded, edits);
	if (!must_move(loaded))
		return loaded;
	const struct uwf_moved_case *moved = uwf_loaded_case_move(loaded);
	struct uwf_edits unmoved = *edits;
	uwf_rebase_edits(&moved->rebase, loaded->snapshot->layout, &unmoved, edits);
	return &moved->loaded;
}

uint64_t uwf_run_setup_key(const struct uwf_loaded_case *loaded, unsigned filler_index,
			   unsigned inputs)
{
	struct uwf_edits edits;
	struct uwf_snapshot view;
	uwf_view_init(&view, place(loaded, &edits)->snapshot, &edits, uwf_fillers[filler_index]);
	return uwf_setup_key(&view, uwf_fillers[filler_index], inputs);
}

bool uwf_run_shared_setup(const struct uwf_loaded_case *loaded, unsigned filler_index)
{
	static struct uwf_edits edits;
	uint64_t addr;
	loaded = place(loaded, &edits);
	uwf_current.exact = uwf_current.setup.is_shared = true;
	begin_observing(loaded->snapshot, &edits, uwf_fillers[filler_index]);
	if (!uwf_target_takes((uint32_t)uwf_current.target.flags, loaded->snapshot) ||
	    (uwf_current.native &&
	     (loaded->snapshot->arch != uwf_arch_host() ||
	      !uwf_space_load(loaded, uwf_fillers[filler_index], true, &addr))))
		return false;
	// A gap belongs in the result of every run, so each must meet it.
	bool is_done = set_up(loaded->snapshot) && !uwf_current.seen.gap.found;
	uwf_current.setup.inputs |= uwf_space_has_faulted_in() ? UWF_SETUP_DATA : 0;
	uwf_current.entry_sp = 0;
	return is_done;
}

const struct uwf_result *uwf_run(const struct uwf_loaded_case *loaded,
				 const struct uwf_edits *edits, enum uwf_run_mode mode,
				 unsigned filler_index)
{
	static const struct uwf_rebase unmoved;

	if (must_move(loaded))
		return run_moved(loaded, edits, mode, filler_index);
	worker.rebase = &unmoved;
	return run_unmoved(loaded, edits, mode, filler_index);
}
