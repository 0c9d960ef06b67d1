#include "core/branch/perf/parser.h"

#include "base/bytes.h"
#include "base/range.h"
#include "core/branch/perf/line.h"
#include "core/branch/vector.h"

#include <stdlib.h>

struct uwf_perf_parser {
	struct uwf_names *names;
	struct uwf_perf_sink sink;
	uint64_t line_number;
	/** The start of a line whose end has not come yet. */
	struct uwf_bytes partial;
	bool after_cr;
	/** What the lines of a call stack would belong to. */
	enum { OWNER_NONE, OWNER_PENDING, OWNER_SKIPPED } owner;
	struct uwf_branch_record pending;
	UWF_VECTOR(struct uwf_branch_location) stack;
};

struct uwf_perf_parser *uwf_perf_parser_create(struct uwf_names *names, struct uwf_perf_sink sink)
{
	struct uwf_perf_parser *parser = uwf_alloc(1, sizeof(*parser));
	parser->names = names;
	parser->sink = sink;
	return parser;
}

void uwf_perf_parser_destroy(struct uwf_perf_parser *parser)
{
	if (!parser)
		return;
	uwf_bytes_deinit(&parser->partial);
	free(parser->stack.items);
	free(parser);
}

static void skip(struct uwf_perf_parser *parser, const char *reason)
{
	parser->sink.skipped(parser->sink.context, parser->line_number, reason);
}

static void end_record(struct uwf_perf_parser *parser)
{
	if (parser->owner == OWNER_PENDING) {
		struct uwf_branch_record *record = &parser->pending;
		if (!parser->stack.count && (record->from.addr || record->from.symbol))
			*UWF_VECTOR_PUSH(parser->stack) = record->from;
		record->from = (struct uwf_branch_location){0};
		record->stack = parser->stack.items;
		record->stack_count = parser->stack.count;
		parser->sink.record(parser->sink.context, record);
		parser->stack.count = 0;
	}
	parser->owner = OWNER_NONE;
}

static void start_record(struct uwf_perf_parser *parser, const struct uwf_branch_record *record)
{
	if (record->type == UWF_BRANCH_TYPE_SAMPLE || record->type == UWF_BRANCH_TYPE_EVENT) {
		parser->pending = *record;
		parser->owner = OWNER_PENDING;
	} else {
		parser->sink.record(parser->sink.context, record);
	}
}

static void take_frame(struct uwf_perf_parser *parser, struct uwf_scan line, bool is_indented)
{
	struct uwf_branch_location frame;
	if (parser->owner == OWNER_NONE || !is_indented)
		skip(parser, "it does not start with a thread id and a time");
	else if (parser->stack.count == UWF_PERF_STACK_MAX_COUNT)
		skip(parser, "the call stack is too deep");
	else if (!uwf_perf_location_parse(line, parser->names, &frame))
		skip(parser, "it is neither a record nor a frame of a call stack");
	else if (parser->owner == OWNER_PENDING)
		*UWF_VECTOR_PUSH(parser->stack) = frame;
}

static void parse_line(struct uwf_perf_parser *parser, struct uwf_scan line, bool is_indented)
{
	static const char *const reasons[] = {
		[UWF_PERF_LINE_BAD_ERROR] = "the fields of the trace error are not perf's",
		[UWF_PERF_LINE_BAD_EVENT] = "its event is of an unknown kind",
		[UWF_PERF_LINE_BAD_FLAGS] = "the branch's flags are missing or unknown",
		[UWF_PERF_LINE_BAD_BRANCH] = "it lacks a whole 'ADDRESS SYMBOL => ADDRESS SYMBOL'",
	};
	struct uwf_branch_record record = {0};
	enum uwf_perf_line_status status = uwf_perf_line_parse(line, parser->names, &record);
	if (status == UWF_PERF_LINE_NO_HEADER) {
		take_frame(parser, line, is_indented);
		return;
	}
	end_record(parser);
	if (status == UWF_PERF_LINE_OK) {
		start_record(parser, &record);
	} else {
		skip(parser, reasons[status]);
		parser->owner = OWNER_SKIPPED;
	}
}

/** Frees the names of earlier records, even in a long run of samples. */
static void collect_names(struct uwf_perf_parser *parser)
{
	if (parser->owner != OWNER_PENDING) {
		uwf_names_collect(parser->names);
	} else if (!parser->stack.count) {
		uwf_branch_record_hold(&parser->pending);
		uwf_names_collect(parser->names);
		uwf_branch_record_release(&parser->pending);
	}
}

static void take_line(struct uwf_perf_parser *parser, struct uwf_scan line)
{
	parser->line_number++;
	collect_names(parser);
	if (uwf_scan_size(line) > UWF_PERF_LINE_MAX_SIZE) {
		skip(parser, "it is longer than 1 MiB");
		return;
	}
	// Files that were joined have a byte order mark in the middle.
	uwf_scan_take(&line, "\xef\xbb\xbf");
	struct uwf_scan text = uwf_scan_trim(line);
	if (text.at == text.end)
		end_record(parser);
	else if (memchr(text.at, '\0', uwf_scan_size(text)))
		skip(parser, "it is not text");
	else if (*line.at != '#')
		parse_line(parser, text, text.at > line.at);
}

static void keep_partial(struct uwf_perf_parser *parser, struct uwf_scan text)
{
	size_t room = UWF_PERF_LINE_MAX_SIZE + 1 - parser->partial.size;
	uwf_bytes_put(&parser->partial, text.at, uwf_min(uwf_scan_size(text), room));
}

static void take_partial(struct uwf_perf_parser *parser)
{
	const char *text = uwf_bytes_text(&parser->partial);
	take_line(parser, (struct uwf_scan){text, text + parser->partial.size});
	parser->partial.size = 0;
}

static const char *find_or_end(const char *at, const char *end, char wanted)
{
	const char *found = memchr(at, wanted, (size_t)(end - at));
	return found ? found : end;
}

void uwf_perf_parser_feed(struct uwf_perf_parser *parser, const char *text, size_t size)
{
	if (!size)
		return;
	const char *end = text + size, *lf = find_or_end(text, end, '\n');
	while (text < end) {
		if (lf < text)
			lf = find_or_end(text, end, '\n');
		struct uwf_scan line = {text, find_or_end(text, lf, '\r')};
		bool ends_crlf = parser->after_cr && lf == text;
		parser->after_cr = line.end < lf;
		if (line.end == end) {
			keep_partial(parser, line);
			return;
		}
		text = line.end + 1;
		if (parser->partial.size) {
			keep_partial(parser, line);
			take_partial(parser);
		} else if (!ends_crlf) {
			take_line(parser, line);
		}
	}
}

void uwf_perf_parser_finish(struct uwf_perf_parser *parser)
{
	if (parser->partial.size)
		take_partial(parser);
	end_record(parser);
}
