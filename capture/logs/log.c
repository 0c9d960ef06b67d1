#include "capture/logs/log.h"

#include "capture/logs/scan.h"
#include "capture/logs/unread.h"
#include "capture/paste.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/** The first to take a phrase has it, so those that need a heading come first. */
static const struct uwf_log_dialect *const dialects[] = {
	&uwf_log_lldb,	  &uwf_log_stackwalk, &uwf_log_ruby,	  &uwf_log_redis,
	&uwf_log_hotspot, &uwf_log_openj9,    &uwf_log_kernel,	  &uwf_log_sanitizer,
	&uwf_log_go,	  &uwf_log_gdb,	      &uwf_log_tombstone,
};

/** Words that paths and version lines hold. */
static const struct {
	const char *word;
	/** UWF_LOG_ARCH_COUNT for one that is not supported. */
	enum uwf_log_arch arch;
} arch_words[] = {
	{"x86_64", UWF_LOG_X86_64},	   {"amd64", UWF_LOG_X86_64},
	{"aarch64", UWF_LOG_AARCH64},	   {"arm64", UWF_LOG_AARCH64},
	{"ppc64", UWF_LOG_ARCH_COUNT},	   {"s390x", UWF_LOG_ARCH_COUNT},
	{"riscv64", UWF_LOG_ARCH_COUNT},   {"loongarch64", UWF_LOG_ARCH_COUNT},
	{"asm_386.s", UWF_LOG_ARCH_COUNT}, {"asm_arm.s", UWF_LOG_ARCH_COUNT},
};

struct scanner {
	struct uwf_log_scan scans[UWF_COUNT(dialects)];
	/** By first byte, the rules that may fit. */
	struct candidates {
		struct candidate {
			struct uwf_log_scan *scan;
			const struct uwf_log_rule *rule;
		} * items;
		size_t count;
	} by_byte[UCHAR_MAX + 1];
};

static void scanner_init(struct scanner *scanner, struct uwf_log_reports *reports)
{
	*scanner = (struct scanner){0};
	for (size_t i = 0; i < UWF_COUNT(dialects); i++) {
		struct uwf_log_scan *scan = &scanner->scans[i];
		*scan = (struct uwf_log_scan){.dialect = dialects[i], .reports = reports};
		for (const struct uwf_log_rule *rule = dialects[i]->rules; rule->pattern; rule++) {
			for (size_t byte = '!'; byte <= '~'; byte++) {
				struct candidates *list = &scanner->by_byte[byte];
				if (uwf_pattern_may_start(rule->pattern, (char)byte))
					*UWF_APPEND(list->items, list->count) =
						(struct candidate){scan, rule};
			}
		}
	}
}

static void scanner_deinit(struct scanner *scanner)
{
	for (size_t i = 0; i < UWF_COUNT(scanner->by_byte); i++)
		free(scanner->by_byte[i].items);
}

static bool is_in_word(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_';
}

/** Takes the phrase at @text, or else skips a word or a byte. Returns the rest. */
static const char *step(struct scanner *scanner, const char *text, struct uwf_log_unread *unread)
{
	const struct candidates *list = &scanner->by_byte[(unsigned char)*text];
	struct uwf_pattern_match match;
	UWF_EACH(candidate, list->items, list->count)
		if (uwf_pattern_match(candidate->rule->pattern, text, &match) &&
		    uwf_log_scan_apply(candidate->scan, candidate->rule, &match))
			return match.end;
	if (!is_in_word(*text))
		return text + 1;
	const char *word = text;
	while (is_in_word(*text))
		text++;
	uwf_log_unread_note(unread, word, (size_t)(text - word));
	return text;
}

/** Returns false if it stopped at the limit. */
static bool find_reports(const char *text, struct uwf_log_reports *reports,
			 struct uwf_log_unread *unread)
{
	UWF_AUTO(scanner_deinit) struct scanner scanner;
	scanner_init(&scanner, reports);
	while (*text && reports->count < UWF_LOG_REPORTS_MAX)
		text = step(&scanner, text, unread);
	UWF_EACH(scan, scanner.scans, UWF_COUNT(dialects))
		uwf_log_scan_break(scan);
	return !*text;
}

