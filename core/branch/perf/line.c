#include "core/branch/perf/line.h"

#include "base/alloc.h"
#include "core/branch/perf/flags.h"

#define NS_PER_SECOND UINT64_C(1000000000)

static struct uwf_name *intern(struct uwf_names *names, struct uwf_scan text)
{
	return text.at == text.end ? NULL : uwf_names_intern(names, text.at, uwf_scan_size(text));
}

static bool take_id(struct uwf_scan *scan, int32_t *id_out)
{
	bool negative = uwf_scan_take(scan, "-");
	uint64_t value;
	if (!uwf_scan_take_number(scan, 10, &value) || value > UINT32_MAX)
		return false;
	// Some versions print -1 as unsigned.
	*id_out = (int32_t)(uint32_t)(negative ? -value : value);
	return true;
}

static bool take_time(struct uwf_scan *scan, uint64_t *ns_out)
{
	uint64_t seconds, fraction = 0;
	if (!uwf_scan_take_number(scan, 10, &seconds) || !uwf_scan_take(scan, "."))
		return false;
	const char *digits = scan->at;
	for (; scan->at < scan->end && uwf_scan_digit(*scan->at) < 10; scan->at++)
		if (scan->at - digits < 9)
			fraction = fraction * 10 + uwf_scan_digit(*scan->at);
	for (ptrdiff_t count = scan->at - digits; count < 9; count++)
		fraction *= 10;
	return scan->at > digits && !__builtin_mul_overflow(seconds, NS_PER_SECOND, ns_out) &&
	       !__builtin_add_overflow(*ns_out, fraction, ns_out);
}

static bool parse_thread(struct uwf_scan word, struct uwf_branch_record *record)
{
	if (!take_id(&word, &record->tid))
		return false;
	record->pid = 0;
	if (uwf_scan_take(&word, "/")) {
		record->pid = record->tid;
		if (!take_id(&word, &record->tid))
			return false;
	}
	return word.at == word.end;
}

/** `[COMMAND] [PID/]TID [[CPU]] TIME:`, where the command may be any words. */
static bool take_header(struct uwf_scan *line, struct uwf_branch_record *record)
{
	for (bool has_thread = false; line->at < line->end;) {
		struct uwf_scan word = uwf_scan_word(line), time = word;
		if (has_thread && take_time(&time, &record->ns) && uwf_scan_equals(time, ":"))
			return true;
		if (*word.at != '[' || word.end[-1] != ']')
			has_thread = parse_thread(word, record);
	}
	return false;
}

static bool take_label(struct uwf_scan *scan, const char *label)
{
	struct uwf_scan rest = *scan;
	if (!uwf_scan_equals(uwf_scan_word(&rest), label))
		return false;
	*scan = rest;
	return true;
}

static bool take_field(struct uwf_scan *scan, const char *label, int32_t *value_out)
{
	return take_label(scan, label) && take_id(scan, value_out) && uwf_scan_take_gap(scan);
}

static bool take_addr(struct uwf_scan *scan, uint64_t *addr_out)
{
	uwf_scan_take(scan, "0x");
	return uwf_scan_take_number(scan, 16, addr_out) && uwf_scan_take_gap(scan);
}

static bool parse_error(struct uwf_scan line, struct uwf_names *names,
			struct uwf_branch_record *record)
{
	int32_t type, code, guest;
	if (!take_field(&line, "type", &type))
		return false;
	// perf leaves out a time that it does not know, or prints it as "0".
	record->untimed = !take_label(&line, "time") || take_label(&line, "0");
	if (!record->untimed && !(take_time(&line, &record->ns) && uwf_scan_take_gap(&line)))
		return false;
	if (take_field(&line, "machine_pid", &guest) && !take_field(&line, "vcpu", &guest))
		return false;
	if (!take_field(&line, "cpu", &record->error_cpu) ||
	    !take_field(&line, "pid", &record->pid) || !take_field(&line, "tid", &record->tid) ||
	    !take_label(&line, "ip") || !take_addr(&line, &record->from.addr) ||
	    !take_label(&line, "code") || !take_id(&line, &code) || !uwf_scan_take(&line, ":"))
		return false;
	record->type = UWF_BRANCH_TYPE_ERROR;
	record->error_type = (uint32_t)type;
	record->error_code = (uint32_t)code;
	record->text = intern(names, uwf_scan_trim(line));
	return true;
}

