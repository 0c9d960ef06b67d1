/** `replay --gdb`. */
#pragma once

#include "cli/verb.h"

/** @names are the values of -t. */
UWF_CHECKED struct uwf_error *uwf_gdb_replay(struct uwf_cli *cli,
					     const struct uwf_target_options *options,
					     const struct uwf_words *names);