/** A bit for each architecture that the text names. */
static unsigned find_named_arches(const char *text)
{
	unsigned named = 0;
	UWF_EACH(arch_word, arch_words, UWF_COUNT(arch_words))
		if (strstr(text, arch_word->word))
			named |= 1u << arch_word->arch;
	return named;
}

/** By the registers' names, else by the text, else by the stack's address. */
static enum uwf_log_arch choose_arch(const struct uwf_log_facts *facts, unsigned named,
				     struct uwf_bytes *remarks)
{
	unsigned possible = ~facts->ruled_out & UWF_LOG_ALL_ARCHES;
	if (possible == UWF_LOG_ALL_ARCHES && named)
		possible &= named;
	if (possible != UWF_LOG_ALL_ARCHES)
		return possible ? (enum uwf_log_arch)__builtin_ctz(possible) : UWF_LOG_ARCH_COUNT;
	uint64_t sp = facts->regs[UWF_LOG_X86_64].value[uwf_arch_x86_64.sp_reg];
	if (sp >= uwf_arch_x86_64.user_end_addr && sp < uwf_arch_aarch64.user_end_addr)
		return UWF_LOG_AARCH64;
	uwf_bytes_printf(remarks, "; it was taken for x86-64 (if that is wrong, add the word "
				  "aarch64 to a text that names no other architecture)");
	return UWF_LOG_X86_64;
}

static const char *find_refusal(const struct uwf_log_report *report, enum uwf_log_arch arch)
{
	if (report->refusal)
		return report->refusal;
	bool has_pc = uwf_log_facts_has(&report->facts, UWF_FACT_PC);
	if (report->why_no_pc && !has_pc)
		return report->why_no_pc;
	if (arch == UWF_LOG_ARCH_COUNT)
		return UWF_LOG_FOREIGN;
	if (!report->has_dump && (report->dialect->needs_dump || !has_pc))
		return "has no registers";
	return has_pc ? NULL : "is cut, or lacks the pc";
}

static uint32_t id_of(const struct uwf_log_report *report, enum uwf_log_fact fact)
{
	// Old JVMs print a pthread_t for the thread.
	uint64_t id = report->facts.others.value[fact];
	return id <= INT32_MAX ? (uint32_t)id : 0;
}

static void add_entry(struct uwf_log *log, struct uwf_log_report *report, unsigned named)
{
	if (!uwf_log_report_is_real(report))
		return;
	uwf_log_report_finish(report);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes remarks = {0};
	enum uwf_log_arch arch = choose_arch(&report->facts, named, &remarks);
	const char *refusal = find_refusal(report, arch);
	struct uwf_log_entry *entry = UWF_APPEND(log->entries, log->count);
	entry->source = report->dialect->name;
	entry->advice = report->dialect->advice;
	entry->snapshot = refusal ? NULL : uwf_log_report_snapshot(report, arch, &remarks);
	entry->remark = uwf_alloc_string(
		refusal ? refusal : uwf_bytes_text(&remarks) + (remarks.size ? 2 : 0));
	entry->function = uwf_alloc_string(report->function);
	entry->pid = id_of(report, UWF_FACT_PID);
	entry->tid = id_of(report, UWF_FACT_TID);
}

void uwf_log_init(struct uwf_log *log, struct uwf_reader raw)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes clean = {0};
	uwf_paste_clean(raw, &clean);
	const char *text = uwf_bytes_text(&clean);
	UWF_AUTO(uwf_log_reports_deinit) struct uwf_log_reports reports = {0};
	struct uwf_log_unread unread = {0};
	*log = (struct uwf_log){.overflowed = !find_reports(text, &reports, &unread)};
	unsigned named = find_named_arches(text);
	for (size_t i = 0; i < reports.count; i++)
		add_entry(log, reports.items[i], named);
	UWF_EACH(entry, log->entries, log->count)
		if (entry->snapshot)
			uwf_log_unread_drop(&unread, entry->snapshot);
	log->unread_regs = uwf_log_unread_list(&unread);
}

void uwf_log_deinit(struct uwf_log *log)
{
	UWF_EACH(entry, log->entries, log->count) {
		uwf_snapshot_unref(entry->snapshot);
		free(entry->remark);
		free(entry->function);
	}
	free(log->entries);
	free(log->unread_regs);
	*log = (struct uwf_log){0};
}
