#include "cli/common/scrub.h"

#include "cli/common/console.h"
#include "minimize/scrub.h"

#include <inttypes.h>
#include <string.h>

struct contents {
	uint64_t memory_size, page_count;
	int reg_count;
};

static struct contents measure(const struct uwf_snapshot *snapshot)
{
	const struct uwf_layout *layout = snapshot->layout;
	return (struct contents){
		.page_count = uwf_layout_module_page_count(layout),
		.memory_size =
			uwf_memory_size(&snapshot->memory) + uwf_memory_size(&layout->memory),
		.reg_count =
			__builtin_popcountll(snapshot->regs.known | snapshot->delivered_regs.known),
	};
}

static uint64_t count_changed_bytes(const struct uwf_memory *whole, const struct uwf_memory *rest)
{
	uint64_t count = 0;
	UWF_EACH(region, rest->regions, rest->count) {
		UWF_AUTO(uwf_freep) uint8_t *before = uwf_alloc(region->range.size, 1);
		uwf_memory_overlay(whole, region->range, before);
		for (uint64_t off = 0; off < region->range.size; off++)
			count += before[off] != region->bytes[off];
	}
	return count;
}

static unsigned count_changed_regs(const struct uwf_regs *whole, const struct uwf_regs *rest)
{
	unsigned count = 0;
	for (unsigned reg = 0; reg < UWF_REG_MAX; reg++)
		count += uwf_regs_has(rest, reg) && rest->value[reg] != whole->value[reg];
	return count;
}

static void report(const struct uwf_snapshot *whole, const struct uwf_snapshot *rest,
		   const char *target, enum uwf_verdict verdict)
{
	struct contents before = measure(whole), after = measure(rest);
	uwf_console.notice("kept what %s needs to give '%s': %" PRIu64 " of %" PRIu64
			   " bytes of memory, %d of %d registers, %" PRIu64 " of %" PRIu64
			   " module pages%s%s",
			   target, uwf_verdict_name(verdict), after.memory_size, before.memory_size,
			   after.reg_count, before.reg_count, after.page_count, before.page_count,
			   rest->xstate.size ? ", part of the extended state" : "",
			   rest->has_siginfo ? ", part of the siginfo" : "");
	uint64_t byte_count = count_changed_bytes(&whole->memory, &rest->memory);
	unsigned reg_count = count_changed_regs(&whole->regs, &rest->regs) +
			     count_changed_regs(&whole->delivered_regs, &rest->delivered_regs);
	if (byte_count || reg_count)
		uwf_console.notice(
			"overwrote %" PRIu64
			" of those bytes and %u of those registers, whose values do not matter",
			byte_count, reg_count);
}

struct uwf_error *uwf_scrub_replace(const struct uwf_target_options *target, struct uwf_case **kase)
{
	const struct uwf_finding *finding = (*kase)->finding;
	const char *fallback = (*kase)->snapshot->arch == uwf_arch_host() ? "libgcc" : "libdw";
	if (!target->name && finding)
		UWF_TRY(uwf_target_remembered(*kase, &fallback));
	struct uwf_target_spec spec = uwf_target_options_spec(target, fallback, NULL);
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_TRY(uwf_runner_create(&spec, &runner));
	struct uwf_case *scrubbed;
	enum uwf_verdict verdict;
	UWF_TRY(uwf_scrub(runner, *kase, &uwf_console, &scrubbed, &verdict));
	report((*kase)->snapshot, scrubbed->snapshot, uwf_runner_target(runner)->name, verdict);
	if (finding && (!scrubbed->finding || strcmp(finding->result.signature,
						     scrubbed->finding->result.signature) != 0))
		uwf_console.notice(
			"warning: the case was saved as %s, and the copy does not fail that way",
			finding->result.signature);
	uwf_case_destroy(*kase);
	*kase = scrubbed;
	return NULL;
}
