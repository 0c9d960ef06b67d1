/** Snapshots from a core: each thread, and each context that its running handlers interrupted. */
#pragma once

#include "capture/importer.h"

extern const struct uwf_importer uwf_core_importer;

/** The same for an open file, plain or compressed. @name goes into the origins. */
UWF_CHECKED struct uwf_error *uwf_core_import_fd(struct uwf_capture *capture, int fd,
						 const char *name);
