/** One register that differs between two extended states. */
#pragma once

#include "core/arch/arch.h"

enum { UWF_XSTATE_LANE_SIZE = 16, UWF_XSTATE_LANE_COUNT = 4, UWF_XSTATE_VECTOR_COUNT = 32 };

struct uwf_xstate_change {
	/** Such as "ymm7 bits 128-255" or "mxcsr". */
	char place[32];
	bool zeroed;
	/** Little-endian, and `size` bytes long. That is 0 if the state was not decoded. */
	uint8_t before[2 * UWF_XSTATE_LANE_SIZE], after[2 * UWF_XSTATE_LANE_SIZE];
	size_t size;
};

typedef void uwf_xstate_visitor(void *context, const struct uwf_xstate_change *change);
