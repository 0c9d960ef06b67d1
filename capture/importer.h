/** One kind of source. capture/import.c has the table of them. */
#pragma once

#include "capture/capture.h"

struct uwf_importer {
	const char *description;
	/** Whether it can take a pipe or standard input, which can be read only once. */
	bool reads_streams;
	bool (*recognizes)(const char *path);
	/** Snapshots that it added before an error are kept. */
	struct uwf_error *(*import)(struct uwf_capture *capture, const char *path);
};
