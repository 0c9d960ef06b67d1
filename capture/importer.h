/** One kind of source. capture/import.c has the table of them. */
#pragma once

#include "capture/capture.h"

struct uwf_importer {
	/** For the list of what is accepted. */
	const char *description;
	/** Whether it can take a pipe or standard input, which can be read only once. */
	bool reads_streams;
	bool (*recognizes)(const char *path);
	/** What it has added before an error stays. */
	struct uwf_error *(*import)(struct uwf_capture *capture, const char *path);
};
