#include "minimize/passes.h"

enum { VALUES_MAX = 12, LAST_FRAME_COUNT = 2 };

static bool try_edits(struct uwf_reducer *reducer, const struct uwf_edits *edits)
{
	struct uwf_case *candidate = uwf_case_create(reducer->best->snapshot);
	candidate->edits = *edits;
	return uwf_reducer_try(reducer, candidate);
}

void uwf_drop_edits(struct uwf_reducer *reducer)
{
	if (!reducer->best->edits.count || try_edits(reducer, &(struct uwf_edits){0}))
		return;
	for (size_t count = 0; count != reducer->best->edits.count;) {
		count = reducer->best->edits.count;
		for (size_t i = count; i--;) {
			struct uwf_edits edits = reducer->best->edits;
			uwf_edits_remove(&edits, i);
			try_edits(reducer, &edits);
		}
	}
}

struct values {
	uint64_t items[VALUES_MAX];
	size_t count;
};

static void add_value(struct values *values, uint64_t value)
{
	for (size_t i = 0; i < values->count; i++)
		if (values->items[i] == value)
			return;
	if (values->count < VALUES_MAX)
		values->items[values->count++] = value;
}

/** The values that had a part in the failure, the likeliest first. */
static struct values suspects(const struct uwf_reducer *reducer)
{
	const struct uwf_result *result = &reducer->result;
	struct values values = {0};
	// The CPU does not tell a non-canonical address, so any unmapped one stands in for it.
	if (result->fault.signal)
		add_value(&values, result->fault.has_addr ? result->fault.addr : 1);
	for (size_t back = 1; back <= uwf_min(LAST_FRAME_COUNT, result->frame_count); back++) {
		// A return address is looked up by the byte before it, and an interrupted pc is
		// not.
		add_value(&values, result->frames[result->frame_count - back].pc);
		add_value(&values, result->frames[result->frame_count - back].pc - 1);
	}
	for (size_t i = reducer->best->edits.count; i--;)
		add_value(&values, reducer->best->edits.items[i].value);
	return values;
}

static struct uwf_edit set_reg(const struct uwf_snapshot *snapshot, unsigned reg, uint64_t value)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(snapshot->layout, value);
	if (reg != snapshot->arch->pc_reg)
		return uwf_edit_reg(reg, value, UWF_CLASS_JUNK_POINTER);
	return uwf_edit_reg(reg, value,
			    mapping && mapping->flags & UWF_MAP_EXEC ? UWF_CLASS_ODD_CODE
								     : UWF_CLASS_BAD_PC);
}

/** Tries @base and one more register, which it does not set, at each of @values. */
static bool try_one_more(struct uwf_reducer *reducer, struct uwf_edits base,
			 const struct values *values)
{
	const struct uwf_arch *arch = reducer->best->snapshot->arch;
	const unsigned regs[] = {arch->pc_reg, arch->sp_reg, arch->fp_reg};
	size_t first = uwf_edits_find(&base, UWF_EDIT_REG, arch->pc_reg) ? 1 : 0,
	       slot = base.count++;
	for (size_t i = first; i < UWF_COUNT(regs); i++) {
		for (size_t j = 0; j < values->count; j++) {
			base.items[slot] =
				set_reg(reducer->best->snapshot, regs[i], values->items[j]);
			if (try_edits(reducer, &base))
				return true;
		}
	}
	return false;
}

static bool edits_memory(const struct uwf_edits *edits)
{
	return UWF_FIND(item, edits->items, edits->count, item->kind == UWF_EDIT_MEM);
}

/** The edits that a register cannot replace, such as an unloaded module. */
static struct uwf_edits surroundings_of(const struct uwf_edits *edits)
{
	struct uwf_edits kept = {0};
	for (size_t i = 0; i < edits->count; i++)
		if (edits->items[i].kind != UWF_EDIT_REG && edits->items[i].kind != UWF_EDIT_MEM)
			kept.items[kept.count++] = edits->items[i];
	return kept;
}

/**
 * What fails deep in a walk usually fails in the first frame too, given the same pc and pointer.
 * That needs fewer edits, and none of the stack and tables that led there.
 */
