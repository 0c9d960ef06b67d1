// The parser and the decoder behind `unwindfuzz decode`, as a target.
#include "core/branch/perf/parser.h"
#include "core/branch/spans/decoder.h"
#include "unwindfuzz.h"

static void report(void *unused, const struct uwf_span_event *event)
{
	(void)unused;
	uwf_span_report(event->pid, event->tid, event->ns, event->edge, event->name->text,
			event->name->size);
}

static void feed(void *decoder, const struct uwf_branch_record *record)
{
	uwf_branch_decoder_feed(decoder, record);
}

static void ignore_line(void *decoder, uint64_t line_number, const char *reason)
{
	(void)decoder, (void)line_number, (void)reason;
}

static void decode(const char *text, size_t size)
{
	UWF_AUTO(uwf_names_deinit) struct uwf_names names = {0};
	UWF_AUTO(uwf_branch_decoder_destroyp)
	struct uwf_branch_decoder *decoder =
		uwf_branch_decoder_create(&names, (struct uwf_span_sink){report, NULL});
	UWF_AUTO(uwf_perf_parser_destroyp)
	struct uwf_perf_parser *parser =
		uwf_perf_parser_create(&names, (struct uwf_perf_sink){feed, ignore_line, decoder});
	uwf_perf_parser_feed(parser, text, size);
	uwf_perf_parser_finish(parser);
	uwf_branch_decoder_finish(decoder);
}

const struct uwf_target uwf_target = {
	.size = sizeof(struct uwf_target),
	.name = "branch-trace",
	.flags = UWF_TARGET_STATELESS,
	.decode = decode,
};
