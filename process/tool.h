/** Runs a tool, such as a compiler or tar, to its end. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/** Fails, quoting the tool, unless it exits with 0. @output may be NULL, and is appended to. */
UWF_CHECKED struct uwf_error *uwf_tool_run(const char *const *argv, struct uwf_bytes *output);
