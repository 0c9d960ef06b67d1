#include "fuzz/campaign.h"

#include "fuzz/confirm.h"
#include "fuzz/coverage/coverage.h"
#include "fuzz/hosts/hosts.h"
#include "fuzz/jobs.h"
#include "fuzz/output/layout.h"
#include "fuzz/output/resume.h"
#include "fuzz/shared_state.h"
#include "replay/causes/explain.h"
#include "replay/in_place/backend.h"
#include "replay/input_kind.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { SETBACKS_MAX = 8 };

struct campaign {
	const struct uwf_campaign_options *options;
	const struct uwf_bases *bases;
	struct uwf_campaign_stats *stats;
	struct uwf_findings *findings;
	/** This process's part of the work, and with several jobs the campaign that forked it. */
	struct uwf_job *job;
	const struct campaign *parent;
	/** Confirms the fuzzer's candidates. */
	struct uwf_runner *judge;
	struct uwf_supervisor fuzzer;
	struct uwf_shared_state *shared;
	struct uwf_coverage *coverage;
	char *state_folder;
	double started;
	/** Workers that got as far as a case, and those in a row that did not. */
	uint64_t generation, setbacks, execs_at_start;
	/** Of the worker's output, when it was last searched. */
	size_t output_size;
	bool over;
};

static void campaign_deinit(struct campaign *campaign)
{
	uwf_coverage_destroy(campaign->coverage);
	uwf_supervisor_deinit(&campaign->fuzzer);
	if (campaign->parent)
		uwf_runner_destroy(campaign->judge);
	free(campaign->state_folder);
}

/** Each worker of each job of each shard has its own. It has 31 bits, and 0 would be random. */
static uint64_t libfuzzer_seed(const struct campaign *campaign)
{
	uint64_t seed = campaign->options->seed;
	uint64_t stream = campaign->options->shard.index * UWF_JOBS_MAX + campaign->job->index;
	if (stream)
		seed = uwf_mix(uwf_mix(seed, 0), stream);
	return uwf_mix(seed, campaign->generation << 32) % INT32_MAX + 1;
}

static struct uwf_error *start_fuzzer(struct campaign *campaign)
{
	// Faults, time and memory are the worker's and the supervisor's business, and nothing that
	// libFuzzer does by the clock may steer the campaign.
	static const char *const fixed[] = {
		"-handle_segv=0",     "-handle_bus=0",	 "-handle_abrt=0", "-handle_ill=0",
		"-handle_fpe=0",      "-handle_int=0",	 "-handle_term=0", "-handle_xfsz=0",
		"-handle_usr1=0",     "-handle_usr2=0",	 "-timeout=0",	   "-rss_limit_mb=0",
		"-malloc_limit_mb=0", "-detect_leaks=0", "-reload=0",	   "-len_control=0",
		"-print_funcs=0",
	};
	const struct uwf_campaign_options *options = campaign->options;
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings flags = {0};
	for (size_t i = 0; i < UWF_COUNT(fixed); i++)
		uwf_strings_add_copy(&flags, fixed[i]);
	UWF_STRINGS_PRINTF(&flags, "-seed=%" PRIu64, libfuzzer_seed(campaign));
	// Jobs do pick up each other's inputs by the clock.
	if (campaign->job->count > 1)
		uwf_strings_add_copy(&flags, "-reload=1");
	UWF_STRINGS_PRINTF(&flags, "-max_len=%d", UWF_INPUT_MAX_SIZE);
	UWF_STRINGS_PRINTF(&flags, "-artifact_prefix=%s/", campaign->state_folder);
	UWF_STRINGS_PRINTF(&flags, "%s/queue", campaign->state_folder);
	UWF_TRY(uwf_folder_create(flags.items[flags.count - 1]));
	for (size_t i = 0; i < options->libfuzzer_flag_count; i++)
		uwf_strings_add_copy(&flags, options->libfuzzer_flags[i]);
	campaign->execs_at_start = campaign->shared->execs;
	return uwf_runner_start_fuzzer(campaign->judge, &campaign->fuzzer, &flags);
}

