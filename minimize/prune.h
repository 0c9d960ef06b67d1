/** Writes the cases that a selection keeps, to another corpus or in place of the rest. */
#pragma once

#include "minimize/selection.h"

/** Keeps other pruners out of the corpus until the descriptor is closed. Writers may go on. */
UWF_CHECKED struct uwf_error *uwf_prune_lock(const char *corpus_path, int *fd_out);

/** Adds the kept cases, with their origins and modules, to the corpus at @output_path. */
UWF_CHECKED struct uwf_error *uwf_prune_copy(struct uwf_corpus *corpus,
					     const struct uwf_selection *selection,
					     const char *output_path,
					     const struct uwf_observer *observer);

/**
 * Writes new packs, and then removes those old ones that were read whole. It removes no module,
 * since a writer stores its modules before the pack that names them. @corpus was opened under the
 * lock, and can only be closed afterwards.
 */
UWF_CHECKED struct uwf_error *uwf_prune_in_place(struct uwf_corpus *corpus,
						 const struct uwf_selection *selection,
						 const char *corpus_path,
						 const struct uwf_observer *observer);
