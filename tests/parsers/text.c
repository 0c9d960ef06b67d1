// The text that people paste, save or edit.
#include "capture/logs/log.h"
#include "capture/paste.h"
#include "core/branch/perf/parser.h"
#include "core/branch/spans/decoder.h"
#include "fuzz/hosts/list.h"
#include "fuzz/known.h"
#include "process/maps.h"
#include "tests/parsers/parsers.h"
#include "verdict/span_nesting.h"

#include <stdlib.h>

static void parse_log(struct uwf_reader input)
{
	struct uwf_log log;
	uwf_log_init(&log, input);
	uwf_log_deinit(&log);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes repaired = {0};
	uwf_paste_repair_lines(input, &repaired);
	if (!uwf_paste_may_be_damaged(input) && repaired.size != input.size)
		abort();
}

static void take_record(void *decoder, const struct uwf_branch_record *record)
{
	uwf_branch_decoder_feed(decoder, record);
}

static void pass_over(void *context, uint64_t line_number, const char *reason)
{
	(void)context, (void)line_number, (void)reason;
}

// Whatever the text, the spans must nest.
static void parse_branches(struct uwf_reader input)
{
	UWF_AUTO(uwf_names_deinit) struct uwf_names names = {0};
	UWF_AUTO(uwf_span_checker_deinit) struct uwf_span_checker checker = {0};
	UWF_AUTO(uwf_branch_decoder_destroyp)
	struct uwf_branch_decoder *decoder =
		uwf_branch_decoder_create(&names, uwf_span_checker_sink(&checker));
	UWF_AUTO(uwf_perf_parser_destroyp)
	struct uwf_perf_parser *parser = uwf_perf_parser_create(
		&names, (struct uwf_perf_sink){take_record, pass_over, decoder});
	size_t half = input.size / 2;
	uwf_perf_parser_feed(parser, (const char *)input.data, half);
	uwf_perf_parser_feed(parser, (const char *)input.data + half, input.size - half);
	uwf_perf_parser_finish(parser);
	uwf_branch_decoder_finish(decoder);
	struct uwf_span_event culprit;
	if (uwf_span_checker_judge(&checker, &culprit) != UWF_SPAN_SOUND)
		abort();
}

static void parse_lists(struct uwf_reader input)
{
	const char *path = scratch_file("list", input);
	UWF_AUTO(uwf_known_deinit) struct uwf_known known = {0};
	uwf_error_destroy(uwf_known_load(path, &known));
	uwf_known_find(&known, "libgcc:crash:libgcc_s.so.1+0x154a0,_Unwind_Backtrace");
	UWF_AUTO(uwf_host_list_deinit) struct uwf_host_list hosts = {0};
	uwf_error_destroy(uwf_host_list_load(path, &hosts));
	UWF_AUTO(uwf_freep) char *text = uwf_reader_text(input);
	UWF_AUTO(uwf_maps_deinit) struct uwf_maps maps = {0};
	uwf_maps_add_text(&maps, text);
}

const struct parser text_parsers[] = {
	{"log", parse_log, NULL, false},
	{"branches", parse_branches, NULL, false},
	{"lists", parse_lists, NULL, false},
	{0},
};
