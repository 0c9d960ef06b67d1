/** libFuzzer's files: a harness's artifacts, and the inputs in a corpus or queue. */
#pragma once

#include "base/file.h"
#include "fuzz/input.h"

/** Goes by content. A file that is only a snapshot's id also needs libFuzzer's kind of name. */
bool uwf_artifact_recognizes(const char *path);
size_t uwf_artifact_count(const struct uwf_strings *paths);

/** Returns false if @path is no such file. */
bool uwf_artifact_read(const char *path, struct uwf_input *input);
