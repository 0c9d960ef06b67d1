/** The packets of gdb's remote protocol, without acknowledgements and without any I/O. */
#pragma once

#include "base/bytes.h"

#include <stdbool.h>

void uwf_remote_frame(const char *payload, struct uwf_bytes *out);

/** Moves the first whole packet from @received to @payload, unescaped. False if none. */
bool uwf_remote_unframe(struct uwf_bytes *received, struct uwf_bytes *payload);

/** A reply to a request to continue. */
struct uwf_remote_stop {
	/** The process has gone, or can be followed no further. */
	bool ended;
	uint32_t tid;
};

struct uwf_remote_stop uwf_remote_parse_stop(const char *reply);

/** The thread that a stop reply names, whatever its signal. 0 if it is no such reply. */
uint32_t uwf_remote_parse_thread(const char *reply);
