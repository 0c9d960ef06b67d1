/** The summary that `import` and `record` end with. */
#pragma once

#include "capture/capture.h"
#include "cli/verb.h"

#include <jansson.h>

/** Takes @more, whose keys are added to the JSON line. It may be NULL. */
void uwf_saved_report(const struct uwf_cli *cli, const struct uwf_capture *capture, json_t *more);
