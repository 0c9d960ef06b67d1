#include "fuzz/mutations/trace.h"

#include "core/branch/edited.h"
#include "core/branch/edited_packets.h"
#include "core/branch/oddities.h"

enum {
	EDITS_MAX = 10,
	// A trace N times this long is run whole in one case out of N.
	SHORT_COUNT = 32,
	LONG_COUNT = 256,
	SEGMENTS_MAX = 4,
};

struct site {
	const struct uwf_trace_mutant *mutant;
	/** The record or packet to change. */
	size_t index;
};

static uint64_t below(const struct site *site, uint64_t limit)
{
	return uwf_random_below(site->mutant->random, limit);
}

/** From 1 to 2 to the power of @bits, and as often short as long. */
static uint64_t some(const struct site *site, unsigned bits)
{
	return 1 + below(site, UINT64_C(1) << below(site, bits + 1));
}

static void put(const struct site *site, uint8_t kind, uint8_t class, uint64_t size, uint64_t value)
{
	uwf_edits_put(site->mutant->edits,
		      (struct uwf_edit){kind, class, (uint8_t)size, site->index, value});
}

static void add_error(const struct site *site)
{
	static const uint8_t codes[] = {7, 7, 7, 7, 8, 8, 10, 5, 6, 99};
	uint64_t timing = below(site, below(site, 2) ? UWF_ERROR_UNTIMED : UWF_ERROR_TIMING_COUNT);
	put(site, UWF_EDIT_ERROR, UWF_CLASS_DECODE_ERROR, timing,
	    codes[below(site, UWF_COUNT(codes))]);
}

static void lose_records(const struct site *site)
{
	put(site, UWF_EDIT_GAP, UWF_CLASS_LOST_TRACE, 0, some(site, 4));
}

/** As the hardware has it: an error, some records lost, and tracing that starts again. */
static void overflow(const struct site *site)
{
	struct site after = {site->mutant, site->index + some(site, 4)};
	add_error(site);
	put(site, UWF_EDIT_GAP, UWF_CLASS_LOST_TRACE, 0, after.index - site->index);
	put(&after, UWF_EDIT_BRANCH, UWF_CLASS_ODD_BRANCH, 0, UWF_BRANCH_TRACE_START << 8);
}

static void freeze(const struct site *site)
{
	put(site, UWF_EDIT_FREEZE, UWF_CLASS_ODD_TIME, 0, some(site, 6));
}

static void rewind_time(const struct site *site)
{
	put(site, UWF_EDIT_REWIND, UWF_CLASS_ODD_TIME, below(site, 2),
	    some(site, below(site, 4) ? 7 : 48));
}

static uint64_t odd_branch(const struct site *site)
{
	enum { START = UWF_BRANCH_TRACE_START << 8, END = UWF_BRANCH_TRACE_END << 8 };
	static const uint16_t usual[] = {
		UWF_BRANCH_RETURN,
		UWF_BRANCH_RETURN,
		UWF_BRANCH_CALL,
		START,
		START,
		END,
		START | END,
		START | UWF_BRANCH_JMP,
		END | UWF_BRANCH_CALL,
		END | UWF_BRANCH_RETURN,
		END | UWF_BRANCH_SYSCALL,
		END | UWF_BRANCH_SYSRET,
		END | UWF_BRANCH_IRET,
		END | UWF_BRANCH_ASYNC,
	};
	if (below(site, 3))
		return usual[below(site, UWF_COUNT(usual))];
	uint64_t flag = below(site, 2) ? 0 : (uint64_t)UWF_BRANCH_IN_TRANSACTION << below(site, 5);
	return (1 + below(site, UWF_BRANCH_KIND_COUNT - 1)) | flag << 8;
}

static void add_branch(const struct site *site)
{
	put(site, UWF_EDIT_BRANCH, UWF_CLASS_ODD_BRANCH, below(site, 2), odd_branch(site));
}

static void change_flags(const struct site *site)
{
	put(site, UWF_EDIT_FLAGS, UWF_CLASS_ODD_BRANCH, 0, odd_branch(site));
}

/** A few branches inside a transaction, which may abort. */
static void transact(const struct site *site)
{
	const struct uwf_trace *trace = site->mutant->trace;
	struct site at = *site;
	for (uint64_t left = some(site, 2); left && at.index < trace->items.count;
	     left--, at.index++) {
		const struct uwf_branch_record *record = &trace->items.items[at.index].record;
		put(&at, UWF_EDIT_FLAGS, UWF_CLASS_ODD_BRANCH, 0,
		    record->kind | (record->flags | UWF_BRANCH_IN_TRANSACTION) << 8);
	}
	if (below(site, 2))
		put(&at, UWF_EDIT_BRANCH, UWF_CLASS_ODD_BRANCH, 0, UWF_BRANCH_TX_ABORT);
}

static void interleave(const struct site *site)
{
	put(site, UWF_EDIT_THREAD, UWF_CLASS_THREADS, below(site, 3), some(site, 6));
}

static void rename_symbol(const struct site *site)
{
	put(site, UWF_EDIT_SYMBOL, UWF_CLASS_ODD_TEXT, !below(site, 4),
	    below(site, UWF_ODDITY_COUNT));
}

static void reword(const struct site *site)
{
	put(site, UWF_EDIT_WORDS, UWF_CLASS_ODD_TEXT, 0, below(site, UWF_ODDITY_COUNT));
}

static void add_event(const struct site *site)
{
	put(site, UWF_EDIT_EVENT, UWF_CLASS_ODD_BRANCH, 0, below(site, 3));
}

