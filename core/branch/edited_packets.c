// The packets' bytes are those of the Intel SDM, volume 3, "Intel Processor Trace".
#include "core/branch/edited_packets.h"

#include "core/branch/edited.h"

#include <elf.h>
#include <stdlib.h>

struct shape {
	const char *name;
	/** Little-endian. */
	uint16_t opcode;
	uint8_t opcode_size, payload_size;
};

enum { PAD, TSC, CBR };
static const struct shape timings[] = {
	[PAD] = {"PAD", 0x00, 1, 0}, [TSC] = {"TSC", 0x19, 1, 7}, [CBR] = {"CBR", 0x0302, 2, 2}};

enum { OVF, FUP };
static const struct shape strays[UWF_STRAY_PACKET_COUNT] = {
	[OVF] = {"OVF", 0xf302, 2, 0},
	[FUP] = {"FUP", 0x7d, 1, 6},
	{"TIP", 0x6d, 1, 6},
	{"TIP.PGE", 0x71, 1, 6},
	{"TIP.PGD", 0x61, 1, 6},
	{"TIP.PGD without an address", 0x01, 1, 0},
	{"TIP without an address", 0x0d, 1, 0},
	{"long TNT", 0xa302, 2, 6},
	{"PSBEND", 0x2302, 2, 0},
	{"MODE", 0x99, 1, 1},
	{"PIP", 0x4302, 2, 6},
	{"TraceStop", 0x8302, 2, 0},
	{"MTC", 0x59, 1, 1},
	{"VMCS", 0xc802, 2, 5},
};

void uwf_edited_packets_deinit(struct uwf_edited_packets *edited)
{
	uwf_bytes_deinit(&edited->stream);
	free(edited->runs.items);
}

static const struct shape *shape_of(const struct uwf_edit *edit)
{
	return edit->kind == UWF_EDIT_PT_TIMING ? &timings[edit->size % UWF_COUNT(timings)]
						: &strays[edit->size % UWF_COUNT(strays)];
}

const char *uwf_inserted_packet_name(const struct uwf_edit *edit)
{
	return shape_of(edit)->name;
}

uint64_t uwf_inserted_packet_payload(const struct uwf_edit *edit)
{
	// A core's ratio is one byte, and is never 0.
	if (shape_of(edit) == &timings[CBR])
		return uwf_max(edit->value % 256, 1);
	return edit->value & ((UINT64_C(1) << 8 * shape_of(edit)->payload_size) - 1);
}

static void put_shape(struct uwf_bytes *stream, const struct shape *shape, uint64_t payload)
{
	uwf_le_store(uwf_bytes_extend(stream, shape->opcode_size), shape->opcode,
		     shape->opcode_size);
	uwf_le_store(uwf_bytes_extend(stream, shape->payload_size), payload, shape->payload_size);
}

/** The first segment that starts after packet @index, or the count of segments. */
static size_t segment_after(const struct uwf_packets *packets, size_t index)
{
	return UWF_LOWER_BOUND(i, packets->segments.count,
			       packets->segments.items[i].first_packet <= index);
}

/** Writes an OVF and a FUP, as the processor does. Returns the next packet's index. */
static size_t overflow(struct uwf_bytes *stream, const struct uwf_packets *packets, size_t index)
{
	put_shape(stream, &strays[OVF], 0);
	size_t next = segment_after(packets, index);
	if (next == packets->segments.count)
		return next ? packets->count : index + 1;
	if (packets->segments.items[next].start_addr)
		put_shape(stream, &strays[FUP], packets->segments.items[next].start_addr);
	return packets->segments.items[next].first_packet;
}

/** Returns the packet that is next. */
static size_t add_packet(struct uwf_bytes *stream, const struct uwf_packets *packets,
			 const struct uwf_edits *edits, size_t index)
{
	struct uwf_range packet = uwf_packets_at(packets, index);
	size_t next = index + 1;
	uint64_t flipped = 0;
	UWF_EACH(edit, edits->items, edits->count) {
		if (edit->kind == UWF_EDIT_PT_GAP && uwf_edit_covers(edit, index))
			packet.size = 0;
		if (edit->where != index)
			continue;
		if (edit->kind == UWF_EDIT_PT_OVERFLOW)
			return overflow(stream, packets, index);
		if (edit->kind == UWF_EDIT_PT_TIMING || edit->kind == UWF_EDIT_PT_STRAY)
			put_shape(stream, shape_of(edit), uwf_inserted_packet_payload(edit));
		if (edit->kind == UWF_EDIT_PT_FLIP)
			flipped ^= edit->value;
		if (edit->kind == UWF_EDIT_PT_CUT) {
			packet.size = uwf_min(packet.size, edit->value);
			next = packets->count;
		}
	}
	for (size_t i = 0; i < packet.size; i++, flipped >>= 8)
		uwf_bytes_put_u8(stream, packets->stream.data[packet.start + i] ^ (uint8_t)flipped);
	return next;
}

