/** What kind of value an edit spoils. Causes are told apart and ranked by it. */
#pragma once

#include "core/snapshot.h"

/** From the likeliest in the field to the least likely. Of several, the last one leads. */
enum uwf_edit_role {
	UWF_ROLE_NONE,
	UWF_ROLE_STACK_WORD,
	UWF_ROLE_REGISTER,
	UWF_ROLE_PC,
	UWF_ROLE_SIGNAL_FRAME,
	UWF_ROLE_TRACE,
	UWF_ROLE_VECTORS,
	UWF_ROLE_ROOM,
	UWF_ROLE_LOCK,
	UWF_ROLE_MAPPING,
	UWF_ROLE_MODULE,
	UWF_ROLE_ARGUMENT,
	UWF_EDIT_ROLE_COUNT,
};

enum uwf_edit_role uwf_edit_role(const struct uwf_edit *edit, const struct uwf_snapshot *snapshot);
/** The leading one. */
enum uwf_edit_role uwf_edits_role(const struct uwf_edits *edits,
				  const struct uwf_snapshot *snapshot);

/** Removes the edits of @role, and those of every less likely one. */
void uwf_edits_drop_from_role(struct uwf_edits *edits, const struct uwf_snapshot *snapshot,
			      enum uwf_edit_role role);

/** Such as "an edited pc". Causes' ids are made from these words, so they never change. */
const char *uwf_edit_role_describe(enum uwf_edit_role role);
