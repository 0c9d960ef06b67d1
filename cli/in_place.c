#include "cli/in_place.h"

#include "cli/console.h"
#include "cli/shield.h"
#include "core/child.h"
#include "core/file.h"
#include "core/handler_entry.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_SECONDS 60.0
#define LEAST_WINDOW_SECONDS 2.0
enum { LEAST_COUNT = 16, LEAST_RUNS_EACH = 32, SIGNALS_A_SECOND = 8 };
enum { WINDOW_SHARE = 10, WAIT_MICROSECONDS = 5000 };

/** Their handlers end the process on purpose. */
static const int fatal_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGILL,  SIGTRAP, SIGABRT,
				    SIGBUS, SIGFPE, SIGSEGV, SIGTERM, SIGSYS};

bool uwf_in_place_is_asked(const struct uwf_in_place_options *options,
			   const struct uwf_target_options *target)
{
	return target->trace_path || options->live || options->pid || options->signals ||
	       options->max;
}

static void await_program(struct uwf_record_end *end)
{
	for (bool has_said = false, from_terminal; end->running_pid && !end->has_status;) {
		int signal = uwf_console_interruption(&from_terminal);
		if (signal && !from_terminal)
			kill(end->running_pid, signal);
		pid_t ended = signal ? 0 : waitpid(end->running_pid, &end->status, WNOHANG);
		end->has_status = ended > 0 && !WIFSTOPPED(end->status);
		if (signal || (ended < 0 && errno != EINTR))
			return;
		if (!ended && !has_said)
			uwf_console.notice("waiting for the program, process %d, to end",
					   end->running_pid);
		has_said = true;
		if (!ended)
			usleep(WAIT_MICROSECONDS);
	}
}

void uwf_in_place_deinit(struct uwf_in_place *in_place)
{
	uwf_stage_destroy(in_place->stage);
	fflush(stdout);
	await_program(&in_place->end);
	if (in_place->end.has_status && in_place->end.status) {
		UWF_AUTO(uwf_freep) char *ending = uwf_status_describe(in_place->end.status);
		uwf_console.notice("the program %s", ending);
	}
}

static struct uwf_error *check(const struct uwf_cli *cli,
			       const struct uwf_in_place_options *options,
			       const struct uwf_campaign_options *campaign)
{
	const struct uwf_verb *verb = &uwf_verb_fuzz;
	bool is_rr = campaign->target.in_place.trace_path, is_live = options->live || options->pid;
	if (is_rr == is_live)
		return uwf_usage_error(verb,
				       is_rr ? "give either --rr TRACE or --live"
					     : "--signal and --max need --rr TRACE or --live");
	if (campaign->target.name)
		return uwf_usage_error(verb, "the program's own handlers are the target: drop -t");
	if (cli->operands.count)
		return uwf_usage_error(verb,
				       is_rr ? "--rr takes its cases from the trace, not from '%s'"
					     : "put '--' before the command '%s'",
				       cli->operands.items[0]);
	if (is_live && !options->pid == !cli->rest.count)
		return uwf_usage_error(verb, "--live needs either -p PID or -- COMMAND");
	if (campaign->job_count > 1 || campaign->hosts)
		return uwf_usage_error(verb,
				       "a campaign in place is one job on this machine: drop %s",
				       campaign->hosts ? "--hosts" : "-j");
	return NULL;
}

static uint64_t default_signals(void)
{
	uint64_t signals = UINT64_MAX;
	for (size_t i = 0; i < UWF_COUNT(fatal_signals); i++)
		signals &= ~uwf_signal_bit((uint64_t)fatal_signals[i]);
	return signals;
}

/** Of a trace, as many as the campaign can get to. */
static uint64_t default_count(const struct uwf_campaign_options *campaign)
{
	uint64_t count = campaign->runs ? campaign->runs / LEAST_RUNS_EACH : UINT64_MAX;
	if (campaign->seconds > 0)
		count = uwf_min(count, (uint64_t)(campaign->seconds * SIGNALS_A_SECOND));
	return campaign->target.in_place.trace_path ? uwf_max(count, LEAST_COUNT) : LEAST_COUNT;
}

/** A program that is started here may take a while to get going, and is waited for anyway. */
static double patience(const struct uwf_campaign_options *campaign,
		       const struct uwf_in_place_options *options)
{
	return campaign->seconds > (options->pid ? 0 : PATIENCE_SECONDS) ? campaign->seconds
									 : PATIENCE_SECONDS;
}

static void offer(void *bases, struct uwf_case *kase)
{
	uwf_bases_offer(bases, kase);
}

static struct uwf_error *none_error(const struct uwf_stage_source *source, bool is_chosen)
{
	if (uwf_console.interrupted())
		return uwf_error_create("interrupted");
	return uwf_error_hint(
		uwf_error_create("no %ssignal reached a handler %s", is_chosen ? "such " : "",
				 source->trace_path ? "in the trace" : "of the program"),
		is_chosen ? "See that the program handles it, and gets it in time."
			  : "Turn its profiler on. Fatal signals, such as SIGSEGV, count only with "
			    "--signal.");
}

struct uwf_error *uwf_in_place_begin(struct uwf_in_place *in_place, const struct uwf_cli *cli,
				     const struct uwf_in_place_options *options,
				     struct uwf_campaign_options *campaign, struct uwf_bases *bases)
{
	UWF_TRY(check(cli, options, campaign));
	if (options->pid)
		UWF_TRY(uwf_shield_raise());
	struct uwf_target_spec *spec = &campaign->target;
	double window = campaign->seconds / WINDOW_SHARE;
	struct uwf_stage_source source = {
		.trace_path = spec->in_place.trace_path,
		.pid = (pid_t)options->pid,
		.signals = options->signals ? options->signals : default_signals(),
		.max_count = options->max ? options->max : default_count(campaign),
		.campaign_seconds = campaign->seconds,
		.patience_seconds = patience(campaign, options),
		.window_seconds = window > LEAST_WINDOW_SECONDS ? window : LEAST_WINDOW_SECONDS,
		.offer = offer,
		.context = bases,
	};
	if (!source.trace_path) {
		source.argv = source.pid ? NULL : cli->rest.items;
		campaign->libfuzzer_flag_count = 0;
	}
	spec->name = UWF_IN_PLACE_TARGET;
	UWF_TRY(uwf_stage_create(spec, &in_place->stage));
	spec->in_place.stage = in_place->stage;
	// The program is not run for nothing.
	UWF_TRY(uwf_folder_create(campaign->folder));
	UWF_TRY(uwf_stage_collect(in_place->stage, &source, &in_place->end));
	return bases->offered_count ? NULL : none_error(&source, options->signals);
}

struct uwf_error *uwf_in_place_end(struct uwf_in_place *in_place, struct uwf_error *err)
{
	return in_place->stage ? uwf_error_first(uwf_stage_take_failure(in_place->stage), err)
			       : err;
}

struct uwf_error *uwf_in_place_debug(const struct uwf_target_spec *spec,
				     const struct uwf_case *kase)
{
	UWF_AUTO(uwf_stage_destroyp) struct uwf_stage *stage = NULL;
	UWF_TRY(uwf_stage_create(spec, &stage));
	fflush(stdout);
	return uwf_stage_debug(stage, kase);
}
