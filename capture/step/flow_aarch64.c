#include "capture/step/flow.h"

const bool uwf_flow_can_encode = false;

struct uwf_error *uwf_flow_encode(const struct uwf_flow *flow, size_t count,
				  struct uwf_packets *packets)
{
	(void)flow, (void)count, (void)packets;
	return uwf_error_hint(uwf_error_create("Intel PT can describe only x86 code"),
			      "Record on an x86-64 machine.");
}
