#include "core/cause/edit_role.h"

enum uwf_edit_role uwf_edit_role(const struct uwf_edit *edit, const struct uwf_snapshot *snapshot)
{
	if (edit->class == UWF_CLASS_SIGRETURN)
		return UWF_ROLE_SIGNAL_FRAME;
	switch (edit->kind) {
	case UWF_EDIT_REG:
		return edit->where == snapshot->arch->pc_reg ? UWF_ROLE_PC : UWF_ROLE_REGISTER;
	case UWF_EDIT_MEM:
		return uwf_layout_find_placement(snapshot->layout, edit->where)
			       ? UWF_ROLE_MODULE
			       : UWF_ROLE_STACK_WORD;
	case UWF_EDIT_ARGUMENT:
		return UWF_ROLE_ARGUMENT;
	case UWF_EDIT_VECTOR:
	case UWF_EDIT_CPU:
		return UWF_ROLE_VECTORS;
	case UWF_EDIT_ROOM:
		return UWF_ROLE_ROOM;
	case UWF_EDIT_LOCK:
		return UWF_ROLE_LOCK;
	case UWF_EDIT_UNMAP:
	case UWF_EDIT_UNLOAD:
		return UWF_ROLE_MAPPING;
	default:
		return snapshot->trace ? UWF_ROLE_TRACE : UWF_ROLE_LOCK;
	}
}

enum uwf_edit_role uwf_edits_role(const struct uwf_edits *edits,
				  const struct uwf_snapshot *snapshot)
{
	enum uwf_edit_role leading = UWF_ROLE_NONE;
	UWF_EACH(edit, edits->items, edits->count)
		leading = (enum uwf_edit_role)uwf_max(leading, uwf_edit_role(edit, snapshot));
	return leading;
}

void uwf_edits_drop_from_role(struct uwf_edits *edits, const struct uwf_snapshot *snapshot,
			      enum uwf_edit_role role)
{
	for (size_t i = edits->count; i--;)
		if (uwf_edit_role(&edits->items[i], snapshot) >= role)
			uwf_edits_remove(edits, i);
}

const char *uwf_edit_role_describe(enum uwf_edit_role role)
{
	static const char *const words[UWF_EDIT_ROLE_COUNT] = {
		"nothing that was edited",
		"an edited word of the stack",
		"an edited register",
		"an edited pc",
		"an inserted signal frame",
		"an edited trace",
		"that the vector state is the usual one",
		"that its stack has room",
		"that it interrupts nothing that it needs",
		"that a module or a page is still mapped",
		"edited bytes of a module",
		"a spoilt argument of the handler",
	};
	return words[role];
}
