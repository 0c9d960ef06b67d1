#include "capture/logs/report.h"

#include "corpus/digest.h"

#include <signal.h>
#include <string.h>

enum {
	REGIONS_MAX = 4096,
	MAPPINGS_MAX = 1 << 20,
	SIGINFO_ERRNO = 4,
	SIGINFO_CODE = 8,
	SIGINFO_ADDR = 16,
};

void uwf_log_report_deinit(struct uwf_log_report *report)
{
	uwf_memory_deinit(&report->memory);
	uwf_bytes_deinit(&report->run);
	uwf_maps_deinit(&report->maps);
}

bool uwf_log_report_is_real(const struct uwf_log_report *report)
{
	return report->has_dump || report->refusal || report->why_no_pc ||
	       uwf_log_facts_has(&report->facts, UWF_FACT_SIGNAL) ||
	       uwf_log_facts_has(&report->facts, UWF_FACT_PC);
}

void uwf_log_report_finish(struct uwf_log_report *report)
{
	if (report->memory.count < REGIONS_MAX)
		uwf_memory_add(&report->memory,
			       (struct uwf_range){report->run_addr, report->run.size},
			       report->run.data);
	else
		report->lost_memory = true;
	report->run.size = 0;
}

void uwf_log_report_add_memory(struct uwf_log_report *report, uint64_t addr, const uint8_t *bytes,
			       size_t size)
{
	if (addr != report->run_addr + report->run.size) {
		uwf_log_report_finish(report);
		report->run_addr = addr;
	}
	uwf_bytes_put(&report->run, bytes, size);
}

void uwf_log_report_add_word_below(struct uwf_log_report *report, uint64_t addr, uint64_t word)
{
	if (addr + UWF_WORD_SIZE != report->run_addr)
		uwf_log_report_finish(report);
	uwf_bytes_extend(&report->run, UWF_WORD_SIZE);
	memmove(report->run.data + UWF_WORD_SIZE, report->run.data,
		report->run.size - UWF_WORD_SIZE);
	uwf_le_store(report->run.data, word, UWF_WORD_SIZE);
	report->run_addr = addr;
}

void uwf_log_report_add_mapping(struct uwf_log_report *report, const struct uwf_mapping *mapping)
{
	if (report->maps.count == MAPPINGS_MAX) {
		report->lost_mappings = true;
		return;
	}
	struct uwf_mapping *copy = &UWF_APPEND(report->maps.entries, report->maps.count)->mapping;
	*copy = *mapping;
	copy->placement = UWF_NO_PLACEMENT;
	copy->name = uwf_alloc_string(mapping->name);
}

static void take_signal(struct uwf_snapshot *snapshot, const struct uwf_regs *facts)
{
	uint64_t signal = facts->value[UWF_FACT_SIGNAL];
	if (signal > (uint64_t)SIGRTMAX || !signal)
		return;
	snapshot->signal = (uint32_t)signal;
	bool has_addr = uwf_regs_has(facts, UWF_FACT_ADDR);
	bool is_page_fault = signal == SIGSEGV || signal == SIGBUS;
	bool needs_addr = (is_page_fault || signal == SIGILL || signal == SIGFPE) &&
			  (int32_t)facts->value[UWF_FACT_CODE] > 0;
	if (uwf_regs_has(facts, UWF_FACT_CODE) && (has_addr || !needs_addr)) {
		snapshot->has_siginfo = true;
		uwf_le_store(snapshot->siginfo, signal, 4);
		uwf_le_store(snapshot->siginfo + SIGINFO_ERRNO, facts->value[UWF_FACT_ERRNO], 4);
		uwf_le_store(snapshot->siginfo + SIGINFO_CODE, facts->value[UWF_FACT_CODE], 4);
		uwf_le_store(snapshot->siginfo + SIGINFO_ADDR, facts->value[UWF_FACT_ADDR], 8);
	} else if (has_addr && is_page_fault) {
		// Without a signal code there can be no siginfo, so use the fault address register.
		uwf_regs_set(&snapshot->regs, snapshot->arch->fault_addr_reg,
			     facts->value[UWF_FACT_ADDR]);
	}
}