static bool parse_dso(struct uwf_scan text, struct uwf_scan *dso_out)
{
	if (!uwf_scan_take_gap(&text))
		return false;
	if (text.at < text.end) {
		if (!uwf_scan_take(&text, "(") || text.at == text.end || text.end[-1] != ')')
			return false;
		text.end--;
	}
	*dso_out = text;
	return true;
}

/** Cuts `+0xOFFSET (DSO)` off @text, at the last place where that fits. */
static bool cut_offset(struct uwf_scan *text, uint64_t *off_out, struct uwf_scan *dso_out)
{
	for (const char *plus = text->end;
	     (plus = memrchr(text->at, '+', (size_t)(plus - text->at)));) {
		struct uwf_scan rest = {plus, text->end};
		uint64_t off;
		if (uwf_scan_take(&rest, "+0x") && uwf_scan_take_number(&rest, 16, &off) &&
		    parse_dso(rest, dso_out)) {
			text->end = plus;
			*off_out = off;
			return true;
		}
	}
	return false;
}

/** Cuts ` (DSO)` off @text. A DSO may have parentheses of its own, as in "/lib/a.so (deleted)". */
static void cut_dso(struct uwf_scan *text, struct uwf_scan *dso_out)
{
	if (text->at == text->end || text->end[-1] != ')')
		return;
	size_t depth = 0;
	for (const char *at = text->end - 1; at > text->at; at--) {
		depth += *at == ')';
		if (*at != '(' || --depth)
			continue;
		if (parse_dso((struct uwf_scan){at - 1, text->end}, dso_out))
			*text = uwf_scan_trim((struct uwf_scan){text->at, at});
		return;
	}
}

bool uwf_perf_location_parse(struct uwf_scan text, struct uwf_names *names,
			     struct uwf_branch_location *location_out)
{
	struct uwf_branch_location location = {0};
	if (!take_addr(&text, &location.addr))
		return false;
	struct uwf_scan dso = {text.end, text.end}, rest = text;
	if (!uwf_scan_take(&rest, "[unknown]") || !parse_dso(rest, &dso)) {
		if (!cut_offset(&text, &location.symbol_off, &dso))
			cut_dso(&text, &dso);
		if (text.at == text.end)
			return false;
		location.symbol = intern(names, text);
	}
	location.dso = intern(names, dso);
	*location_out = location;
	return true;
}

/** Symbols may hold " => " too, so this splits at the last one that a location follows. */
static bool parse_ends(struct uwf_scan text, struct uwf_names *names,
		       struct uwf_branch_record *record)
{
	for (const char *tip = text.end; (tip = memrchr(text.at, '>', (size_t)(tip - text.at)));) {
		struct uwf_scan to = {tip + 1, text.end};
		if (tip - text.at < 2 || tip[-1] != '=' || !uwf_scan_is_blank(tip[-2]) ||
		    !uwf_scan_take_gap(&to))
			continue;
		struct uwf_scan rest = to;
		if (!take_addr(&rest, &record->to.addr) || rest.at == rest.end)
			continue;
		struct uwf_scan from = uwf_scan_trim((struct uwf_scan){text.at, tip - 1});
		// A line that is cut short must not pass for a branch to a shorter name.
		return uwf_perf_location_parse(from, names, &record->from) &&
		       uwf_perf_location_parse(to, names, &record->to) &&
		       (!record->from.dso || record->to.dso);
	}
	return false;
}

