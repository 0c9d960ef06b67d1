/** Imports the crash reports in a text file, or on standard input, which is called "-". */
#pragma once

#include "capture/importer.h"

/** It reads a whole file to recognize it, so it should be asked last. */
extern const struct uwf_importer uwf_log_importer;

/** Whether @path can be read only once, so that no other importer may look at it. */
bool uwf_log_is_stream(const char *path);
