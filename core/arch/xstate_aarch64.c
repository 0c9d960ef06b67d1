// The layouts are those of the kernel's arch/arm64/include/uapi/asm/sigcontext.h and ptrace.h.
#include "core/arch/xstate_aarch64.h"

#include <stdio.h>
#include <string.h>

enum {
	SVE_MAGIC = 0x53564501,
	EXTRA_MAGIC = 0x45585401,
	HEADER_SIZE = 8,
	EXTRA_SIZE = 32,
	TERMINATOR_SIZE = 16,
	RESERVED_SIZE = 4096,
	LANE_SIZE = UWF_XSTATE_LANE_SIZE,
	VECTOR_COUNT = UWF_XSTATE_VECTOR_COUNT,
	// p0 to p15, and ffr.
	PREDICATE_COUNT = 17,
	// In `user_sve_header`, and in `sve_context`.
	SVE_VECTOR_SIZE_OFF = 8,
	NOTE_FLAGS_OFF = 12,
	NOTE_HAS_SVE_REGS = 1,
};

/** What is absent is empty, and reads as zero. */
struct state {
	struct uwf_reader vectors, status, sve_regs;
	/** 0 without SVE. */
	size_t vector_size;
};

static size_t sve_regs_size(size_t vector_size)
{
	return VECTOR_COUNT * vector_size + PREDICATE_COUNT * (vector_size / 8);
}

static size_t sve_record_size(size_t regs_size)
{
	return (UWF_SVE_HEADER_SIZE + regs_size + 15) & ~(size_t)15;
}

static bool is_vector_size(uint64_t size)
{
	return size && size % LANE_SIZE == 0 && size <= UWF_SVE_VECTOR_MAX_SIZE;
}

/** Records that did not fit come after an `extra_context` and a terminator of their own. */
static uint64_t next_record(struct uwf_reader records, uint64_t off)
{
	uint64_t size = uwf_reader_peek(records, off + 4, 4);
	if (uwf_reader_peek(records, off, 4) == EXTRA_MAGIC)
		size += TERMINATOR_SIZE;
	return size && size % 16 == 0 && size <= records.size - off ? off + size : off;
}

struct uwf_reader uwf_aarch64_find_records(struct uwf_reader bytes)
{
	uint64_t off = 0;
	bytes.size = uwf_min(bytes.size, UWF_XSTATE_MAX_SIZE);
	while (next_record(bytes, off) != off)
		off = next_record(bytes, off);
	return off ? uwf_reader_slice(bytes, 0, off + HEADER_SIZE) : (struct uwf_reader){0};
}

static void read_sve(struct uwf_reader record, struct state *state)
{
	uint64_t vector_size = uwf_reader_peek(record, SVE_VECTOR_SIZE_OFF, 2);
	if (!is_vector_size(vector_size))
		return;
	state->vector_size = vector_size;
	state->sve_regs = uwf_reader_slice(record, UWF_SVE_HEADER_SIZE, sve_regs_size(vector_size));
}

static struct state read_state(struct uwf_reader area)
{
	struct state state = {0};
	// Only a frame's records end with a terminator, which is half of the unit.
	bool from_frame = area.size % 16 == HEADER_SIZE;
	if (area.size < UWF_FPSIMD_SIZE)
		return state;
	state.vectors = uwf_reader_slice(area, from_frame ? 16 : 0, UWF_FPSIMD_STATUS);
	state.status = uwf_reader_slice(area, from_frame ? HEADER_SIZE : UWF_FPSIMD_STATUS, 8);
	for (uint64_t off = UWF_FPSIMD_SIZE, next; (next = next_record(area, off)) != off;
	     off = next)
		if (uwf_reader_peek(area, off, 4) == SVE_MAGIC)
			read_sve(uwf_reader_slice(area, off, next - off), &state);
	return state;
}

/** Appends an `sve_context` with room for @regs_size bytes, and returns that room, zeroed. */
static uint8_t *put_sve(struct uwf_bytes *out, size_t vector_size, size_t regs_size)
{
	size_t size = sve_record_size(regs_size);
	uint8_t *record = memset(uwf_bytes_extend(out, size), 0, size);
	uwf_le_store(record, (uint64_t)size << 32 | SVE_MAGIC, 8);
	uwf_le_store(record + SVE_VECTOR_SIZE_OFF, vector_size, 2);
	return record + UWF_SVE_HEADER_SIZE;
}

