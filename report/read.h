/** Makes a report of what campaigns have left on disk. It runs no target. */
#pragma once

#include "base/observer.h"
#include "fuzz/known.h"
#include "report/model.h"

/** Each of @paths is a finding or a folder. An unreadable one is reported and skipped. */
UWF_CHECKED struct uwf_error *uwf_report_read(struct uwf_report *report,
					      const struct uwf_strings *paths,
					      const struct uwf_known *known,
					      const struct uwf_observer *observer);
