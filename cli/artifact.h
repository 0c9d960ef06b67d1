/** Makes cases of libFuzzer's files: a harness's artifacts, and the inputs in a corpus or queue. */
#pragma once

#include "cli/verb.h"

/** Goes by content. A file that is only a snapshot's id also needs libFuzzer's kind of name. */
bool uwf_artifact_recognizes(const char *path);
size_t uwf_artifact_count(const struct uwf_words *paths);

/** The snapshot is that in the corpus of @cli. */
UWF_CHECKED struct uwf_error *uwf_artifact_load(struct uwf_cli *cli, const char *path,
						struct uwf_case **case_out);

/** Saves it as NAME.uwf in @folder, or beside itself if that is NULL, and prints the result. */
UWF_CHECKED struct uwf_error *uwf_artifact_import(struct uwf_cli *cli, const char *path,
						  const char *folder);