static void put_clean_sve(struct uwf_bytes *out, const struct state *state)
{
	if (!state->vector_size)
		return;
	uint8_t *regs = put_sve(out, state->vector_size, state->sve_regs.size);
	if (!state->sve_regs.size)
		return;
	memcpy(regs, state->sve_regs.data, state->sve_regs.size);
	for (size_t reg = 0; reg < VECTOR_COUNT; reg++)
		memset(regs + reg * state->vector_size, 0, LANE_SIZE);
}

void uwf_aarch64_clean_xstate(struct uwf_reader xstate, struct uwf_bytes *out)
{
	struct state state = read_state(xstate);
	if (!state.vectors.size)
		return;
	uwf_bytes_put(out, state.vectors.data, state.vectors.size);
	uwf_bytes_put_u64(out, uwf_reader_u64(&state.status));
	uwf_bytes_put_u64(out, 0);
	put_clean_sve(out, &state);
}

void uwf_aarch64_take_sve_note(struct uwf_reader note, struct uwf_bytes *xstate)
{
	struct state state = {0};
	read_sve(note, &state);
	if (!(uwf_reader_peek(note, NOTE_FLAGS_OFF, 2) & NOTE_HAS_SVE_REGS))
		state.sve_regs = (struct uwf_reader){0};
	if (xstate->size == UWF_FPSIMD_SIZE)
		put_clean_sve(xstate, &state);
}

static size_t sve_size_of(const struct state *state)
{
	return state->vector_size ? sve_record_size(state->sve_regs.size) : 0;
}

static bool needs_extra(const struct state *state)
{
	return UWF_FPSIMD_SIZE + sve_size_of(state) + EXTRA_SIZE + TERMINATOR_SIZE > RESERVED_SIZE;
}

size_t uwf_aarch64_records_size(struct uwf_reader xstate)
{
	struct state state = read_state(xstate);
	return needs_extra(&state) ? UWF_FPSIMD_SIZE + EXTRA_SIZE + sve_size_of(&state) +
					     2 * (size_t)TERMINATOR_SIZE
				   : RESERVED_SIZE;
}

void uwf_aarch64_build_records(struct uwf_reader xstate, uint64_t addr, uint8_t *bytes)
{
	struct state state = read_state(xstate);
	uwf_le_store(bytes, UWF_FPSIMD_HEADER, 8);
	uwf_le_store(bytes + HEADER_SIZE, uwf_reader_u64(&state.status), 8);
	uwf_reader_copy(&state.vectors, bytes + 16, UWF_FPSIMD_STATUS);
	uint8_t *sve = bytes + UWF_FPSIMD_SIZE;
	size_t size = sve_size_of(&state);
	if (needs_extra(&state)) {
		uwf_le_store(sve, (uint64_t)EXTRA_SIZE << 32 | EXTRA_MAGIC, 8);
		uwf_le_store(sve + 8, addr + UWF_FPSIMD_SIZE + EXTRA_SIZE + TERMINATOR_SIZE, 8);
		uwf_le_store(sve + 16, size + TERMINATOR_SIZE, 4);
		sve += EXTRA_SIZE + TERMINATOR_SIZE;
	}
	if (!size)
		return;
	uwf_le_store(sve, (uint64_t)size << 32 | SVE_MAGIC, 8);
	uwf_le_store(sve + SVE_VECTOR_SIZE_OFF, state.vector_size, 2);
	if (!state.sve_regs.size)
		return;
	memcpy(sve + UWF_SVE_HEADER_SIZE, state.sve_regs.data, state.sve_regs.size);
	for (size_t reg = 0; reg < VECTOR_COUNT; reg++)
		memcpy(sve + UWF_SVE_HEADER_SIZE + reg * state.vector_size,
		       bytes + 16 + reg * LANE_SIZE, LANE_SIZE);
}

struct comparison {
	uwf_xstate_visitor *visit;
	void *context;
	size_t count;
};

/** Returns whether @size bytes differ, and then fills in all of @change but its place. */
static bool differs(const struct uwf_reader parts[2], size_t size, struct uwf_xstate_change *change)
{
	static const uint8_t zeros[sizeof(change->after)];
	uint8_t *values[] = {change->before, change->after};
	for (size_t i = 0; i < 2; i++) {
		memset(values[i], 0, size);
		if (parts[i].size)
			memcpy(values[i], parts[i].data, uwf_min(size, parts[i].size));
	}
	change->size = size;
	change->zeroed = memcmp(change->after, zeros, size) == 0;
	return memcmp(change->before, change->after, size) != 0;
}

static void report(struct comparison *comparison, const struct uwf_xstate_change *change)
{
	comparison->count++;
	comparison->visit(comparison->context, change);
}

