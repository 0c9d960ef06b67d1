// Intel's decoders, driven as ptxed drives them. The branches are the instruction decoder's.
#include "unwindfuzz.h"

#ifdef __x86_64__

#include <intel-pt.h>

// Code can go round for ever without needing a packet, and perf too gives up on that. This
// counts instructions.
enum { IDLE_MAX_COUNT = 1 << 18 };

static int read_code(uint8_t *buf, size_t size, const struct pt_asid *asid, uint64_t addr,
		     void *unused)
{
	(void)asid, (void)unused;
	size_t got = uwf_code_read(addr, buf, size);
	return got ? (int)got : -pte_nomap;
}

struct progress {
	uint64_t off, idle_count;
};

static bool advances(struct progress *progress, uint64_t off)
{
	progress->idle_count = off == progress->off ? progress->idle_count + 1 : 0;
	progress->off = off;
	return progress->idle_count < IDLE_MAX_COUNT;
}

static bool is_taken(const struct pt_insn *last, uint64_t addr)
{
	if (last->iclass == ptic_cond_jump)
		return addr != last->ip + last->size;
	return last->iclass == ptic_call || last->iclass == ptic_return ||
	       last->iclass == ptic_jump;
}

/** Reports the branch that has led to @addr, if one has. */
static void arrive(struct pt_insn *last, uint64_t addr)
{
	if (is_taken(last, addr))
		uwf_branch_report(last->ip, addr);
	last->iclass = ptic_other;
}

static int take_events(struct pt_insn_decoder *decoder, int status, struct pt_insn *last)
{
	while (status >= 0 && status & pts_event_pending) {
		struct pt_event event;
		status = pt_insn_event(decoder, &event, sizeof(event));
		if (status >= 0 && event.type == ptev_async_disabled)
			arrive(last, event.variant.async_disabled.at);
		else if (status >= 0 &&
			 (event.type == ptev_disabled || event.type == ptev_overflow))
			last->iclass = ptic_other;
	}
	return status;
}

static void follow_instructions(struct pt_insn_decoder *decoder, int status)
{
	struct pt_insn last = {0};
	struct progress progress = {0};
	uint64_t off = 0;
	while ((status = take_events(decoder, status, &last)) >= 0 && !(status & pts_eos) &&
	       pt_insn_get_offset(decoder, &off) >= 0 && advances(&progress, off)) {
		struct pt_insn next = {0};
		status = pt_insn_next(decoder, &next, sizeof(next));
		if (next.iclass)
			arrive(&last, next.ip);
		last = next;
	}
}

static void follow_blocks(struct pt_block_decoder *decoder, int status)
{
	struct progress progress = {0};
	uint64_t off = 0;
	while (status >= 0 && pt_blk_get_offset(decoder, &off) >= 0 && advances(&progress, off)) {
		struct pt_event event;
		struct pt_block block = {0};
		if (status & pts_event_pending)
			status = pt_blk_event(decoder, &event, sizeof(event));
		else if (status & pts_eos)
			return;
		else
			status = pt_blk_next(decoder, &block, sizeof(block));
		progress.idle_count += block.ninsn;
	}
}

/** A decoder whose next sync point fails stays where it is, and would fail there again. */
static bool is_new_sync(int status, uint64_t off, uint64_t *last_off)
{
	bool is_new = status != -pte_eos && (status >= 0 || off != *last_off);
	*last_off = off;
	return is_new;
}

static void decode_instructions(const struct pt_config *config)
{
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(config);
	if (!decoder)
		return;
	pt_image_set_callback(pt_insn_get_image(decoder), read_code, NULL);
	for (uint64_t off = 0, last_off = UINT64_MAX;;) {
		int status = pt_insn_sync_forward(decoder);
		if (pt_insn_get_offset(decoder, &off) < 0 || !is_new_sync(status, off, &last_off))
			break;
		follow_instructions(decoder, status);
	}
	pt_insn_free_decoder(decoder);
}

static void decode_blocks(const struct pt_config *config)
{
	struct pt_block_decoder *decoder = pt_blk_alloc_decoder(config);
	if (!decoder)
		return;
	pt_image_set_callback(pt_blk_get_image(decoder), read_code, NULL);
	for (uint64_t off = 0, last_off = UINT64_MAX;;) {
		int status = pt_blk_sync_forward(decoder);
		if (pt_blk_get_offset(decoder, &off) < 0 || !is_new_sync(status, off, &last_off))
			break;
		follow_blocks(decoder, status);
	}
	pt_blk_free_decoder(decoder);
}

static void decode_packets(const uint8_t *packets, size_t size)
{
	struct pt_config config;
	pt_config_init(&config);
	config.begin = (uint8_t *)packets;
	config.end = config.begin + size;
	decode_instructions(&config);
	decode_blocks(&config);
}

const struct uwf_target uwf_target = {
	.size = sizeof(struct uwf_target),
	.name = "libipt",
	.library = "libipt.so.2",
	.flags = UWF_TARGET_STATELESS,
	.decode_packets = decode_packets,
};

#endif
