/** What `replay --gdb` finds in a worker, even a stripped one: see replay/supervisor/debugger.c. */
#pragma once

/** The target's function. Set before uwf_debugger_ready() is called. */
extern void *uwf_debugger_entry;

/** A place for a breakpoint. */
void uwf_debugger_ready(void);
