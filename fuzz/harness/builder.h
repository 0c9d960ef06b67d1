/** Builds a harness: a libFuzzer executable that runs where unwindfuzz is not installed. */
#pragma once

#include "fuzz/bases.h"
#include "replay/targets.h"

struct uwf_harness_options {
	struct uwf_target_spec target;
	bool corrupt;
	/** Of the executable. The names of the other files start with it. */
	const char *path;
	/** As $CXX, $CXXFLAGS and $LIB_FUZZING_ENGINE: words with spaces between them. */
	const char *compiler, *flags, *engine;
};

/**
 * Writes the executable, its files, its seed corpus and its options file. Those of an earlier build
 * are replaced once the new executable has been seen to start. @bases is finished, and not empty.
 */
UWF_CHECKED struct uwf_error *uwf_harness_build(const struct uwf_harness_options *options,
						const struct uwf_bases *bases);
