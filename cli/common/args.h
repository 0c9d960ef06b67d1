/** Parses a verb's arguments. */
#pragma once

#include "cli/verb.h"

/** @argv is without the verb. Fills in @cli and the verb's zeroed @options. */
UWF_CHECKED struct uwf_error *uwf_args_parse(const struct uwf_verb *verb, int argc, char **argv,
					     struct uwf_cli *cli, void *options);
void uwf_args_deinit(const struct uwf_verb *verb, struct uwf_cli *cli, void *options);

/** The verb's own options, then the common ones, then NULL. */
const struct uwf_option *uwf_args_option_at(const struct uwf_verb *verb, size_t index);
