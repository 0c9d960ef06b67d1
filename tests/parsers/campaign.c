// What a campaign's folder holds, and what a worker, which the target may have damaged, sends.
#include "core/result.h"
#include "fuzz/input.h"
#include "fuzz/output/history.h"
#include "tests/parsers/parsers.h"

#include <stdlib.h>
#include <string.h>

static void parse_history(struct uwf_reader input)
{
	UWF_AUTO(uwf_history_deinit) struct uwf_history history = {0};
	uwf_error_destroy(uwf_history_load(scratch_file("history.json", input), &history));
}

static void parse_result(struct uwf_reader input)
{
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	UWF_AUTO(uwf_error_destroyp)
	struct uwf_error *err = uwf_record_each(input, uwf_result_decode_record, &result);
	if (!err && !strlen(uwf_verdict_name(result.verdict)))
		abort();
}

static void parse_libfuzzer_input(struct uwf_reader input)
{
	struct uwf_input decoded;
	uint8_t again[UWF_INPUT_MAX_SIZE];
	if (!uwf_input_decode(input.data, input.size, &decoded))
		return;
	if (uwf_input_encode(&decoded, again, sizeof(again)) != input.size ||
	    memcmp(again, input.data, input.size) != 0)
		abort();
	uwf_input_keep_valid(&decoded, &uwf_arch_x86_64);
}

static void parse_campaign(struct uwf_reader input)
{
	parse_history(input);
	parse_result(input);
	parse_libfuzzer_input(input);
}

const struct parser campaign_parsers[] = {
	{"campaign", parse_campaign, NULL, false},
	{0},
};
