/** Imports the threads of a Linux minidump from Breakpad, Crashpad or lldb. */
#pragma once

#include "capture/importer.h"

#include <time.h>

extern const struct uwf_importer uwf_minidump_importer;

/** @file was last changed at @written_time. */
UWF_CHECKED struct uwf_error *uwf_minidump_import(struct uwf_capture *capture,
						  struct uwf_reader file, const char *name,
						  time_t written_time);