static enum uwf_perf_line_status parse_branch(struct uwf_scan body, struct uwf_names *names,
					      struct uwf_branch_record *record)
{
	record->type = UWF_BRANCH_TYPE_BRANCH;
	if (!uwf_perf_flags_parse(&body, record))
		return UWF_PERF_LINE_BAD_FLAGS;
	return parse_ends(body, names, record) ? UWF_PERF_LINE_OK : UWF_PERF_LINE_BAD_BRANCH;
}

static bool find_type(struct uwf_scan event, enum uwf_branch_type *type_out)
{
	static const struct {
		const char *name;
		enum uwf_branch_type type;
	} events[] = {
		{"branches", UWF_BRANCH_TYPE_BRANCH},	  {"psb", UWF_BRANCH_TYPE_SYNC},
		{"cycles", UWF_BRANCH_TYPE_SAMPLE},	  {"cpu-cycles", UWF_BRANCH_TYPE_SAMPLE},
		{"cpu-clock", UWF_BRANCH_TYPE_SAMPLE},	  {"task-clock", UWF_BRANCH_TYPE_SAMPLE},
		{"cbr", UWF_BRANCH_TYPE_EVENT},		  {"ptwrite", UWF_BRANCH_TYPE_EVENT},
		{"branch-misses", UWF_BRANCH_TYPE_EVENT}, {"cache-misses", UWF_BRANCH_TYPE_EVENT},
	};
	// A hybrid CPU's events are named as in "cpu_core/cycles/u".
	if (!uwf_scan_take(&event, "cpu_core/"))
		uwf_scan_take(&event, "cpu_atom/");
	for (size_t i = 0; i < UWF_COUNT(events); i++) {
		struct uwf_scan rest = event;
		if (uwf_scan_take(&rest, events[i].name) &&
		    (rest.at == rest.end || strchr(":/,", *rest.at))) {
			*type_out = events[i].type;
			return true;
		}
	}
	return false;
}

/** Without an event column, the body has to tell. NULL means a branch. */
static const char *guess_event(struct uwf_scan body)
{
	if (body.at == body.end)
		return "cycles";
	if (memmem(body.at, uwf_scan_size(body), "=>", 2))
		return NULL;
	if (memmem(body.at, uwf_scan_size(body), "psb offs:", 9))
		return "psb";
	return memmem(body.at, uwf_scan_size(body), "cbr: ", 5) ? "cbr" : NULL;
}

static enum uwf_perf_line_status parse_body(struct uwf_scan body, struct uwf_names *names,
					    struct uwf_branch_record *record)
{
	struct uwf_scan rest = body;
	uint64_t period = 0;
	if (uwf_scan_take_number(&rest, 10, &period) && uwf_scan_take_gap(&rest))
		body = rest;
	rest = body;
	struct uwf_scan event = uwf_scan_word(&rest);
	if (event.at < event.end && event.end[-1] == ':') {
		event.end--;
		body = rest;
	} else {
		const char *guess = guess_event(body);
		if (!guess)
			return parse_branch(body, names, record);
		event = (struct uwf_scan){guess, guess + strlen(guess)};
	}
	if (!find_type(event, &record->type))
		return UWF_PERF_LINE_BAD_EVENT;
	if (record->type == UWF_BRANCH_TYPE_BRANCH)
		return parse_branch(body, names, record);
	record->event = intern(names, event);
	record->period = period;
	if (record->type == UWF_BRANCH_TYPE_SAMPLE)
		uwf_perf_location_parse(body, names, &record->from);
	else
		record->text = intern(names, body);
	return UWF_PERF_LINE_OK;
}

enum uwf_perf_line_status uwf_perf_line_parse(struct uwf_scan line, struct uwf_names *names,
					      struct uwf_branch_record *record)
{
	if (uwf_scan_take(&line, "instruction trace error "))
		return parse_error(uwf_scan_trim(line), names, record) ? UWF_PERF_LINE_OK
								       : UWF_PERF_LINE_BAD_ERROR;
	if (!take_header(&line, record))
		return UWF_PERF_LINE_NO_HEADER;
	return parse_body(line, names, record);
}
