/** Where importers and the recorder put snapshots: a corpus that is being written. */
#pragma once

#include "base/observer.h"
#include "corpus/pack_builder.h"

/** Which signals to keep. `{0}` keeps all. */
struct uwf_filter {
	/** Bit N - 1 stands for signal N. */
	uint64_t signals;
	/** A process or a thread. */
	uint32_t pid;
	uint64_t max_count;
};

struct uwf_capture {
	const char *corpus_path;
	struct uwf_filter filter;
	const struct uwf_observer *observer;
	/** A copy of the recording machine's files, in which to look for modules. May be NULL. */
	const char *sysroot;
	/** Take from an rr trace only what its files tell. */
	bool no_replay;
	/** Snapshots added, and those of them that are on disk. Repeats count. */
	uint64_t added_count, saved_count;
	/** How many of the saved ones are branch traces. */
	uint64_t trace_count;
	/** A write to the corpus has failed, so there is no use in going on. */
	bool cannot_save;

	struct uwf_pack_builder pack;
	double pack_started;
};

/** Nothing is created on disk until there is something to save. */
void uwf_capture_init(struct uwf_capture *capture, const char *corpus_path,
		      const struct uwf_filter *filter, const struct uwf_observer *observer);

/** Drops what has not been flushed. */
void uwf_capture_deinit(struct uwf_capture *capture);

/** Fails unless the corpus can be written, or created. It leaves nothing on disk. */
UWF_CHECKED struct uwf_error *uwf_capture_check(const struct uwf_capture *capture);

bool uwf_capture_wants(const struct uwf_capture *capture, uint32_t signal, uint32_t pid,
		       uint32_t tid);

/** Whether the count is reached, a write has failed, or the user has interrupted. */
bool uwf_capture_is_done(const struct uwf_capture *capture);

UWF_CHECKED struct uwf_error *uwf_capture_add_module(struct uwf_capture *capture,
						     const struct uwf_module *module);

/** Seals @snapshot, whose layout is sealed and whose modules are stored, and adds it. */
UWF_CHECKED struct uwf_error *uwf_capture_add(struct uwf_capture *capture,
					      struct uwf_snapshot *snapshot,
					      const struct uwf_origin *origin);

/** Saves what has waited for some seconds, so that being killed loses no more than that. */
UWF_CHECKED struct uwf_error *uwf_capture_flush_old(struct uwf_capture *capture);

UWF_CHECKED struct uwf_error *uwf_capture_flush(struct uwf_capture *capture);
