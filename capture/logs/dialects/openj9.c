// What OpenJ9 prints after "Unhandled exception". Every number is hex, with no 0x.
#include "capture/logs/scan.h"

#include <string.h>

static bool take_selector(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	const char *name = match->fields[0].text;
	return strcmp(name + 1, "S") == 0 && uwf_log_take_reg(scan, match);
}

// The vector registers are left out, since only half of each is printed.
static const struct uwf_log_rule rules[] = {
	{"Signal_Number=%8 Error_Value=%8 Signal_Code=%8",
	 .facts = {UWF_FACT_SIGNAL, UWF_FACT_ERRNO, UWF_FACT_CODE}, .opens = true},
	{"InaccessibleAddress=%W", .facts = {UWF_FACT_ADDR}},
	{"x29(FP)=", .refusal = "is from macOS, whose signal numbers differ"},
	{"EIP=%8", .refusal = UWF_LOG_FOREIGN},
	{"%R=%W", .take = uwf_log_take_reg},
	{"%R=%4", .take = take_selector},
	{"%R=%x", .take = uwf_log_take_damaged_reg},
	{.pattern = "Module="},
	{"Symbol=", .take = uwf_log_take_function},
	{0},
};

const struct uwf_log_dialect uwf_log_openj9 = {
	.name = "openj9",
	.rules = rules,
	.advice = "Import one thread's lines, from 'Unhandled exception' to the last register.",
	.r_is_x = true,
	.interleaves = true,
};
