#include "core/arch/xstate.h"

#include "core/arch/arch_x86_64.h"
#include "core/arch/xstate_aarch64.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

/** Bits of XCR0 and XSTATE_BV: Intel SDM volume 1, section 13.1. */
enum component { X87, SSE, AVX, OPMASK = 5, ZMM_HI256, HI16_ZMM, PKRU = 9, COMPONENT_COUNT };

enum {
	FRAME_MAGIC = 0x46505853,
	LEGACY_MASK = 1 << X87 | 1 << SSE,
	AVX512_MASK = 1 << OPMASK | 1 << ZMM_HI256 | 1 << HI16_ZMM,
	MXCSR_OFF = 24,
	INITIAL_FCW = 0x37f,
	// Intel keeps a gap for MPX after the ymm halves, even where it is off. AMD has none.
	INTEL_OPMASK_OFF = 1088,
	AMD_OPMASK_OFF = UWF_XSAVE_YMM_END,
	OPMASK_SIZE = 64,
	ZMM_HI256_SIZE = 512,
	HI16_ZMM_SIZE = 1024,
	AVX512_SIZE = OPMASK_SIZE + ZMM_HI256_SIZE + HI16_ZMM_SIZE,
	PKRU_SIZE = 8,
	LOW_VECTOR_COUNT = 16,
};

struct area {
	struct uwf_reader bytes;
	uint64_t in_use;
	/** Empty for a component that the area does not hold. */
	struct uwf_range parts[COMPONENT_COUNT];
};

static void place_parts(struct area *area, uint64_t enabled)
{
	size_t size = area->bytes.size;
	struct uwf_range *parts = area->parts;
	parts[X87] = (struct uwf_range){0, UWF_XSAVE_XMM};
	parts[SSE] = uwf_range_between(UWF_XSAVE_XMM, UWF_XSAVE_RESERVED);
	parts[AVX] = uwf_range_between(UWF_XSAVE_YMM, UWF_XSAVE_YMM_END);
	if (enabled & AVX512_MASK) {
		bool intel = size >= INTEL_OPMASK_OFF + AVX512_SIZE;
		parts[OPMASK] =
			(struct uwf_range){intel ? INTEL_OPMASK_OFF : AMD_OPMASK_OFF, OPMASK_SIZE};
		parts[ZMM_HI256] = (struct uwf_range){uwf_range_end(parts[OPMASK]), ZMM_HI256_SIZE};
		parts[HI16_ZMM] =
			(struct uwf_range){uwf_range_end(parts[ZMM_HI256]), HI16_ZMM_SIZE};
		parts[PKRU] = (struct uwf_range){uwf_range_end(parts[HI16_ZMM]), PKRU_SIZE};
	} else if (enabled >> PKRU == 1 && size >= UWF_XSAVE_YMM_END + PKRU_SIZE) {
		parts[PKRU] = (struct uwf_range){size - PKRU_SIZE, PKRU_SIZE};
	}
	for (unsigned i = 0; i < COMPONENT_COUNT; i++)
		if (!(enabled >> i & 1) || uwf_range_end(parts[i]) > size)
			parts[i] = (struct uwf_range){0};
}

static struct area parse_area(struct uwf_reader bytes)
{
	uint64_t enabled = uwf_reader_peek(bytes, UWF_XSAVE_SOFTWARE, 8);
	if ((uint32_t)enabled == FRAME_MAGIC) {
		enabled = uwf_reader_peek(bytes, UWF_XSAVE_SOFTWARE + 8, 8);
		uint64_t size = uwf_reader_peek(bytes, UWF_XSAVE_SOFTWARE + 16, 4);
		bytes.size = uwf_min(bytes.size, uwf_max(size, UWF_XSAVE_HEADER));
	}
	struct area area = {.bytes = bytes, .in_use = uwf_reader_peek(bytes, UWF_XSAVE_HEADER, 8)};
	// The kernel restores an area that it has no description of with FXRSTOR.
	if (bytes.size < UWF_XSAVE_YMM || (enabled & LEGACY_MASK) != LEGACY_MASK)
		enabled = area.in_use = LEGACY_MASK;
	place_parts(&area, enabled);
	return area;
}

