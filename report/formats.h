/** The writers. Each appends a whole file to @out, from a sorted report. */
#pragma once

#include "report/model.h"

void uwf_report_put_html(struct uwf_bytes *out, const struct uwf_report *report);
void uwf_report_put_junit(struct uwf_bytes *out, const struct uwf_report *report);
void uwf_report_put_sarif(struct uwf_bytes *out, const struct uwf_report *report);
void uwf_report_put_markdown(struct uwf_bytes *out, const struct uwf_report *report);
