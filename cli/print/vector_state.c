#include "cli/print/vector_state.h"

#include "base/text.h"
#include "cli/common/console.h"
#include "replay/vectors/check.h"

#include <inttypes.h>

enum { DEFAULT_SECONDS = 3 };

static const struct {
	const char *check, *events;
} names[UWF_STRESS_COUNT] = {
	[UWF_STRESS_SIGNALS] = {"vector-signals", "signals"},
	[UWF_STRESS_SWITCHES] = {"vector-switches", "context switches"},
	[UWF_STRESS_EXITS] = {"vector-exits", "instructions that a hypervisor traps"},
};

static const char fix[] =
	"Programs cannot trust these registers here. Update the hypervisor, kernel "
	"and microcode, and look for preloaded signal handlers and tracers.";

static char *describe(enum uwf_vector_stress stress, const struct uwf_vector_report *report)
{
	if (report->lost_round_count)
		return uwf_alloc_format(
			"%s lost their contents in %" PRIu64 " of %" PRIu64 " rounds",
			report->registers, report->lost_round_count, report->round_count);
	return uwf_alloc_format("%s survived %" PRIu64 " %s on %zu CPU%s", report->registers,
				report->event_count, names[stress].events,
				UWF_COUNTED(report->cpu_count));
}

static void print_text(enum uwf_vector_stress stress, const struct uwf_vector_report *report)
{
	UWF_AUTO(uwf_freep) char *detail = describe(stress, report);
	uwf_print_line("%-4s %-15s %s", report->lost_round_count ? "no" : "ok", names[stress].check,
		       detail);
	for (size_t i = 0; i < report->changes.count; i++)
		uwf_print_line("%-20s %s", "", report->changes.items[i]);
}

static void print_json(enum uwf_vector_stress stress, const struct uwf_vector_report *report)
{
	UWF_AUTO(uwf_freep) char *detail = describe(stress, report);
	json_t *changes = json_array();
	for (size_t i = 0; i < report->changes.count; i++)
		json_array_append_new(changes, json_string(report->changes.items[i]));
	uwf_print_json(json_pack("{ss sb ss so ss sI sI sI so}", "check", names[stress].check, "ok",
				 !report->lost_round_count, "detail", detail, "fix",
				 uwf_json_text(report->lost_round_count ? fix : NULL), "registers",
				 report->registers, "rounds", (json_int_t)report->round_count,
				 "lost_rounds", (json_int_t)report->lost_round_count, "events",
				 (json_int_t)report->event_count, "changes", changes));
}

struct uwf_error *uwf_vector_state_report(struct uwf_cli *cli, double seconds)
{
	double share = (seconds > 0 ? seconds : DEFAULT_SECONDS) / UWF_STRESS_COUNT;
	uwf_console.notice("each of the %d checks takes %.1f s", UWF_STRESS_COUNT, share);
	for (enum uwf_vector_stress stress = 0; stress < UWF_STRESS_COUNT; stress++) {
		UWF_AUTO(uwf_vector_report_deinit) struct uwf_vector_report report = {0};
		UWF_TRY(uwf_vector_check(stress, share, &uwf_console, &report));
		(cli->json ? print_json : print_text)(stress, &report);
		cli->found |= report.lost_round_count != 0;
		if (uwf_console.interrupted())
			return uwf_error_create("interrupted");
	}
	if (cli->found)
		uwf_console.notice("%s", fix);
	return NULL;
}
