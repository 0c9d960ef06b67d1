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
	/** The frame ends here, with its extended state. */
	uint8_t *end;
};

/** The most that uwf_host_build_frame() needs below its top. */
size_t uwf_host_frame_size(const struct uwf_snapshot *view);

/** Builds below @top the frame that the kernel would push for @view, returning to @restorer. */
struct uwf_delivery uwf_host_build_frame(const struct uwf_snapshot *view, uint8_t *top,
					 void *restorer);

/** Starts @entry with its stack pointer at @sp, as the kernel starts a handler. */
void uwf_host_enter(void *sp, void (*entry)(void)) __attribute__((noreturn));

/** Makes the function that was started at @entry_sp the outermost one, for unwinders. */
void uwf_host_end_walks_at(uint64_t entry_sp);

/** Raises SIGTRAP without a call, and goes on when the handler returns. */
void uwf_host_trap(void);

/** Whether a relocation of this type fills in the address of an imported function. */
bool uwf_host_is_import(uint32_t relocation_type);

#define UWF_THUNK_COUNT 2048

/** Code that calls uwf_imports_note() with @index, and jumps where that says, arguments intact. */
void *uwf_host_thunk(uint32_t index);
