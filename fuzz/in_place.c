#include "fuzz/in_place.h"

#include "core/handler_entry.h"
#include "replay/in_place/backend.h"

#define PATIENCE_SECONDS 60.0
#define LEAST_WINDOW_SECONDS 2.0
#define MOST_WINDOW_SECONDS 120.0
enum { LEAST_COUNT = 16, LEAST_RUNS_EACH = 32, SIGNALS_A_SECOND = 8 };

/** Their handlers end the process on purpose. */
static const int fatal_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGILL,  SIGTRAP, SIGABRT,
				    SIGBUS, SIGFPE, SIGSEGV, SIGTERM, SIGSYS};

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
	return uwf_runner_spec(campaign->runner)->trace_path ? uwf_max(count, LEAST_COUNT)
							     : LEAST_COUNT;
}

/** How long to wait for a first signal. A program that we start may be slow to begin. */
static double patience(const struct uwf_campaign_options *campaign,
		       const struct uwf_in_place_options *options)
{
	return campaign->seconds > (options->pid ? 0 : PATIENCE_SECONDS) ? campaign->seconds
									 : PATIENCE_SECONDS;
}

/** How long to watch for more. A program that we start must get well past its start-up. */
static double window(const struct uwf_campaign_options *campaign,
		     const struct uwf_in_place_options *options)
{
	double seconds = campaign->seconds / (options->pid ? 10 : 2);
	return seconds < LEAST_WINDOW_SECONDS  ? LEAST_WINDOW_SECONDS
	       : seconds > MOST_WINDOW_SECONDS ? MOST_WINDOW_SECONDS
					       : seconds;
}

static void offer(void *bases, struct uwf_case *kase)
{
	uwf_bases_offer(bases, kase);
}

static struct uwf_error *none_error(const struct uwf_signal_selection *source, bool is_chosen)
{
	if (source->after_seconds > 0)
		return uwf_error_hint(
			uwf_error_create("no %ssignal reached a handler after the first %g s",
					 is_chosen ? "such " : "", source->after_seconds),
			"Give --after less time, or have the program run for longer.");
	return uwf_error_hint(
		uwf_error_create("no %ssignal reached a handler %s", is_chosen ? "such " : "",
				 source->trace_path ? "in the trace" : "of the program"),
		is_chosen ? "See that the program handles it, and gets it in time."
			  : "Turn its profiler on. Fatal signals, such as SIGSEGV, count only with "
			    "--signal.");
}

struct uwf_error *uwf_in_place_offer_bases(const struct uwf_campaign_options *campaign,
					   const struct uwf_in_place_options *options,
					   struct uwf_bases *bases, struct uwf_program_end *end_out)
{
	struct uwf_signal_selection selection = {
		.trace_path = uwf_runner_spec(campaign->runner)->trace_path,
		.argv = options->argv,
		.pid = (pid_t)options->pid,
		.signals = options->signals ? options->signals : default_signals(),
		.max_count = options->max_count ? options->max_count : default_count(campaign),
		.after_seconds = options->after_seconds,
		.job_count = campaign->job_count,
		.campaign_seconds = campaign->seconds,
		.patience_seconds = patience(campaign, options),
		.window_seconds = window(campaign, options),
		.frames_option = uwf_runner_spec(campaign->runner)->frames,
		.offer = offer,
		.context = bases,
	};
	// A folder that cannot be made is refused before the program runs.
	UWF_TRY(uwf_folder_create(campaign->folder));
	UWF_TRY(uwf_in_place_collect(campaign->runner, &selection, end_out));
	if (bases->offered_count)
		return NULL;
	return campaign->observer->interrupted() ? uwf_error_create("interrupted")
						 : none_error(&selection, options->signals);
}
