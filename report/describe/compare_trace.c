#include "base/text.h"
#include "core/branch/edited.h"
#include "core/branch/edited_packets.h"
#include "report/describe/compare.h"

/** How many records may differ in a row before the two are taken to be out of step for good. */
enum { LOOKAHEAD_COUNT = 64, SHOWN_BYTE_COUNT = 8 };

/** The text of each record, interned, so that equal ones are the same pointer. */
struct lines {
	const struct uwf_name **items;
	size_t count, at;
};

static void lines_deinit(struct lines *lines)
{
	uwf_freep(&lines->items);
}

static struct lines lines_of(const struct uwf_snapshot *view, struct uwf_names *names)
{
	UWF_AUTO(uwf_edited_trace_deinit) struct uwf_edited_trace edited = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	uwf_edited_trace_make(&edited, view->trace, view->edits);
	struct lines lines = {uwf_alloc(edited.items.count, sizeof(void *)), edited.items.count, 0};
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = uwf_trace_item_line(&edited.items.items[i], &text);
		lines.items[i] = uwf_names_intern_text(names, line);
	}
	return lines;
}

/** The fewest records to pass on each side before the two agree again. */
static void find_agreement(const struct lines *left, const struct lines *right, size_t skips_out[2])
{
	for (size_t sum = 1; sum <= LOOKAHEAD_COUNT; sum++) {
		for (size_t i = 0; i <= sum; i++) {
			if (left->at + i < left->count && right->at + sum - i < right->count &&
			    left->items[left->at + i] == right->items[right->at + sum - i]) {
				skips_out[0] = i;
				skips_out[1] = sum - i;
				return;
			}
		}
	}
	// One side may be a window of the other. Search for where it starts.
	for (size_t side = 0; side < 2; side++) {
		const struct lines *own = side ? right : left, *other = side ? left : right;
		bool is_at_start = !own->at && !other->at && other->count;
		for (size_t i = 0; is_at_start && i < own->count; i++) {
			if (own->items[i] == other->items[0]) {
				skips_out[side] = i;
				skips_out[!side] = 0;
				return;
			}
		}
	}
	skips_out[0] = left->at < left->count;
	skips_out[1] = right->at < right->count;
}

static void compare_records(const struct uwf_comparison *comparison)
{
	UWF_AUTO(uwf_names_deinit) struct uwf_names names = {0};
	UWF_AUTO(lines_deinit) struct lines left = lines_of(comparison->left, &names);
	UWF_AUTO(lines_deinit) struct lines right = lines_of(comparison->right, &names);
	while (left.at < left.count || right.at < right.count) {
		if (left.at < left.count && right.at < right.count &&
		    left.items[left.at] == right.items[right.at]) {
			left.at++, right.at++;
			continue;
		}
		size_t skips[2];
		find_agreement(&left, &right, skips);
		for (size_t i = 0; i < uwf_max(skips[0], skips[1]); i++) {
			UWF_FORMAT(place, "%zu", 1 + (i < skips[0] ? left.at : right.at));
			struct uwf_difference difference = {
				"record", place, i < skips[0] ? left.items[left.at++]->text : NULL,
				i < skips[1] ? right.items[right.at++]->text : NULL};
			comparison->visit(comparison->context, &difference);
		}
	}
}

static char *describe_packets(const struct uwf_bytes *stream, size_t off)
{
	char hex[2 * SHOWN_BYTE_COUNT + 1] = "the end";
	if (!stream->size)
		return NULL;
	if (off < stream->size)
		uwf_hex_encode(stream->data + off, uwf_min(stream->size - off, SHOWN_BYTE_COUNT),
			       hex);
	return uwf_alloc_format("%s, of %zu bytes", hex, stream->size);
}

static void compare_packets(const struct uwf_comparison *comparison)
{
	UWF_AUTO(uwf_edited_packets_deinit) struct uwf_edited_packets left = {0};
	UWF_AUTO(uwf_edited_packets_deinit) struct uwf_edited_packets right = {0};
	uwf_edited_packets_make(&left, &comparison->left->trace->packets, comparison->left->edits);
	uwf_edited_packets_make(&right, &comparison->right->trace->packets,
				comparison->right->edits);
	size_t off = 0;
	while (off < left.stream.size && off < right.stream.size &&
	       left.stream.data[off] == right.stream.data[off])
		off++;
	if (off == uwf_max(left.stream.size, right.stream.size))
		return;
	UWF_FORMAT(place, "from byte %zu", off);
	UWF_AUTO(uwf_freep) char *left_words = describe_packets(&left.stream, off);
	UWF_AUTO(uwf_freep) char *right_words = describe_packets(&right.stream, off);
	comparison->visit(comparison->context,
			  &(struct uwf_difference){"packets", place, left_words, right_words});
}

void uwf_compare_traces(const struct uwf_comparison *comparison)
{
	static const char *const kinds[] = {"snapshot", "branch trace"};
	bool left_is_trace = comparison->left->trace, right_is_trace = comparison->right->trace;
	if (left_is_trace != right_is_trace) {
		comparison->visit(comparison->context,
				  &(struct uwf_difference){"case", "kind", kinds[left_is_trace],
							   kinds[right_is_trace]});
		return;
	}
	compare_records(comparison);
	compare_packets(comparison);
}