/** Where a register, or a lane of one, is within its component. */
struct slot {
	enum component component;
	size_t off, size;
};

static struct slot lane_slot(size_t reg, size_t lane)
{
	const size_t size = UWF_XSTATE_LANE_SIZE;
	if (reg >= LOW_VECTOR_COUNT)
		return (struct slot){HI16_ZMM, (4 * (reg - LOW_VECTOR_COUNT) + lane) * size, size};
	if (lane >= 2)
		return (struct slot){ZMM_HI256, (2 * reg + lane - 2) * size, size};
	return (struct slot){lane ? AVX : SSE, reg * size, size};
}

static void load(const struct area *area, struct slot slot, uint8_t *value)
{
	struct uwf_range part = area->parts[slot.component];
	// XRSTOR loads MXCSR whatever XSTATE_BV says.
	bool is_mxcsr = slot.component == X87 && slot.off == MXCSR_OFF;
	if (part.size && (is_mxcsr || area->in_use >> slot.component & 1))
		memcpy(value, area->bytes.data + part.start + slot.off, slot.size);
	else if (slot.component == X87 && !slot.off)
		uwf_le_store(value, INITIAL_FCW, slot.size);
	else
		memset(value, 0, slot.size);
}

struct comparison {
	struct area before, after;
	uwf_xstate_visitor *visit;
	void *context;
	size_t count;
};

/** Fills in all of @change but its place. Returns whether there is one. */
static bool differs(const struct comparison *comparison, struct slot slot,
		    struct uwf_xstate_change *change)
{
	static const uint8_t zeros[sizeof(change->after)];
	load(&comparison->before, slot, change->before);
	load(&comparison->after, slot, change->after);
	change->size = slot.size;
	change->zeroed = memcmp(change->after, zeros, slot.size) == 0;
	return memcmp(change->before, change->after, slot.size) != 0;
}

/** A negative @number is no part of the name. */
static void compare_reg(struct comparison *comparison, const char *name, int number,
			struct slot slot)
{
	struct uwf_xstate_change change;
	if (!differs(comparison, slot, &change))
		return;
	if (number < 0)
		snprintf(change.place, sizeof(change.place), "%s", name);
	else
		snprintf(change.place, sizeof(change.place), "%s%d", name, number);
	comparison->count++;
	comparison->visit(comparison->context, &change);
}

static void compare_vector(struct comparison *comparison, unsigned reg)
{
	for (unsigned lane = 0; lane < UWF_XSTATE_LANE_COUNT; lane++) {
		struct uwf_xstate_change change, next;
		struct slot slot = lane_slot(reg, lane);
		if (!differs(comparison, slot, &change))
			continue;
		unsigned first = lane;
		if (lane == 2 && differs(comparison, lane_slot(reg, 3), &next) &&
		    next.zeroed == change.zeroed) {
			slot.size *= 2;
			differs(comparison, slot, &change);
			lane++;
		}
		snprintf(change.place, sizeof(change.place), "%cmm%u bits %u-%u", "xyzz"[first],
			 reg, 128 * first, 128 * lane + 127);
		comparison->count++;
		comparison->visit(comparison->context, &change);
	}
}

static void compare_areas(struct comparison *comparison)
{
	static const struct {
		const char *name;
		struct slot slot;
	} singles[] = {
		{"fcw", {X87, 0, 2}},		{"fsw", {X87, 2, 2}},	{"ftw", {X87, 4, 1}},
		{"fop", {X87, 6, 2}},		{"fip", {X87, 8, 8}},	{"fdp", {X87, 16, 8}},
		{"mxcsr", {X87, MXCSR_OFF, 4}}, {"pkru", {PKRU, 0, 4}},
	};
	for (unsigned reg = 0; reg < UWF_XSTATE_VECTOR_COUNT; reg++)
		compare_vector(comparison, reg);
	for (size_t i = 0; i < 8; i++)
		compare_reg(comparison, "k", (int)i, (struct slot){OPMASK, 8 * i, 8});
	for (size_t i = 0; i < 8; i++)
		compare_reg(comparison, "st", (int)i,
			    (struct slot){X87, UWF_XSAVE_ST + 16 * i, 10});
	UWF_EACH(single, singles, UWF_COUNT(singles))
		compare_reg(comparison, single->name, -1, single->slot);
}