static void tear(const struct site *site)
{
	put(site, UWF_EDIT_TEAR, UWF_CLASS_CORRUPT, 0, 1 + below(site, 200));
}

static void overflow_packets(const struct site *site)
{
	put(site, UWF_EDIT_PT_OVERFLOW, UWF_CLASS_DECODE_ERROR, 0, 0);
}

static void lose_packets(const struct site *site)
{
	put(site, UWF_EDIT_PT_GAP, UWF_CLASS_LOST_TRACE, 0, some(site, 6));
}

static void cut_packets(const struct site *site)
{
	struct uwf_range packet = uwf_packets_at(&site->mutant->trace->packets, site->index);
	put(site, UWF_EDIT_PT_CUT, UWF_CLASS_LOST_TRACE, 0, below(site, packet.size));
}

static void add_timing(const struct site *site)
{
	put(site, UWF_EDIT_PT_TIMING, UWF_CLASS_ODD_TIME, below(site, 3), some(site, 56) - 1);
}

static void add_stray(const struct site *site)
{
	const struct uwf_packets *packets = &site->mutant->trace->packets;
	uint64_t payload = some(site, 48) - 1;
	if (packets->branches.count && below(site, 4)) {
		const struct uwf_packet_branch *branch =
			&packets->branches.items[below(site, packets->branches.count)];
		payload = below(site, 2) ? branch->from_addr : branch->to_addr;
	}
	put(site, UWF_EDIT_PT_STRAY, UWF_CLASS_ODD_BRANCH, below(site, UWF_STRAY_PACKET_COUNT),
	    payload);
}

static void flip(const struct site *site)
{
	struct uwf_range packet = uwf_packets_at(&site->mutant->trace->packets, site->index);
	uint64_t bits = below(site, 2) ? UINT64_C(1) << below(site, 8) : 1 + below(site, 255);
	put(site, UWF_EDIT_PT_FLIP, UWF_CLASS_CORRUPT, 0,
	    bits << 8 * below(site, uwf_min(packet.size, 8)));
}

/** In each list, the last two rows make corrupt edits. */
enum { CORRUPT_ROW_COUNT = 2 };
static void (*const of_records[])(const struct site *site) = {
	add_error,  add_error,	   add_error,	  overflow,   overflow,	  lose_records, freeze,
	freeze,	    rewind_time,   add_branch,	  add_branch, add_branch, change_flags, transact,
	interleave, rename_symbol, rename_symbol, reword,     add_event,  tear,		tear,
};
static void (*const of_packets[])(const struct site *site) = {
	overflow_packets, overflow_packets, lose_packets, cut_packets, add_timing,
	add_stray,	  add_stray,	    flip,	  flip,
};

static struct uwf_range choose_window(const struct site *site, size_t count)
{
	const struct uwf_packets *packets = &site->mutant->trace->packets;
	// Only a stretch from the very start has stacks that are known to their bottom.
	bool is_from_start = !below(site, 8);
	if (!site->mutant->as_packets || !packets->segments.count)
		return (struct uwf_range){is_from_start ? 0 : below(site, count),
					  1 + some(site, below(site, 16) ? 6 : 10)};
	size_t first = is_from_start ? 0 : below(site, packets->segments.count);
	size_t last = uwf_min(first + below(site, SEGMENTS_MAX), packets->segments.count - 1);
	return uwf_range_between(packets->segments.items[first].first_packet,
				 uwf_range_end(uwf_packets_of_segment(packets, last)));
}

/** Returns the records or packets that are left, after cutting them anew now and then. */
static struct uwf_range narrow(const struct site *site, size_t count)
{
	struct uwf_edits *edits = site->mutant->edits;
	uint8_t kind = site->mutant->as_packets ? UWF_EDIT_PT_WINDOW : UWF_EDIT_WINDOW;
	struct uwf_range window = uwf_edits_window(edits, kind, count);
	bool is_whole = window.size == count;
	if (window.size && ((!is_whole && window.size <= LONG_COUNT) ||
			    !below(site, 2 + window.size / SHORT_COUNT)))
		return window;
	window = uwf_range_overlap(choose_window(site, count), (struct uwf_range){0, count});
	for (size_t i = edits->count; i--;)
		if (edits->items[i].kind == kind || !uwf_range_has(window, edits->items[i].where))
			uwf_edits_remove(edits, i);
	put(&(struct site){site->mutant, window.start}, kind, UWF_CLASS_LOST_TRACE, 0, window.size);
	return window;
}

void uwf_trace_mutate(const struct uwf_trace_mutant *mutant)
{
	struct uwf_edits *edits = mutant->edits;
	struct site site = {mutant, 0};
	size_t count =
		mutant->as_packets ? mutant->trace->packets.count : mutant->trace->items.count;
	if (!count)
		return;
	while (edits->count >= EDITS_MAX || (edits->count > 2 && !below(&site, 4)))
		uwf_edits_remove(edits, 1 + below(&site, edits->count - 1));
	struct uwf_range window = narrow(&site, count);
	site.index = window.start + below(&site, window.size);
	// Often add a second edit nearby, since many faults need two oddities together.
	if (edits->count && !below(&site, 3)) {
		uint64_t near = edits->items[below(&site, edits->count)].where + below(&site, 3);
		site.index = uwf_range_has(window, near) ? near : site.index;
	}
	size_t left_out = mutant->may_corrupt ? 0 : CORRUPT_ROW_COUNT;
	if (mutant->as_packets)
		of_packets[below(&site, UWF_COUNT(of_packets) - left_out)](&site);
	else
		of_records[below(&site, UWF_COUNT(of_records) - left_out)](&site);
}
