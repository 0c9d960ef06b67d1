/**
 * Reads a corpus folder. A damaged file goes to the observer as a problem, and the rest of the
 * corpus still works.
 */
#pragma once

#include "base/observer.h"
#include "core/case.h"

struct uwf_corpus;

UWF_CHECKED struct uwf_error *uwf_corpus_open(const char *path, const struct uwf_observer *observer,
					      struct uwf_corpus **corpus_out);
void uwf_corpus_close(struct uwf_corpus *corpus);
UWF_DEFINE_AUTO(struct uwf_corpus, uwf_corpus_close)

/** After a count or a walk: the packs of when it was opened whose index is sound. Then NULL. */
const struct uwf_pack *uwf_corpus_pack_at(const struct uwf_corpus *corpus, size_t index);

/** How many different snapshots its packs list. */
size_t uwf_corpus_count(struct uwf_corpus *corpus);

/** Finds the one case whose id starts with @prefix. Its modules are not loaded. */
UWF_CHECKED struct uwf_error *uwf_corpus_find(struct uwf_corpus *corpus, const char *prefix,
					      struct uwf_case **case_out);

/** Takes ownership of @kase. An error ends the walk. */
typedef struct uwf_error *uwf_case_visitor(void *context, struct uwf_case *kase);

/** Visits each case once, in the order of capture, until interrupted. Modules are not loaded. */
UWF_CHECKED struct uwf_error *uwf_corpus_each(struct uwf_corpus *corpus, uwf_case_visitor *visit,
					      void *context);

/** Loads the modules of one of its cases. Returns false if one is damaged or missing. */
bool uwf_corpus_load_modules(struct uwf_corpus *corpus, struct uwf_case *kase);
