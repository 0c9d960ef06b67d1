/** How control went through the stepped code, in the detail that Intel PT needs. */
#pragma once

#include "core/branch/packets.h"

enum uwf_flow_kind {
	/** Tracing starts at `to_addr`. */
	UWF_FLOW_START,
	/** Tracing stops: at a branch out, at a system call, or before `from_addr`. */
	UWF_FLOW_LEAVE,
	UWF_FLOW_SYSCALL,
	UWF_FLOW_INTERRUPT,
	UWF_FLOW_TAKEN,
	UWF_FLOW_NOT_TAKEN,
	UWF_FLOW_JUMP,
	UWF_FLOW_CALL,
	UWF_FLOW_RETURN,
};

struct uwf_flow {
	enum uwf_flow_kind kind;
	bool indirect;
	uint8_t size;
	uint64_t from_addr, to_addr, ns;
};

extern const bool uwf_flow_can_encode;

/** Appends the packets that a processor would write for @flow, in which every start has its end. */
UWF_CHECKED struct uwf_error *uwf_flow_encode(const struct uwf_flow *flow, size_t count,
					      struct uwf_packets *packets);
