#include "fuzz/mutations/aim.h"

#include "core/handler_entry.h"
#include "core/view.h"
#include "fuzz/mutations/trampoline.h"

#include <stdlib.h>
#include <string.h>

enum { GUESSED_WORDS_MAX = 512, GUESSED_PLACES_MAX = 32, PROBES_MAX = 600, PENDING_MAX = 64 };

void uwf_aim_deinit(struct uwf_aim *aim)
{
	UWF_EACH(place, aim->places, UWF_ROLE_COUNT)
		free(place->items);
	memset(aim, 0, sizeof(*aim));
}

static enum uwf_role role_of(const struct uwf_snapshot *snapshot, uint64_t value)
{
	if (uwf_memory_find(&snapshot->memory, value))
		return UWF_ROLE_STACK;
	const struct uwf_mapping *mapping =
		uwf_layout_find_mapping(snapshot->layout, value & ~snapshot->arch->signature_mask);
	return mapping && mapping->flags & UWF_MAP_EXEC ? UWF_ROLE_CODE : UWF_ROLE_OTHER;
}

static void add(struct uwf_aim *aim, enum uwf_role role, struct uwf_edit place)
{
	*UWF_APPEND(aim->places[role].items, aim->places[role].count) = place;
}

static struct uwf_edit reg_place(const struct uwf_snapshot *snapshot, unsigned reg)
{
	return uwf_edit_reg(reg, snapshot->regs.value[reg], UWF_CLASS_MANUAL);
}

static void start(struct uwf_aim *aim, const struct uwf_snapshot *snapshot)
{
	const struct uwf_arch *arch = snapshot->arch;
	uwf_aim_deinit(aim);
	aim->trampoline_addr = uwf_trampoline_find(snapshot);
	aim->facts = uwf_runtime_facts_of(snapshot);
	struct uwf_handler_entry entry;
	if (uwf_handler_entry_find(snapshot, &entry) && entry.stays_installed &&
	    uwf_signal_is_asynchronous(snapshot->signal))
		aim->reentry = entry.mask & uwf_signal_bit(snapshot->signal)
				       ? UWF_REENTRY_IF_UNBLOCKED
				       : UWF_REENTRY_ANYWHERE;
	add(aim, UWF_ROLE_CODE, reg_place(snapshot, arch->pc_reg));
	add(aim, UWF_ROLE_STACK, reg_place(snapshot, arch->sp_reg));
	add(aim, UWF_ROLE_STACK, reg_place(snapshot, arch->fp_reg));
}

void uwf_aim_guess(struct uwf_aim *aim, const struct uwf_snapshot *snapshot)
{
	start(aim, snapshot);
	aim->quality = UWF_AIM_GUESSED;
	uint64_t addr = uwf_snapshot_sp(snapshot), value;
	for (size_t i = 0; i < GUESSED_WORDS_MAX && uwf_view_peek_word(snapshot, addr, &value);
	     i++) {
		enum uwf_role role = role_of(snapshot, value);
		if (role != UWF_ROLE_OTHER && aim->places[role].count < GUESSED_PLACES_MAX)
			add(aim, role, uwf_edit_word(addr, value, UWF_CLASS_MANUAL));
		addr += UWF_WORD_SIZE;
	}
}

struct probing {
	uwf_prober *probe;
	void *context;
	uint64_t baseline;
	size_t count;
};

static bool matters(struct probing *probing, struct uwf_edit edit)
{
	struct uwf_edits edits;
	edits.count = 1;
	edits.items[0] = edit;
	probing->count++;
	return probing->probe(probing->context, &edits) != probing->baseline;
}

/** Depth first from the lowest address, so that the innermost frames are probed first. */
static void probe_region(struct uwf_aim *aim, const struct uwf_snapshot *snapshot,
			 struct probing *probing, struct uwf_range region)
{
	struct uwf_range pending[PENDING_MAX] = {
		uwf_range_between((region.start + UWF_WORD_SIZE - 1) & -UWF_WORD_SIZE,
				  uwf_range_end(region) & -UWF_WORD_SIZE)};
	for (size_t count = !!pending[0].size; count && probing->count < PROBES_MAX;) {
		struct uwf_range range = pending[--count];
		if (!matters(probing, (struct uwf_edit){.kind = UWF_EDIT_INVERT,
							.where = range.start,
							.value = range.size}))
			continue;
		uint64_t half = range.size / 2 & -UWF_WORD_SIZE, value;
		if (half) {
			pending[count++] =
				(struct uwf_range){range.start + half, range.size - half};
			pending[count++] = (struct uwf_range){range.start, half};
		} else if (uwf_view_peek_word(snapshot, range.start, &value)) {
			add(aim, role_of(snapshot, value),
			    uwf_edit_word(range.start, value, UWF_CLASS_MANUAL));
		}
	}
}

void uwf_aim_probe(struct uwf_aim *aim, const struct uwf_snapshot *snapshot, uwf_prober *probe,
		   void *context)
{
	const struct uwf_arch *arch = snapshot->arch;
	struct probing probing = {probe, context, probe(context, &(struct uwf_edits){0}), 0};
	start(aim, snapshot);
	aim->quality = UWF_AIM_PROBED;
	for (unsigned reg = 0; reg < arch->dwarf_reg_count; reg++) {
		struct uwf_edit place = reg_place(snapshot, reg);
		if (reg != arch->pc_reg && reg != arch->sp_reg && reg != arch->fp_reg &&
		    matters(&probing, uwf_edit_reg(reg, ~place.value, UWF_CLASS_CORRUPT)))
			add(aim, role_of(snapshot, place.value), place);
	}
	for (size_t i = 0; i < snapshot->memory.count; i++) {
		struct uwf_range region = snapshot->memory.regions[i].range;
		const struct uwf_mapping *mapping =
			uwf_layout_find_mapping(snapshot->layout, region.start);
		if (!uwf_layout_backing(snapshot->layout, mapping))
			probe_region(aim, snapshot, &probing, region);
	}
}
