/** A function at which the frames that a program's own handler has walked can be read. */
#pragma once

#include <stdint.h>

/** Stored files fix these numbers. */
enum uwf_walker_kind {
	UWF_WALKER_NONE,
	/** It is given the finished frames. They are taken for pcs if they hold the interrupted
	   one. */
	UWF_WALKER_TAKES_FRAMES,
	/** The same, and they are never those of the true stack, as with inlined calls. */
	UWF_WALKER_TAKES_IDS,
	/** The same for Go, whose second argument is nil in a thread that has no goroutine. */
	UWF_WALKER_TAKES_GOROUTINE,
	/** It fills an array, whose room is its `count_reg`, and returns the count. */
	UWF_WALKER_BACKTRACE,
	UWF_WALKER_UNWIND_BACKTRACE,
	UWF_WALKER_ASYNC_GET_CALL_TRACE,
	UWF_WALKER_KIND_COUNT,
};

enum { UWF_WALKERS_MAX = 8, UWF_STRIDE_MAX_SIZE = 256 };

/** It is stored as its bytes. */
struct uwf_walker {
	uint64_t addr;
	/** For _Unwind_Backtrace(): the _Unwind_GetIP() of the same library. */
	uint64_t get_ip_addr;
	/** From one frame to the next, and from a frame's start to its pc or id. */
	uint16_t stride_size, value_off;
	/** enum uwf_walker_kind */
	uint8_t kind;
	/** The arguments, by their DWARF numbers. */
	uint8_t array_reg, count_reg, unused;
};

/** The list ends early at UWF_WALKER_NONE. */
struct uwf_walkers {
	struct uwf_walker items[UWF_WALKERS_MAX];
};
