/** What the sessions of gdb and lldb share. */
#pragma once

#include "capture/logs/scan.h"

/** For `take`, on a prompt. Ends the report if the command goes to another moment or frame. */
bool uwf_log_take_prompt(struct uwf_log_scan *scan, struct uwf_pattern_match *match);

/** For `take`, where the field is the address of a row of `x` or `memory read`. */
bool uwf_log_take_examined_row(struct uwf_log_scan *scan, struct uwf_pattern_match *match);
