#include "core/edit.h"

#include "core/arch/xstate.h"

#include <string.h>

void uwf_edit_apply(const struct uwf_edit *edit, struct uwf_range range, uint8_t *buf)
{
	struct uwf_range part = uwf_range_overlap(uwf_edit_range(edit), range);
	if (!part.size)
		return;
	uint8_t *bytes = buf + (part.start - range.start);
	if (edit->kind == UWF_EDIT_MEM)
		uwf_le_store(bytes, edit->value >> 8 * (part.start - edit->where), part.size);
	else
		for (uint64_t i = 0; i < part.size; i++)
			bytes[i] = (uint8_t)~bytes[i];
}

bool uwf_edit_is_valid(const struct uwf_edit *edit, const struct uwf_arch *arch)
{
	switch (edit->kind) {
	case UWF_EDIT_REG:
		return edit->where < arch->reg_count;
	case UWF_EDIT_MEM:
		return edit->size <= UWF_WORD_SIZE && uwf_range_is_valid(uwf_edit_range(edit));
	case UWF_EDIT_ARGUMENT:
		return edit->where < UWF_ARGUMENT_COUNT;
	case UWF_EDIT_VECTOR:
		return edit->where / UWF_VECTOR_WORD_COUNT < UWF_XSTATE_VECTOR_COUNT;
	case UWF_EDIT_CPU:
		return edit->value <= UWF_XSTATE_MAX_SIZE;
	case UWF_EDIT_ROOM:
		return !edit->where;
	case UWF_EDIT_LOCK:
		return edit->where < UWF_LOCK_COUNT;
	case UWF_EDIT_REENTER:
		return edit->value <= UWF_REENTRY_STEPS_MAX;
	case UWF_EDIT_UNMAP:
	case UWF_EDIT_UNLOAD:
		return uwf_range_is_valid((struct uwf_range){edit->where, edit->value}) &&
		       (edit->where | edit->value) % UWF_PAGE_SIZE == 0;
	default:
		return uwf_edit_is_of_records(edit) || uwf_edit_is_of_packets(edit);
	}
}

const char *uwf_edit_class_describe(uint8_t class)
{
	switch (class) {
	case UWF_CLASS_MANUAL:
		return "set with 'edit'";
	case UWF_CLASS_BAD_PC:
		return "a pc or return address that is not code";
	case UWF_CLASS_JUNK_POINTER:
		return "a junk frame pointer or stack slot";
	case UWF_CLASS_ODD_CODE:
		return "a pc in a PLT, the vdso, JIT code or another function";
	case UWF_CLASS_CYCLE:
		return "a chain of frames that does not advance";
	case UWF_CLASS_LITTLE_ROOM:
		return "little room under sp";
	case UWF_CLASS_LOCK_HELD:
		return "a signal that arrives while a lock is held";
	case UWF_CLASS_MODULE_GONE:
		return "a module that is being unloaded";
	case UWF_CLASS_REENTRY:
		return "a signal that comes again while its handler runs";
	case UWF_CLASS_GUARD_EDGE:
		return "a frame record across the edge of a guard page";
	case UWF_CLASS_LINK_REGISTER:
		return "a leaf frame, or a stale link register";
	case UWF_CLASS_SIGNATURE:
		return "a signature or a tag in a pointer's high bits";
	case UWF_CLASS_CHAINED:
		return "arguments spoilt by another handler that chains to this one";
	case UWF_CLASS_VECTORS:
		return "vector registers that are in use";
	case UWF_CLASS_SIGRETURN:
		return "an inserted or nested signal frame";
	case UWF_CLASS_DECODE_ERROR:
		return "a tracer that lost track";
	case UWF_CLASS_LOST_TRACE:
		return "a trace that is not whole";
	case UWF_CLASS_ODD_TIME:
		return "a clock that stands still or jumps";
	case UWF_CLASS_ODD_BRANCH:
		return "a branch or event that does not fit the ones around it";
	case UWF_CLASS_THREADS:
		return "threads that run at once";
	case UWF_CLASS_ODD_TEXT:
		return "text from another language or version of perf";
	default:
		return "arbitrary damage";
	}
}