enum harm { HARM_NONE, HARM_ANNOUNCED, HARM_SILENT };

static enum harm harm_to(struct uwf_range segment, const struct uwf_edits *edits)
{
	enum harm harm = HARM_NONE;
	UWF_EACH(edit, edits->items, edits->count) {
		bool is_hit =
			uwf_range_has(segment, edit->where) ||
			(edit->kind == UWF_EDIT_PT_GAP && uwf_edit_covers(edit, segment.start));
		if (!is_hit || !uwf_edit_is_of_packets(edit) || edit->kind == UWF_EDIT_PT_WINDOW ||
		    edit->kind == UWF_EDIT_PT_TIMING)
			continue;
		if (edit->kind != UWF_EDIT_PT_OVERFLOW)
			return HARM_SILENT;
		harm = HARM_ANNOUNCED;
	}
	return harm;
}

/** A decoder reads ahead, so a segment is judged only if the next one is also undamaged. */
static bool is_certain(const struct uwf_packets *packets, const struct uwf_edits *edits,
		       struct uwf_range window, size_t index)
{
	struct uwf_range own = uwf_packets_of_segment(packets, index);
	if (!uwf_range_covers(window, own.start, own.size) || harm_to(own, edits))
		return false;
	if (uwf_range_end(own) == uwf_range_end(window))
		return packets->segments.items[index].is_closed;
	struct uwf_range next = uwf_packets_of_segment(packets, index + 1);
	return uwf_range_covers(window, next.start, next.size) && !harm_to(next, edits);
}

static void find_runs(struct uwf_edited_packets *edited, const struct uwf_packets *packets,
		      const struct uwf_edits *edits, struct uwf_range window)
{
	edited->runs.count = 0;
	edited->starts_whole = edited->ends_whole = false;
	bool goes_on = false;
	for (size_t i = uwf_max(segment_after(packets, window.start), 1) - 1;
	     i < packets->segments.count; i++) {
		struct uwf_range own = uwf_packets_of_segment(packets, i);
		if (own.start >= uwf_range_end(window) || harm_to(own, edits) == HARM_SILENT)
			return;
		bool went_on = goes_on;
		goes_on = is_certain(packets, edits, window, i);
		if (!goes_on)
			continue;
		struct uwf_range branches = uwf_packets_branches_of_segment(packets, i);
		if (went_on)
			edited->runs.items[edited->runs.count - 1].size += branches.size;
		else
			*UWF_VECTOR_PUSH(edited->runs) = branches;
		edited->starts_whole |= own.start == window.start;
		edited->ends_whole |= uwf_range_end(own) == uwf_range_end(window);
	}
}

void uwf_edited_packets_make(struct uwf_edited_packets *edited, const struct uwf_packets *packets,
			     const struct uwf_edits *edits)
{
	struct uwf_range window = uwf_edits_window(edits, UWF_EDIT_PT_WINDOW, packets->count);
	edited->stream.size = 0;
	for (size_t index = window.start; index < uwf_range_end(window);)
		index = add_packet(&edited->stream, packets, edits, index);
	find_runs(edited, packets, edits, window);
}

void uwf_code_write_elf(const struct uwf_memory *code, struct uwf_bytes *out)
{
	uint16_t count = (uint16_t)uwf_min(code->count, PN_XNUM - 1);
	Elf64_Ehdr header = {
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			    EV_CURRENT},
		.e_type = ET_EXEC,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = count,
	};
	uwf_bytes_put(out, &header, sizeof(header));
	uint64_t off = sizeof(header) + count * sizeof(Elf64_Phdr);
	UWF_EACH(region, code->regions, count) {
		struct uwf_range range = region->range;
		Elf64_Phdr segment = {PT_LOAD,	   PF_R | PF_X, off,	    range.start,
				      range.start, range.size,	range.size, 1};
		uwf_bytes_put(out, &segment, sizeof(segment));
		off += range.size;
	}
	for (size_t i = 0; i < count; i++)
		uwf_bytes_put(out, code->regions[i].bytes, code->regions[i].range.size);
}