/** Judges the input in the shared state, answers there, and saves it if it is a new finding. */
static struct uwf_error *judge_input(struct campaign *campaign)
{
	struct uwf_shared_state *shared = campaign->shared;
	struct uwf_input input;
	const struct uwf_case *base = uwf_input_decode(shared->input, shared->input_size, &input)
					      ? uwf_bases_find(campaign->bases, input.base_key)
					      : NULL;
	enum uwf_verdict verdict = UWF_VERDICT_INCOMPLETE;
	shared->confirmed_verdict = verdict;
	if (!base)
		return NULL;
	struct uwf_case edited = *base;
	uwf_input_keep_valid(&input, base->snapshot->arch);
	edited.edits = input.edits;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_TRY(uwf_confirm_mildest(campaign->judge, &edited, &kase, &verdict));
	shared->confirmed_verdict = verdict;
	if (!kase->finding)
		return NULL;
	shared->confirmed_role = uwf_cause_role(&kase->finding->result);
	return uwf_findings_add(campaign->findings, &kase);
}

static struct uwf_error *on_candidate(struct campaign *campaign)
{
	UWF_TRY(judge_input(campaign));
	// If a fresh process does not hang, an abandoned run left a lock held in the fuzzer.
	if (campaign->shared->verdict == UWF_VERDICT_HANG &&
	    campaign->shared->confirmed_verdict != UWF_VERDICT_HANG) {
		uwf_supervisor_stop(&campaign->fuzzer);
		campaign->generation++;
	} else {
		uwf_supervisor_send(&campaign->fuzzer,
				    (struct uwf_message){.type = UWF_MESSAGE_CONTINUE});
	}
	return NULL;
}

static struct uwf_error *on_death_in_target(struct campaign *campaign,
					    const struct uwf_worker_event *event)
{
	struct uwf_shared_state *shared = campaign->shared;
	if (event->kind == UWF_WORKER_OVERWRITTEN && !shared->saves_each_run) {
		// The input is lost. Save each one from now on, so that the failure is caught next
		// time.
		shared->saves_each_run = true;
		shared->probing = false;
		return NULL;
	}
	if (shared->probing) {
		shared->no_probing = true;
		shared->probing = false;
		return NULL;
	}
	UWF_AUTO(uwf_result_deinit)
	struct uwf_result end = uwf_supervisor_verdict(&campaign->fuzzer, event);
	shared->verdict_counts[end.verdict]++;
	struct uwf_tally *tally = uwf_shared_state_tally(
		shared, uwf_mix(event->kind, (uint64_t)campaign->fuzzer.worker.status));
	uwf_shared_state_charge(shared, end.verdict, true);
	if (!uwf_target_is_decoder(uwf_runner_target(campaign->judge)->flags))
		shared->tested.walk_counts[UWF_WALK_UNFINISHED]++;
	if (uwf_tally_take_turn(tally)) {
		UWF_TRY(judge_input(campaign));
		uwf_tally_note_judgement(tally, shared, end.verdict);
	}
	uwf_shared_state_note_candidate(shared, tally, end.verdict);
	return NULL;
}

static struct uwf_error *on_event(struct campaign *campaign, const struct uwf_worker_event *event)
{
	struct uwf_mailbox *box = &campaign->fuzzer.control->mailbox;
	bool is_message = event->kind == UWF_WORKER_MESSAGE;
	if (event->kind == UWF_WORKER_OVERWRITTEN) {
		uwf_shared_state_restore(campaign->shared, campaign->fuzzer.control_fd);
		campaign->fuzzer.control->canary = UWF_CONTROL_CANARY;
	}
	if (uwf_coverage_take_event(campaign->coverage, event))
		return NULL;
	if (is_message && event->message.type == UWF_MESSAGE_CANDIDATE)
		return on_candidate(campaign);
	if (is_message && event->message.type == UWF_MESSAGE_REQUEST &&
	    uwf_runner_serve_fuzzer(campaign->judge, uwf_bases_find(campaign->bases, box->base_key),
				    box)) {
		uwf_supervisor_send(&campaign->fuzzer,
				    (struct uwf_message){.type = UWF_MESSAGE_CONTINUE});
		return NULL;
	}
	if (is_message && event->message.flags & UWF_DONE_COLLIDED) {
		uwf_supervisor_stop(&campaign->fuzzer);
		campaign->shared->skip_collisions = ++campaign->setbacks >= SETBACKS_MAX / 2;
		return NULL;
	}
	if (is_message && event->message.flags & UWF_DONE_RETIRING) {
		uwf_supervisor_stop(&campaign->fuzzer);
		campaign->generation++;
		return NULL;
	}
	if (event->kind == UWF_WORKER_DIED && !event->in_target &&
	    !campaign->fuzzer.worker.status) {
		campaign->over = true;
		return NULL;
	}
	campaign->setbacks =
		campaign->shared->execs == campaign->execs_at_start ? campaign->setbacks + 1 : 0;
	if (is_message || campaign->setbacks >= SETBACKS_MAX)
		return uwf_supervisor_failure(&campaign->fuzzer, event);
	campaign->generation++;
	return event->after_target ? on_death_in_target(campaign, event) : NULL;
}

