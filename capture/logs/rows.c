#include "capture/logs/rows.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum { ROW_MAX_SIZE = 32, NAME_MAX_SIZE = 1024, SYMBOL_MAX_SIZE = 512 };

// AArch64 ignores the top byte of a pointer, and Android keeps a tag there.
#define UNTAGGED_MASK (UINT64_MAX >> 8)

/** Skips Go's mark before a word, and the symbol that it prints after the last. */
static const char *skip_notes(const char *text)
{
	if (uwf_text_starts(text, "<") && !uwf_text_starts(text, "<0x")) {
		const char *end = memmem(text, strnlen(text, SYMBOL_MAX_SIZE), "> ", 2);
		if (end && !memchr(text, '\n', (size_t)(end - text)))
			text = end + 2;
	}
	return text + (*text == '<' || *text == '>' || *text == '!');
}

/** Reads the next unit on the line. Returns its size, or 0. */
static size_t read_unit(const char **text, const struct uwf_log_rows *rows, uint8_t *bytes)
{
	if (**text != ' ')
		return 0;
	const char *at = rows->prefixed ? skip_notes(*text + 1) : *text + 1;
	if (rows->prefixed && !uwf_text_starts(at, "0x"))
		return 0;
	at += rows->prefixed ? 2 : 0;
	size_t length = uwf_pattern_hex_length(at), size = length / 2;
	if (length % 2 || size & (size - 1) || !(size & rows->unit_sizes) ||
	    isalnum((unsigned char)at[length]) || at[length] == ':')
		return 0;
	for (size_t i = 0; i < size; i++)
		uwf_hex_decode(at + 2 * i, 1, bytes + size - 1 - i);
	*text = at + length;
	return size;
}

size_t uwf_log_read_row(struct uwf_log_scan *scan, struct uwf_pattern_match *match, uint64_t addr,
			const struct uwf_log_rows *rows)
{
	struct uwf_log_rows same = *rows;
	uint8_t bytes[ROW_MAX_SIZE + UWF_WORD_SIZE];
	const char *end = match->end;
	size_t size = 0;
	for (size_t unit_size; size < rows->row_size; size += unit_size) {
		unit_size = read_unit(&end, &same, bytes + size);
		if (!unit_size)
			break;
		same.unit_sizes = (uint8_t)unit_size;
	}
	// One or two short units may be words that are cut, or printed with no padding.
	bool is_sure = same.unit_sizes == UWF_WORD_SIZE || size > 2 * (size_t)same.unit_sizes ||
		       (addr == scan->next_row_addr && *end);
	if (!size || !is_sure)
		return 0;
	uwf_log_report_add_memory(uwf_log_scan_report(scan), addr & UNTAGGED_MASK, bytes, size);
	scan->next_row_addr = addr + size;
	match->end = end;
	return size;
}

bool uwf_log_take_row(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	if (!scan->rows || !scan->report || uwf_log_scan_is_far(scan, match))
		return false;
	uint64_t addr = match->fields[0].value, expected_addr = scan->next_row_addr;
	size_t size = uwf_log_read_row(scan, match, addr, scan->rows);
	// The process itself could not read these.
	if (uwf_text_starts(match->end, " ??") || uwf_text_starts(match->end, " --"))
		scan->next_row_addr = 0;
	else if (size ? size < scan->rows->row_size || (expected_addr && addr != expected_addr)
		      : addr == expected_addr)
		scan->report->lost_memory = true;
	return true;
}

bool uwf_log_take_mappings_start(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	(void)match;
	uwf_log_scan_break(scan);
	struct uwf_log_report *report = uwf_log_scan_report(scan);
	scan->in_mappings = !report->maps.count;
	report->maps_began = true;
	return true;
}

/** Whatever stands between two rows, other than a prefix, may have replaced some. */
static void check_gap(struct uwf_log_scan *scan, const struct uwf_pattern_match *match,
		      size_t newlines_max)
{
	size_t newline_count = 0;
	for (const char *at = scan->last_end; at < match->start; at++)
		newline_count += *at == '\n';
	if (newline_count > newlines_max ||
	    memmem(scan->last_end, (size_t)(match->start - scan->last_end), "...", 3))
		scan->report->lost_mappings = true;
}

bool uwf_log_take_mappings_end(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	if (scan->in_mappings) {
		// Two blank lines may follow the list, each with a prefix.
		check_gap(scan, match, 3);
		scan->report->maps_ended = true;
	}
	uwf_log_scan_break(scan);
	return true;
}

/** A name ends with its line, or, where newlines were lost, before the next row's address. */
static const char *find_name_end(const char *text)
{
	const char *at = text;
	for (; at - text < NAME_MAX_SIZE && *at && *at != '\n' && *at != '"'; at++) {
		if (*at == ' ' && (uwf_pattern_hex_length(at + 1) >= 8 ||
				   uwf_text_starts(at, " 0x") || uwf_text_starts(at, " (BuildId") ||
				   uwf_text_starts(at, " (load ") || uwf_text_starts(at, " ...") ||
				   at[1] == '"' || !at[1] || (text[1] == '[' && at[-1] == ']')))
			break;
	}
	return at;
}

bool uwf_log_read_mapping(struct uwf_log_scan *scan, struct uwf_pattern_match *match,
			  struct uwf_range range, const char *permissions, uint64_t file_off)
{
	if (!scan->in_mappings || strlen(permissions) < 3)
		return false;
	check_gap(scan, match, 1);
	const char *start = match->end;
	match->end = find_name_end(start);
	start += start < match->end;
	char name[NAME_MAX_SIZE + 1] = "";
	memcpy(name, start, (size_t)(match->end - start));
	struct uwf_mapping mapping = {.range = range, .file_off = file_off, .name = name};
	static const uint32_t flags[] = {UWF_MAP_READ, UWF_MAP_WRITE, UWF_MAP_EXEC, UWF_MAP_SHARED};
	for (size_t i = 0; i < UWF_COUNT(flags); i++)
		mapping.flags |= permissions[i] == "rwxs"[i] ? flags[i] : 0;
	uwf_log_report_add_mapping(scan->report, &mapping);
	// This is the highest mapping, so the list is complete.
	if (strcmp(name, "[vsyscall]") == 0) {
		scan->report->maps_ended = true;
		scan->in_mappings = false;
	}
	return true;
}

bool uwf_log_take_proc_mapping(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	const struct uwf_pattern_field *fields = match->fields;
	return uwf_log_read_mapping(scan, match,
				    uwf_range_between(fields[0].value, fields[1].value),
				    fields[2].text, fields[3].value);
}
