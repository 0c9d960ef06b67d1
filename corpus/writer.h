/** Adds whole cases, with all their origins, to a corpus. The same cases give the same packs. */
#pragma once

#include "core/case.h"
#include "corpus/pack_builder.h"

/** `{.corpus_path = path}` is a new one. */
struct uwf_writer {
	const char *corpus_path;
	struct uwf_pack_builder pack;
	/** The ids that the saved packs are named after, and those of the saved modules. */
	struct uwf_id_set saved_packs, saved_modules;
};

/** Drops what has not been flushed. */
void uwf_writer_deinit(struct uwf_writer *writer);

/** Adds the snapshot of @kase, and those of its modules that are loaded. Ignores its edits. */
UWF_CHECKED struct uwf_error *uwf_writer_add(struct uwf_writer *writer,
					     const struct uwf_case *kase);

UWF_CHECKED struct uwf_error *uwf_writer_flush(struct uwf_writer *writer);
