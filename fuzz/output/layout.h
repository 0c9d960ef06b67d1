/**
 * The files of a campaign's folder. Each is named after its content, so that the folders of several
 * shards or machines can be copied over each other.
 */
#pragma once

#include "base/file.h"
#include "fuzz/bases.h"

#define UWF_STATE_FOLDER ".campaign"
/** libFuzzer's inputs. */
#define UWF_QUEUE_FOLDER UWF_STATE_FOLDER "/queue"
/** Findings that no longer fail. Every campaign tries them again. */
#define UWF_MENDED_FOLDER UWF_STATE_FOLDER "/mended"
#define UWF_UNREADABLE_FOLDER UWF_STATE_FOLDER "/unreadable"

/** Saves a finding as VERDICT-SIGNATURE-CONTENT.uwf, with a hash for each. */
UWF_CHECKED struct uwf_error *uwf_folder_save_finding(const char *folder,
						      const struct uwf_case *kase, char **path_out);

/**
 * Appends the paths of the findings in @folder, which need not exist. A file with any other kind of
 * name is the user's, and is not listed.
 */
UWF_CHECKED struct uwf_error *uwf_folder_list_findings(const char *folder,
						       struct uwf_strings *paths);

UWF_CHECKED struct uwf_error *uwf_folder_move(const char *path, const char *folder,
					      const char *subfolder);

void uwf_folder_drop_logs(const char *folder);

/** Replaces the logs of earlier campaigns. That of a shard is named after its content. */
UWF_CHECKED struct uwf_error *uwf_folder_save_log(const char *folder, const struct uwf_bytes *log,
						  bool is_shard);

struct uwf_queue_counts {
	/** The inputs whose base is one of the campaign's, and the others. */
	size_t usable_count, idle_count;
};

/** Removes inputs that were cut off, and the oldest of the idle ones if there are many. */
UWF_CHECKED struct uwf_error *uwf_folder_tidy_queue(const char *folder,
						    const struct uwf_bases *bases,
						    struct uwf_queue_counts *counts_out);

/** Copies the files below @source's state folder that @folder lacks, and adds to the count. */
UWF_CHECKED struct uwf_error *uwf_folder_add_state(const char *folder, const char *source,
						   size_t *count);