/** libFuzzer has no API for its feature count, so parse its log. Keep the highest. */
static void read_coverage(struct campaign *campaign)
{
	static const char key[] = " ft: ";
	struct uwf_bytes *output = &campaign->fuzzer.worker.output;
	if (output->size == campaign->output_size)
		return;
	campaign->output_size = output->size;
	const char *at = uwf_bytes_text(output), *end = at + output->size;
	while ((at = memmem(at, (size_t)(end - at), key, strlen(key)))) {
		at += strlen(key);
		campaign->stats->coverage =
			uwf_max(campaign->stats->coverage, strtoull(at, NULL, 10) & UINT32_MAX);
	}
}

/** Check the canary last, since a target may be overwriting the shared state right now. */
static void read_shared_state(struct campaign *campaign)
{
	struct uwf_campaign_stats *stats = campaign->stats;
	struct uwf_shared_state shared;
	memcpy(&shared, campaign->shared, UWF_SHARED_STATE_SAVED_SIZE);
	atomic_thread_fence(memory_order_acquire);
	if (campaign->fuzzer.control->canary != UWF_CONTROL_CANARY)
		return;
	if (!shared.saves_each_run)
		uwf_shared_state_save(&shared, campaign->fuzzer.control_fd);
	stats->execs = shared.execs;
	stats->mutated_count = shared.mutated_count;
	stats->tested = shared.tested;
	stats->probe_count = shared.probe_count;
	stats->mean_frames = stats->execs ? (double)shared.frame_sum / (double)stats->execs : 0;
	memcpy(stats->verdict_counts, shared.verdict_counts, sizeof(stats->verdict_counts));
}

static void update(struct campaign *campaign)
{
	const struct uwf_campaign_options *options = campaign->options;
	struct uwf_campaign_stats *stats = campaign->stats;
	struct uwf_shared_state *shared = campaign->shared;
	stats->seconds = uwf_clock_seconds() - campaign->started;
	stats->finding_count = campaign->findings->count;
	read_shared_state(campaign);
	read_coverage(campaign);
	shared->exec_limit = campaign->job->runs;
	shared->stop = campaign->job->stop || options->observer->interrupted() ||
		       (options->seconds > 0 && stats->seconds >= options->seconds);
}

static struct uwf_error *create_judge(struct campaign *campaign)
{
	const struct uwf_runner *first = campaign->options->runner;
	const struct uwf_target_spec *spec = uwf_runner_spec(first);
	UWF_TRY(uwf_runner_create(spec, &campaign->judge));
	return uwf_target_runs_recorded_code(spec->name)
		       ? uwf_in_place_join(campaign->judge, first, campaign->job->index)
		       : NULL;
}

static struct uwf_error *prepare(struct campaign *campaign)
{
	const struct uwf_campaign_options *options = campaign->options;
	const struct uwf_bases *bases = campaign->bases;
	const struct uwf_target_spec *spec = uwf_runner_spec(options->runner);
	UWF_TRY(uwf_supervisor_init(&campaign->fuzzer, spec));
	campaign->shared = uwf_shared_state_of(campaign->fuzzer.control);
	campaign->shared->corrupt = options->corrupt;
	campaign->shared->off_classes = options->off_classes;
	campaign->shared->is_alone = campaign->job->count == 1;
	// Each job starts at another of the unedited cases, in case the runs do not last for all.
	campaign->shared->next_base = bases->count * campaign->job->index / campaign->job->count;
	if (campaign->parent)
		UWF_TRY(create_judge(campaign));
	else
		campaign->judge = options->runner;
	UWF_TRY(uwf_folder_create(options->folder));
	UWF_TRY(uwf_coverage_create(options, campaign->judge, &campaign->fuzzer,
				    campaign->parent ? campaign->parent->coverage : NULL,
				    &campaign->coverage));
	// libFuzzer would take a folder whose name starts with a dash for a flag.
	campaign->state_folder = uwf_alloc_format(
		"%s%s/" UWF_STATE_FOLDER, options->folder[0] == '-' ? "./" : "", options->folder);
	if (campaign->parent) {
		uwf_batch_deinit(&campaign->fuzzer.batch);
		campaign->fuzzer.batch = campaign->parent->fuzzer.batch;
		return NULL;
	}
	UWF_AUTO(uwf_freep)
	struct uwf_case **cases = uwf_alloc(bases->count, sizeof(struct uwf_case *));
	for (size_t i = 0; i < bases->count; i++)
		cases[i] = bases->items[i].kase;
	return uwf_batch_fill(&campaign->fuzzer.batch, cases, bases->count);
}

