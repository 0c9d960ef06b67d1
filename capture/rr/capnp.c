#include "capture/rr/capnp.h"

#include <string.h>

enum { WORD = 8, MESSAGE_MAX_WORDS = 8 << 20 };
enum { POINTER_STRUCT, POINTER_LIST, POINTER_FAR };
enum { LIST_OF_BYTES = 2, LIST_OF_STRUCTS = 7 };

void uwf_capnp_message_deinit(struct uwf_capnp_message *message)
{
	uwf_bytes_deinit(&message->words);
}

static uint8_t next_byte(struct uwf_rr_stream *stream)
{
	uint8_t byte = 0;
	if (!stream->rest.size) {
		uwf_rr_stream_read(stream, &byte, 1);
		return byte;
	}
	stream->rest.size--;
	return *stream->rest.data++;
}

/** Unpacks until @words holds at least @count of them. */
static bool unpack(struct uwf_rr_stream *stream, struct uwf_bytes *words, uint64_t count)
{
	while (words->size < count * WORD && !stream->damage) {
		uint8_t tag = next_byte(stream);
		uint8_t *word = uwf_bytes_extend(words, WORD);
		for (unsigned i = 0; i < WORD; i++)
			word[i] = tag >> i & 1 ? next_byte(stream) : 0;
		if (tag != 0 && tag != 0xff)
			continue;
		size_t run_size = (size_t)next_byte(stream) * WORD;
		uint8_t *run = memset(uwf_bytes_extend(words, run_size), 0, run_size);
		if (tag)
			uwf_rr_stream_read(stream, run, run_size);
	}
	return !stream->damage;
}

static bool read_segments(struct uwf_rr_stream *stream, struct uwf_capnp_message *message)
{
	struct uwf_bytes *words = &message->words;
	words->size = 0;
	if (!unpack(stream, words, 1))
		return false;
	uint64_t count = uwf_le_load(words->data, 4) + 1, table_count = count / 2 + 1;
	if (count > UWF_CAPNP_MAX_SEGMENTS || !unpack(stream, words, table_count))
		return false;
	uint64_t total = table_count;
	for (uint64_t i = 0; i < count; i++)
		total += uwf_le_load(words->data + 4 + 4 * i, 4);
	if (total > MESSAGE_MAX_WORDS || !unpack(stream, words, total) ||
	    words->size != total * WORD)
		return false;
	struct uwf_reader rest = uwf_reader_over(words->data, words->size);
	uwf_reader_take(&rest, table_count * WORD);
	for (uint64_t i = 0; i < count; i++)
		message->segments[i] =
			uwf_reader_split(&rest, uwf_le_load(words->data + 4 + 4 * i, 4) * WORD);
	message->segment_count = count;
	return true;
}

bool uwf_capnp_read(struct uwf_rr_stream *stream, struct uwf_capnp_message *message,
		    struct uwf_capnp_struct *root_out)
{
	if (uwf_rr_stream_at_end(stream))
		return false;
	if (!read_segments(stream, message)) {
		if (!stream->damage)
			stream->damage = "damaged";
		return false;
	}
	struct uwf_capnp_struct holder = {.message = message, .pointer_count = 1, .count = 1};
	*root_out = uwf_capnp_child(holder, 0);
	return true;
}

static struct uwf_reader words_at(const struct uwf_capnp_message *message, uint64_t segment,
				  uint64_t start, uint64_t size)
{
	if (!message || segment >= message->segment_count || start > MESSAGE_MAX_WORDS)
		return (struct uwf_reader){.failed = true};
	return uwf_reader_slice(message->segments[segment], start * WORD, size);
}

static uint64_t word_at(const struct uwf_capnp_message *message, uint64_t segment, uint64_t index)
{
	return uwf_reader_peek(words_at(message, segment, index, WORD), 0, WORD);
}

uint64_t uwf_capnp_number(struct uwf_capnp_struct parent, uint64_t off, size_t size)
{
	return uwf_reader_peek(
		words_at(parent.message, parent.segment, parent.start, parent.data_count * WORD),
		off, size);
}

/** Sets where the object is, and returns the pointer word that describes it. */
static uint64_t follow(struct uwf_capnp_struct parent, uint64_t index,
		       struct uwf_capnp_struct *object)
{
	*object = (struct uwf_capnp_struct){.message = parent.message, .segment = parent.segment};
	if (index >= parent.pointer_count)
		return 0;
	uint64_t at = parent.start + parent.data_count + index;
	uint64_t pointer = word_at(parent.message, parent.segment, at);
	if ((pointer & 3) == POINTER_FAR) {
		bool is_double = pointer & 4;
		object->segment = pointer >> 32;
		at = (uint32_t)pointer >> 3;
		pointer = word_at(parent.message, object->segment, at);
		if (is_double) {
			uint64_t tag = word_at(parent.message, object->segment, at + 1);
			object->segment = pointer >> 32;
			object->start = (uint32_t)pointer >> 3;
			return tag;
		}
	}
	object->start = at + 1 + (uint64_t)((int32_t)pointer >> 2);
	return pointer;
}

struct uwf_capnp_struct uwf_capnp_child(struct uwf_capnp_struct parent, uint64_t index)
{
	struct uwf_capnp_struct child;
	uint64_t pointer = follow(parent, index, &child);
	child.count = 1;
	if ((pointer & 3) == POINTER_LIST && (pointer >> 32 & 7) == LIST_OF_STRUCTS) {
		pointer = word_at(child.message, child.segment, child.start++);
		child.count = (uint32_t)pointer >> 2;
	}
	child.data_count = pointer >> 32 & 0xffff;
	child.pointer_count = pointer >> 48;
	uint64_t size = child.count * (child.data_count + child.pointer_count) * WORD;
	if ((pointer & 3) != POINTER_STRUCT || !size ||
	    words_at(child.message, child.segment, child.start, size).failed)
		return (struct uwf_capnp_struct){0};
	return child;
}

struct uwf_reader uwf_capnp_bytes(struct uwf_capnp_struct parent, uint64_t index)
{
	struct uwf_capnp_struct list;
	uint64_t pointer = follow(parent, index, &list);
	if ((pointer & 3) != POINTER_LIST || (pointer >> 32 & 7) != LIST_OF_BYTES)
		return (struct uwf_reader){0};
	return words_at(list.message, list.segment, list.start, pointer >> 35);
}

struct uwf_capnp_struct uwf_capnp_item(struct uwf_capnp_struct list, uint64_t index)
{
	list.start += index * (list.data_count + list.pointer_count);
	list.count = 1;
	return list;
}