static void move_to_registers(struct uwf_reducer *reducer)
{
	const struct uwf_edits kept = surroundings_of(&reducer->best->edits);
	size_t count = reducer->best->edits.count - kept.count;
	bool in_memory = edits_memory(&reducer->best->edits);
	if (uwf_reducer_are_slow(reducer) || !count)
		return;
	// Stop if the only edit is a register that holds the fault address, or points into an
	// unloaded module.
	if (count == 1 && !in_memory &&
	    (kept.count || reducer->best->edits.items[0].value == reducer->result.fault.addr))
		return;
	struct values values = suspects(reducer);
	if (try_one_more(reducer, kept, &values) || count < (in_memory ? 2 : 3))
		return;
	for (size_t i = 0; i < values.count; i++) {
		const struct uwf_snapshot *snapshot = reducer->best->snapshot;
		struct uwf_edits base = kept;
		base.items[base.count++] =
			set_reg(snapshot, snapshot->arch->pc_reg, values.items[i]);
		if (base.items[kept.count].class == UWF_CLASS_ODD_CODE &&
		    try_one_more(reducer, base, &values))
			return;
	}
}

/** A handler that chains passes on a timer's signal, and NULL or a pointer that can be read. */
static bool keeps_grade(const struct uwf_edit *edit, uint64_t value)
{
	if (edit->kind != UWF_EDIT_ARGUMENT || edit->class == UWF_CLASS_CORRUPT)
		return true;
	bool is_pointer = edit->where != 0;
	return is_pointer && value == 0;
}

static bool try_value(struct uwf_reducer *reducer, size_t index, uint64_t value)
{
	struct uwf_edits edits = reducer->best->edits;
	struct uwf_edit *edit = &edits.items[index];
	if (value >= edit->value || !keeps_grade(edit, value))
		return false;
	edit->value = value;
	const struct uwf_layout *layout = reducer->best->snapshot->layout;
	if (edit->class == UWF_CLASS_ODD_CODE && !uwf_layout_find_mapping(layout, value))
		edit->class = UWF_CLASS_BAD_PC;
	return try_edits(reducer, &edits);
}

static void simplify_value(struct uwf_reducer *reducer, size_t index)
{
	static const uint64_t simplest[] = {0, 1, 8, 0x100, 0x1000, 0x10000, UINT64_C(1) << 63};
	for (size_t i = 0; i < UWF_COUNT(simplest); i++)
		if (try_value(reducer, index, simplest[i]))
			return;
	// Keep a mapped address as it is. Rounding it would hide what it points to.
	const struct uwf_layout *layout = reducer->best->snapshot->layout;
	uint64_t value = reducer->best->edits.items[index].value;
	if (uwf_layout_find_mapping(layout, value) || uwf_reducer_are_slow(reducer))
		return;
	for (unsigned shift = 60; shift; shift -= 4)
		if (try_value(reducer, index, value >> shift << shift))
			return;
}

static bool try_shorter(struct uwf_reducer *reducer, size_t index, bool from_start)
{
	struct uwf_edits edits = reducer->best->edits;
	struct uwf_edit *edit = &edits.items[index];
	if (edit->size-- == 1)
		return false;
	edit->where += from_start;
	edit->value =
		from_start ? edit->value >> 8 : edit->value & ((UINT64_C(1) << 8 * edit->size) - 1);
	return try_edits(reducer, &edits);
}

/** A corrupt edit is a run of bytes and not a number, so a simpler one is a shorter one. */
static void trim_bytes(struct uwf_reducer *reducer, size_t index)
{
	while (try_shorter(reducer, index, false) || try_shorter(reducer, index, true))
		;
}

void uwf_shrink_edits(struct uwf_reducer *reducer)
{
	uwf_drop_edits(reducer);
	move_to_registers(reducer);
	for (size_t i = 0; i < reducer->best->edits.count; i++) {
		const struct uwf_edit *edit = &reducer->best->edits.items[i];
		if (edit->kind == UWF_EDIT_MEM && edit->class == UWF_CLASS_CORRUPT)
			trim_bytes(reducer, i);
		else if (edit->kind == UWF_EDIT_REG || edit->kind == UWF_EDIT_MEM ||
			 edit->kind == UWF_EDIT_ARGUMENT || edit->kind == UWF_EDIT_VECTOR)
			simplify_value(reducer, i);
	}
	uwf_drop_edits(reducer);
}
