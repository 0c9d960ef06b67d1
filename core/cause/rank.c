#include "core/cause/rank.h"

#include "core/cause/edit_role.h"

uint32_t uwf_case_rank(const struct uwf_case *kase)
{
	enum uwf_edit_role role = uwf_edits_role(&kase->edits, kase->snapshot);
	return (uint32_t)(role == UWF_ROLE_ARGUMENT) << 24 |
	       (uint32_t)uwf_edits_grade(&kase->edits) << 16 | (uint32_t)role << 8 |
	       (uint32_t)kase->edits.count;
}
