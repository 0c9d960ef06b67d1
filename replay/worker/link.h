/** The worker's end of replay/protocol.h. */
#pragma once

#include "replay/protocol.h"
#include "unwindfuzz.h"

/** Maps the control block. Exits if this program was not started by a supervisor. */
struct uwf_control *uwf_link_open(int argc);

/** Loads and checks the target, and describes it in the control block. */
struct uwf_target uwf_link_load_target(const char *path);

/** These exit if the supervisor has gone. */
void uwf_link_send(uint32_t type, uint32_t flags);
struct uwf_message uwf_link_receive(void);

/** Tells the supervisor why this worker cannot go on, and exits. */
void uwf_link_fail(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

/** Ends as a child with this wait @status did, which is how the supervisor learns of that. */
void uwf_link_die_as(int status) __attribute__((noreturn));