bool uwf_edits_put(struct uwf_edits *edits, struct uwf_edit edit)
{
	for (size_t i = edits->count; i--;) {
		const struct uwf_edit *old = &edits->items[i];
		if (old->kind == edit.kind && old->where == edit.where && old->size == edit.size)
			uwf_edits_remove(edits, i);
	}
	if (edits->count == UWF_EDITS_MAX)
		return false;
	edits->items[edits->count++] = edit;
	return true;
}

void uwf_edits_remove(struct uwf_edits *edits, size_t index)
{
	struct uwf_edit *edit = &edits->items[index];
	memmove(edit, edit + 1, (--edits->count - index) * sizeof(*edit));
}

const struct uwf_edit *uwf_edits_find(const struct uwf_edits *edits, uint8_t kind, uint64_t where)
{
	for (size_t i = edits ? edits->count : 0; i--;)
		if (edits->items[i].kind == kind && edits->items[i].where == where)
			return &edits->items[i];
	return NULL;
}

bool uwf_edits_unmap(const struct uwf_edits *edits, uint64_t addr)
{
	return edits && UWF_FIND(item, edits->items, edits->count,
				 uwf_range_has(uwf_edit_unmapped(item), addr));
}

bool uwf_edits_keep_true_stack(const struct uwf_edits *edits)
{
	UWF_EACH(edit, edits->items, edits->count) {
		uint8_t kind = edit->kind;
		if (kind != UWF_EDIT_VECTOR && kind != UWF_EDIT_CPU && kind != UWF_EDIT_ROOM &&
		    kind != UWF_EDIT_LOCK && kind != UWF_EDIT_REENTER)
			return false;
	}
	return true;
}

void uwf_edits_apply_to_regs(const struct uwf_edits *edits, struct uwf_regs *regs)
{
	UWF_EACH(edit, edits->items, edits->count)
		if (edit->kind == UWF_EDIT_REG)
			uwf_regs_set(regs, (unsigned)edit->where, edit->value);
}

enum uwf_grade uwf_edits_grade(const struct uwf_edits *edits)
{
	UWF_EACH(edit, edits->items, edits->count)
		if (edit->class == UWF_CLASS_CORRUPT)
			return UWF_GRADE_CORRUPT;
	return edits->count ? UWF_GRADE_PLAUSIBLE : UWF_GRADE_RECORDED;
}

const char *uwf_grade_name(enum uwf_grade grade)
{
	static const char *const names[] = {"recorded", "plausible", "corrupt"};
	return names[grade];
}

void uwf_edit_encode(const struct uwf_edit *edit, uint8_t *bytes)
{
	bytes[0] = edit->kind;
	bytes[1] = edit->class;
	bytes[2] = edit->size;
	uwf_le_store(bytes + 3, edit->where, 8);
	uwf_le_store(bytes + 11, edit->value, 8);
}

struct uwf_edit uwf_edit_decode(const uint8_t *bytes)
{
	return (struct uwf_edit){bytes[0], bytes[1], bytes[2], uwf_le_load(bytes + 3, 8),
				 uwf_le_load(bytes + 11, 8)};
}

void uwf_edits_encode(const struct uwf_edits *edits, struct uwf_bytes *out)
{
	UWF_EACH(edit, edits->items, edits->count)
		uwf_edit_encode(edit, uwf_bytes_extend(out, UWF_EDIT_ENCODED_SIZE));
}

struct uwf_error *uwf_edits_decode(struct uwf_reader body, const struct uwf_arch *arch,
				   struct uwf_edits *edits)
{
	for (edits->count = 0; body.size; edits->count++) {
		const uint8_t *bytes = uwf_reader_take(&body, UWF_EDIT_ENCODED_SIZE);
		if (!bytes || edits->count == UWF_EDITS_MAX)
			return uwf_error_create("the list of edits is malformed");
		edits->items[edits->count] = uwf_edit_decode(bytes);
		if (!uwf_edit_is_valid(&edits->items[edits->count], arch))
			return uwf_error_hint(
				uwf_error_create("edit %zu is not one that this version knows",
						 edits->count + 1),
				"Open it with a newer unwindfuzz.");
	}
	return NULL;
}
