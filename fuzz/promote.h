/** Makes a regression case of a finding. */
#pragma once

#include "replay/runner.h"

struct uwf_promotion {
	/** A folder of regression files, or with `is_one_file` the file to write. */
	const char *output;
	bool is_one_file;
	const struct uwf_observer *observer;
};

struct uwf_promoted {
	/** The finding as it fails now, and the regression file that has its signature. */
	struct uwf_case *kase;
	char *path;
	/** False if the folder had such a file already. */
	bool is_new;
};

void uwf_promoted_deinit(struct uwf_promoted *promoted);

/**
 * Minimizes @kase, and puts back what a mended target is likely to read: the captured memory, and
 * the module pages that a whole walk needs. Without them, the fix would make the case incomplete.
 * Words that could be text are overwritten.
 * @input is the file of @saved, or NULL. @promoted starts zeroed, and always needs releasing.
 */
UWF_CHECKED struct uwf_error *uwf_promote(const struct uwf_promotion *promotion,
					  struct uwf_runner *runner, const struct uwf_case *saved,
					  const char *input, struct uwf_promoted *promoted);
