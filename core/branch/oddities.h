/** The text that edits put into a trace. Stored cases hold the numbers, so lists only grow. */
#pragma once

#include "core/branch/names.h"

/** An edit with a higher number is as one with the remainder. */
enum { UWF_ODDITY_COUNT = 32 };

/** NULL stands for an unknown symbol. */
struct uwf_name *uwf_odd_symbol(struct uwf_names *names, uint64_t number);

const char *uwf_odd_words(uint64_t number);

/** perf's message for the code of an Intel PT error. */
const char *uwf_trace_error_message(uint64_t code);
