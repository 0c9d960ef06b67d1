/** Tells a source by its content and imports it. */
#pragma once

#include "corpus/capture/capture.h"

struct uwf_importer {
	/** For the list of what is accepted. */
	const char *description;
	bool (*recognizes)(const char *path);
	/** What it has added before an error stays. */
	struct uwf_error *(*import)(struct uwf_capture *capture, const char *path);
};

/** Saves all that could be taken from @path, even when it then returns an error. */
UWF_CHECKED struct uwf_error *uwf_import(struct uwf_capture *capture, const char *path);
