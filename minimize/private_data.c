#include "minimize/private_data.h"

#include "core/arch/xstate.h"
#include "corpus/digest.h"

#include <stdlib.h>
#include <string.h>

/** Junk stays junk. Zero is the second choice, since it ends a walk and hides a clobbered lane. */
#define STAND_IN UINT64_C(0x0101010101010101)
#define FILE_STAND_IN "/data"

// Two printable characters make a larger number than this.
enum { SMALL_LIMIT = 0x2000 };
// SVE's longest vector has this many lanes. si_value follows the sender's ids.
enum { LANES_MAX = 16, SIGINFO_VALUE_OFF = 24 };

/** The places where a snapshot may hold text. Their order does not depend on their values. */
struct words {
	struct word {
		uint8_t *bytes;
		size_t size;
		/** It may be a setting of the processor's, for which only zero is a safe value. */
		bool needs_zero;
	} * items;
	size_t count;
};

static void words_deinit(struct words *words)
{
	free(words->items);
}

/** @addr says where the words begin. */
static void add_words(struct words *words, void *bytes, uint64_t size, uint64_t addr)
{
	for (uint64_t off = 0, part; off < size; off += part) {
		part = uwf_min(UWF_WORD_SIZE - (addr + off) % UWF_WORD_SIZE, size - off);
		*UWF_APPEND(words->items, words->count) =
			(struct word){(uint8_t *)bytes + off, part, false};
	}
}

static void add_vectors(struct words *words, struct uwf_snapshot *snapshot)
{
	struct uwf_reader area = uwf_reader_over(snapshot->xstate.data, snapshot->xstate.size);
	UWF_AUTO(uwf_freep) bool *in_lane = uwf_alloc(area.size, sizeof(bool));
	struct uwf_xstate_lane lane;
	for (unsigned reg = 0; reg < UWF_XSTATE_VECTOR_COUNT; reg++)
		for (unsigned index = 0;
		     index < LANES_MAX &&
		     uwf_xstate_find_lane(snapshot->arch, area, reg, index, &lane);
		     index++)
			memset(in_lane + lane.off, true, UWF_XSTATE_LANE_SIZE);
	// XSAVE leaves gaps between its components, where a frame keeps what the stack held before.
	struct uwf_range description = uwf_xstate_description(snapshot->arch, area);
	uint64_t rest_off = description.size ? uwf_range_end(description) : area.size;
	for (uint64_t off = 0; off < area.size; off += UWF_WORD_SIZE)
		if (in_lane[off] || off >= rest_off)
			*UWF_APPEND(words->items, words->count) = (struct word){
				snapshot->xstate.data + off,
				uwf_min(UWF_WORD_SIZE, area.size - off), !in_lane[off]};
}

/** @snapshot owns its memory, as a clone does. */
static struct words list_words(struct uwf_snapshot *snapshot)
{
	struct words words = {0};
	const struct uwf_arch *arch = snapshot->arch;
	for (unsigned reg = 0; reg < arch->dwarf_reg_count; reg++) {
		if (reg == arch->pc_reg || reg == arch->sp_reg)
			continue;
		add_words(&words, &snapshot->regs.value[reg], UWF_WORD_SIZE, 0);
		add_words(&words, &snapshot->delivered_regs.value[reg], UWF_WORD_SIZE, 0);
	}
	add_words(&words, snapshot->siginfo + SIGINFO_VALUE_OFF,
		  UWF_SIGINFO_SIZE - SIGINFO_VALUE_OFF, 0);
	add_vectors(&words, snapshot);
	UWF_EACH(region, snapshot->memory.regions, snapshot->memory.count) {
		const struct uwf_mapping *mapping =
			uwf_layout_find_mapping(snapshot->layout, region->range.start);
		// JIT code stays. An executable stack is no such thing.
		if (!mapping || !(mapping->flags & UWF_MAP_EXEC) ||
		    strcmp(mapping->name, "[stack]") == 0 ||
		    uwf_range_has(mapping->range, uwf_snapshot_sp(snapshot)))
			add_words(&words, (void *)region->bytes, region->range.size,
				  region->range.start);
	}
	return words;
}

static bool is_private(const struct uwf_snapshot *snapshot, const struct word *word)
{
	uint64_t value = uwf_le_load(word->bytes, word->size);
	uint64_t addr = value & ~(snapshot->arch->tag_mask | snapshot->arch->signature_mask);
	return value + SMALL_LIMIT >= 2 * (uint64_t)SMALL_LIMIT &&
	       value != STAND_IN >> 8 * (UWF_WORD_SIZE - word->size) &&
	       !uwf_layout_find_mapping(snapshot->layout, addr) &&
	       !uwf_range_has(snapshot->layout->stack_growth, addr) &&
	       !uwf_memory_find(&snapshot->memory, addr);
}

/** @part numbers the words as if they lay side by side from address 0 on. */
static bool try_value(struct uwf_reducer *reducer, struct uwf_range part, uint64_t value)
{
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(reducer->best->snapshot);
	UWF_AUTO(words_deinit) struct words words = list_words(snapshot);
	bool has_changed = false;
	UWF_EACH(word, words.items + part.start / UWF_WORD_SIZE, part.size / UWF_WORD_SIZE) {
		if (!is_private(snapshot, word))
			continue;
		uwf_le_store(word->bytes, word->needs_zero ? 0 : value, word->size);
		has_changed = true;
	}
	return !has_changed ||
	       uwf_reducer_try(reducer, uwf_reducer_with_snapshot(reducer, UWF_TAKE(snapshot)));
}

static bool overwrite(struct uwf_reducer *reducer, struct uwf_range part)
{
	return try_value(reducer, part, STAND_IN) || try_value(reducer, part, 0);
}

/** Returns how many words there are. */
static size_t count_words(const struct uwf_reducer *reducer, size_t *private_count_out)
{
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(reducer->best->snapshot);
	UWF_AUTO(words_deinit) struct words words = list_words(snapshot);
	*private_count_out = 0;
	UWF_EACH(word, words.items, words.count)
		*private_count_out += is_private(snapshot, word);
	return words.count;
}

size_t uwf_overwrite_private_words(struct uwf_reducer *reducer)
{
	size_t left_count;
	struct uwf_range all = {0, count_words(reducer, &left_count) * UWF_WORD_SIZE};
	uwf_reducer_bisect(reducer, &all, 1, overwrite);
	count_words(reducer, &left_count);
	return left_count;
}

static bool is_data_file(const struct uwf_mapping *mapping)
{
	return *mapping->name == '/' && mapping->placement == UWF_NO_PLACEMENT &&
	       !(mapping->flags & UWF_MAP_EXEC) && strcmp(mapping->name, FILE_STAND_IN) != 0;
}

void uwf_drop_private_paths(struct uwf_reducer *reducer)
{
	const struct uwf_layout *old = reducer->best->snapshot->layout;
	if (!UWF_FIND(item, old->mappings, old->mapping_count, is_data_file(item)))
		return;
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(reducer->best->snapshot);
	struct uwf_layout *layout = uwf_snapshot_detach_layout(snapshot);
	UWF_EACH(mapping, layout->mappings, layout->mapping_count) {
		if (!is_data_file(mapping))
			continue;
		free(mapping->name);
		mapping->name = uwf_alloc_string(FILE_STAND_IN);
	}
	uwf_layout_seal(layout);
	uwf_reducer_try(reducer, uwf_reducer_with_snapshot(reducer, snapshot));
}
