#include "capture/logs/unread.h"

#include "capture/logs/pattern.h"

#include <ctype.h>
#include <string.h>

static const char *const values[] = {"~=~0x%x", "~:~0x%x", " 0x%x", "~=~%W", "~:~%W", " %W"};

/** Backtraces and prose give a pc, an sp or an fp for any frame, so those do not count. */
static bool is_telling(const struct uwf_log_facts *reg)
{
	return (reg->ruled_out != UWF_LOG_ALL_ARCHES) && !uwf_log_facts_has(reg, UWF_FACT_PC) &&
	       !uwf_log_facts_has(reg, UWF_FACT_SP) && !uwf_log_facts_has(reg, UWF_FACT_FP);
}

void uwf_log_unread_note(struct uwf_log_unread *unread, const char *word, size_t length)
{
	struct uwf_log_stated_reg stated = {0};
	if (length >= sizeof(stated.name) || !strchr("rRxX", *word) ||
	    unread->count == UWF_LOG_UNREAD_MAX)
		return;
	for (size_t i = 0; i < length; i++)
		stated.name[i] = (char)tolower((unsigned char)word[i]);
	// A register that ends a line is an operand, and the next instruction's address follows.
	if (word[length] == '\n')
		return;
	struct uwf_pattern_match match;
	struct uwf_log_facts reg = {0};
	if (!UWF_FIND(value, values, UWF_COUNT(values),
		      uwf_pattern_match(*value, word + length, &match)) ||
	    !uwf_log_facts_set_reg(&reg, stated.name, 0, true) || !is_telling(&reg))
		return;
	stated.value = match.fields[0].value;
	unread->items[unread->count++] = stated;
}

static bool was_read(const struct uwf_log_stated_reg *stated, const struct uwf_snapshot *snapshot)
{
	struct uwf_log_facts said = {0}, read = {0};
	uwf_log_facts_set_reg(&said, stated->name, stated->value, true);
	for (size_t i = 0; i < UWF_LOG_ARCH_COUNT; i++)
		if (snapshot->arch == uwf_log_arches[i])
			read.regs[i] = snapshot->regs;
	return uwf_log_facts_overlap(&said, &read) && !uwf_log_facts_conflict(&said, &read);
}

void uwf_log_unread_drop(struct uwf_log_unread *unread, const struct uwf_snapshot *snapshot)
{
	size_t kept_count = 0;
	for (size_t i = 0; i < unread->count; i++)
		if (!was_read(&unread->items[i], snapshot))
			unread->items[kept_count++] = unread->items[i];
	unread->count = kept_count;
}

char *uwf_log_unread_list(const struct uwf_log_unread *unread)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes names = {0};
	for (size_t i = 0; i < unread->count; i++) {
		const char *name = unread->items[i].name;
		if (!UWF_FIND(earlier, unread->items, i, strcmp(earlier->name, name) == 0))
			uwf_bytes_printf(&names, "%s%s", i ? ", " : "", name);
	}
	return names.size ? uwf_alloc_string(uwf_bytes_text(&names)) : NULL;
}
