/** What is said about the verbs, all of it from their tables: help, a man page and completion. */
#pragma once

#include "cli/verb.h"

#include <stdio.h>

struct uwf_verbs {
	const struct uwf_verb *const *items;
	size_t count;
};

#define UWF_PURPOSE                                                                             \
	"Captures the contexts in which signals arrive, fuzzes real stack unwinders on them,\n" \
	"and reduces each failure to a small file that fails the same way every time."
#define UWF_CASE_HELP "A CASE is an id, the start of one, a .uwf file or a folder of them."

void uwf_help_print_overview(struct uwf_verbs verbs, FILE *stream);
void uwf_help_print_verb(const struct uwf_verb *verb);

void uwf_help_print_man_page(struct uwf_verbs verbs);

void uwf_help_print_completion(struct uwf_verbs verbs);
