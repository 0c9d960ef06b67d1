#include "replay/in_place/backend.h"

#include "base/text.h"
#include "corpus/digest.h"
#include "process/pin.h"
#include "process/program.h"
#include "replay/in_place/confirm.h"
#include "replay/in_place/gdb/session.h"
#include "replay/in_place/sites.h"
#include "replay/in_place/source/live.h"
#include "replay/in_place/source/rr_debugger.h"
#include "replay/in_place/source/walkers.h"
#include "verdict/judge.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SURVEYED_FRAMES_MAX = 256, NOTICES_MAX = 64 };

struct base {
	struct uwf_id id;
	struct uwf_snapshot *snapshot;
	enum { UNTRIED, FIT, UNFIT } state;
};

/** What the jobs of a campaign have learnt of its bases, in memory that they share. */
struct fitness {
	atomic_bool has_fit, has_unfit, has_walker, has_used_walker;
	/** The keys of the notices that have been given. */
	_Atomic uint64_t notices[NOTICES_MAX];
};

struct in_place_runner {
	struct uwf_runner base;
	struct uwf_confirmer confirmer;
	const struct uwf_signal_selection *source;
	/** What has been collected, sorted by id, and the recording that it is of. */
	struct base *bases;
	size_t base_count;
	struct fitness *fitness;
	bool is_job;
	/** The CPU from which the jobs count theirs. */
	size_t first_cpu;
	uint64_t run;
	/** The base of the current time slice, when that began, and how long it may last. */
	const struct base *slice_base;
	double slice_started, slice_seconds;
	struct uwf_error *failure;
	struct uwf_pin pin;
};

static struct in_place_runner *own(const struct uwf_runner *runner)
{
	return (struct in_place_runner *)runner;
}

static bool claims(const char *name)
{
	return strcmp(name, UWF_IN_PLACE_TARGET) == 0;
}

static struct uwf_error *create(const struct uwf_target_spec *spec, struct uwf_runner **runner_out)
{
	if (spec->library || spec->stack_choice)
		return uwf_error_hint(
			uwf_error_create(
				"a handler that runs in place has its own libraries and stack"),
			"Leave out --library and --stack.");
	struct in_place_runner *runner = uwf_alloc(1, sizeof(*runner));
	runner->base = (struct uwf_runner){.backend = &uwf_backend_in_place, .spec = *spec};
	runner->base.target = (struct uwf_target_info){.name = uwf_alloc_string(spec->name),
						       .native = true,
						       .library_path = uwf_alloc_string(""),
						       .build_id = uwf_alloc_string("")};
	runner->confirmer.copies.spec = &runner->base.spec;
	*runner_out = &runner->base;
	return NULL;
}

static void destroy(struct uwf_runner *self)
{
	struct in_place_runner *runner = own(self);
	uwf_target_info_deinit(&self->target);
	uwf_confirmer_deinit(&runner->confirmer);
	uwf_pin_release(&runner->pin);
	while (runner->base_count)
		uwf_snapshot_unref(runner->bases[--runner->base_count].snapshot);
	free(runner->bases);
	if (runner->fitness && !runner->is_job)
		munmap(runner->fitness, sizeof(*runner->fitness));
	uwf_error_destroy(runner->failure);
	free(runner);
}

static void add_base(void *context, struct uwf_case *kase)
{
	struct in_place_runner *runner = context;
	*UWF_APPEND(runner->bases, runner->base_count) =
		(struct base){uwf_case_id(kase), uwf_snapshot_ref(kase->snapshot), UNTRIED};
	runner->run = kase->origins.items[0].run;
	runner->source->offer(runner->source->context, kase);
}

static struct uwf_error *add_fork(void *context, struct uwf_case *given,
				  struct uwf_sandbox *sandbox)
{
	struct in_place_runner *runner = context;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = given;
	UWF_TRY(uwf_copies_add_fork(&runner->confirmer.copies, kase->snapshot, sandbox));
	add_base(runner, UWF_TAKE(kase));
	return NULL;
}

