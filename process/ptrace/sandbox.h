/**
 * A process that exists only to run a handler, an instruction or a stop at a time. No system call
 * that its code makes ever reaches the kernel: each one is a stop, and only those made through
 * uwf_sandbox_call() are real.
 */
#pragma once

#include "core/result.h"
#include "process/ptrace/tracee.h"

#include <sys/types.h>

enum uwf_halt_kind {
	/** The process is gone, and `err` says why. */
	UWF_HALT_LOST,
	/** It is just past a system call instruction, whose number is in the result register. */
	UWF_HALT_CALL,
	UWF_HALT_FAULT,
	/** It has used another UWF_TICK_MICROSECONDS of CPU time. */
	UWF_HALT_TICK,
	UWF_HALT_STEPPED,
};

enum { UWF_TICK_MICROSECONDS = 5000 };

struct uwf_halt {
	enum uwf_halt_kind kind;
	struct uwf_fault fault;
};

enum uwf_sandbox_mode {
	UWF_SANDBOX_RUN,
	UWF_SANDBOX_STEP,
	/** For our own code in the process, whose system call is real. */
	UWF_SANDBOX_TRUSTED,
};

/** Offsets from `stubs_addr`. The process can write from the scratch up to the answers. */
enum {
	UWF_STUBS_DATA = 0x1000,
	/** Room for what a call of ours reads. */
	UWF_STUBS_ARGUMENTS = 0x1400,
	/** A byte for each system call: how many of its arguments UWF_STUB_ANSWER looks at. */
	UWF_STUBS_ARGUMENT_COUNTS = 0x1e00,
	UWF_STUBS_SCRATCH = 0x2000,
	/** A struct uwf_asked_call, and after it two words of the stub's own. */
	UWF_STUBS_ASKED = 0x2700,
	/** A struct uwf_collected_pcs. */
	UWF_STUBS_COLLECTED = 0x2800,
	UWF_STUBS_SIGNAL_STACK = 0x4000,
	/** UWF_ANSWER_STEP_COUNT of struct uwf_answer_step, by the low bits of their keys. */
	UWF_STUBS_ANSWERS = 0x14000,
	UWF_STUBS_SIZE = 0x54000,
	/** Where the memory goes that the handler asks for. */
	UWF_STUBS_ARENA = 0x4000000,
};

/** The addresses that are set aside for stubs and arena. */
#define UWF_STUBS_SPAN (UINT64_C(1) << 38)

struct uwf_sandbox {
	/** Runs from `regs`, and updates them. Only the general registers can be changed. */
	struct uwf_halt (*resume)(struct uwf_sandbox *sandbox, enum uwf_sandbox_mode mode);
	void (*release)(struct uwf_sandbox *sandbox);
	pid_t pid;
	/** /proc/PID/mem */
	int memory_fd;
	uint64_t stubs_addr;
	struct uwf_regs regs;
	/** The first failure. After it every operation does nothing. */
	struct uwf_error *err;
};

/** Takes @memory_fd. The result has no process and no `resume`, and can only be read. */
struct uwf_sandbox *uwf_sandbox_create_readable(int memory_fd);
void uwf_sandbox_destroy(struct uwf_sandbox *sandbox);
UWF_DEFINE_AUTO(struct uwf_sandbox, uwf_sandbox_destroy)

/** Takes @err, and keeps it if it is the first. */
void uwf_sandbox_fail(struct uwf_sandbox *sandbox, struct uwf_error *err);

void uwf_sandbox_open_memory(struct uwf_sandbox *sandbox);

/** These ignore a private page's protection. */
bool uwf_sandbox_read(const struct uwf_sandbox *sandbox, uint64_t addr, void *buf, size_t size);
bool uwf_sandbox_write(const struct uwf_sandbox *sandbox, uint64_t addr, const void *buf,
		       size_t size);

/** A place for the stubs that @layout leaves free, the same whenever it is asked. 0 if none is. */
uint64_t uwf_stubs_place(const struct uwf_layout *layout);

