#include "capture/step/flow.h"

#include <intel-pt.h>

enum {
	// Real PSB periods are 2 KiB or more. Shorter ones let a campaign run small windows.
	PSB_PERIOD_SIZE = 192,
	TNT_MAX_COUNT = 6,
	RETURNS_MAX_COUNT = 64,
	PACKET_MAX_SIZE = 16,
};

const bool uwf_flow_can_encode = true;

struct encoding {
	struct pt_encoder *encoder;
	uint8_t buffer[PACKET_MAX_SIZE];
	struct uwf_packets *packets;
	/** The first failure, as libipt gives it. */
	int status;
	size_t psb_off;
	/** 0 if the next address cannot be shortened. */
	uint64_t last_addr;
	struct pt_packet_tnt tnt;
	/** Of the calls since the last PSB, whose returns take one bit. */
	uint64_t returns[RETURNS_MAX_COUNT];
	size_t return_count;
};

static void write_packet(struct encoding *encoding, struct pt_packet packet)
{
	pt_enc_sync_set(encoding->encoder, 0);
	int size = pt_enc_next(encoding->encoder, &packet);
	if (size > 0)
		uwf_packets_add(encoding->packets, encoding->buffer, (size_t)size);
	else if (!encoding->status)
		encoding->status = size;
}

static void flush_bits(struct encoding *encoding)
{
	if (encoding->tnt.bit_size)
		write_packet(encoding, (struct pt_packet){ppt_tnt_8, .payload.tnt = encoding->tnt});
	encoding->tnt = (struct pt_packet_tnt){0};
}

static void put(struct encoding *encoding, struct pt_packet packet)
{
	flush_bits(encoding);
	write_packet(encoding, packet);
}

static void put_bit(struct encoding *encoding, bool taken)
{
	encoding->tnt.payload = encoding->tnt.payload << 1 | taken;
	if (++encoding->tnt.bit_size == TNT_MAX_COUNT)
		flush_bits(encoding);
}

static void put_addr(struct encoding *encoding, enum pt_packet_type type, uint64_t addr)
{
	uint64_t change = encoding->last_addr ? addr ^ encoding->last_addr : UINT64_MAX;
	struct pt_packet_ip ip = {addr >> 47 ? pt_ipc_full : pt_ipc_sext_48, addr};
	if (!(change >> 32))
		ip = change >> 16 ? (struct pt_packet_ip){pt_ipc_update_32, (uint32_t)addr}
				  : (struct pt_packet_ip){pt_ipc_update_16, (uint16_t)addr};
	put(encoding, (struct pt_packet){type, .payload.ip = ip});
	encoding->last_addr = addr;
}

static void put_mode(struct encoding *encoding)
{
	put(encoding,
	    (struct pt_packet){ppt_mode, .payload.mode = {pt_mol_exec, .bits.exec = {.csl = 1}}});
}

/** @addr is 0 if tracing is off. */
static void start_segment(struct encoding *encoding, uint64_t addr, uint64_t ns)
{
	struct uwf_packets *packets = encoding->packets;
	flush_bits(encoding);
	if (packets->segments.count)
		packets->segments.items[packets->segments.count - 1].is_closed = !addr;
	*UWF_VECTOR_PUSH(packets->segments) =
		(struct uwf_packet_segment){packets->count, packets->branches.count, addr, true};
	encoding->psb_off = packets->stream.size;
	encoding->last_addr = encoding->return_count = 0;
	put(encoding, (struct pt_packet){.type = ppt_psb});
	put(encoding, (struct pt_packet){ppt_tsc, .payload.tsc.tsc = ns});
	if (addr) {
		put_mode(encoding);
		put_addr(encoding, ppt_fup, addr);
	}
	put(encoding, (struct pt_packet){.type = ppt_psbend});
}

static void note_call(struct encoding *encoding, const struct uwf_flow *call)
{
	// A call to the next instruction only reads the pc, and has no return.
	if (!call->indirect && call->to_addr == call->from_addr + call->size)
		return;
	if (encoding->return_count == RETURNS_MAX_COUNT)
		encoding->return_count = 0;
	encoding->returns[encoding->return_count++] = call->from_addr + call->size;
}

static void put_return(struct encoding *encoding, uint64_t addr)
{
	if (encoding->return_count && encoding->returns[--encoding->return_count] == addr) {
		put_bit(encoding, true);
		return;
	}
	encoding->return_count = 0;
	put_addr(encoding, ppt_tip, addr);
}

/** Returns whether the branch took a packet, or a bit of one. */
static bool put_branch(struct encoding *encoding, const struct uwf_flow *flow)
{
	if (flow->kind != UWF_FLOW_NOT_TAKEN)
		*UWF_VECTOR_PUSH(encoding->packets->branches) =
			(struct uwf_packet_branch){flow->from_addr, flow->to_addr};
	if (flow->kind == UWF_FLOW_CALL)
		note_call(encoding, flow);
	if (flow->kind == UWF_FLOW_TAKEN || flow->kind == UWF_FLOW_NOT_TAKEN)
		put_bit(encoding, flow->kind == UWF_FLOW_TAKEN);
	else if (flow->kind == UWF_FLOW_RETURN)
		put_return(encoding, flow->to_addr);
	else if (flow->indirect)
		put_addr(encoding, ppt_tip, flow->to_addr);
	else
		return false;
	return true;
}

static void put_flow(struct encoding *encoding, const struct uwf_flow *flow)
{
	const struct uwf_packets *packets = encoding->packets;
	bool is_due =
		!packets->count || packets->stream.size - encoding->psb_off >= PSB_PERIOD_SIZE;
	if (flow->kind == UWF_FLOW_START) {
		if (is_due)
			start_segment(encoding, 0, flow->ns);
		encoding->return_count = 0;
		put_mode(encoding);
		put_addr(encoding, ppt_tip_pge, flow->to_addr);
	} else if (flow->kind == UWF_FLOW_LEAVE) {
		put_addr(encoding, ppt_tip_pgd, flow->to_addr);
	} else if (flow->kind == UWF_FLOW_SYSCALL || flow->kind == UWF_FLOW_INTERRUPT) {
		if (flow->kind == UWF_FLOW_INTERRUPT)
			put_addr(encoding, ppt_fup, flow->from_addr);
		put(encoding, (struct pt_packet){ppt_tip_pgd, .payload.ip.ipc = pt_ipc_suppressed});
	} else if (put_branch(encoding, flow) && is_due && flow->to_addr) {
		start_segment(encoding, flow->to_addr, flow->ns);
	}
}

struct uwf_error *uwf_flow_encode(const struct uwf_flow *flow, size_t count,
				  struct uwf_packets *packets)
{
	struct encoding encoding = {.packets = packets};
	struct pt_config config;
	pt_config_init(&config);
	config.begin = encoding.buffer;
	config.end = encoding.buffer + sizeof(encoding.buffer);
	encoding.encoder = pt_alloc_encoder(&config);
	encoding.status = encoding.encoder ? 0 : -pte_nomem;
	for (size_t i = 0; i < count && !encoding.status; i++)
		put_flow(&encoding, &flow[i]);
	pt_free_encoder(encoding.encoder);
	if (!encoding.status)
		return NULL;
	return uwf_error_hint(uwf_error_create("libipt cannot encode the trace: %s",
					       pt_errstr(pt_errcode(encoding.status))),
			      "The trace is saved without its packets.");
}