/** Keeps one fuzzer going until the job is done, and appends its output to @log. */
static struct uwf_error *fuzz(struct campaign *campaign, struct uwf_bytes *log)
{
	campaign->started = uwf_clock_seconds();
	for (update(campaign); !campaign->over; update(campaign)) {
		if (!campaign->fuzzer.worker.pid && campaign->shared->stop)
			break;
		if (!campaign->fuzzer.worker.pid)
			UWF_TRY(start_fuzzer(campaign));
		if (!campaign->parent)
			campaign->options->on_progress(campaign->options, campaign->stats);
		struct uwf_worker_event event = uwf_supervisor_wait(&campaign->fuzzer);
		if (event.kind != UWF_WORKER_BUSY)
			UWF_TRY(on_event(campaign, &event));
	}
	if (campaign->parent)
		uwf_coverage_finish(campaign->coverage);
	struct uwf_bytes *output = &campaign->fuzzer.worker.output;
	uwf_bytes_put(log, uwf_bytes_text(output), output->size);
	return NULL;
}

static struct uwf_error *fuzz_as_job(void *context, struct uwf_job *job, struct uwf_bytes *log)
{
	const struct campaign *parent = context;
	UWF_AUTO(campaign_deinit)
	struct campaign campaign = {
		.options = parent->options,
		.bases = parent->bases,
		.stats = &job->stats,
		.findings = parent->findings,
		.job = job,
		.parent = parent,
	};
	UWF_TRY(prepare(&campaign));
	struct uwf_error *err = fuzz(&campaign, log);
	return uwf_error_first(uwf_runner_finish_fuzzing(campaign.judge), err);
}

static struct uwf_error *conduct(struct campaign *campaign)
{
	const struct uwf_campaign_options *options = campaign->options;
	UWF_TRY(prepare(campaign));
	if (options->on_start)
		options->on_start(options->context);
	uwf_folder_drop_drafts(options->folder);
	UWF_TRY(uwf_campaign_resume(options, campaign->bases, campaign->findings));
	uwf_findings_release(campaign->findings);
	if (options->hosts)
		return uwf_hosts_run(options, campaign->findings, campaign->stats);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes log = {0};
	struct uwf_jobs jobs = {options, campaign->findings, campaign->stats, fuzz_as_job,
				campaign};
	UWF_TRY(options->job_count > 1 ? uwf_jobs_run(&jobs, &log) : fuzz(campaign, &log));
	return uwf_folder_save_log(options->folder, &log, options->shard.count);
}

struct uwf_error *uwf_campaign_run(const struct uwf_campaign_options *options,
				   const struct uwf_bases *bases, struct uwf_campaign_stats *stats)
{
	UWF_AUTO(uwf_findings_deinit)
	struct uwf_findings findings = {.folder = options->folder,
					.report = options->on_finding,
					.meet = options->on_signature,
					.context = options->context,
					.holds_all = true};
	struct uwf_job whole = {.count = 1, .runs = options->runs};
	UWF_AUTO(campaign_deinit)
	struct campaign campaign = {.options = options,
				    .bases = bases,
				    .stats = stats,
				    .findings = &findings,
				    .job = &whole};
	*stats = (struct uwf_campaign_stats){0};
	struct uwf_error *err = conduct(&campaign);
	err = uwf_error_first(uwf_runner_finish_fuzzing(options->runner), err);
	uwf_findings_finish(&findings);
	uwf_coverage_finish(campaign.coverage);
	if (options->on_end)
		options->on_end(options->context, &findings);
	stats->finding_count = findings.count;
	return err;
}
