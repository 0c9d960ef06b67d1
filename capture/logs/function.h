/** The name that a report gives to the function at its pc. */
#pragma once

#include "capture/logs/report.h"

/** Gives @report, which may be NULL, the name that starts @text, unless it has one. */
void uwf_log_report_name_function(struct uwf_log_report *report, const char *text);