enum uwf_stub {
	/** Makes a system call. */
	UWF_STUB_CALL,
	/** Resets the floating-point state, as the kernel does for a handler, and jumps to r11. */
	UWF_STUB_ENTER,
	/** Save and load the vector registers at rdi. */
	UWF_STUB_SAVE,
	UWF_STUB_LOAD,
	/** A signal handler that puts the vector registers back, and halts. */
	UWF_STUB_CATCH,
	/** Takes every general register from a block at UWF_STUBS_DATA + UWF_STUB_BLOCK_OFF. */
	UWF_STUB_JUMP,
	/** A callback for _Unwind_Backtrace() that notes the pc. It halts first if it has no room.
	 */
	UWF_STUB_COLLECT,
	/**
	 * Stands in for a system call instruction, and goes on at rcx. It gives an answer from
	 * UWF_STUBS_ANSWERS if there is one, and else makes the call, which halts like any other.
	 */
	UWF_STUB_ANSWER,
};

enum {
	UWF_ANSWERED_NUMBER_COUNT = 512,
	UWF_ANSWER_STEP_COUNT = 4096,
	UWF_ANSWER_WRITE_MAX_SIZE = 16
};

/** What an answer may change besides memory. It means nothing to the stub. */
struct uwf_call_state {
	uint64_t mask, flags;
};

/** The stub fills it in from `sp` on. Mixed into 0, it is the key of the call's first step. */
struct uwf_asked_call {
	uint64_t key;
	struct uwf_call_state state;
	uint64_t sp, number, arguments[UWF_CALL_ARGUMENT_COUNT];
};

/**
 * A step mixes the bytes at `addr` into its key, which gives that of the next step. The last one
 * writes `bytes` there instead. Bytes are mixed with uwf_mix(): whole words first, then one by one.
 */
struct uwf_answer_step {
	uint64_t key, addr;
	uint32_t size, is_last;
	struct uwf_call_state state;
	uint64_t result;
	uint8_t bytes[UWF_ANSWER_WRITE_MAX_SIZE];
};

struct uwf_collected_pcs {
	/** The stub calls the first function, and ends by jumping to the second. */
	uint64_t count, get_ip_addr, callback_addr, pcs[253];
};

enum { UWF_STUB_SIZE = 128, UWF_STUB_BLOCK_OFF = 0x200, UWF_STUB_SELECTOR_OFF = 0x300 };

static inline uint64_t uwf_stub_addr(const struct uwf_sandbox *sandbox, enum uwf_stub stub)
{
	return sandbox->stubs_addr + (uint64_t)stub * UWF_STUB_SIZE;
}

/** Fills in UWF_STUBS_SIZE executable bytes, which the caller has mapped at `stubs_addr`. */
void uwf_sandbox_install_stubs(struct uwf_sandbox *sandbox);

/** A real system call, which leaves `regs` alone. Returns what the kernel does. */
int64_t uwf_sandbox_call(struct uwf_sandbox *sandbox, long number,
			 const uint64_t arguments[UWF_CALL_ARGUMENT_COUNT]);
#define UWF_SANDBOX_CALL(sandbox, number, ...) \
	uwf_sandbox_call(sandbox, number, (const uint64_t[UWF_CALL_ARGUMENT_COUNT]){__VA_ARGS__})

/** Puts @size bytes where the next call can read them, and returns that address. */
uint64_t uwf_sandbox_argument(struct uwf_sandbox *sandbox, const void *bytes, size_t size);

/** Replaces whatever is at @range with private zeros. */
bool uwf_sandbox_map(struct uwf_sandbox *sandbox, struct uwf_range range, uint64_t protection);

/** Copies the x87, SSE and AVX registers to or from @area, of UWF_XSAVE_YMM_END bytes. */
void uwf_sandbox_save_vectors(struct uwf_sandbox *sandbox, uint8_t *area);
void uwf_sandbox_load_vectors(struct uwf_sandbox *sandbox, const uint8_t *area);

/** Keeps those and the AVX-512 registers in the process, or puts them back. */
void uwf_sandbox_stash_vectors(struct uwf_sandbox *sandbox);
void uwf_sandbox_unstash_vectors(struct uwf_sandbox *sandbox);
