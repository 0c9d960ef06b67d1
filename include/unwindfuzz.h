/**
 * The interface between unwindfuzz and a target: the unwinder, signal handler or trace decoder
 * under test.
 *
 * A target is a shared object that defines `uwf_target`. The worker that loads it provides the
 * functions below, so it links against nothing. Structs that start with `size` only ever grow.
 */
#ifndef UNWINDFUZZ_H
#define UNWINDFUZZ_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** One thread's state when a signal arrived, edits applied. Valid until the target returns. */
struct uwf_snapshot;

enum uwf_mem_status {
	UWF_MEM_PRESENT,
	/** The recorded process would have faulted. */
	UWF_MEM_UNMAPPED,
	/** The process could have read it, but the snapshot lacks the bytes. */
	UWF_MEM_UNCAPTURED,
};

/**
 * Copies recorded memory into @buf, all or nothing. No verdict may rest on missing bytes, so
 * UWF_MEM_UNCAPTURED makes the run `incomplete`.
 */
enum uwf_mem_status uwf_snapshot_read(const struct uwf_snapshot *snapshot, uint64_t addr, void *buf,
				      size_t size);

/** The recorded architecture, as ELF's e_machine. It need not be the host's. */
uint16_t uwf_snapshot_machine(const struct uwf_snapshot *snapshot);

/**
 * Registers. One that was not captured holds filler, and a run whose result depends on it is
 * `incomplete`. uwf_snapshot_reg() takes a DWARF number below uwf_snapshot_reg_count().
 */
uint64_t uwf_snapshot_pc(const struct uwf_snapshot *snapshot);
uint64_t uwf_snapshot_sp(const struct uwf_snapshot *snapshot);
uint64_t uwf_snapshot_fp(const struct uwf_snapshot *snapshot);
uint64_t uwf_snapshot_reg(const struct uwf_snapshot *snapshot, unsigned dwarf_number);
unsigned uwf_snapshot_reg_count(const struct uwf_snapshot *snapshot);

/** An executable or shared library of the recorded process. */
struct uwf_module_info {
	/** Set by the caller to sizeof(struct uwf_module_info). */
	size_t size;
	/** Where the file was on the recording machine. Do not open it. */
	const char *path;
	/** The recorded addresses it spans, and what was added to its ELF addresses. */
	uint64_t start_addr, end_addr, bias;
	/**
	 * The ELF file. Touching a page that was not kept ends the run as `incomplete`. The pointer
	 * stays valid for the life of the worker.
	 */
	void *image;
	size_t image_size;
};

/** Describes module @index, in address order. Returns false past the last one. */
bool uwf_snapshot_module(const struct uwf_snapshot *snapshot, size_t index,
			 struct uwf_module_info *info);

/**
 * Equal for snapshots with the same module bytes at the same addresses, edits included. Key any
 * cache of unwind tables by it.
 */
uint64_t uwf_snapshot_modules_key(const struct uwf_snapshot *snapshot);

/**
 * Reports the next frame, starting with the interrupted pc and going on with return addresses.
 * @sp is the frame's stack pointer, or 0 if the target does not know it. Async-signal-safe.
 *
 * Returns false once the walk is judged endless. The target may then wind up in good order. If it
 * reports another frame instead, the run is abandoned.
 */
bool uwf_frame_report(uint64_t pc, uint64_t sp);

/**
 * Says that the walk ends early, and that the target knows it: at an error that it would pass on to
 * its user, or at a depth limit. A short stack is then not `wrong`. Async-signal-safe.
 */
void uwf_walk_give_up(void);

enum uwf_span_edge { UWF_SPAN_BEGIN, UWF_SPAN_END };

/**
 * For a decoder of branch text: reports that a function's span begins or ends, @ns after the first
 * record other than psb. @name is the symbol as the trace has it, and is copied. A span that stands
 * for no function, such as "[untraced]", starts with '['.
 *
 * Events may come in any order of time. Each thread's are sorted by it, with ties left as reported,
 * and must then nest. Call it from the thread that `decode` runs in.
 */
void uwf_span_report(int32_t pid, int32_t tid, uint64_t ns, enum uwf_span_edge edge,
		     const char *name, size_t name_size);

/**
 * For a decoder of Intel PT: reports the next branch that was taken, with tracing on at both ends.
 * A conditional jump to the next instruction counts as not taken.
 */
void uwf_branch_report(uint64_t from_addr, uint64_t to_addr);

/** For the same: copies the code that was traced, and returns how many bytes there were. */
size_t uwf_code_read(uint64_t addr, void *buf, size_t size);

enum uwf_target_flags {
	/**
	 * No run changes the result of a later one, even if it is abandoned at any instruction,
	 * once `reset` has been called. Without this flag, replay gives each run a process of its
	 * own.
	 */
	UWF_TARGET_STATELESS = 1 << 0,
	/** The handler is installed with SA_ONSTACK. Otherwise it runs on the interrupted stack. */
	UWF_TARGET_ALTERNATE_STACK = 1 << 1,
	/**
	 * What the target unwinds with. It is not judged `wrong` past a frame that lacks this. With
	 * both flags, either will do.
	 */
	UWF_TARGET_NEEDS_CFI = 1 << 2,
	UWF_TARGET_NEEDS_FRAME_POINTERS = 1 << 3,
};

/**
 * Set `size`, and exactly one of `handler`, `unwind`, `decode` and `decode_packets`. The rest may
 * be left zero.
 */
struct uwf_target {
	/** sizeof(struct uwf_target) */
	size_t size;
	/** Stands at the start of every signature. The default is the file's name. */
	const char *name;
	/** The soname of the library under test, if that is not the plug-in itself. */
	const char *library;
	/** enum uwf_target_flags */
	uint64_t flags;
	/** Native: called as a signal handler, with the snapshot mapped at its own addresses. */
	void (*handler)(int signal, siginfo_t *info, void *ucontext);
	/** Callback: reads the snapshot through the functions above. */
	void (*unwind)(const struct uwf_snapshot *snapshot);
	/** Called after a run was abandoned, to drop locks and half-made caches. */
	void (*reset)(void);
	/**
	 * Called outside any handler, once a process's modules are mapped, so that
	 * dl_iterate_phdr() and /proc/self/maps list them. Replay calls it once for each recorded
	 * process, and forks the result for each run. If it leaves what a fork would lose or share,
	 * such as a thread or a socket, replay calls it for each run instead. A campaign calls it
	 * for each process, one after another.
	 */
	void (*setup)(void);
	/**
	 * The handler's known habits, which are not `unsafe`: functions, and `errno`, with commas
	 * between them. `locks` stands for all that take or set up a lock, the loader's and the
	 * allocator's included, and `stdio` for all that print. A call that would deadlock on a
	 * lock which the case holds is still reported.
	 */
	const char *habits;
	/** Decoder: gets a whole trace as `perf script` text, with a NUL after it. */
	void (*decode)(const char *text, size_t size);
	/** Decoder: gets a whole trace as Intel PT packets. A read past their end faults. */
	void (*decode_packets)(const uint8_t *packets, size_t size);
};

/** What a target defines. */
extern const struct uwf_target uwf_target __attribute__((visibility("default")));

#ifdef __cplusplus
}
#endif

#endif