static bool is_xsave(const struct uwf_arch *arch, struct uwf_reader area)
{
	return arch->machine == EM_X86_64 && area.size >= UWF_XSAVE_HEADER;
}

size_t uwf_xstate_each_change(const struct uwf_arch *arch, struct uwf_reader before,
			      struct uwf_reader after, uwf_xstate_visitor *visit, void *context)
{
	if (!before.size || !after.size ||
	    (before.size == after.size && memcmp(before.data, after.data, before.size) == 0))
		return 0;
	if (arch == &uwf_arch_aarch64)
		return uwf_aarch64_each_change(before, after, visit, context);
	if (!is_xsave(arch, before) || !is_xsave(arch, after)) {
		visit(context, &(struct uwf_xstate_change){.place = "extended state"});
		return 1;
	}
	struct comparison comparison = {parse_area(before), parse_area(after), visit, context, 0};
	compare_areas(&comparison);
	return comparison.count;
}

struct wording {
	void (*visit)(void *context, const char *change);
	void *context;
};

static void put_in_words(void *context, const struct uwf_xstate_change *change)
{
	const struct wording *wording = context;
	char text[sizeof(change->place) + sizeof(" changed")];
	snprintf(text, sizeof(text), "%s %s", change->place, change->zeroed ? "zeroed" : "changed");
	if (wording->visit)
		wording->visit(wording->context, text);
}

size_t uwf_xstate_compare(const struct uwf_arch *arch, struct uwf_reader before,
			  struct uwf_reader after, void (*visit)(void *context, const char *change),
			  void *context)
{
	return uwf_xstate_each_change(arch, before, after, put_in_words,
				      &(struct wording){visit, context});
}

bool uwf_xstate_find_lane(const struct uwf_arch *arch, struct uwf_reader area, unsigned reg,
			  unsigned lane, struct uwf_xstate_lane *lane_out)
{
	if (!is_xsave(arch, area) || reg >= UWF_XSTATE_VECTOR_COUNT ||
	    lane >= UWF_XSTATE_LANE_COUNT)
		return false;
	struct slot slot = lane_slot(reg, lane);
	struct uwf_range part = parse_area(area).parts[slot.component];
	if (part.size)
		*lane_out = (struct uwf_xstate_lane){part.start + slot.off,
						     UINT64_C(1) << slot.component};
	return part.size;
}

uint8_t *uwf_xstate_open_lane(const struct uwf_arch *arch, uint8_t *area, size_t size, unsigned reg,
			      unsigned lane)
{
	struct uwf_xstate_lane found;
	if (!uwf_xstate_find_lane(arch, uwf_reader_over(area, size), reg, lane, &found))
		return NULL;
	struct area parsed = parse_area(uwf_reader_over(area, size));
	if (!(parsed.in_use & found.component)) {
		struct uwf_range part = parsed.parts[lane_slot(reg, lane).component];
		memset(area + part.start, 0, part.size);
		uwf_le_store(area + UWF_XSAVE_HEADER, parsed.in_use | found.component, 8);
	}
	return area + found.off;
}

struct uwf_range uwf_xstate_description(const struct uwf_arch *arch, struct uwf_reader area)
{
	if (arch == &uwf_arch_aarch64 && area.size >= UWF_FPSIMD_SIZE + UWF_SVE_HEADER_SIZE)
		return (struct uwf_range){UWF_FPSIMD_SIZE, UWF_SVE_HEADER_SIZE};
	if (!is_xsave(arch, area))
		return (struct uwf_range){0};
	return uwf_range_between(UWF_XSAVE_SOFTWARE, uwf_min(area.size, UWF_XSAVE_YMM));
}

bool uwf_xstate_lacks_keys(const struct uwf_arch *arch, struct uwf_reader area)
{
	uint64_t enabled = uwf_reader_peek(area, UWF_XSAVE_SOFTWARE, 8);
	return is_xsave(arch, area) && (enabled & LEGACY_MASK) == LEGACY_MASK &&
	       !(enabled >> PKRU & 1);
}
