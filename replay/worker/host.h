/** The little that depends on the architecture that a worker runs on: see host_ARCH.c. */
#pragma once

#include "core/result.h"

/** Where a real signal with this ucontext_t struck. */
struct uwf_frame uwf_host_interrupted(const void *context);

/** The address whose access raised that signal. */
uint64_t uwf_host_fault_addr(const siginfo_t *info, const void *context);

/** How far below sp one instruction may write, as it makes room on the stack. */
extern const uint64_t uwf_host_reach_size;

/** What pthread_self() gives in a thread that has this thread pointer. */
uint64_t uwf_host_thread_at(uint64_t thread_pointer);

/** The signature bits of a recorded return address that this CPU cannot strip. */
uint64_t uwf_host_unknown_bits(void);

/** Changes what in the target's @code can only work in the recorded process. */
void uwf_host_adapt_code(void *code, size_t size);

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

/** Builds below @top a call with a null return address, which ends any walk of that stack. */
struct uwf_delivery uwf_host_build_call(uint8_t *top);

/** Starts @entry on what was built last, as the kernel starts a handler. */
void uwf_host_enter(const struct uwf_delivery *delivery, void (*entry)(void))
	__attribute__((noreturn));

/** Makes the function that was started at @entry_sp the outermost one, for unwinders. */
void uwf_host_end_walks_at(uint64_t entry_sp);

/** Raises SIGTRAP without a call. It goes on if the handler calls the second function. */
void uwf_host_trap(void);
void uwf_host_pass_trap(void *context);

/** Whether a relocation of this type fills in the address of an imported function. */
bool uwf_host_is_import(uint32_t relocation_type);

#define UWF_THUNK_COUNT 2048

/** Code that calls uwf_imports_note() with @index, and jumps where that says, arguments intact. */
void *uwf_host_thunk(uint32_t index);
