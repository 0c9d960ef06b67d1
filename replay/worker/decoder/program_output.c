#include "replay/worker/decoder/program_output.h"

#include "base/bytes.h"
#include "base/range.h"
#include "core/branch/perf/scan.h"
#include "unwindfuzz.h"

#define INFERRED " [inferred start time]"

struct event {
	uint64_t ns;
	int32_t pid, tid;
	struct uwf_scan kind, name;
	bool has_ns, has_tid;
};

/** Leaves its escapes as they are. */
static bool take_string(struct uwf_scan *line, struct uwf_scan *string_out)
{
	if (!uwf_scan_take(line, "\""))
		return false;
	string_out->at = line->at;
	while (line->at < line->end && *line->at != '"')
		line->at += *line->at == '\\' && line->at + 1 < line->end ? 2 : 1;
	string_out->end = line->at;
	return uwf_scan_take(line, "\"");
}

static bool take_value(struct uwf_scan *line, struct uwf_scan key, struct event *event)
{
	struct uwf_scan string;
	if (take_string(line, &string)) {
		if (uwf_scan_equals(key, "kind"))
			event->kind = string;
		else if (uwf_scan_equals(key, "name"))
			event->name = string;
		return true;
	}
	uint64_t number = 0;
	bool is_negative = uwf_scan_take(line, "-");
	if (!uwf_scan_take_number(line, 10, &number))
		return uwf_scan_take(line, "true") || uwf_scan_take(line, "false") ||
		       uwf_scan_take(line, "null");
	number = is_negative ? -number : number;
	if (uwf_scan_equals(key, "ns")) {
		event->ns = is_negative ? 0 : number;
		event->has_ns = true;
	} else if (uwf_scan_equals(key, "tid")) {
		event->tid = (int32_t)number;
		event->has_tid = true;
	} else if (uwf_scan_equals(key, "pid")) {
		event->pid = (int32_t)number;
	}
	return true;
}

static bool take_mark(struct uwf_scan *line, const char *mark)
{
	uwf_scan_skip_blanks(line);
	bool found = uwf_scan_take(line, mark);
	uwf_scan_skip_blanks(line);
	return found;
}

/** An object of strings, whole numbers and constants. A worker has no library for more. */
static bool parse_json(struct uwf_scan line, struct event *event)
{
	if (!take_mark(&line, "{"))
		return false;
	do {
		struct uwf_scan key;
		if (!take_string(&line, &key) || !take_mark(&line, ":") ||
		    !take_value(&line, key, event))
			return false;
	} while (take_mark(&line, ","));
	return take_mark(&line, "}") && event->has_ns && event->name.at;
}

static bool parse_text(struct uwf_scan line, struct event *event)
{
	*event = (struct event){0};
	if (!uwf_scan_take_number(&line, 10, &event->ns) || !uwf_scan_take(&line, "\t"))
		return false;
	event->kind = (struct uwf_scan){line.at, memchr(line.at, '\t', uwf_scan_size(line))};
	if (event->kind.end)
		event->name = (struct uwf_scan){event->kind.end + 1, line.end};
	return event->kind.end;
}

/** Undoes JSON's escapes of ASCII. Other names are never compared with symbols. */
static void unescape(struct uwf_scan string, struct uwf_bytes *name)
{
	while (string.at < string.end) {
		struct uwf_scan rest = string;
		uint64_t code = 0;
		if (uwf_scan_take(&rest, "\\u00") && uwf_scan_size(rest) >= 2 &&
		    uwf_scan_take_number(&(struct uwf_scan){rest.at, rest.at + 2}, 16, &code) &&
		    code) {
			string.at = rest.at + 2;
			uwf_bytes_put_u8(name, (uint8_t)code);
			continue;
		}
		string.at += *string.at == '\\' && uwf_scan_size(string) > 1 &&
			     strchr("\"\\/", string.at[1]);
		uwf_bytes_put_u8(name, (uint8_t)*string.at++);
	}
}

static void report_branch(struct uwf_scan line)
{
	uint64_t from_addr, to_addr;
	if (take_mark(&line, "0x") && uwf_scan_take_number(&line, 16, &from_addr) &&
	    take_mark(&line, "=>") && uwf_scan_take(&line, "0x") &&
	    uwf_scan_take_number(&line, 16, &to_addr))
		uwf_branch_report(from_addr, to_addr);
}

/** Returns false for a span that names no thread. */
static bool report_line(struct uwf_scan line, struct uwf_bytes *name)
{
	struct event event = {0};
	bool is_json = parse_json(line, &event);
	if (!is_json && !parse_text(line, &event)) {
		report_branch(line);
		return true;
	}
	bool begins = uwf_scan_equals(event.kind, "BEGIN");
	if (!begins && !uwf_scan_equals(event.kind, "END"))
		return true;
	size_t suffix_size = uwf_min(uwf_scan_size(event.name), strlen(INFERRED));
	if (uwf_scan_equals((struct uwf_scan){event.name.end - suffix_size, event.name.end},
			    INFERRED))
		event.name.end -= suffix_size;
	name->size = 0;
	if (is_json)
		unescape(event.name, name);
	else
		uwf_bytes_put(name, event.name.at, uwf_scan_size(event.name));
	uwf_span_report(event.pid, event.tid, event.ns, begins ? UWF_SPAN_BEGIN : UWF_SPAN_END,
			(const char *)name->data, name->size);
	return event.has_tid;
}

bool uwf_program_report_output(const char *text, size_t size)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes name = {0};
	bool has_threads = true;
	for (const char *end = text + size; text < end;) {
		const char *line_end = memchr(text, '\n', (size_t)(end - text));
		struct uwf_scan line = {text, line_end ? line_end : end};
		text = line.end + 1;
		line.end -= line.end > line.at && line.end[-1] == '\r';
		has_threads &= report_line(line, &name);
	}
	return has_threads;
}
