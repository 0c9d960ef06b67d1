/** Reads what a program target has printed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/**
 * Reports each line that is a span event, in the text or JSON of `decode`, or a branch, as
 * "0xFROM => 0xTO". Other lines are ignored. Returns false if a span named no thread.
 */
bool uwf_program_report_output(const char *text, size_t size);
