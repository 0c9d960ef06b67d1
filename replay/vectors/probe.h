/** Keeps known values in this CPU's vector registers while something disturbs the thread. */
#pragma once

#include "core/arch/xstate.h"

enum { UWF_VECTOR_SIZE = UWF_XSTATE_LANE_COUNT * UWF_XSTATE_LANE_SIZE, UWF_MASK_COUNT = 8 };

struct uwf_vector_file {
	uint8_t vectors[UWF_XSTATE_VECTOR_COUNT][UWF_VECTOR_SIZE];
	uint64_t masks[UWF_MASK_COUNT];
};

/** Done in this order, with no other code between the loads and the stores. */
struct uwf_disturbance {
	/** Negative for none. */
	int64_t syscall_number;
	uint64_t syscall_args[2];
	/** If not 0, an instruction that makes a virtual machine exit to its hypervisor. */
	uint64_t exits;
	uint64_t spin_count;
};

struct uwf_vector_probe {
	/** Such as "ymm0-15". */
	const char *registers;
	/** Loads them from @before, and stores them to @after, leaving its other bytes. */
	void (*hold)(const struct uwf_vector_file *before, struct uwf_vector_file *after,
		     const struct uwf_disturbance *disturbance);
};

/** The one for the widest registers that this CPU and kernel have. */
const struct uwf_vector_probe *uwf_vector_probe_host(void);

/** As uwf_xstate_compare(). */
void uwf_vector_file_compare(const struct uwf_vector_file *before,
			     const struct uwf_vector_file *after,
			     void (*visit)(void *context, const char *change), void *context);
