/**
 * Answers dlopen(RTLD_NOLOAD), dladdr() and their kin for the recorded modules, while a native
 * target runs. As in glibc, a handle is the module's link map. Every other call goes to libc.
 */
#pragma once

/** Call before the target's imports are redirected. */
void uwf_link_maps_init(void);
