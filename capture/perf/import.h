/** Snapshots from the samples of `perf record --call-graph dwarf`. */
#pragma once

#include "capture/importer.h"

extern const struct uwf_importer uwf_perf_importer;

/** The same for an open file. @name goes into the origins. */
UWF_CHECKED struct uwf_error *uwf_perf_import_fd(struct uwf_capture *capture, int fd,
						 const char *name);