static struct uwf_reader lane_of(const struct state *state, size_t reg, size_t off)
{
	if (!off)
		return uwf_reader_slice(state->vectors, reg * LANE_SIZE, LANE_SIZE);
	return uwf_reader_slice(state->sve_regs, reg * state->vector_size + off,
				off < state->vector_size ? LANE_SIZE : 0);
}

static void compare_vector(struct comparison *comparison, const struct state states[2],
			   unsigned reg)
{
	size_t size = uwf_max(uwf_max(states[0].vector_size, states[1].vector_size), LANE_SIZE);
	for (unsigned off = 0; off < size; off += LANE_SIZE) {
		struct uwf_xstate_change change;
		struct uwf_reader parts[] = {lane_of(&states[0], reg, off),
					     lane_of(&states[1], reg, off)};
		if (!differs(parts, LANE_SIZE, &change))
			continue;
		snprintf(change.place, sizeof(change.place), "%c%u bits %u-%u", off ? 'z' : 'v',
			 reg % VECTOR_COUNT, 8 * off % 2048, (8 * off + 127) % 2048);
		report(comparison, &change);
	}
}

static struct uwf_reader predicate_of(const struct state *state, size_t number)
{
	size_t size = state->vector_size / 8;
	return uwf_reader_slice(state->sve_regs, VECTOR_COUNT * state->vector_size + number * size,
				size);
}

size_t uwf_aarch64_each_change(struct uwf_reader before, struct uwf_reader after,
			       uwf_xstate_visitor *visit, void *context)
{
	const struct state states[] = {read_state(before), read_state(after)};
	struct comparison comparison = {visit, context, 0};
	struct uwf_xstate_change change;
	for (unsigned reg = 0; reg < VECTOR_COUNT; reg++)
		compare_vector(&comparison, states, reg);
	for (unsigned i = 0; i < PREDICATE_COUNT; i++) {
		struct uwf_reader parts[] = {predicate_of(&states[0], i),
					     predicate_of(&states[1], i)};
		if (!differs(parts, uwf_max(parts[0].size, parts[1].size), &change))
			continue;
		if (i + 1 < PREDICATE_COUNT)
			snprintf(change.place, sizeof(change.place), "p%u", i);
		else
			snprintf(change.place, sizeof(change.place), "ffr");
		report(&comparison, &change);
	}
	for (size_t i = 0; i < 2; i++) {
		struct uwf_reader parts[] = {uwf_reader_slice(states[0].status, 4 * i, 4),
					     uwf_reader_slice(states[1].status, 4 * i, 4)};
		snprintf(change.place, sizeof(change.place), "%s", i ? "fpcr" : "fpsr");
		if (differs(parts, 4, &change))
			report(&comparison, &change);
	}
	return comparison.count;
}

size_t uwf_aarch64_xstate_size(size_t vector_size)
{
	return UWF_FPSIMD_SIZE + sve_record_size(sve_regs_size(vector_size));
}

static void keep_only_fpsimd(struct uwf_bytes *xstate)
{
	xstate->size = uwf_min(xstate->size, UWF_FPSIMD_SIZE);
	size_t missing_size = UWF_FPSIMD_SIZE - xstate->size;
	memset(uwf_bytes_extend(xstate, missing_size), 0, missing_size);
}

void uwf_aarch64_set_vector_size(struct uwf_bytes *xstate, uint64_t vector_size)
{
	keep_only_fpsimd(xstate);
	if (is_vector_size(vector_size))
		put_sve(xstate, vector_size, sve_regs_size(vector_size));
}

void uwf_aarch64_set_word(struct uwf_bytes *xstate, unsigned reg, unsigned word, uint64_t value)
{
	enum { EDITABLE_SIZE = UWF_XSTATE_LANE_COUNT * LANE_SIZE };
	size_t off = word * UWF_WORD_SIZE;
	if (xstate->size % 16 || xstate->size < UWF_FPSIMD_SIZE)
		keep_only_fpsimd(xstate);
	struct state state = read_state(uwf_reader_over(xstate->data, xstate->size));
	if (off >= LANE_SIZE && (off >= state.vector_size || !state.sve_regs.size)) {
		uwf_aarch64_set_vector_size(xstate, off < state.vector_size ? state.vector_size
									    : EDITABLE_SIZE);
		state = read_state(uwf_reader_over(xstate->data, xstate->size));
	}
	struct uwf_reader lane = lane_of(&state, reg, off - off % LANE_SIZE);
	uwf_le_store(xstate->data + (lane.data - xstate->data) + off % LANE_SIZE, value, 8);
}