/** The fuzzer, this process and a copy run in turn. rr is bound to the CPU that it recorded on. */
static void share_cpu(struct in_place_runner *runner)
{
	const struct uwf_copies *copies = &runner->confirmer.copies;
	uwf_pin_beside(&runner->pin, copies->rr ? copies->rr->session.rr.pid : 0);
	for (size_t i = 0; i < copies->fork_count; i++)
		uwf_pin_share(copies->forks[i]->sandbox->pid);
}

struct uwf_error *uwf_in_place_collect(struct uwf_runner *self,
				       const struct uwf_signal_selection *source,
				       struct uwf_program_end *end_out)
{
	struct in_place_runner *runner = own(self);
	const struct uwf_observer *observer = runner->base.spec.observer;
	struct uwf_copies *copies = &runner->confirmer.copies;
	struct uwf_signal_selection relayed = *source;
	relayed.offer = add_base;
	relayed.context = runner;
	runner->source = source;
	*end_out = (struct uwf_program_end){0};
	void *shared = mmap(NULL, sizeof(*runner->fitness), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		return uwf_error_from_errno("cannot make shared memory");
	runner->fitness = shared;
	if (source->trace_path) {
		UWF_TRY(uwf_rr_source_create(source->trace_path, observer, &copies->rr));
		UWF_TRY(uwf_rr_source_collect(copies->rr, &relayed));
	} else {
		UWF_TRY(uwf_live_source_collect(source, observer, add_fork, runner, end_out));
	}
	runner->first_cpu = (size_t)sched_getcpu();
	if (source->job_count <= 1)
		share_cpu(runner);
	runner->slice_seconds = source->campaign_seconds / (double)(runner->base_count + 1);
	UWF_SORT(runner->bases, runner->base_count, uwf_id_compare);
	return NULL;
}

struct uwf_error *uwf_in_place_join(struct uwf_runner *self, const struct uwf_runner *campaign,
				    uint64_t job_index)
{
	struct in_place_runner *runner = own(self);
	const struct in_place_runner *parent = own(campaign);
	runner->is_job = true;
	runner->fitness = parent->fitness;
	runner->run = parent->run;
	runner->slice_seconds = parent->slice_seconds;
	UWF_EACH(base, parent->bases, parent->base_count)
		*UWF_APPEND(runner->bases, runner->base_count) =
			(struct base){base->id, uwf_snapshot_ref(base->snapshot), UNTRIED};
	// Whatever the job starts from here on stays on its CPU.
	uwf_pin_to_nth(&runner->pin, parent->first_cpu + job_index);
	return uwf_copies_share(&runner->confirmer.copies, &parent->confirmer.copies);
}

static bool may_run(const struct uwf_runner *self, const struct uwf_case *kase)
{
	struct in_place_runner *runner = own(self);
	// Such a case's code comes from the program or its trace, and never from the case.
	struct uwf_handler_entry entry;
	const struct uwf_copies *copies = &runner->confirmer.copies;
	if (runner->base_count && uwf_handler_entry_find(kase->snapshot, &entry) &&
	    entry.run == runner->run &&
	    (*entry.trace_path ? !!copies->rr : !!uwf_copies_find_fork(copies, &entry)))
		return true;
	// A campaign does not leave its trace for another.
	return runner->base.spec.runs_recorded_code && !runner->base_count;
}

static bool has_handler(const struct uwf_case *kase, struct uwf_handler_entry *entry)
{
	return uwf_handler_entry_find(kase->snapshot, entry) &&
	       kase->snapshot->arch == uwf_arch_host();
}

static struct uwf_error *admit(const struct in_place_runner *runner, const struct uwf_case *kase)
{
	if (may_run(&runner->base, kase))
		return NULL;
	return uwf_error_hint(
		uwf_error_create("case %s runs the code of the program that it was found in",
				 uwf_case_short_id(kase).text),
		"If you trust where it came from, add --run-recorded-code. -t TARGET runs another "
		"unwinder on it, and none of its code.");
}

static struct uwf_error *judge_one(struct in_place_runner *runner, struct uwf_case *kase,
				   enum uwf_rigor rigor, struct uwf_result *result)
{
	struct uwf_handler_entry entry;
	if (!has_handler(kase, &entry)) {
		*result = uwf_judge_ending(UWF_RUN_UNTESTABLE,
					   "the case has no handler of its own to run");
		return NULL;
	}
	UWF_TRY(admit(runner, kase));
	struct uwf_error *err =
		uwf_confirmer_judge(&runner->confirmer, kase, &entry, rigor, result);
	if (!err || !runner->base.spec.observer->interrupted())
		return err;
	uwf_error_destroy(err);
	*result = uwf_judge_ending(UWF_RUN_UNTESTABLE, "the run was interrupted");
	return NULL;
}

static struct uwf_error *judge(struct uwf_runner *self, struct uwf_case *const *cases,
			       enum uwf_rigor rigor, struct uwf_results *results)
{
	for (size_t i = 0; i < results->count; i++)
		UWF_TRY(judge_one(own(self), cases[i], rigor, &results->items[i]));
	return NULL;
}

struct uwf_error *uwf_in_place_find_touched(struct uwf_runner *self, struct uwf_case *kase,
					    struct uwf_touched_pages *pages)
{
	struct in_place_runner *runner = own(self);
	struct uwf_handler_entry entry;
	if (!has_handler(kase, &entry) || *entry.trace_path)
		return NULL;
	UWF_TRY(admit(runner, kase));
	struct uwf_copy *copy = NULL;
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt attempt = {0};
	UWF_TRY(uwf_copies_rebuild(&runner->confirmer.copies, kase->snapshot, true, &copy));
	UWF_TRY(uwf_copy_run(copy, &kase->edits, &self->spec, UWF_CARE_EXACT, 0, &attempt));
	UWF_EACH(addr, copy->pages.resident, copy->pages.resident_count)
		*UWF_APPEND(pages->addrs, pages->count) = *addr;
	return NULL;
}

static struct uwf_error *start_fuzzer(struct uwf_runner *self, struct uwf_supervisor *fuzzer,
				      const struct uwf_strings *flags)
{
	(void)self;
	UWF_AUTO(uwf_freep) char *path = NULL;
	UWF_TRY(uwf_program_locate_helper(uwf_arch_host(), "fuzzer", &path));
	return uwf_supervisor_start(
		fuzzer, &(struct uwf_strings){(char *[]){path, UWF_IN_PLACE_ARGUMENT}, 2}, flags);
}

static bool is_new_notice(struct fitness *fitness, const char *text)
{
	struct uwf_id hash = uwf_digest(text, strlen(text));
	uint64_t key = uwf_id_key(&hash);
	for (size_t i = 0; i < NOTICES_MAX; i++) {
		uint64_t held = 0;
		if (atomic_compare_exchange_strong(&fitness->notices[i], &held, key) || held == key)
			return !held;
	}
	return false;
}

/** Rejects a signal whose handler does not return even without edits. */
static struct uwf_error *try_unedited(struct in_place_runner *runner, struct base *base,
				      struct uwf_copy *copy)
{
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt attempt = {0};
	UWF_TRY(uwf_copy_run(copy, &(struct uwf_edits){0}, &runner->base.spec, UWF_CARE_PATIENT, 0,
			     &attempt));
	bool has_returned = !attempt.result.abandoned;
	if (copy->walkers.items[0].kind)
		runner->fitness->has_walker = true;
	if (copy->used_walkers)
		runner->fitness->has_used_walker = true;
	base->state = has_returned ? FIT : UNFIT;
	*(has_returned ? &runner->fitness->has_fit : &runner->fitness->has_unfit) = true;
	uwf_traps_reset(&copy->traps, copy->sandbox);
	if (has_returned)
		return NULL;
	if (!attempt.result.detail)
		UWF_TRY(uwf_attempt_sign(&attempt, copy, &runner->confirmer.unwinder));
	UWF_FORMAT(text, "leaving out each %s on which %s does not return even with no edits: %s",
		   uwf_signal_format(base->snapshot->signal).text, copy->entry.name,
		   attempt.result.detail ? attempt.result.detail : attempt.result.signature);
	if (is_new_notice(runner->fitness, text))
		runner->base.spec.observer->notice("%s", text);
	return NULL;
}

static struct uwf_error *do_request(struct in_place_runner *runner, struct uwf_mailbox *box)
{
	size_t index = uwf_id_search_key(runner->bases, runner->base_count, sizeof(*runner->bases),
					 box->base_key);
	box->status = UWF_REQUEST_UNFIT;
	if (index == runner->base_count || runner->bases[index].state == UNFIT)
		return NULL;
	struct base *base = &runner->bases[index];
	struct uwf_handler_entry entry;
	struct uwf_copy *copy = NULL;
	double now = uwf_clock_seconds();
	if (base != runner->slice_base)
		runner->slice_started = now;
	box->ends_time_slice =
		runner->slice_seconds > 0 && now - runner->slice_started > runner->slice_seconds;
	runner->slice_base = base;
	uwf_handler_entry_find(base->snapshot, &entry);
	UWF_TRY(uwf_copies_get(&runner->confirmer.copies, base->snapshot, &entry, false, &copy));
	if (base->state == UNTRIED)
		UWF_TRY(try_unedited(runner, base, copy));
	if (base->state == UNFIT)
		return NULL;
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt attempt = {0};
	box->edits.count = uwf_min(box->edits.count, UWF_EDITS_MAX);
	UWF_TRY(uwf_copy_run(copy, &box->edits, &runner->base.spec, UWF_CARE_QUICK, 0, &attempt));
	box->status = UWF_REQUEST_DONE;
	box->result = attempt.result;
	box->result.frame_count =
		uwf_copy_survey(copy, &box->write_digest, box->frames, SURVEYED_FRAMES_MAX);
	if (attempt.result.frame_count) {
		box->result.frame_count = uwf_min(attempt.result.frame_count, SURVEYED_FRAMES_MAX);
		memcpy(box->frames, attempt.result.frames,
		       box->result.frame_count * sizeof(*box->frames));
	}
	return NULL;
}

static void serve_fuzzer(struct uwf_runner *self, const struct uwf_case *base,
			 struct uwf_mailbox *box)
{
	(void)base;
	struct in_place_runner *runner = own(self);
	if (!runner->failure)
		runner->failure = do_request(runner, box);
	if (runner->failure)
		box->status = UWF_REQUEST_FAILED;
}

static struct uwf_error *finish_fuzzing(struct uwf_runner *self)
{
	struct in_place_runner *runner = own(self);
	if (runner->base.spec.observer->interrupted())
		return NULL;
	const struct fitness *fitness = runner->is_job || runner->failure ? NULL : runner->fitness;
	if (fitness && fitness->has_fit && self->spec.frames && !fitness->has_used_walker)
		return uwf_walkers_unused_error(self->spec.frames, fitness->has_walker);
	if (!fitness || fitness->has_fit || !fitness->has_unfit)
		return UWF_TAKE(runner->failure);
	return uwf_error_hint(
		uwf_error_create("nothing was tested: no handler returned on its unedited context"),
		"Choose other signals with --signal, or more of them with --max.");
}

static struct uwf_error *debug(struct uwf_runner *self, struct uwf_case *kase,
			       const struct uwf_result *result)
{
	struct in_place_runner *runner = own(self);
	(void)result;
	struct uwf_handler_entry entry;
	if (!has_handler(kase, &entry))
		return uwf_error_hint(uwf_error_create("the case has no handler of its own to run"),
				      "Name another target with -t.");
	UWF_TRY(admit(runner, kase));
	if (!*entry.trace_path) {
		struct uwf_copy *copy = NULL;
		UWF_TRY(uwf_copies_rebuild(&runner->confirmer.copies, kase->snapshot, true, &copy));
		runner->base.spec.observer->notice(
			"gdb stops at the handler's first instruction, with the edits made. The "
			"recorded code stays contained: none of its system calls reaches the "
			"kernel");
		return uwf_gdb_session_hold(copy, kase, &runner->base.spec);
	}
	UWF_TRY(uwf_copies_open_trace(&runner->confirmer.copies, &entry));
	runner->base.spec.observer->notice(
		"gdb stops at the handler's first instruction, with the edits made. From there on, "
		"system calls are real");
	return uwf_rr_debug(runner->confirmer.copies.rr, kase, &entry);
}

const struct uwf_backend uwf_backend_in_place = {
	.claims = claims,
	.runs_recorded_code = true,
	.create = create,
	.destroy = destroy,
	.judge = judge,
	.start_fuzzer = start_fuzzer,
	.debug = debug,
	.may_run = may_run,
	.serve_fuzzer = serve_fuzzer,
	.finish_fuzzing = finish_fuzzing,
};
