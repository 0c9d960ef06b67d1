// One libFuzzer program for every parser of untrusted bytes. UWF_PARSER names the one to fuzz.
#pragma once

#include "base/bytes.h"
#include "base/observer.h"
#include "base/reader.h"

#include <stdbool.h>

struct parser {
	const char *name;
	void (*parse)(struct uwf_reader input);
	// Turns a real file or folder into an input. NULL if a file is one as it is.
	void (*make_seed)(const char *path, struct uwf_bytes *out);
	// Most mutations of it should keep the offsets of the rest.
	bool is_binary;
};

// Each list ends with a parser that has no name.
extern const struct parser stored_parsers[], capture_parsers[], text_parsers[], campaign_parsers[];

extern const struct uwf_observer silent;

// While it is set, all digests are equal and nothing is compressed, so that a mutation gets past
// both.
extern bool is_transparent;

// Writes @content to @name in a scratch folder. The path lasts until the next call.
const char *scratch_file(const char *name, struct uwf_reader content);
const char *scratch_folder(void);

// A descriptor that holds @content until the next call.
int memory_file(struct uwf_reader content);

void require(struct uwf_error *err);