/** After a call to a bad pc, HotSpot starts at the caller, whose sp is a word higher on x86-64. */
static void take_frame_sp(struct uwf_snapshot *snapshot, const struct uwf_regs *facts)
{
	const struct uwf_arch *arch = snapshot->arch;
	bool pc_is_good = uwf_regs_has(facts, UWF_FACT_ADDR) &&
			  facts->value[UWF_FACT_ADDR] != uwf_snapshot_pc(snapshot);
	if (uwf_regs_has(facts, UWF_FACT_FRAME_SP) &&
	    !uwf_regs_has(&snapshot->regs, arch->sp_reg) &&
	    (pc_is_good || arch == &uwf_arch_aarch64))
		uwf_regs_set(&snapshot->regs, arch->sp_reg, facts->value[UWF_FACT_FRAME_SP]);
}

/** No log gives the main stack's limit, so it may grow as far as the mapping below. */
static bool find_stack_growth(const struct uwf_layout *layout, struct uwf_range *growth_out)
{
	for (size_t i = 1; i < layout->mapping_count; i++) {
		if (strcmp(layout->mappings[i].name, "[stack]") == 0) {
			*growth_out =
				uwf_range_between(uwf_range_end(layout->mappings[i - 1].range),
						  layout->mappings[i].range.start);
			return true;
		}
	}
	return false;
}

static bool holds_memory(const struct uwf_layout *layout, const struct uwf_memory *memory)
{
	return !UWF_FIND(item, memory->regions, memory->count,
			 !uwf_layout_find_mapping(layout, item->range.start));
}

/** In doubt it is partial: a gap that is wrongly taken for unmapped makes a false finding. */
static struct uwf_layout *build_layout(const struct uwf_log_report *report)
{
	struct uwf_layout *layout = uwf_layout_create();
	bool is_whole = report->declared_mapping_count
				? report->declared_mapping_count == report->maps.count
				: report->maps_ended && !report->lost_mappings;
	UWF_EACH(entry, report->maps.entries, report->maps.count)
		if (!uwf_layout_add_mapping(layout, &entry->mapping))
			is_whole = false;
	layout->partial = !is_whole || !holds_memory(layout, &report->memory) ||
			  !find_stack_growth(layout, &layout->stack_growth);
	uwf_layout_seal(layout);
	return layout;
}

static void list_losses(const struct uwf_log_report *report, const struct uwf_snapshot *snapshot,
			struct uwf_bytes *losses)
{
	const char *separator = "; it lacks ";
	for (unsigned reg = 0; report->has_dump && reg < snapshot->arch->pc_reg; reg++) {
		if (!uwf_regs_has(&snapshot->regs, reg)) {
			uwf_bytes_printf(losses, "%s%s", separator, snapshot->arch->reg_names[reg]);
			separator = ", ";
		}
	}
	if (!report->has_dump && !uwf_regs_has(&snapshot->regs, snapshot->arch->sp_reg))
		uwf_bytes_printf(losses, "; it gives no register but the pc");
	if (*report->damaged_reg)
		uwf_bytes_printf(losses, "; the value of %s is cut or garbled",
				 report->damaged_reg);
	if (report->lost_memory)
		uwf_bytes_printf(losses, "; some rows of memory are cut or missing");
	if (report->maps_began && snapshot->layout->partial)
		uwf_bytes_printf(losses, "; its list of mappings is not whole");
}

struct uwf_snapshot *uwf_log_report_snapshot(const struct uwf_log_report *report,
					     enum uwf_log_arch arch, struct uwf_bytes *losses)
{
	struct uwf_snapshot *snapshot = uwf_snapshot_create(uwf_log_arches[arch]);
	snapshot->regs = report->facts.regs[arch];
	take_signal(snapshot, &report->facts.others);
	take_frame_sp(snapshot, &report->facts.others);
	uwf_memory_add_except(&snapshot->memory, &report->memory, (struct uwf_range){0});
	snapshot->layout = build_layout(report);
	uwf_snapshot_seal(snapshot);
	list_losses(report, snapshot, losses);
	return snapshot;
}
