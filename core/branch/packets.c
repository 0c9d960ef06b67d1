#include "core/branch/packets.h"

#include "core/branch/varint.h"

#include <stdlib.h>

enum { STORED_MAX_COUNT = 1 << 24 };

void uwf_packets_deinit(struct uwf_packets *packets)
{
	uwf_bytes_deinit(&packets->stream);
	free(packets->end_offs);
	free(packets->segments.items);
	free(packets->branches.items);
	*packets = (struct uwf_packets){0};
}

void uwf_packets_add(struct uwf_packets *packets, const uint8_t *bytes, size_t size)
{
	uwf_bytes_put(&packets->stream, bytes, size);
	*UWF_APPEND(packets->end_offs, packets->count) = (uint32_t)packets->stream.size;
}

struct uwf_range uwf_packets_at(const struct uwf_packets *packets, size_t index)
{
	return uwf_range_between(index ? packets->end_offs[index - 1] : 0,
				 packets->end_offs[index]);
}

struct uwf_range uwf_packets_of_segment(const struct uwf_packets *packets, size_t index)
{
	const struct uwf_packet_segment *segment = &packets->segments.items[index];
	bool is_last = index + 1 == packets->segments.count;
	return uwf_range_between(segment->first_packet,
				 is_last ? packets->count : segment[1].first_packet);
}

struct uwf_range uwf_packets_branches_of_segment(const struct uwf_packets *packets, size_t index)
{
	const struct uwf_packet_segment *segment = &packets->segments.items[index];
	bool is_last = index + 1 == packets->segments.count;
	return uwf_range_between(segment->first_branch,
				 is_last ? packets->branches.count : segment[1].first_branch);
}

static bool keeps_segments(const struct uwf_packets *packets, struct uwf_range hole)
{
	if (hole.size && hole.start && uwf_range_end(hole) < packets->count)
		return false;
	for (size_t i = 0; i < packets->segments.count; i++) {
		struct uwf_range own = uwf_packets_of_segment(packets, i);
		uint64_t lost_count = uwf_range_overlap(own, hole).size;
		if (lost_count && lost_count != own.size)
			return false;
	}
	return true;
}

void uwf_packets_copy_without(const struct uwf_packets *packets, struct uwf_range hole,
			      struct uwf_packets *copy)
{
	for (size_t i = 0; i < packets->count; i++) {
		struct uwf_range packet = uwf_packets_at(packets, i);
		if (!uwf_range_has(hole, i))
			uwf_packets_add(copy, packets->stream.data + packet.start, packet.size);
	}
	size_t segment_count = keeps_segments(packets, hole) ? packets->segments.count : 0;
	for (size_t i = 0; i < segment_count; i++) {
		struct uwf_packet_segment segment = packets->segments.items[i];
		if (uwf_range_has(hole, segment.first_packet))
			continue;
		segment.first_packet -= hole.start ? 0 : hole.size;
		segment.first_branch = copy->branches.count;
		*UWF_VECTOR_PUSH(copy->segments) = segment;
		struct uwf_range branches = uwf_packets_branches_of_segment(packets, i);
		for (size_t j = branches.start; j < uwf_range_end(branches); j++)
			*UWF_VECTOR_PUSH(copy->branches) = packets->branches.items[j];
	}
}

void uwf_packets_encode(const struct uwf_packets *packets, struct uwf_bytes *out)
{
	size_t body_off = uwf_record_begin(out, UWF_TAG_PACKETS);
	uwf_varint_put(out, packets->count);
	for (size_t i = 0; i < packets->count; i++) {
		struct uwf_range packet = uwf_packets_at(packets, i);
		uwf_bytes_put_u8(out, (uint8_t)packet.size);
		uwf_bytes_put(out, packets->stream.data + packet.start, packet.size);
	}
	uwf_varint_put(out, packets->segments.count);
	for (size_t i = 0; i < packets->segments.count; i++) {
		struct uwf_range branches = uwf_packets_branches_of_segment(packets, i);
		uwf_varint_put(out, uwf_packets_of_segment(packets, i).size);
		uwf_varint_put(out, packets->segments.items[i].start_addr);
		uwf_varint_put(out, packets->segments.items[i].is_closed);
		uwf_varint_put(out, branches.size);
		for (size_t j = branches.start; j < uwf_range_end(branches); j++) {
			uwf_varint_put(out, packets->branches.items[j].from_addr);
			uwf_varint_put(out, packets->branches.items[j].to_addr);
		}
	}
	uwf_record_end(out, body_off);
}

/** Returns how many packets it has. */
static size_t take_segment(struct uwf_packets *packets, size_t first_packet,
			   struct uwf_reader *body)
{
	struct uwf_packet_segment segment = {first_packet, packets->branches.count, 0, false};
	size_t count = uwf_varint_take_below(body, packets->count - first_packet + 1);
	body->failed |= !count;
	segment.start_addr = uwf_varint_take(body);
	segment.is_closed = uwf_varint_take_below(body, 2);
	*UWF_VECTOR_PUSH(packets->segments) = segment;
	for (uint64_t left =
		     uwf_varint_take_below(body, STORED_MAX_COUNT - packets->branches.count);
	     left && !body->failed; left--) {
		struct uwf_packet_branch *branch = UWF_VECTOR_PUSH(packets->branches);
		branch->from_addr = uwf_varint_take(body);
		branch->to_addr = uwf_varint_take(body);
	}
	return count;
}

void uwf_packets_decode(struct uwf_packets *packets, struct uwf_reader *body)
{
	uint64_t count = uwf_varint_take_below(body, STORED_MAX_COUNT);
	while (packets->count < count && !body->failed) {
		uint8_t size = uwf_reader_u8(body);
		const uint8_t *bytes = uwf_reader_take(body, size);
		if (bytes && size)
			uwf_packets_add(packets, bytes, size);
		else
			body->failed = true;
	}
	size_t covered_count = 0;
	for (uint64_t left = uwf_varint_take(body); left && !body->failed; left--)
		covered_count += take_segment(packets, covered_count, body);
	body->failed |= !count || (covered_count && covered_count != count);
}
