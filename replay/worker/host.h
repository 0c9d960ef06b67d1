/** The little that depends on the architecture that a worker runs on: see host_ARCH.c. */
#pragma once

#include "core/result.h"

/** Where a real signal with this ucontext_t struck. */
struct uwf_frame uwf_host_interrupted(const void *context);

struct uwf_delivery {
	/** Where sp points when the handler starts. */
	void *sp;
	siginfo_t *info;
	void *context;
};

/** Builds below @top the frame that the kernel would push for @view, returning to @restorer. */
struct uwf_delivery uwf_host_build_frame(const struct uwf_snapshot *view, uint8_t *top,
					 void *restorer);

/** Starts @entry with its stack pointer at @sp, as the kernel starts a handler. */
void uwf_host_enter(void *sp, void (*entry)(void)) __attribute__((noreturn));
