/** The worker's end of replay/protocol.h. */
#pragma once

#include "replay/protocol.h"
#include "unwindfuzz.h"

/** Maps the control block. Exits if this program was not started by a supervisor. */
struct uwf_control *uwf_channel_open(int argc);

/** These exit if the supervisor has gone. */
void uwf_channel_send(uint32_t type, uint32_t flags);
struct uwf_message uwf_channel_receive(void);

/** Tells the supervisor why this worker cannot go on, and exits. */
void uwf_channel_fail(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

/** libc's own definition of a function, not a sanitizer's. NULL if it has none. */
void *uwf_libc_symbol(const char *name);
